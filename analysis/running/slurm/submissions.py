"""What a folder's slurm/ holds on its submissions, and which of their jobs are in the queue."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stimuli import ImageSet

from ...results import files
from ...results.errors import Refusal
from ...results.folder import Folder
from ...results.provenance import FORMAT_VERSION, Provenance, check_format
from .. import shards
from . import scheduler
from .scheduler import Task

MERGE_NAME = "alexnet-np-merge"


def home(folder: Folder) -> Path:
    return folder.path / "slurm"


def working_folder(folder: Folder, name: str) -> Path:
    """Where a result's jobs run. It marks them in the queue, whatever their names and IDs."""
    return home(folder) / name


def record_path(folder: Folder, name: str) -> Path:
    return home(folder) / f"{name}.json"


def frozen_path(folder: Folder, name: str) -> Path:
    return home(folder) / f"{name}-images.json"


def _write(path: Path, content: dict[str, Any]) -> None:
    files.write_bytes(path, json.dumps({"format_version": FORMAT_VERSION, **content}).encode())


def _read(path: Path) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(path.read_bytes())
    check_format(content.pop("format_version", None), path)
    return content


def freeze(images: ImageSet, path: Path) -> None:
    _write(path, images.freeze())


def thaw(path: Path) -> ImageSet:
    with _reading(path):
        return ImageSet.thaw(_read(path))


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, KeyError, TypeError):
        raise Refusal(f"{path} is damaged: delete it, and submit again") from None


@dataclasses.dataclass
class Submission:
    """What was last submitted for a result: its inputs, the job, and where to look for it.

    ``clusters`` is empty for the local cluster, and None in a file from release 0.1.
    """

    images: list[str]
    settings: dict[str, Any]
    about: dict[str, Any]
    count: int
    arrays: list[str] = dataclasses.field(default_factory=list)
    clusters: str | None = None
    users: list[int] = dataclasses.field(default_factory=list)

    @property
    def fingerprint(self) -> Provenance:
        """The fingerprint that each shard of this submission has."""
        return Provenance(self.settings, self.about)

    @classmethod
    def load(cls, folder: Folder, name: str) -> Submission | None:
        path = record_path(folder, name)
        if not path.exists():
            return None
        with _reading(path):
            return cls(**_read(path))

    def save(self, folder: Folder, name: str) -> None:
        _write(record_path(folder, name), dataclasses.asdict(self))


@dataclasses.dataclass(frozen=True)
class Queue:
    """One result's tasks that are queued or running. It is false if there are none.

    ``ending`` says that others are COMPLETING, which a task also is while it is being requeued.
    """

    tasks: Sequence[Task] = ()
    ending: bool = False

    def __bool__(self) -> bool:
        return bool(self.tasks)

    @property
    def shards(self) -> list[int]:
        return sorted({task.index for task in self.tasks if task.index is not None})

    @property
    def merge(self) -> str | None:
        """The ID of a merge that comes after every one of these shards."""
        arrays = {task.job for task in self.tasks if task.index is not None}
        return next((task.job for task in self._merges if arrays <= task.waits_for), None)

    @property
    def pending_merges(self) -> list[str]:
        return [task.job for task in self._merges if task.state == "PENDING"]

    @property
    def merging(self) -> bool:
        return any(task.state != "PENDING" for task in self._merges)

    @property
    def jobs(self) -> list[str]:
        return sorted({task.job for task in self.tasks}, key=int)

    @property
    def jobs_before_merge(self) -> list[str]:
        """What a new merge must wait for: the arrays, and any merge that has started."""
        pending = self.pending_merges
        return [job for job in self.jobs if job not in pending]

    @property
    def cluster(self) -> str:
        return self.tasks[0].cluster if self.tasks else ""

    @property
    def cancel_command(self) -> str:
        return " ".join(["scancel", *scheduler.on(self.cluster), *self.jobs])

    @property
    def _merges(self) -> list[Task]:
        return [task for task in self.tasks if task.index is None]


def queued(folder: Folder, name: str, clusters: str = "") -> Queue:
    """Ask SLURM which of a result's shards and merges are in the queue.

    Args:
        folder: where the result goes.
        name: the result's name.
        clusters: where to look if the folder does not say; by default, where sbatch would submit.

    Raises:
        SlurmError: if squeue is missing or fails, so that nothing is known.
    """
    submitted = Submission.load(folder, name)
    users, arrays = {os.getuid()}, set()
    clusters = clusters or scheduler.default_clusters()
    if submitted:
        users, arrays = users | set(submitted.users), set(submitted.arrays)
        clusters = clusters if submitted.clusters is None else submitted.clusters
    resolved = functools.cache(os.path.realpath)
    of_result, common = resolved(str(working_folder(folder, name))), resolved(str(home(folder)))

    def is_ours(task: Task) -> bool:
        if resolved(task.working_folder) != common:
            return resolved(task.working_folder) == of_result
        # Release 0.1 ran the jobs of all results in slurm/ itself, so only IDs tell them apart.
        if task.index is not None:
            return task.job in arrays
        return task.name == MERGE_NAME and (not task.waits_for or bool(task.waits_for & arrays))

    tasks = list(filter(is_ours, scheduler.squeue(sorted(users), clusters)))
    live = [task for task in tasks if task.state != "COMPLETING"]
    return Queue(live, ending=len(live) < len(tasks))


def is_under_way(folder: Folder, name: str, inputs: Sequence[str]) -> bool:
    """Whether a submission on these inputs has shards on the disk, or jobs in the queue."""
    submitted = Submission.load(folder, name)
    if not submitted or submitted.images != list(inputs):
        return False
    try:
        # The queue first: a shard that ends in between is then on the disk.
        return bool(queued(folder, name)) or bool(shards.saved(folder, name))
    except scheduler.SlurmError:  # it may be
        return True
