"""Receptive fields, and windows of images and maps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class ReceptiveField:
    """The pixels that a layer's units see. Rows and columns are alike.

    Attributes:
        size: the side of one unit's field.
        stride: the step between the fields of neighbouring units; 0 if the layer has no map.
        start: where the first unit's field starts. It is negative if the layer sees padding.

    >>> field = ReceptiveField(size=51, stride=8, start=-16)
    >>> field
    ReceptiveField(size=51, stride=8, start=-16)
    >>> print(field)
    51 x 51 pixels, every 8 from -16
    >>> field.pixels(13)
    range(88, 139)
    """

    size: int
    stride: int
    start: int

    def __str__(self) -> str:
        places = f"every {self.stride} from {self.start}" if self.stride else "the whole image"
        return f"{self.size} x {self.size} pixels, {places}"

    def pixels(self, index: int) -> range:
        """The pixels that a unit sees along one axis, including any beyond the image.

        Args:
            index: the unit's row or column in its map.
        """
        first = self.start + int(index) * self.stride
        return range(first, first + self.size)

    def overlap(
        self, position: Sequence[int], image_size: Sequence[int]
    ) -> tuple[list[slice], list[slice]]:
        """What a unit's field and the image share.

        Args:
            position: the unit's (row, column) in its map.
            image_size: the image's (height, width).

        Returns:
            The shared rows and columns as slices of the image, and as slices of the field.
        """
        of_image, of_field = [], []
        for index, length in zip(position, image_size, strict=True):
            pixels = self.pixels(index)
            start, stop = max(0, pixels.start), min(length, pixels.stop)
            of_image.append(slice(start, stop))
            of_field.append(slice(start - pixels.start, stop - pixels.start))
        return of_image, of_field


class Window(NamedTuple):
    """A rectangle of an image's pixels, or of a map's cells."""

    rows: range
    columns: range

    @property
    def size(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def corner(self) -> tuple[int, int]:
        return self.rows.start, self.columns.start

    def __and__(self, other: Window) -> Window:
        pairs = zip(self, other, strict=True)
        return Window(*(range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs))

    def within(self, outer: Window) -> tuple[slice, slice]:
        """This window's rows and columns, as slices of an array that holds ``outer``."""
        (height, width), top = self.size, self.rows.start - outer.rows.start
        left = self.columns.start - outer.columns.start
        return slice(top, top + height), slice(left, left + width)
