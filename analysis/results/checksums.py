"""Checksums: of saved work, of any file, and the seal that a result carries at its end.

HDF5 ignores what follows the end that its superblock states. A result's checksum lies there, so it
travels with the file, and is checked before HDF5 reads a damaged one.
"""

from __future__ import annotations

import io
import mmap
import struct
from pathlib import Path
from typing import IO

import xxhash

_HDF5 = b"\x89HDF\r\n\x1a\n"
_SEAL = b"alexnet-np xxh3 "
_SEAL_BYTES = len(_SEAL) + 16
_HEAP = b"GCOL\x01\0\0\0"
_BLOCK = 1 << 18  # small enough to stay in the cache between reading and hashing


def of_bytes(content: bytes | memoryview) -> int:
    digest = xxhash.xxh3_64()
    digest.update(content)  # which, unlike the one-call form, frees the GIL
    return digest.intdigest()


def of_file(file: IO[bytes], length: int | None = None) -> str:
    """The checksum of an open file, or of its first ``length`` bytes."""
    left = file.seek(0, io.SEEK_END) if length is None else length
    file.seek(0)
    digest = xxhash.xxh3_64()
    while left and (block := file.read(min(left, _BLOCK))):
        digest.update(block)
        left -= len(block)
    return digest.hexdigest()


def of_path(path: Path) -> str:
    with path.open("rb") as file:
        return of_file(file)


def _stated_end(file: IO[bytes]) -> int | None:
    """The superblock's end-of-file address; None if this is no HDF5 file."""
    file.seek(0)
    head = file.read(64)
    if not head.startswith(_HDF5) or len(head) < 64:
        return None
    place = {0: 40, 1: 44}.get(head[8], 28)  # by the superblock's version
    return int.from_bytes(head[place : place + 8], "little")


def seal_for(file: IO[bytes]) -> bytes:
    """The seal that an HDF5 file should have, from its present content."""
    return _SEAL + of_file(file, _stated_end(file)).encode()


def seal(file: IO[bytes]) -> None:
    """Append the checksum to a finished HDF5 file."""
    end, checksum = _stated_end(file), seal_for(file)
    assert end is not None
    file.seek(end)
    file.write(checksum)
    file.truncate()


def seal_of(file: IO[bytes]) -> bytes:
    """The seal that a file has, whole or damaged; empty if it has none.

    Release 0.1 wrote none, and HDF5 removes it from a file that is opened for writing.
    """
    end = _stated_end(file)
    if end is None or end > file.seek(0, io.SEEK_END):
        return b""
    file.seek(end)
    tail = file.read(2 * _SEAL_BYTES)
    # netCDF pads some files with zeros. Zeros of just the seal's length are a damaged seal.
    is_padding = not any(tail) and len(tail) != _SEAL_BYTES
    return b"" if is_padding else tail[:_SEAL_BYTES]


def is_intact(file: IO[bytes]) -> bool:
    """Whether a file bears a seal, and matches it."""
    stored = seal_of(file)
    return bool(stored) and stored == seal_for(file)


def has_sound_heaps(file: IO[bytes]) -> bool:
    """Whether an unsealed file is safe to open: HDF5 hangs on a zeroed entry in a string heap."""
    if _stated_end(file) is None:
        return False
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = -1
        while (start := content.find(_HEAP, start + 1)) >= 0:
            end = start + int.from_bytes(content[start + 8 : start + 16], "little")
            place = start + 16
            while place + 16 <= min(end, len(content)):
                number, size = struct.unpack_from("<H6xQ", content, place)
                if number == 0 and size == 0:
                    return False
                place += 16 + size + -size % 8 if number else size  # entry 0 is the free space
    return True
