"""Calling SLURM's own programs, and reading their answers. It knows nothing of our jobs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from alexnet_np.kernels.errors import InputError

# These would hide jobs from us, send a call elsewhere, make an array of the merge, hold it up, or
# part a job's errors from its log. Other SBATCH_ variables are the user's defaults, and stay.
_IGNORED_VARIABLES = re.compile(
    r"SQUEUE_.*|SCANCEL_.*|SLURM_CLUSTERS|SBATCH_(CLUSTERS|ARRAY_INX|WAIT|ERROR)"
)
# From squeue(1). A job in any other state runs, or may yet.
_ENDED = {
    "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY",
    "PREEMPTED", "REVOKED", "TIMEOUT",
}  # fmt: skip
_ROW = re.compile(r"(\d+)\t(\S+)\t([A-Z_]+)\t(\S*)\t(.*?)\t(/.*)")
_ANSWER = re.compile(r"(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?")


class SlurmError(InputError):
    """One of SLURM's programs is missing, or failed."""


@dataclass(frozen=True)
class Task:
    """A job in the queue, or one task of an array. ``cluster`` is empty for the local one."""

    job: str
    index: int | None
    state: str
    waits_for: frozenset[str]
    name: str
    working_folder: str
    cluster: str


def default_clusters() -> str:
    """The clusters that the environment names, with sbatch's order of precedence."""
    return os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS", "")


def on(clusters: str) -> list[str]:
    """The option that sends a call to ``clusters``. The local one needs none."""
    return [f"--clusters={clusters}"] if clusters else []


def squeue(users: Iterable[int], clusters: str) -> list[Task]:
    """These users' jobs that have not ended, in all partitions, hidden ones included."""
    # Not --jobs, which fails on a forgotten ID; nor --noheader, which drops the clusters' names;
    # nor --array, which in 22.05 drops the last of a run of evenly spaced tasks.
    listed, _ = _call(
        "squeue", "--all", "--states=all", f"--user={','.join(map(str, users))}",
        "--format=%F\t%K\t%T\t%E\t%j\t%Z", *on(clusters),
    )  # fmt: skip
    tasks, cluster = [], ""
    for line in listed.split("\n"):
        if line.startswith("CLUSTER: "):
            cluster = line.removeprefix("CLUSTER: ").strip()
        elif (row := _ROW.fullmatch(line)) and row[3] not in _ENDED:
            waits_for = frozenset(re.findall(r":(\d+)", row[4]))
            indices = [None] if row[2] == "N/A" else _indices(row[2])
            for index in indices:
                tasks.append(Task(row[1], index, row[3], waits_for, row[5], row[6], cluster))
    return tasks


def _indices(array: str) -> list[int]:
    """The indices of an array's tasks, from squeue's short form.

    >>> _indices("0-2,5,10-20:5%4")
    [0, 1, 2, 5, 10, 15, 20]
    """
    indices: list[int] = []
    for span in array.partition("%")[0].split(","):
        match = re.fullmatch(r"(\d+)(?:-(\d+)(?::(\d+))?)?", span)
        if not match:
            raise SlurmError(f"squeue lists an array's tasks as {array!r}, which cannot be read")
        indices += range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
    return indices


def sbatch(options: Sequence[str], script: str) -> tuple[str, str] | None:
    """Queue a script. Returns its ID and cluster, or None if a site's wrapper obscures them."""
    answer, _ = _call("sbatch", "--parsable", *options, script=script)
    jobs = {
        (match[1], match[2] or "")
        for line in answer.splitlines()
        if (match := _ANSWER.fullmatch(line.strip()))
    }
    return jobs.pop() if len(jobs) == 1 else None


def estimate(options: Sequence[str], script: str) -> str:
    """What sbatch says of a script without queueing it."""
    return "".join(_call("sbatch", "--test-only", *options, script=script)).strip()


def cancel_pending(job: str, cluster: str) -> None:
    """Cancel a job unless it has started."""
    _call("scancel", "--state=PENDING", *on(cluster), job)


def array_limit(cluster: str) -> int | None:
    """The most tasks that an array from 0 may have, or None if SLURM will not say."""
    try:
        config, _ = _call("scontrol", *on(cluster), "show", "config")
    except SlurmError:
        return None
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return min(map(int, limits), default=None)


def _call(program: str, *arguments: str, script: str = "") -> tuple[str, str]:
    if not shutil.which(program):
        raise SlurmError(f"{program} was not found: run this on a SLURM login node")
    environment = {k: v for k, v in os.environ.items() if not _IGNORED_VARIABLES.fullmatch(k)}
    if program == "squeue":
        environment["SLURM_BITSTR_LEN"] = "0"  # or it cuts a list of tasks at 64 characters
    done = subprocess.run(
        [program, *arguments], input=os.fsencode(script), env=environment, capture_output=True
    )
    complaint = done.stderr.decode(errors="replace")
    if done.returncode:
        said = complaint.strip() or done.stdout.decode(errors="replace").strip()
        raise SlurmError(f"{program} failed: {said}")
    return os.fsdecode(done.stdout), complaint
