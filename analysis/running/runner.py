"""Running a job into a folder: resumed where it stopped, whole or as one shard, and merged."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from ..results import files, signals
from ..results.errors import Damaged, Refusal, refusal, replaced_meanwhile
from ..results.folder import Folder
from ..results.provenance import Provenance
from . import shards
from .jobs import Job
from .shards import Shard, Survey

SAVE_SECONDS = 20


def is_done(job: Job, folder: Folder, check_inputs: bool = True) -> bool:
    """Whether the folder holds this job's result. Refuses if it holds another."""
    if not folder.is_done(job.name, job.provenance):
        _check_work_under_way(folder, job.name, job.provenance)
        return False
    stored, change = folder.provenance(job.name), job.outdated(folder.file(job.name))
    if stored and check_inputs and not change:
        change = job.changed(stored.about, range(job.length))
    if change:
        raise refusal(f"{folder.file(job.name)} is out of date ({change})")
    return True


def _check_work_under_way(folder: Folder, name: str, wanted: Provenance) -> None:
    for other in set(shards.under_way(folder)) - {name, *folder.replaced}:
        for path in shards.saved(folder, other)[:1]:
            with contextlib.suppress(FileNotFoundError, Damaged):
                stored = Shard.load(path, header_only=True).provenance
                folder.check_weights(wanted, stored, shards.home(folder, other))


def check_room(job: Job, folder: Folder, shard: Shard | None = None) -> None:
    """Refuse a job whose result cannot fit, with the rows of one shard or else of all of them."""
    if not job.disk_bytes(job.length):
        return
    if shard:
        items, saved = len(shard.items), shard.rows.length
    else:
        items, saved = job.length, 0
        for rows in shards.home(folder, job.name).glob("*.rows"):
            with contextlib.suppress(FileNotFoundError):
                saved += rows.stat().st_size
    needed = max(0, job.disk_bytes(items) - saved) + job.disk_bytes(job.length)
    place = next(path for path in (folder.path, *folder.path.parents) if path.exists())
    if needed > (free := shutil.disk_usage(place).free):
        raise Refusal(
            f"this job needs {needed / 1e9:,.1f} GB in {folder.path}, for its result and its saved"
            f" progress, and {free / 1e9:,.1f} GB are free: choose another --out, or fewer --layers"
        )


def run(
    job: Job, folder: Folder, part: tuple[int, int] | None = None,
    watch: Callable[[float], object] = lambda done: None, quiet: bool = False,
) -> bool:  # fmt: skip
    """Run one shard, or else all of a job and write its result. False if that was here already.

    ``watch`` is told the items done after each step. With ``quiet``, there is no progress bar.
    """
    index, count = part or (0, 1)
    path = shards.path_of(folder, job.name, index, count)
    files.check_folder(path.parents[1])
    with shards.exclusive(folder, job.name, index + 1):
        files.clear_partials(path.parent, path.name)
        if is_done(job, folder, check_inputs=index == 0):
            _remove_leftover(job, folder, path)
            return False
        shard = _resume(job, folder, path, index, count)
        # The first shard answers for all, so that the others need not look at each other's rows.
        check_room(job, folder, shard if shards.saved(folder, job.name) else None)
        try:
            _claim(job, folder, shard)
            _advance(job, shard, part is not None, watch, quiet)
            if part is None:
                _finish(job, folder, shard)
                shards.remove(path)
        finally:
            if not _holds_work(path):
                shards.remove(path)
            if part is None:
                shards.tidy(folder, job.name)
    return True


def clear_the_way(job: Job, folder: Folder, count: int) -> None:
    """Before a job starts in ``count`` shards: refuse or remove saved work with other settings."""
    _meet_neighbours(folder, job.name, job.new_shard(None, 0, count))


def _holds_work(path: Path) -> bool:
    try:
        saved = Shard.load(path, header_only=True)
    except (FileNotFoundError, Damaged):
        return False
    return saved.done > 0 or saved.complete


def _remove_leftover(job: Job, folder: Folder, path: Path) -> None:
    """Remove the shard of a run that was killed just after it, or its merge, wrote the result."""
    with contextlib.suppress(FileNotFoundError, Damaged):
        leftover = Shard.load(path, header_only=True)
        awaits_merge = leftover.overwrite and leftover.count > 1
        if awaits_merge or leftover.provenance.differences(job.provenance):
            return
    shards.remove(path)
    shards.tidy(folder, job.name)


def _resume(job: Job, folder: Folder, path: Path, index: int, count: int) -> Shard:
    """The saved shard, repaired, if it is this job's; or else a new one."""
    new = job.new_shard(path, index, count)
    new.overwrite = folder.overwrite
    if folder.overwrite:
        _meet_neighbours(folder, job.name, new)
    saved = _saved(path, index, count)
    if saved and not _make_way(folder, path, saved.fingerprint.differences(new.fingerprint)):
        saved = job.upgraded(saved)
        done = new.items[: saved.done if saved else 0]
        if saved and not _make_way(folder, path, job.changed(saved.notes, done)):
            saved.overwrite |= folder.overwrite
            job.repair(saved)
            return saved
    shards.remove(path)
    job.begin(new)
    return new


