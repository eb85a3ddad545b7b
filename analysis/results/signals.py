"""SIGTERM and Ctrl-C, put off until work can stop safely."""

from __future__ import annotations

import contextlib
import itertools
import signal
import threading
from collections.abc import Callable, Iterator


class Stopped(KeyboardInterrupt):
    """A signal ended the run at a point from which it can resume."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}; the same command resumes")
        self.number = number


#: The signals that have been put off, for each `deferred` that is in force.
_waiting: list[list[int]] = []


@contextlib.contextmanager
def _handled(react: Callable[[int], None]) -> Iterator[None]:
    on_main = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda number, _: react(number))
        for number in (signal.SIGTERM, signal.SIGINT)
        if on_main and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Note SIGTERM and Ctrl-C, so that they take effect between pieces and never within one."""
    received: list[int] = []
    _waiting.append(received)
    try:
        with _handled(received.append):
            yield received
    finally:
        _waiting.remove(received)


@contextlib.contextmanager
def at_once() -> Iterator[None]:
    """Within ``deferred``, raise Stopped after all: for a long piece that has changed nothing."""

    def stop(number: int) -> None:
        raise Stopped(number)

    with _handled(stop) if _waiting else contextlib.nullcontext():
        for number in itertools.chain(*_waiting):
            stop(number)
        yield
