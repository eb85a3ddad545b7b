"""The saved progress of one shard of a job, and the survey of all its shards."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..results import files
from ..results.errors import Damaged
from ..results.folder import Folder
from ..results.provenance import Provenance, check_format
from .rows import Chunk, Rows

_NAME = re.compile(r"(\d+)-of-(\d+)\.npz")
_HEADER = "length", "index", "count", "done", "overwrite"


@dataclass
class Shard:
    """Shard ``index`` of ``count`` takes a contiguous run of a job's ``length`` items, in order.

    Its work lies in ``notes``, ``arrays`` and ``rows``. The first two are saved in a zip archive,
    which has checksums of its own. A shard with no path is never saved.
    """

    path: Path | None
    provenance: Provenance
    length: int
    index: int = 0
    count: int = 1
    done: int = 0
    overwrite: bool = False  # its merge may replace a result
    needs_repair: bool = False  # a merge found damage in its rows
    notes: dict[str, Any] = field(default_factory=dict, repr=False)
    arrays: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    rows: Rows = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.rows = Rows(self.path.with_suffix(".rows") if self.path else None)

    @property
    def items(self) -> range:
        return range(
            self.length * self.index // self.count, self.length * (self.index + 1) // self.count
        )

    @property
    def complete(self) -> bool:
        return self.done == len(self.items) and not self.needs_repair

    @property
    def fingerprint(self) -> Provenance:
        """What all shards of one job share: weights, images, options, and their number."""
        return Provenance(self.provenance.settings | {"shards": self.count}, self.provenance.about)

    def save(self) -> None:
        assert self.path is not None
        arrays = self.arrays | {"chunks": np.array(self.rows.chunks, np.uint64)}
        header = {name: getattr(self, name) for name in _HEADER} | {"arrays": list(arrays)}
        header["needs_mending"] = self.needs_repair  # as every format spells it
        header |= dataclasses.asdict(self.provenance)
        for name, text in ("header", header), ("notes", self.notes):
            arrays[name] = np.frombuffer(json.dumps(text).encode(), np.uint8)
        self.rows.sync()
        with files.replacing(self.path) as file:
            np.savez(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path, header_only: bool = False) -> Shard:
        """Read a shard. Raises Damaged if it fails its checksum. Rows are checked when used."""
        arrays: dict[str, np.ndarray]
        if header_only:
            with path.open("rb") as file:
                header, _ = _unpack(file, path, header_only)
            arrays, notes = {}, {}
        else:  # read first, so that a fault of the disk is not taken for damage
            header, arrays = _unpack(io.BytesIO(path.read_bytes()), path, header_only)
            notes = json.loads(arrays.pop("notes").tobytes())
        check_format(header["format_version"], path)
        chunks = arrays.pop("chunks").tolist() if "chunks" in arrays else []
        progress = {name: header[name] for name in _HEADER if name in header}
        provenance = Provenance(header["settings"], header["about"], header["format_version"])
        shard = cls(path, provenance, notes=notes, arrays=arrays, **progress)
        shard.needs_repair = header.get("needs_mending", False)
        shard.rows.chunks = [Chunk(*chunk) for chunk in chunks]
        return shard


def _unpack(
    file: IO[bytes], path: Path, header_only: bool
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(file) as archive:

            def array(name: str) -> np.ndarray:
                # Read whole: NumPy stops where a damaged shape tells it to, short of the checksum.
                values: np.ndarray = np.load(io.BytesIO(archive.read(f"{name}.npy")))
                return values

            header = json.loads(array("header").tobytes())
            listed = [name.removesuffix(".npy") for name in archive.namelist()]
            names = {"notes", *header.get("arrays", listed)} - {"header"}
            return header, {} if header_only else {name: array(name) for name in names}
    except MemoryError:
        raise
    except Exception as error:  # zipfile and NumPy raise many kinds
        raise Damaged(f"{path} is damaged") from error


def home(folder: Folder, name: str) -> Path:
    return folder.path / "shards" / name


def path_of(folder: Folder, name: str, index: int, count: int) -> Path:
    return home(folder, name) / f"{index:0{len(str(count - 1))}}-of-{count}.npz"


def under_way(folder: Folder) -> list[str]:
    """The names of the jobs that have shards here."""
    homes = (folder.path / "shards").glob("*/")
    return sorted(path.name for path in homes if any(_shards_in(path)))


def saved(folder: Folder, name: str) -> list[Path]:
    return sorted(_shards_in(home(folder, name)))


def _shards_in(place: Path) -> Iterator[Path]:
    return (path for path in place.glob("*.npz") if _NAME.fullmatch(path.name))


def remove(path: Path) -> None:
    """Remove a shard's file, and the rows that it has streamed beside it."""
    path.with_suffix(".rows").unlink(missing_ok=True)  # first, as nothing would find them alone
    path.unlink(missing_ok=True)


