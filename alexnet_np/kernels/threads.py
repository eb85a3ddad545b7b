"""How many threads compute, and how work is handed to them.

Only the outermost parallel call spreads out. Calls made from inside a task run in that task's
thread, so a caller may share out whole batches and the layers below need not know.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import math
import operator
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_chosen: int | None = None
_thread = threading.local()


def cgroup_quota(
    root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> float:
    """The CPUs allowed by the tightest quota on this process's cgroup or a parent (v1 or v2)."""
    quota = math.inf
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        leaf = Path(group.lstrip("/"))
        for folder in leaf, *leaf.parents:
            with contextlib.suppress(OSError, ValueError):  # absent, or "max"
                text = " ".join((root / controllers / folder / f).read_text() for f in files)
                allowed, period = map(int, text.split())
                if allowed > 0:
                    quota = min(quota, allowed / period)
    return quota


@functools.cache
def allocation() -> int:
    """The cores this process may use: the least of its affinity, its quota and SLURM's grant."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    limits = cores or 1, cgroup_quota(), int(granted) if granted.isdecimal() else math.inf
    return max(1, int(min(limits)))


def set_threads(count: int | None) -> None:
    """Compute on ``count`` threads from now on; ``None`` follows the allocation again."""
    global _chosen
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"expected at least 1 thread, got {count}")
    _chosen = count


def available() -> int:
    """The threads that a parallel call made here and now would use."""
    return 1 if getattr(_thread, "in_task", False) else _chosen or allocation()


@functools.cache
def _helpers(count: int) -> queue.SimpleQueue[Callable[[], None]]:
    """Calls for ``count`` threads that wait for them. Futures would cost a lone image 5% more."""
    calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        _thread.in_task = True
        while True:
            calls.get()()

    for _ in range(count):
        threading.Thread(target=serve, name="alexnet-np", daemon=True).start()
    return calls


if hasattr(os, "register_at_fork"):  # a forked child has the queues but not their threads
    os.register_at_fork(after_in_child=_helpers.cache_clear)
    os.register_at_fork(after_in_child=allocation.cache_clear)


def split(length: int, parts: int) -> list[slice]:
    """Cut ``range(length)`` into at most ``parts`` even, non-empty slices."""
    parts = min(parts, length)
    return [slice(length * i // parts, length * (i + 1) // parts) for i in range(parts)]


def chunks(length: int, size: int) -> list[slice]:
    """Even slices of at most ``size``, as many as keeps every thread equally busy."""
    count = available()
    return split(length, math.ceil(length / size / count) * count)


def each(task: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Run ``task`` on every item. The caller works too, and each thread takes the next item."""
    count = available()
    if count == 1 or len(items) <= 1:
        for item in items:
            task(item)
        return
    left = collections.deque(items)
    errors: list[BaseException] = []

    def work(turn: threading.Lock) -> None:
        if not turn.acquire(blocking=False):  # too late: the caller has finished
            return
        try:
            while True:
                try:
                    item = left.popleft()
                except IndexError:
                    return
                task(item)
        except BaseException as error:
            left.clear()  # so that the others stop too
            errors.append(error)
        finally:
            turn.release()

    own, *others = [threading.Lock() for _ in range(min(count, len(items)))]
    try:
        _thread.in_task = True
        for turn in others:
            _helpers(count - 1).put(functools.partial(work, turn))
        work(own)
    finally:
        _thread.in_task = False
        left.clear()
        for turn in others:
            turn.acquire()
    if errors:
        raise errors[0]


def stream(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield ``task(item)`` in order, computed on all threads and only a little ahead."""
    count = available()
    if count == 1:
        yield from map(task, items)
        return
    pool = ThreadPoolExecutor(count, "alexnet-np", setattr, (_thread, "in_task", True))
    futures = (pool.submit(task, item) for item in items)
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        pending.extend(itertools.islice(futures, count + 1))
        while pending:
            result = pending.popleft().result()
            pending.extend(itertools.islice(futures, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
