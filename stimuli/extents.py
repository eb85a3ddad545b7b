"""Reading parts of a file by their offsets, which is safe after a fork."""

from __future__ import annotations

import errno
import io
import os
from typing import Any


def read_extent(path: str | os.PathLike[str], offset: int, length: int) -> bytes:
    """``length`` bytes from ``offset`` on, or fewer if the file ends.

    It makes few calls to the system, since each of them hands over the GIL.
    """
    descriptor = os.open(path, os.O_RDONLY)
    try:
        content = b""
        while len(content) < length:
            more = os.pread(descriptor, length - len(content), offset + len(content))
            if not more:
                break
            content += more
        return content
    finally:
        os.close(descriptor)


class PositionalFile(io.RawIOBase):
    """A read-only binary file that a forked process can go on reading.

    The system keeps one position for an open file, and forked processes share it. This class keeps
    the position in Python. It has no ``fileno``, through which a library would use the shared one.
    Like any file, it is for one thread at a time.
    """

    _descriptor = -1  # if opening fails, `close` is still called

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self._descriptor = os.open(path, os.O_RDONLY)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._position
        elif whence == os.SEEK_END:
            offset += os.fstat(self._descriptor).st_size
        if offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), self.name)
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        """Fill ``buffer``, unless the file ends first. Returns the number of bytes read."""
        view, filled = memoryview(buffer).cast("B"), 0
        while filled < len(view):
            count = os.preadv(self._descriptor, [view[filled:]], self._position + filled)
            if not count:
                break
            filled += count
        self._position += filled
        return filled

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, -1
        if descriptor >= 0:
            os.close(descriptor)
        super().close()
