"""Running a job's shards in several processes of this machine, and then merging them.

Threads share Python's lock, so on a large node they leave most cores idle. The processes are
forked: they share the weights and the list of images, and have nothing to load.
"""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing import connection

import alexnet_np
from alexnet_np.kernels import allocation

from ..results import signals
from ..results.errors import Refusal
from ..results.folder import Folder
from . import runner, shards
from .jobs import Job
from .shards import Survey

#: Items differ in cost, so each process takes several shards, and they finish together.
_SHARDS_EACH = 8
_THREADS_EACH = 4
#: With no more threads than these, a job stays in one process: on a laptop, and under SLURM.
_FEW_THREADS, _FEW_GRANTED = 16, 8
#: A job is long if it has so many seconds left, at the speed of its last _WATCH_SECONDS.
_LONG_SECONDS, _WATCH_SECONDS = 15, 1


def warranted(needed: Callable[[int], int]) -> int:
    """The processes for a long job. ``needed`` gives the bytes of one, on so many threads."""
    threads = allocation.threads()
    if threads <= (_FEW_GRANTED if "SLURM_JOB_ID" in os.environ else _FEW_THREADS):
        return 1
    counts = range(threads // _THREADS_EACH, 1, -1)
    return next((n for n in counts if n * needed(-(-threads // n)) <= allocation.memory()), 1)


class _IsLong(Exception):
    """The job should start again in several processes."""


def _watch(length: int) -> Callable[[float], None]:
    """What is told the items done, and raises _IsLong while there is still little to lose."""
    marks: list[tuple[float, float]] = []  # from the first piece on, as that one may compile

    def watch(done: float) -> None:
        now = time.monotonic()
        if marks and now - marks[-1][0] < _WATCH_SECONDS:
            return
        marks.append((now, done))
        if len(marks) > 1 and (spent := now - marks[0][0]) < _LONG_SECONDS:
            then, before = marks[-2]
            if (length - done) * (now - then) > max(_LONG_SECONDS, 4 * spent) * (done - before):
                raise _IsLong

    return watch


def run(job: Job, folder: Folder, asked: int | None, needed: Callable[[int], int]) -> bool:
    """As ``runner.run`` for a whole job, in the processes that were asked for or are warranted."""
    at_once, survey = asked or warranted(needed), Survey.of(folder, job.name)
    resumes = survey.first is not None and not survey.first.provenance.differences(job.provenance)
    count = survey.count if resumes else min(job.length, _SHARDS_EACH * at_once)
    if count == 1 or not (resumes or (at_once > 1 and (asked or job.gains_from_processes))):
        return runner.run(job, folder)
    if not (resumes or asked):
        with contextlib.suppress(_IsLong):
            return runner.run(job, folder, watch=_watch(job.length))
        shards.remove(shards.path_of(folder, job.name, 0, 1))
    if runner.is_done(job, folder):
        if resumes and survey.first and not survey.first.overwrite:
            runner.merge(type(job), folder)  # it was killed before it had removed the shards
        return False
    if not resumes:
        runner.clear_the_way(job, folder, count)
    _Team(job, folder, count).run(min(at_once, count), survey if resumes else Survey())
    runner.merge(type(job), folder)
    return True


class _Team:
    """Processes that each take the next shard. They stop when the parent's end of a pipe closes."""

    def __init__(self, job: Job, folder: Folder, count: int) -> None:
        self.job, self.folder, self.count = job, folder, count
        self._forking = multiprocessing.get_context("fork")
        self._taken, self._errors = self._forking.Value("q", 0), self._forking.SimpleQueue()
        self._done = self._forking.RawArray("d", count)  # the items of each shard
        self._listening, self._alive = self._forking.Pipe(duplex=False)

    def run(self, processes: int, saved: Survey) -> None:
        whole = {i: len(self.job.new_shard(None, i, self.count).items) for i in saved.complete}
        for index, items in (saved.partial | whole).items():
            self._done[index] = items
        children, initial, threads = [], sum(self._done), allocation.threads()
        try:
            for number in range(processes):
                share = max(1, (threads + number) // processes)
                child = self._forking.Process(target=self._work, args=[share])
                child.start()
                children.append(child)
            with (
                signals.deferred() as received,
                self.job.progress(self.job.length, initial) as show,
            ):
                running = list(children)
                while running and not (received or any(child.exitcode for child in children)):
                    connection.wait([child.sentinel for child in running], 0.2)
                    running = [child for child in running if child.is_alive()]
                    show(sum(self._done))
                failed = [child.exitcode for child in children if child.exitcode]
        finally:
            self._alive.close()
            with signals.deferred():  # each is saving its progress
                for child in children:
                    child.join()
        if received:
            raise signals.Stopped(received[0])
        if not self._errors.empty():
            raise Refusal(self._errors.get())
        if failed:
            how = f"by {signal.Signals(-failed[0]).name}" if failed[0] < 0 else "early"
            raise Refusal(
                f"one of the {processes} processes was ended {how}. The same command resumes; if"
                " memory ran out, ask for fewer --processes"
            )

    def _work(self, threads: int) -> None:
        self._alive.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=self._stop_with_the_parent, daemon=True).start()
        allocation.set_threads(threads)
        try:
            while (index := self._next()) < self.count:
                note = functools.partial(self._done.__setitem__, index)
                runner.run(self.job, self.folder, (index, self.count), watch=note, quiet=True)
        except KeyboardInterrupt:
            sys.exit(1)
        except (OSError, MemoryError, *alexnet_np.ERRORS) as error:
            self._errors.put("out of memory" if isinstance(error, MemoryError) else str(error))
            sys.exit(1)

    def _next(self) -> int:
        with self._taken.get_lock():
            self._taken.value += 1
            return int(self._taken.value) - 1

    def _stop_with_the_parent(self) -> None:
        connection.wait([self._listening])
        os.kill(os.getpid(), signal.SIGTERM)
