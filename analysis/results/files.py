"""Files that appear whole or not at all, and locks that die with their process."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import glob
import io
import logging
import os
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from stimuli import atomic

from . import signals
from .errors import Refusal

#: A writer touches its partial file this often. One that is left for ten times as long has none.
_TOUCH_SECONDS = 60
_HELD_BY_ANOTHER = errno.EACCES, errno.EAGAIN


def check_folder(path: Path) -> None:
    """Refuse a path that is not a folder and cannot become one."""
    try:
        if not stat.S_ISDIR(path.stat().st_mode):
            raise Refusal(f"{path} is a file, not a folder for results")
    except FileNotFoundError:
        if path.is_symlink():
            raise Refusal(f"{path} is a link to nothing, not a folder") from None
    except OSError as error:
        raise Refusal(f"{path} cannot hold results: {error.strerror}") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` once it is complete and on the disk."""
    with atomic.replacing(path) as partial, partial.open("w+b") as file, _kept_fresh(partial):
        yield file


@contextlib.contextmanager
def _kept_fresh(partial: Path) -> Iterator[None]:
    """Show other nodes that a file is being written.

    A lock cannot do that. On an SMB share it stops the writing, and on some Lustre mounts other
    nodes do not see it.
    """
    finished = threading.Event()

    def touch() -> None:
        while not finished.wait(_TOUCH_SECONDS):
            with contextlib.suppress(OSError):
                os.utime(partial)

    threading.Thread(target=touch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as file:
        file.write(content)


def clear_partials(folder: Path, name: str | None = None) -> None:
    """Remove what killed runs left half written in ``folder``: all of it, or one file's."""
    pattern = f".{glob.escape(name) if name else '*'}.{'[0-9a-f]' * 32}.partial"
    for partial in folder.glob(pattern):
        with contextlib.suppress(OSError):
            is_stale = time.time() - partial.stat().st_mtime > 10 * _TOUCH_SECONDS
            if is_stale or atomic.writer_has_ended(partial):
                partial.unlink()


@contextlib.contextmanager
def locked(path: Path, slot: int = 0, notice: str = "") -> Iterator[None]:
    """Wait for any other process in this slot. A slot is one byte of a file, to spare inodes.

    On a file system without locks we go on, and the checksums catch a clash.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, slot)
        except OSError as error:
            if error.errno in _HELD_BY_ANOTHER:
                if notice:
                    logging.getLogger("alexnet_np").warning(notice)
                fcntl.lockf(file, fcntl.LOCK_EX, 1, slot)
        yield


class DeferredErrors:
    """A file that keeps write errors and signals for ``check``: HDF5 crashes if it meets one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = io.FileIO(file.fileno(), "r+", closefd=False)
        self._error: OSError | None = None
        self._deferring = contextlib.ExitStack()
        self._signals: list[int] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def write(self, content: Any) -> int:
        left = whole = memoryview(content).cast("B")
        with self._noting():
            while left and not self._error:
                left = left[self._file.write(left) :]
        return len(whole)

    def truncate(self, size: int) -> None:
        with self._noting():
            self._file.truncate(size)

    def __enter__(self) -> DeferredErrors:
        self._signals = self._deferring.enter_context(signals.deferred())
        return self

    def __exit__(self, *_: object) -> None:
        self._deferring.close()
        self.check()

    def check(self) -> None:
        if self._error:
            raise self._error
        if self._signals:
            raise signals.Stopped(self._signals[0])

    @contextlib.contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error.with_traceback(None)


def printable(name: str) -> str:
    """A file's name as valid text, even where its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
