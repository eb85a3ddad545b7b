"""Which part of the input and of each map must be computed to give the cells that are wanted."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping, Sequence

from weights.layers import DATA

from . import architecture
from .geometry import Window
from .operations import Operation


def spans(chain: Sequence[Operation], length: int, wanted: Mapping[str, range]) -> dict[str, range]:
    """Along one axis, what the ``wanted`` cells of some maps need of the image and of each map."""
    lengths, cells = architecture.lengths(chain, length), dict(wanted)
    for layer in reversed(chain):
        for source in layer.sources:
            needed = layer.needs(cells[layer.name], lengths[source.name])
            other = cells.get(source.name, needed)
            cells[source.name] = range(min(needed.start, other.start), max(needed.stop, other.stop))
    return {DATA: cells[DATA]} | {layer.name: cells[layer.holder.name] for layer in chain}


class Plan:
    """The layers to run, and their windows, from ``spans`` along each axis.

    Attributes:
        chain: the layers, in order.
        windows: for the image and for each layer, the window that is computed.
        image: that of the image.
    """

    def __init__(
        self, chain: Sequence[Operation], size: Sequence[int], rows: Mapping[str, range],
        columns: Mapping[str, range],
    ) -> None:  # fmt: skip
        self.chain, self._size = chain, size
        self.windows = {name: Window(rows[name], columns[name]) for name in rows}
        self.image = self.windows[DATA]

    @functools.cached_property
    def sizes(self) -> dict[str, tuple[int, int]]:
        """The size of each layer's whole map."""
        heights, widths = (architecture.lengths(self.chain, length) for length in self._size)
        return {name: (heights[name], widths[name]) for name in heights}

    def of(self, chain: Sequence[Operation]) -> Plan:
        """A plan with the same windows, for some of these layers or their lesioned copies."""
        part = copy.copy(self)
        part.chain, part.sizes = chain, self.sizes
        return part

    def shape(self, operation: Operation) -> tuple[int, int, int]:
        """The shape of a layer's values for one image."""
        return *self.windows[operation.name].size, operation.channels

    def floats(self, operation: Operation) -> int:
        """The number of a layer's values for one image."""
        height, width, channels = self.shape(operation)
        return height * width * channels
