"""Running an experiment: on all threads, with progress, resumable, and in shards if wanted."""

from __future__ import annotations

import abc
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alexnet_np.kernels import threads
from stimuli.blur import serial_blas

from . import shards
from .results import Folder, Provenance, Refusal, refusal
from .shards import Shard, Survey

if TYPE_CHECKING:
    import xarray as xr

SAVE_SECONDS = 20
#: Writes a result from all of a job's shards, which it is given in order and one at a time.
Join = Callable[[Folder, Shard, Iterable[Shard]], None]


class Stopped(KeyboardInterrupt):
    """A signal ended the run, after its progress was saved."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}; the same command resumes")
        self.number = number


class Job(abc.ABC):
    """``length`` items, computed ``batch`` at a time on any thread and absorbed in order."""

    name: str
    provenance: Provenance
    length: int
    batch = 1
    stimuli_per_item = 1.0

    @abc.abstractmethod
    def begin(self, shard: Shard) -> None:
        """Set up the arrays and notes of a new shard."""

    @abc.abstractmethod
    def compute(self, items: range) -> Any: ...

    @abc.abstractmethod
    def absorb(self, shard: Shard, items: range, piece: Any) -> None: ...

    @abc.abstractmethod
    def join(self, folder: Folder, first: Shard, parts: Iterable[Shard]) -> None: ...

    def changed(self, notes: dict[str, Any], items: range) -> str:
        """How the inputs of finished items differ from the notes; empty if they do not."""
        return ""

    def outdated(self, result: Path) -> str:
        """How else a finished result differs from this job's; empty if it does not."""
        return ""

    def save(self, shard: Shard) -> None:
        shard.save()


class Experiment(Job):
    """A job on generated stimuli, small enough for one process."""

    @abc.abstractmethod
    def result(self, shard: Shard) -> xr.Dataset: ...

    def join(self, folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
        (whole,) = parts
        folder.save(self.name, self.result(whole))

    def measure(self) -> xr.Dataset:
        """Run in memory, with no files."""
        shard = Shard(Path(), self.provenance, self.length)
        self.begin(shard)
        for items, piece in _pieces(self, shard):
            self.absorb(shard, items, piece)
        return self.result(shard)


def is_done(job: Job, folder: Folder, check_inputs: bool = True) -> bool:
    """Whether the folder holds this job's result. Refuses if it holds another."""
    if not folder.is_done(job.name, job.provenance):
        return False
    found = folder.provenance(job.name)
    change = job.outdated(folder.file(job.name))
    if found and check_inputs and not change:
        change = job.changed(found.about, range(job.length))
    if change:
        raise refusal(f"{folder.file(job.name)} is out of date ({change})")
    return True


def run(job: Job, folder: Folder, part: tuple[int, int] | None = None) -> bool:
    """Run one shard, or else all of a job and write its result. False if that was here already."""
    index, count = part or (0, 1)
    with shards.exclusive(folder, job.name, index + 1):
        if is_done(job, folder, check_inputs=index == 0):
            return False
        shard = _resume(job, folder, index, count)
        try:
            _advance(job, shard, keep=part is not None)
            if part is None:
                job.join(folder, shard, [shard])
                shards.remove(shard.path)
        finally:
            if not shard.path.exists():
                shards.remove(shard.path)
            if part is None:
                _tidy(folder, job.name)
    return True


def merge(folder: Folder, name: str, join: Join) -> None:
    """Join a job's shards into its result, and remove them."""
    with shards.exclusive(folder, name, 0):
        survey = Survey.of(folder, name)
        first, problems = survey.first, survey.problems
        if first is None and not problems:
            return
        if first and Folder(folder.path, folder.overwrite or first.overwrite).is_done(
            name, first.provenance
        ):
            problems = []  # a merge was killed while it tidied up
        elif first and (unfinished := survey.unfinished(first.count)):
            problems.append(
                f"{len(unfinished)} of {first.count} shards are missing or unfinished: rerun"
                f" --shard I/{first.count} for I in {shards.spans(unfinished)}"
            )
        elif first and not problems:
            join(folder, first, (Shard.load(survey.complete[i]) for i in range(first.count)))
        if problems:
            raise Refusal(f"cannot merge {shards.home(folder, name)}:\n  " + "\n  ".join(problems))
        for path in survey.complete.values():
            shards.remove(path)
        _tidy(folder, name)


def _tidy(folder: Folder, name: str) -> None:
    home = shards.home(folder, name)
    with contextlib.suppress(OSError):  # only if they are empty
        for partial in home.glob(".*.partial") if folder.file(name).exists() else ():
            partial.unlink()
        home.rmdir()
        home.parent.rmdir()


def _resume(job: Job, folder: Folder, index: int, count: int) -> Shard:
    path = shards.path_of(folder, job.name, index, count)
    shard = Shard(path, job.provenance, job.length, index, count, overwrite=folder.overwrite)
    others = shards.saved(folder, job.name)
    # One neighbour is enough to catch a changed command; the merge checks them all.
    for other in others if folder.overwrite else [path] if path in others else others[:1]:
        try:
            found = Shard.load(other, header_only=other != path)
        except FileNotFoundError:
            continue
        except Refusal:
            if other == path:  # damaged: start it again
                shards.remove(path)
            continue
        if other == path and (found.index, found.count) != (index, count):  # a stray copy
            shards.remove(path)
            continue
        change = found.fingerprint.differences(shard.fingerprint)
        if other == path and not change:
            change = job.changed(found.notes, found.items[: found.done])
            if not change:
                found.overwrite |= folder.overwrite
                shard = found
        if change and not folder.overwrite:
            raise refusal(f"{other} holds unmerged work with other settings ({change})")
        if change:
            shards.remove(other)
    if not shard.arrays and not shard.notes:
        job.begin(shard)
    return shard


def progress(label: str, total: float, initial: float = 0, unit: str = "stimuli") -> Any:
    from tqdm import tqdm

    return tqdm(
        desc=label, total=round(total), initial=round(initial), unit=f" {unit}", smoothing=0.05,
        mininterval=0.2 if sys.stderr.isatty() else 10, maxinterval=30,  # logs stay short
    )  # fmt: skip


def _pieces(job: Job, shard: Shard) -> Iterator[tuple[range, Any]]:
    left = shard.items[shard.done :]
    size = max(1, min(job.batch, -(-len(left) // threads.available())))
    batches = (left[start : start + size] for start in range(0, len(left), size))
    label = f"{job.name} ({job.provenance.about['weights']})"
    scale = job.stimuli_per_item
    with serial_blas(), progress(label, len(shard.items) * scale, shard.done * scale) as bar:
        for items, piece in threads.stream(lambda items: (items, job.compute(items)), batches):
            yield items, piece
            bar.update(round((items.stop - shard.items.start) * scale) - bar.n)


def _advance(job: Job, shard: Shard, keep: bool) -> None:
    saved_at = time.monotonic()
    with _deferred_signals() as received, contextlib.closing(_pieces(job, shard)) as pieces:  # type: ignore[type-var]
        for items, piece in pieces:
            job.absorb(shard, items, piece)
            shard.done += len(items)
            if received or time.monotonic() - saved_at > SAVE_SECONDS:
                job.save(shard)
                saved_at = time.monotonic()
            if received:
                raise Stopped(received[0])
        if keep or received or shard.path.exists():
            job.save(shard)
    if received:
        raise Stopped(received[0])


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note SIGTERM and Ctrl-C, so that they take effect between pieces and never within one."""
    received: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGTERM, signal.SIGINT)
        if on_main and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