def _meet_neighbours(folder: Folder, name: str, shard: Shard, most: int | None = None) -> None:
    """Refuse other shards of this name that have other settings, or else remove them."""
    neighbours = [path for path in shards.saved(folder, name) if path != shard.path]
    for path in neighbours[:most]:
        with contextlib.suppress(FileNotFoundError, Damaged):
            neighbour = Shard.load(path, header_only=True)
            _make_way(folder, path, neighbour.fingerprint.differences(shard.fingerprint))


def _saved(path: Path, index: int, count: int) -> Shard | None:
    """A saved shard, or None if it has no work to keep: no file, a damaged one, or a stray copy."""
    try:
        shard = Shard.load(path)
    except (FileNotFoundError, Damaged):
        return None
    return shard if shard.done and (shard.index, shard.count) == (index, count) else None


def _make_way(folder: Folder, path: Path, change: str) -> bool:
    """Whether another job's shard was here, and has gone."""
    if change and not folder.overwrite:
        raise refusal(f"{path} holds unmerged work with other settings ({change})")
    if change:
        shards.remove(path)
    return bool(change)


def _claim(job: Job, folder: Folder, shard: Shard) -> None:
    """Look, save and look again, so that of two clashing jobs that start together, one is refused.

    Where there are no locks, both may be.
    """

    def look() -> None:
        _check_work_under_way(folder, job.name, job.provenance)
        folder.is_done(job.name, job.provenance)  # second, as work becomes a result
        if not shard.done and not folder.overwrite:
            _meet_neighbours(folder, job.name, shard, most=1)  # the merge checks them all

    # A shard of many is announced by its neighbours, and they would all queue for the lock.
    is_first = not shards.saved(folder, job.name)
    with folder.locked() if is_first else contextlib.nullcontext():
        look()
        job.save(shard)
        look()


def _advance(
    job: Job, shard: Shard, keep: bool, watch: Callable[[float], object], quiet: bool
) -> None:
    started = saved_at = time.monotonic()
    with signals.deferred() as received, contextlib.closing(job.advance(shard, quiet)) as steps:
        try:
            for done in steps:
                if received:
                    break
                watch(done)
                if time.monotonic() - saved_at > SAVE_SECONDS:
                    job.save(shard)
                    saved_at = time.monotonic()
        except signals.Stopped as stop:  # the job has dropped a long piece
            received.append(stop.number)
        if keep or received or saved_at > started:  # a short job goes straight to its result
            job.save(shard)
    if received:
        raise signals.Stopped(received[0])


def _finish(job: Job, folder: Folder, shard: Shard) -> None:
    try:
        _write(type(job), folder, shard, [shard])
    except Damaged:  # the folder was removed, or a twin on a file system without locks tidied up
        job.repair(shard)
        _write(type(job), folder, shard, [shard])


def _write(kind: type[Job], folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
    with folder.saving(kind.name, first.provenance, kind.goes_with) as file:
        kind.write(file, first, parts)


def merge(kind: type[Job], folder: Folder) -> bool:
    """Join a job's shards into its result, and remove them. False if there were none."""
    with shards.exclusive(folder, kind.name, 0):
        survey = Survey.of(folder, kind.name)
        first = survey.first
        if not (first or survey.problems or survey.damaged):
            shards.tidy(folder, kind.name)
            return False
        if folder.overwrite or (first and first.overwrite):
            folder = Folder(
                folder.path, overwrite=True, replaced={*folder.replaced, *shards.under_way(folder)}
            )
        # The result is here already if a merge was killed while it tidied up.
        if not (first and folder.is_done(kind.name, first.provenance)):
            _refuse_gaps(folder, kind.name, survey)
            assert first is not None
            paths = [survey.complete[index] for index in range(first.count)]
            try:
                _write(kind, folder, first, (_finished(kind, path, first) for path in paths))
            except Damaged:
                _mark_damage(kind, paths, first)
                _refuse_gaps(folder, kind.name, Survey.of(folder, kind.name), first.count)
                raise
        for index in [*survey.complete, *survey.partial]:
            shards.remove(shards.path_of(folder, kind.name, index, survey.count))
        for path in survey.damaged:
            shards.remove(path)
        shards.tidy(folder, kind.name)
    return True


def _finished(kind: type[Job], path: Path, first: Shard) -> Shard:
    saved = Shard.load(path)
    if not saved.complete or saved.fingerprint.differences(first.fingerprint):
        raise replaced_meanwhile(path)
    shard = kind.upgraded(saved)
    if shard is None:
        raise Damaged(f"{path} holds work in an earlier form")
    return shard


def _mark_damage(kind: type[Job], paths: Iterable[Path], first: Shard) -> None:
    """Leave every damaged shard unfinished, so that `status` and `submit` see it too."""
    for path in paths:
        try:
            shard = _finished(kind, path, first)
        except Damaged:
            shards.remove(path)
            continue
        if shard.rows.damaged():
            shard.needs_repair = True
            shard.save()


def _refuse_gaps(folder: Folder, name: str, survey: Survey, count: int = 0) -> None:
    count = count or survey.count
    problems = [*survey.problems]
    if unfinished := survey.unfinished(count):
        problems += [f"{path} is damaged" for path in survey.damaged[:5]]
        problems.append(
            f"{len(unfinished)} of {count} shards are missing, unfinished or damaged: rerun"
            f" --shard I/{count} for I in {shards.spans(unfinished)}"
        )
    if problems or not count:
        raise Refusal(f"cannot merge {shards.home(folder, name)}:\n  " + "\n  ".join(problems))
