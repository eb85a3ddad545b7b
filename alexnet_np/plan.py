"""Which part of the input and of each map must be computed to give the cells that are wanted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from weights import Convolution, Layer, MaxPool

from . import geometry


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


class Plan:
    """The layers to run, and their windows, from ``geometry.windows`` along each axis.

    Attributes:
        layers: the layers, in order.
        image: the window of the image that is needed.
        reads: for each layer, its window of the map below, or of the image.
        writes: for each layer, the window of its own map that is computed.
    """

    def __init__(
        self, layers: Sequence[Layer], rows: Sequence[range], columns: Sequence[range]
    ) -> None:
        windows = tuple(map(Window, rows, columns))
        self.layers, self.image = layers, windows[0]
        self.reads, self.writes = windows[:-1], windows[1:]

    def offsets(self, index: int) -> tuple[int, int]:
        """Where a layer's first cell starts to read, in ``reads[index]``. Padding is negative."""
        layer, source, target = self.layers[index], self.reads[index], self.writes[index]
        assert isinstance(layer, Convolution | MaxPool)
        return (
            geometry.offset(layer, source.rows, target.rows),
            geometry.offset(layer, source.columns, target.columns),
        )
