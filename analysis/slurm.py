"""Handing a job's shards to SLURM as an array, with a merge that waits for it."""

from __future__ import annotations

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import alexnet_np
from stimuli import ImageSet
from weights.download import cache_folder

from . import files, shards
from .results import FORMAT_VERSION, Folder, check_format

# By its path, so that a job runs this very copy from any folder.
_PROGRAM = [sys.executable, str(Path(alexnet_np.__file__).resolve().with_name("run.py"))]
# We set these for each job ourselves.
_OURS = "--array", "--wrap", "--chdir", "--parsable"


def home(folder: Folder) -> Path:
    return folder.path / "slurm"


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
    return ImageSet.thaw(_read(path))


@dataclasses.dataclass
class Submission:
    """What was last submitted to a folder: the IMAGES given, the job, and SLURM's array IDs."""

    images: list[str]
    settings: dict[str, Any]
    about: dict[str, Any]
    count: int
    arrays: list[str]

    @classmethod
    def load(cls, folder: Folder, name: str) -> Submission | None:
        path = home(folder) / f"{name}.json"
        return cls(**_read(path)) if path.exists() else None

    def save(self, folder: Folder, name: str) -> None:
        _write(home(folder) / f"{name}.json", dataclasses.asdict(self))

    def active(self) -> dict[int, str]:
        """The shards that are queued or running, each with its array's ID."""
        if not self.arrays or not shutil.which("squeue"):
            return {}
        # Not --jobs: squeue fails on an ID that it has forgotten.
        listed = _call(
            ["squeue", "--noheader", "--array", f"--user={os.getuid()}", "--format=%F %K %T"]
        )
        tasks = (line.split() for line in listed.splitlines())
        return {
            int(task[1]): task[0]
            for task in tasks
            if len(task) == 3
            and task[0] in self.arrays
            and task[1].isdecimal()
            and task[2] != "COMPLETING"
        }


@dataclasses.dataclass
class Batch:
    """One call of sbatch. ``tail`` is shell text after the arguments, which are all quoted."""

    options: list[str]
    arguments: Sequence[str]
    tail: str = ""

    def script(self) -> str:
        if any("\n" in option or "\r" in option for option in self.options):
            raise ValueError("an sbatch option cannot hold a line break")
        lines = [
            "#!/bin/sh",
            *(f"#SBATCH {shlex.quote(option)}" for option in self.options),
            f"export ALEXNET_NP_CACHE={shlex.quote(os.path.abspath(cache_folder()))}",
            "export ALEXNET_NP_OFFLINE=1",
            # exec, so that the SIGTERM at the time limit reaches Python and it saves.
            f"exec {shlex.join([*_PROGRAM, *self.arguments])} {self.tail}".rstrip(),
        ]
        return "\n".join(lines) + "\n"

    def submit(self, folder: Folder) -> str:
        """Returns the job's ID. Options are repeated here, as SBATCH_* variables beat #SBATCH."""
        output = _call(["sbatch", "--parsable", *self.options], self.script(), home(folder))
        return output.split()[-1].split(";")[0]


def check_options(options: Sequence[str]) -> None:
    for option in options:
        if not option.startswith("-") or option.split("=")[0] in _OURS:
            raise ValueError(
                f"cannot pass {option!r} to sbatch: expected --name=value, other than"
                f" {', '.join(_OURS)}"
            )


def _log(folder: Folder, pattern: str) -> str:
    """SLURM expands % anywhere in a log's path, even in the working folder's part of it."""
    if "\\" in str(folder.path):
        raise ValueError(
            f"SLURM drops backslashes from a log's path, so --out cannot be {folder.path}"
        )
    return f"--output={str(home(folder)).replace('%', '%%')}/{pattern}"


def array_batch(
    folder: Folder,
    name: str,
    arguments: Sequence[str],
    indices: Sequence[int],
    count: int,
    options: Sequence[str],
    at_once: int | None,
) -> Batch:
    array = f"--array={shards.spans(indices)}" + (f"%{at_once}" if at_once else "")
    own = [f"--job-name=alexnet-np-{name}", _log(folder, f"{name}-%A_%a.log"), array]
    return Batch([*own, *options], arguments, f'--shard "$SLURM_ARRAY_TASK_ID/{count}"')


def merge_batch(folder: Folder, arrays: Sequence[str], options: Sequence[str]) -> Batch:
    own = ["--job-name=alexnet-np-merge", _log(folder, "merge-%j.log")]
    # afterany: with afterok, one failed task would leave the merge queued for ever.
    waits = [f"--dependency=afterany:{':'.join(arrays)}"] if arrays else []
    return Batch([*own, *options, *waits], ["merge", str(folder.path)])


def _call(command: list[str], script: str = "", where: Path | None = None) -> str:
    if not shutil.which(command[0]):
        raise ValueError(
            f"{command[0]} was not found: run this on a SLURM login node, or use --dry-run"
        )
    done = subprocess.run(command, input=os.fsencode(script), cwd=where, capture_output=True)
    if done.returncode:
        raise ValueError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")
