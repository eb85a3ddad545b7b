"""How many threads compute, and how work is handed to them.

Only the outermost parallel call spreads out. Calls made from inside a task run in that task's
thread, so a caller may share out whole batches and the layers below need not know.
"""

from __future__ import annotations

import collections
import functools
import itertools
import math
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from . import allocation
from .allocation import set_threads as set_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


def available() -> int:
    """The threads that a parallel call made here and now would use."""
    return 1 if getattr(_thread, "in_task", False) else allocation.threads()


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


def split(length: int, parts: int) -> list[slice]:
    """Cut ``range(length)`` into at most ``parts`` even, non-empty slices."""
    parts = min(parts, length)
    return [slice(length * i // parts, length * (i + 1) // parts) for i in range(parts)]


def chunks(length: int, size: int) -> list[slice]:
    """Even slices of at most ``size``, as many as keeps every thread equally busy."""
    count = available()
    return split(length, math.ceil(length / size / count) * count)


def _collect(turns: Iterable[threading.RLock]) -> None:
    """Wait for other threads' tasks, each of which runs only while it holds its turn.

    Ctrl-C is put off until they are done: they write to buffers that the next call will use.
    The locks are re-entrant, so that this can start again from any point.
    """
    try:
        for turn in turns:
            turn.acquire()
    except BaseException:
        _collect(turns)
        raise


def each(task: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Run ``task`` on every item. The caller works too, and each thread takes the next item.

    However this call ends, by an error or by Ctrl-C, no task is still running afterwards.
    """
    count = available()
    if count == 1 or len(items) <= 1:
        for item in items:
            task(item)
        return
    left = collections.deque(items)
    turns = [threading.RLock() for _ in range(min(count, len(items)) - 1)]
    errors: list[BaseException] = []

    def work() -> None:
        while True:
            try:
                item = left.popleft()
            except IndexError:
                return
            task(item)

    def assist(turn: threading.RLock) -> None:
        if not turn.acquire(blocking=False):  # too late: the caller has finished
            return
        try:
            work()
        except BaseException as error:
            left.clear()  # so that the others stop too
            errors.append(error)
        finally:
            turn.release()

    def finish() -> None:
        _thread.in_task = False
        left.clear()
        _collect(turns)

    try:
        _thread.in_task = True
        for turn in turns:
            _helpers(count - 1).put(functools.partial(assist, turn))
        work()
        finish()  # not in a `finally`, which a Ctrl-C could cut short
    except BaseException:
        finish()
        raise
    if errors:
        raise errors[0]


def stream(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield ``task(item)`` in order, computed on all threads and only a little ahead.

    Once this has ended, raised or been closed, no task is still running.
    """
    count = available()
    if count == 1:
        yield from map(task, items)
        return
    # Plain queues and locks: a Ctrl-C inside an executor can leave its own locks held.
    calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
    pending: collections.deque[queue.SimpleQueue[Any]] = collections.deque()
    turns: list[threading.RLock] = []
    stopped = False

    def serve(turn: threading.RLock) -> None:
        _thread.in_task = True
        while (call := calls.get()) and not stopped and turn.acquire(blocking=False):
            call()
            del call  # this thread outlives the stream, and must not keep the task's network alive
            turn.release()

    def attempt(item: Item, answer: queue.SimpleQueue[Any]) -> None:
        try:
            answer.put((task(item), None))
        except BaseException as error:
            answer.put((None, error))

    def submit(item: Item) -> None:
        pending.append(queue.SimpleQueue())
        calls.put(functools.partial(attempt, item, pending[-1]))
        if len(turns) < count:
            turns.append(threading.RLock())
            threading.Thread(target=serve, args=[turns[-1]], name="alexnet-np", daemon=True).start()

    def finish() -> None:
        nonlocal stopped
        stopped = True
        for _ in turns:
            calls.put(None)
        if not sys.is_finalizing():  # by then Python has frozen the threads for good
            _collect(turns)

    try:
        left = iter(items)
        for item in itertools.islice(left, count * 3 // 2 + 1):
            submit(item)
        while pending:
            result, error = pending.popleft().get()
            if error is not None:
                raise error
            for item in itertools.islice(left, 1):
                submit(item)
            yield result
        finish()
    except BaseException:
        finish()
        raise
