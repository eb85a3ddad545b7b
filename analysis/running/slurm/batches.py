"""The two scripts of a submission, and which of the user's options each one gets."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import alexnet_np
from alexnet_np.kernels.errors import InputError
from weights.download import cache_folder

from ...results.folder import Folder
from ..shards import spans
from . import scheduler, submissions
from .sbatch_options import name_of

# By its path, so that a job runs this very copy from any folder.
_PROGRAM = [sys.executable, str(Path(alexnet_np.__file__).resolve().with_name("run.py"))]
# `submit` acts on these itself. Under --quiet, sbatch would not tell us the job's ID.
_WITHHELD = "clusters", "quiet", "test-only", "wait"
_MEMORY = {
    "mem": "SBATCH_MEM_PER_NODE",
    "mem-per-cpu": "SBATCH_MEM_PER_CPU",
    "mem-per-gpu": "SBATCH_MEM_PER_GPU",
}


@dataclass(frozen=True)
class Settings:
    """What the user asks of SLURM. ``options`` are sbatch's others, as ``split`` gives them."""

    partition: str | None = None
    account: str | None = None
    time: str | None = None
    mem: str | None = None
    cpus: int = 1
    at_once: int | None = None
    dry_run: bool = False
    options: Sequence[str] = ()
    usual_mem: str = "2G"  # if the user asks for none
    no_figures: bool = False  # for the merge
    no_stamp: bool = False  # likewise

    def given(self, name: str) -> str | None:
        """The last value of one of ``options``: empty for a flag, and None if it is absent."""
        values = [option.partition("=")[2] for option in self.options if name_of(option) == name]
        return values[-1] if values else None

    @property
    def clusters(self) -> str:
        return self.given("clusters") or scheduler.default_clusters()


@dataclass(frozen=True)
class Batch:
    """One call of sbatch. It gets ``options`` too, as SBATCH_* variables beat #SBATCH lines."""

    options: list[str]
    script: str


@dataclass(frozen=True)
class Batches:
    """Writes the array and the merge of one job. ``command`` is the job's words, less --shard."""

    folder: Folder
    name: str
    command: Sequence[str]
    count: int
    settings: Settings

    def array(self, indices: Collection[int], clusters: str) -> Batch:
        throttle = f"%{self.settings.at_once}" if self.settings.at_once else ""
        directives = {
            "job-name": f"alexnet-np-{self.name}",
            "output": self._log(f"{self.name}-%A_%a.log"),
            "array": spans(indices) + throttle,
            "cpus-per-task": str(self.settings.cpus),
        }
        command = f'{shlex.join(self.command)} --shard "$SLURM_ARRAY_TASK_ID/{self.count}"'
        return self._batch(directives, (), clusters, command)

    def merge(self, after: Sequence[str], clusters: str) -> Batch:
        directives = {"job-name": submissions.MERGE_NAME, "output": self._log("merge-%j.log")}
        left_out = []
        if self._memory() == "mem-per-cpu":  # for as much memory as a shard has
            directives["cpus-per-task"] = str(self.settings.cpus)
        else:
            left_out.append("cpus-per-task")
        if after:
            # afterany: with afterok, one failed task would leave the merge queued for ever.
            directives["dependency"] = f"afterany:{':'.join(after)}"
            left_out += ["dependency", "hold"]  # what holds up the shards holds up their merge
        command = ["merge", str(self.folder.path)]
        if self.settings.no_figures:
            command.append("--no-figures")
        if self.settings.no_stamp:
            command.append("--no-stamp")
        return self._batch(directives, left_out, clusters, shlex.join(command))

    def _batch(
        self, directives: dict[str, str], left_out: Collection[str], clusters: str, command: str
    ) -> Batch:
        settings = self.settings
        defaults = directives | {
            "chdir": str(submissions.working_folder(self.folder, self.name)),
            "open-mode": "append",  # or a requeued task, or tasks that share a log, would empty it
            "partition": settings.partition,
            "account": settings.account,
            "time": settings.time,
            "mem": settings.mem or (None if self._memory() else settings.usual_mem),
        }
        theirs = [
            _from_here(option)
            for option in settings.options
            if name_of(option) not in (*_WITHHELD, *left_out)
        ]
        replaced = set(map(name_of, theirs))
        options = [
            *(
                f"--{name}={value}"
                for name, value in defaults.items()
                if value and name not in replaced
            ),
            *scheduler.on(clusters),
            *theirs,  # last, where one that lacks its value cannot swallow one of ours
        ]
        if any("\n" in option or "\r" in option for option in options):
            raise InputError("neither --out nor an sbatch option can hold a line break")
        lines = [
            "#!/bin/sh",
            *(f"#SBATCH {shlex.quote(option)}" for option in options),
            *(f"export {name}={shlex.quote(path)}" for name, path in _caches().items()),
            "export ALEXNET_NP_OFFLINE=1",
            # exec, so that the SIGTERM at the time limit reaches Python and it saves.
            f"exec {shlex.join(_PROGRAM)} {command}",
        ]
        return Batch(options, "\n".join(lines) + "\n")

    def _memory(self) -> str | None:
        """The option by which the user asks for memory. sbatch allows only one of the three."""
        if self.settings.mem:
            return "mem"
        asked = [name for name in _MEMORY if self.settings.given(name)]
        asked += [name for name, variable in _MEMORY.items() if os.environ.get(variable)]
        return asked[0] if asked else None

    def _log(self, pattern: str) -> str:
        return f"{_literal(submissions.home(self.folder))}/{pattern}"


def _caches() -> dict[str, str]:
    """Where this process finds weights. Under --export=NONE, a job inherits no variable."""
    from huggingface_hub import constants

    folders = {"ALEXNET_NP_CACHE": str(cache_folder()), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    return {name: os.path.abspath(folder) for name, folder in folders.items()}


def _literal(folder: Path) -> str:
    """Escape a folder for a log's path: SLURM expands % even in the working folder's part."""
    if "\\" in str(folder):
        raise InputError(f"SLURM drops backslashes from a log's path, so it cannot be in {folder}")
    return str(folder).replace("%", "%%")


def _from_here(option: str) -> str:
    """Start a job's own files from the user's folder, as sbatch would, and not from the job's."""
    name, pattern = name_of(option), option.partition("=")[2]
    if name not in ("output", "error", "input") or pattern.lower() == "none":
        return option
    parent = os.path.dirname(pattern)
    if parent and "%" not in parent and not os.path.isdir(parent):
        raise InputError(f"{option} would make every task fail, with no log: create {parent} first")
    return option if os.path.isabs(pattern) else f"--{name}={_literal(Path.cwd())}/{pattern}"
