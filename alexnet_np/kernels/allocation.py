"""The cores and the memory that this process has been given, and so its number of threads."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
import logging
import math
import numbers
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .errors import InputError

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

_chosen: int | None = None
_affordable: int | None = None


def _cgroup_settings(
    controller: str, v1: list[str], v2: list[str], root: Path, membership: Path
) -> Iterator[list[int]]:
    """The numbers in some files of this process's cgroup, and in those of each of its parents."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mounts, files = [root], v2
        elif controller in controllers.split(","):
            # The mount may list its controllers in another order, or be named after one.
            mounts = [mount for mount in root.glob("*") if controller in mount.name.split(",")]
            files = v1
        else:
            continue
        leaf = Path(group.lstrip("/"))
        for mount, folder in itertools.product(mounts, [leaf, *leaf.parents]):
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                text = " ".join((mount / folder / file).read_text() for file in files)
                yield [int(word) for word in text.split()]


def cgroup_quota(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> float:
    """The CPUs allowed by the tightest quota on this process's cgroup or a parent."""
    v1, v2 = ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"]
    quotas = _cgroup_settings("cpu", v1, v2, root, membership)
    return min((allowed / period for allowed, period in quotas if allowed > 0), default=math.inf)


def cgroup_memory(root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> float:
    """The bytes allowed by the tightest limit on this process's cgroup or a parent."""
    limits = _cgroup_settings("memory", ["memory.limit_in_bytes"], ["memory.max"], root, membership)
    return min(itertools.chain.from_iterable(limits), default=math.inf)


def _slurm(name: str) -> float:
    """No limit if the variable is unset, or 0, by which ``--mem`` asks for the whole node."""
    text = os.environ.get(f"SLURM_{name}", "")
    return (int(text) if text.isdecimal() else 0) or math.inf


@functools.cache
def cores() -> int:
    """The least of this process's affinity, its quota and SLURM's grant."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min(usable or 1, cgroup_quota(), _slurm("CPUS_PER_TASK"))))


if hasattr(os, "register_at_fork"):  # a pool may pin each of its children
    os.register_at_fork(after_in_child=cores.cache_clear)


def memory() -> float:
    """The bytes of the least of the machine's memory, the cgroup's limit and SLURM's grant."""
    machine = math.inf
    if hasattr(os, "sysconf"):
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    granted = min(_slurm("MEM_PER_NODE"), _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE"))
    return min(machine, cgroup_memory(), granted * 2**20)


def set_threads(count: int | None) -> None:
    """Choose how many threads compute from now on, in both models. Results do not depend on it.

    Args:
        count: 1 or more. None, the default at the start, follows the allocation: the least of
            the process's CPU affinity, its cgroup quota and ``SLURM_CPUS_PER_TASK``, or fewer if
            the job's memory would not hold them.
    """
    global _chosen
    if count is not None and not (isinstance(count, numbers.Integral) and count >= 1):
        raise InputError(f"expected at least 1 thread, as a whole number, got {count!r}")
    _chosen = None if count is None else int(count)


def threads() -> int:
    """The number of threads: as chosen, or else one per core, unless ``fit`` has lowered that."""
    return _chosen or (min(cores(), _affordable) if _affordable else cores())


def fit(needed: Callable[[int], int], quietly: bool = False) -> None:
    """From now on, keep the default to as many threads as the memory holds, and say if that binds.

    ``needed`` gives the bytes that the whole process takes on some number of threads.
    """
    global _affordable
    limit = memory()
    if cores() == 1 or (wanted := needed(cores())) <= limit:
        _affordable = None
        return
    _affordable = max(1, bisect.bisect_right(range(1, cores()), limit, key=needed))
    if not (quietly or _chosen):
        _say_once(
            f"Using {_affordable} of {cores()} cores: all would need about {wanted / 1e9:.1f} GB of"
            f" memory, and this job has {limit / 1e9:.1f} GB. Ask for more, or set --threads."
        )


@functools.cache
def _say_once(line: str) -> None:
    logging.getLogger("alexnet_np").warning(line)
