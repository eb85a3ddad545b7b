"""Writing files whole or not at all."""

from __future__ import annotations

import contextlib
import csv
import glob
import io
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from stimuli.export import as_text

_ABANDONED_SECONDS = 600


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for stale in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):  # left by a kill
        with contextlib.suppress(OSError):
            if time.time() - stale.stat().st_mtime > _ABANDONED_SECONDS:
                stale.unlink()
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


class Forbearing:
    """A file that keeps its first write error for ``check``: HDF5 crashes if it meets one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = io.FileIO(file.fileno(), "r+", closefd=False)
        self._error: OSError | None = None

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

    def __enter__(self) -> Forbearing:
        return self

    def __exit__(self, *_: object) -> None:
        self.check()

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextlib.contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error.with_traceback(None)


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as file:
        file.write(content)


def write_table(path: Path, blocks: Iterable[Mapping[str, Any]]) -> None:
    """A CSV from blocks of columns, which are broadcast together. Users' text stays text."""
    with replacing(path) as file:
        for number, block in enumerate(blocks):
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            writer.writerows([list(block)] * (number == 0))
            shape = np.broadcast_shapes(*map(np.shape, block.values()))
            columns = [np.broadcast_to(_cells(*column), shape).ravel() for column in block.items()]
            writer.writerows(zip(*(column.tolist() for column in columns), strict=True))
            file.write(text.getvalue().encode())


def _cells(name: str, values: Any) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind in "OU":  # with "./" before it, a path is both text and still a path
        guard = "./" if name == "image" else "'"
        safe = {text: as_text(text, guard) for text in set(array.ravel().tolist())}
        return np.array([safe[text] for text in array.ravel().tolist()], object).reshape(
            array.shape
        )
    if array.dtype == np.float32:  # nine digits read back exactly
        digits = ("%.9g " * array.size % tuple(array.ravel().tolist())).split()
        return np.array(digits, object).reshape(array.shape)
    return array


def printable(name: str) -> str:
    """A file's name as valid text, even where its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