def exclusive(folder: Folder, name: str, slot: int) -> contextlib.AbstractContextManager[None]:
    """Wait for any other process at the same work. Slot 0 is the merge, and I + 1 is shard I."""
    notice = "Waiting for another run of the same work."
    return files.locked(folder.path / f".{name}.lock", slot, notice)


def tidy(folder: Folder, name: str) -> None:
    """Remove a job's folder of shards, if it holds only what killed runs left half written."""
    files.clear_partials(home(folder, name))
    with contextlib.suppress(OSError):
        home(folder, name).rmdir()
        home(folder, name).parent.rmdir()


@dataclass
class Survey:
    """The shards on disk, by their headers.

    Attributes:
        first: stands for the job that most of them belong to.
        complete: each finished shard's file.
        partial: the items that each unfinished shard has done.
        damaged: files that a rerun of their shard will replace.
        problems: what the user must put right.
    """

    first: Shard | None = None
    complete: dict[int, Path] = field(default_factory=dict)
    partial: dict[int, int] = field(default_factory=dict)
    damaged: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Folder, name: str) -> Survey:
        survey = cls()
        jobs: dict[str, Shard] = {}  # one header for each job, as there may be 100,000 shards
        members: dict[str, list[tuple[int, int, bool]]] = collections.defaultdict(list)
        for path in saved(folder, name):
            if shard := survey._read(path, folder, name):
                key = json.dumps(shard.fingerprint.settings, sort_keys=True)
                jobs.setdefault(key, shard).overwrite |= shard.overwrite
                members[key].append((shard.index, shard.done, shard.complete))
        for key in sorted(members, key=lambda key: -len(members[key])):
            survey.first = survey.first or jobs[key]
            paths = {i: path_of(folder, name, i, jobs[key].count) for i, _, _ in members[key]}
            if differences := jobs[key].fingerprint.differences(survey.first.fingerprint):
                names = ", ".join(path.name for path in [*paths.values()][:5])
                survey.problems.append(
                    f"shard {spans(paths)} ({names}) is foreign, from another job ({differences}):"
                    " rerun it with --overwrite"
                )
            else:
                survey.complete = {i: paths[i] for i, _, whole in members[key] if whole}
                survey.partial = {i: done for i, done, whole in members[key] if not whole}
        return survey

    def _read(self, path: Path, folder: Folder, name: str) -> Shard | None:
        try:
            shard = Shard.load(path, header_only=True)
        except Damaged:
            self.damaged.append(path)
            return None
        except FileNotFoundError:  # merged meanwhile
            return None
        if path != path_of(folder, name, shard.index, shard.count):
            self.problems.append(f"{path} repeats shard {shard.index}/{shard.count}: delete it")
            return None
        return shard

    @property
    def count(self) -> int:
        """The number of shards in the job; 0 if nothing tells."""
        if self.first:
            return self.first.count
        names = (_NAME.fullmatch(path.name) for path in self.damaged)
        return next((int(name[2]) for name in names if name), 0)

    def unfinished(self, count: int) -> list[int]:
        return [index for index in range(count) if index not in self.complete]


def spans(numbers: Iterable[int]) -> str:
    """Numbers as ranges such as "0-3,7", the form of sbatch's --array.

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
