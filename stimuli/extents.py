"""Reading part of a file with few calls to the system, each of which hands over the GIL."""

from __future__ import annotations

import os


def read_extent(path: str | os.PathLike[str], offset: int, length: int) -> bytes:
    """``length`` bytes from ``offset`` on, or fewer if the file ends."""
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
