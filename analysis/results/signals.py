"""SIGTERM and Ctrl-C, put off until work can stop safely."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator


class Stopped(KeyboardInterrupt):
    """A signal ended the run at a point from which it can resume."""

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}; the same command resumes")
        self.number = number


@contextlib.contextmanager
def deferred() -> Iterator[list[int]]:
    """Note SIGTERM and Ctrl-C, so that they take effect between pieces and never within one."""
    received: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGTERM, signal.SIGINT)
        if on_main and signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
