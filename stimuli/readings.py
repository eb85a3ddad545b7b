"""Taking images from their stored bytes to pictures, singly or a few at a time.

Decoding drives Python out of the CPU's cache, and it then holds the GIL several times as long. So
of many images, a whole group takes each step before any takes the next.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .errors import ImageError
from .images import Picture
from .levels import Samples

#: About the most that is held at once: as it is stored, and once it is decoded.
_GROUP_BYTES, _GROUP_PIXELS = 1 << 20, 1_100_000


class Stored(NamedTuple):
    """An image of ``size`` bytes, which has been read. ``interpret(decode())`` is its picture."""

    size: int
    digest: str
    decode: Callable[[], Samples]
    interpret: Callable[[Samples], Picture]


class Reading:
    """One image of a set. Once it is finished, it has a ``picture`` or else a ``fault``.

    The ``digest`` of its content is empty if its bytes could not be had.
    """

    __slots__ = "_samples", "_stored", "digest", "fault", "index", "picture"
    picture: Picture

    def __init__(self, index: int) -> None:
        self.index, self.digest = index, ""
        self.fault: str | None = None

    def fetch(self, source: Callable[[int], Stored]) -> int:
        """Read the stored image, and return its size in bytes."""
        try:
            self._stored = source(self.index)
        except ImageError as error:
            self.fault = str(error)
            return 0
        self.digest = self._stored.digest
        return self._stored.size

    def decode(self) -> int:
        """Decode the image, and return its number of pixels."""
        if self.fault is not None:
            return 0
        try:
            self._samples = self._stored.decode()
        except ImageError as error:
            self.fault = str(error)
            return 0
        height, width, *_ = self._samples.values.shape
        return height * width

    def finish(self) -> None:
        if self.fault is None:
            try:
                self.picture = self._stored.interpret(self._samples)
            except ImageError as error:
                self.fault = str(error)
            del self._stored, self._samples


def in_groups(source: Callable[[int], Stored], indices: Iterable[int]) -> Iterator[list[Reading]]:
    """Finished readings, in order. Each list is emptied when the next is asked for."""
    fetch = functools.partial(Reading.fetch, source=source)
    for fetched in _groups(map(Reading, indices), fetch, _GROUP_BYTES):
        waiting = (fetched.pop(0) for _ in range(len(fetched)))
        for group in _groups(waiting, Reading.decode, _GROUP_PIXELS):
            for reading in group:
                reading.finish()
            del reading  # or a large image would outlive its group
            yield group
            group.clear()


def _groups(
    readings: Iterable[Reading], step: Callable[[Reading], int], most: int
) -> Iterator[list[Reading]]:
    """Apply ``step`` to each reading. A group ends when the steps' results add up to ``most``."""
    group, held = [], 0
    for reading in readings:
        group.append(reading)
        held += step(reading)
        if held >= most:
            yield group
            group, held = [], 0
    if group:
        yield group
