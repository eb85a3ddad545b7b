"""The responses that a shard has streamed to disk, in chunks that each have a checksum."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..results import checksums, files
from ..results.errors import Damaged


class Content(NamedTuple):
    """Bytes with their checksum, which is taken on the thread that computed them."""

    data: bytes | memoryview
    checksum: int

    @classmethod
    def of(cls, data: bytes | memoryview) -> Content:
        return cls(data, checksums.of_bytes(data))


class Chunk(NamedTuple):
    """The items ``start`` to ``stop`` of the job lie at ``offset`` in the file."""

    start: int
    stop: int
    offset: int
    length: int
    checksum: int

    @property
    def items(self) -> range:
        return range(self.start, self.stop)


@dataclass
class Rows:
    """A file of chunks, whose list the shard saves. With no path, they stay in memory."""

    path: Path | None
    chunks: list[Chunk] = field(default_factory=list)
    _memory: list[bytes | memoryview] = field(default_factory=list, repr=False)

    @property
    def length(self) -> int:
        return self.chunks[-1].offset + self.chunks[-1].length if self.chunks else 0

    def append(self, items: range, content: Content) -> None:
        chunk = Chunk(items.start, items.stop, self.length, len(content.data), content.checksum)
        if self.path is None:
            self._memory.append(content.data)
        else:
            self._write(chunk.offset, content)
        self.chunks.append(chunk)

    def repair(self, number: int, content: Content) -> None:
        """Put a chunk that was computed again in the place of a damaged one."""
        assert len(content.data) == self.chunks[number].length
        self._write(self.chunks[number].offset, content)
        self.chunks[number] = self.chunks[number]._replace(checksum=content.checksum)

    def _write(self, offset: int, content: Content) -> None:
        assert self.path is not None
        opening = self.path, os.O_WRONLY | os.O_CREAT, 0o666
        try:
            descriptor = os.open(*opening)
        except FileNotFoundError:  # the folder was removed
            self.path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(*opening)
        with open(descriptor, "wb") as file:
            file.seek(offset)
            file.write(content.data)

    def sync(self) -> None:
        """Flush the rows, so that they reach the disk before the list of their chunks does."""
        assert self.path is not None
        with contextlib.suppress(FileNotFoundError), self.path.open("r+b") as file:
            files.sync(file)

    def stored(self, offset: int, length: int) -> memoryview:
        """What the file holds now, unchecked. It is short or empty if the file is."""
        assert self.path is not None
        try:
            return np.fromfile(self.path, np.uint8, length, offset=offset).data
        except FileNotFoundError:
            return memoryview(b"")

    def _intact(self, number: int) -> bytes | memoryview | None:
        if self.path is None:
            return self._memory[number]
        chunk = self.chunks[number]
        data = self.stored(chunk.offset, chunk.length)
        return data if checksums.of_bytes(data) == chunk.checksum else None

    def damaged(self) -> list[int]:
        """The numbers of the chunks that are not as they were written."""
        return [number for number in range(len(self.chunks)) if self._intact(number) is None]

    def chunk(self, number: int) -> bytes | memoryview:
        """One chunk's bytes, checked as they are read."""
        if (data := self._intact(number)) is None:
            raise Damaged(f"{self.path} is damaged, cut off or missing")
        return data

    def __iter__(self) -> Iterator[tuple[range, bytes | memoryview]]:
        """Each chunk's items and bytes."""
        return ((chunk.items, self.chunk(number)) for number, chunk in enumerate(self.chunks))
