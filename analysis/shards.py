"""The saved progress of one shard of a job, and the survey of all its shards."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import errno
import json
import logging
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import files
from .results import FORMAT_VERSION, Folder, Provenance, Refusal, check_format


@dataclass
class Shard:
    """Shard ``index`` of ``count`` takes a contiguous run of a job's ``length`` items, in order."""

    path: Path
    provenance: Provenance
    length: int
    index: int = 0
    count: int = 1
    done: int = 0
    overwrite: bool = False  # its merge may replace a result
    notes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def items(self) -> range:
        return range(
            self.length * self.index // self.count, self.length * (self.index + 1) // self.count
        )

    @property
    def complete(self) -> bool:
        return self.done == len(self.items)

    @property
    def fingerprint(self) -> Provenance:
        """What all shards of one job share: weights, images, options, and their number."""
        return Provenance(self.provenance.settings | {"shards": self.count}, self.provenance.about)

    def save(self) -> None:
        header = {
            name: getattr(self, name) for name in ("length", "index", "count", "done", "overwrite")
        }
        header |= dataclasses.asdict(self.provenance) | {"format_version": FORMAT_VERSION}
        texts = {"header": header, "notes": self.notes}
        encoded = {k: np.frombuffer(json.dumps(v).encode(), np.uint8) for k, v in texts.items()}
        with files.replacing(self.path) as file:
            np.savez(file, allow_pickle=False, **encoded, **self.arrays)

    @classmethod
    def load(cls, path: Path, header_only: bool = False) -> Shard:
        try:
            with path.open("rb") as file, np.load(file) as archive:
                header = json.loads(archive["header"].tobytes())
                arrays = {} if header_only else {name: archive[name] for name in archive.files}
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError):
            raise Refusal(f"{path} is damaged: delete it, and rerun that shard") from None
        check_format(header.pop("format_version"), path)
        provenance = Provenance(header.pop("settings"), header.pop("about"))
        arrays.pop("header", None)
        notes = json.loads(arrays.pop("notes").tobytes()) if arrays else {}
        return cls(path, provenance, notes=notes, arrays=arrays, **header)


def home(folder: Folder, name: str) -> Path:
    return folder.path / "shards" / name


def path_of(folder: Folder, name: str, index: int, count: int) -> Path:
    return home(folder, name) / f"{index:0{len(str(count - 1))}}-of-{count}.npz"


def saved(folder: Folder, name: str) -> list[Path]:
    return sorted(home(folder, name).glob("[!.]*.npz"))


def remove(path: Path) -> None:
    """A shard's file, and the rows that it has streamed beside it."""
    path.unlink(missing_ok=True)
    path.with_suffix(".rows").unlink(missing_ok=True)


@contextlib.contextmanager
def exclusive(folder: Folder, name: str, slot: int) -> Iterator[None]:
    """Wait for any other process in this slot. A lock dies with its process, so none goes stale."""
    import fcntl

    folder.path.mkdir(parents=True, exist_ok=True)
    with (folder.path / f".{name}.lock").open("ab") as file:  # one byte a slot, to spare inodes
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
        except OSError as error:
            # On a file system without locks we go on: twins write the same bytes, by renaming.
            if error.errno in (errno.EACCES, errno.EAGAIN):
                logging.getLogger("alexnet_np").warning("Waiting for another run of the same work.")
                fcntl.lockf(file, fcntl.LOCK_EX, 1, slot)
        yield


@dataclass
class Survey:
    """The shards on disk. ``first`` stands for the job that most of them belong to."""

    first: Shard | None
    complete: dict[int, Path]
    partial: dict[int, int]  # items done
    problems: list[str]

    @classmethod
    def of(cls, folder: Folder, name: str) -> Survey:
        kinds: dict[str, Shard] = {}
        found: dict[str, list[tuple[int, Path, int, bool]]] = collections.defaultdict(list)
        survey = cls(None, {}, {}, [])
        for path in saved(folder, name):
            try:
                shard = Shard.load(path, header_only=True)
            except Refusal as error:
                survey.problems.append(str(error))
                continue
            except FileNotFoundError:  # merged meanwhile
                continue
            if path != path_of(folder, name, shard.index, shard.count):
                survey.problems.append(
                    f"{path} repeats shard {shard.index}/{shard.count}: delete it"
                )
                continue
            key = json.dumps(shard.fingerprint.settings, sort_keys=True)
            kinds.setdefault(key, shard).overwrite |= shard.overwrite
            found[key].append((shard.index, path, shard.done, shard.complete))
        for key in sorted(found, key=lambda key: -len(found[key])):
            survey.first = survey.first or kinds[key]
            if differences := kinds[key].fingerprint.differences(survey.first.fingerprint):
                names = ", ".join(path.name for _, path, _, _ in found[key][:5])
                survey.problems.append(
                    f"shard {spans(entry[0] for entry in found[key])} ({names}) is foreign, from"
                    f" another job ({differences}): rerun it with --overwrite"
                )
                continue
            survey.complete = {index: path for index, path, _, whole in found[key] if whole}
            survey.partial = {index: done for index, _, done, whole in found[key] if not whole}
        return survey

    def unfinished(self, count: int) -> list[int]:
        return [index for index in range(count) if index not in self.complete]


def spans(numbers: Iterable[int]) -> str:
    """In the form of sbatch's --array.

    >>> spans([0, 1, 2, 5, 7, 8])
    '0-2,5,7-8'
    """
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in runs)
