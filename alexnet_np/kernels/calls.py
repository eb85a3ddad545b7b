"""Calls of kernels that wait in a queue, and then run one after another without the GIL.

A kernel drives Python out of the CPU's cache, so that the next call holds the GIL several times as
long. Noting many calls at once is quick, and no thread need wait for the GIL between them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import dispatch, threads
from .memory import scratch

#: Makes the error to raise if a kernel returns False. None for a kernel that returns nothing.
Failure = Callable[[], Exception] | None

_MOST_CALLS = 64  # for each thread; Ctrl-C waits for them


class Work(NamedTuple):
    """One kernel's job, as the arguments of calls that can run side by side."""

    kernel: Any
    shares: Sequence[tuple[Any, ...]]

    def run(self) -> bool:
        """Do it now. Returns False if the kernel did, for any share."""
        answers: list[bool | None] = []
        threads.each(lambda arguments: answers.append(self.kernel(*arguments)), self.shares)
        return False not in answers


class Calls:
    """One thread's queue. Python must not read or change its calls' arrays until it has ``run``."""

    def __init__(self) -> None:
        shape = _MOST_CALLS * threads.available(), dispatch.WORDS
        self._table = scratch("calls", shape, np.intp)
        self._heads: list[list[int]] = []
        self._waiting: list[tuple[Failure, tuple[Any, ...]]] = []  # which keeps the arrays alive
        self._threads = 1

    def add(self, failure: Failure, kernel: Any, *arguments: Any) -> None:
        """Queue a call whose arguments are arrays and numbers."""
        if len(self._heads) == len(self._table):
            self.run()
        row = len(self._heads)
        address = dispatch.note(self._table, row, kernel, arguments)
        self._heads.append([address, 0 if failure else dispatch.RAISED, row])
        self._waiting.append((failure, arguments))

    def add_work(self, failure: Failure, work: Work) -> None:
        """Queue calls that wait for all before them, but not for each other."""
        for number, arguments in enumerate(work.shares):
            self.add(failure, work.kernel, *arguments)
            if number:
                self._heads[-1][-1] -= number  # the rows that must be done first
                self._threads = max(self._threads, number + 1)

    def run(self) -> None:
        """Make the calls. The first that fails raises its error, and the rest are dropped."""
        heads, waiting, count = self._heads, self._waiting, min(self._threads, threads.available())
        if not heads:
            return
        self._heads, self._waiting, self._threads = [], [], 1
        table, progress = self._table, dispatch.fresh_progress()
        table[: len(heads), : dispatch.HEAD] = heads
        threads.each(lambda _: dispatch.work_through(table, len(heads), progress), range(count))
        row, answer = progress[dispatch.FAILED_ROW], progress[dispatch.ANSWER]
        if answer == dispatch.RAISED:
            raise MemoryError("a kernel could not allocate its own room")  # none raises otherwise
        if row >= 0 and (failure := waiting[row][0]):
            raise failure()
