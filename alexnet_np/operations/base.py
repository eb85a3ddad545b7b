"""What every kind of layer provides, and what it is given."""

from __future__ import annotations

import enum
import math
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from weights.layers import DATA

from ..geometry import ReceptiveField, Window
from ..kernels.errors import InputError
from ..kernels.memory import round_up
from ..kernels.vector import LANES

Packed = TypeVar("Packed")
NO_FLOOR = -math.inf

_packing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_packing.acquire, after_in_parent=_packing.release, after_in_child=_packing.release
    )


def overflow_error(what: str) -> InputError:
    return InputError(
        f"{what} overflowed float32: the input or the weights are far too large (an image's"
        " values lie within about +/-255)"
    )


class Maps(NamedTuple):
    """Some images' values in a window of a layer's map."""

    values: np.ndarray  # (N, rows, columns, padded channels); images are (N, 3 or 1, rows, columns)
    window: Window
    floor: float = NO_FLOOR  # to which the reader must raise them

    def padded(self, window: Window, room: Callable[[tuple[int, ...]], np.ndarray]) -> Maps:
        """The maps in a larger window, with 0 in the new cells. ``room`` gives an empty array."""
        if window == self.window:
            return self
        values = room((len(self.values), *window.size, self.values.shape[-1]))
        values[...] = 0
        values[:, *self.window.within(window)] = self.values
        return Maps(values, window, self.floor)


#: Queues what fills a layer's maps. It is given the thread's Calls, those maps, the marks of the
#: cells that need filling (see ``kernels.changes``), and each source's maps.
Step = Callable[..., None]


class Rule(enum.Enum):
    """How a signal goes down. The values name it in messages."""

    GRADIENT = "the gradient"
    DECONV = "deconv"
    GUIDED = "guided deconv"


class Descent(NamedTuple):
    """What a layer is given to send a signal down."""

    rule: Rule
    window: Window  # of its first source's map
    seen: Maps | None  # that map on the way up, if it ``looks_back``
    room: Callable[[tuple[int, ...]], np.ndarray]  # gives an empty array for a signal


class Operation:
    """A layer among its sources. The defaults are those of one that works cell by cell.

    Attributes:
        layer: its plain data.
        sources: the operations whose maps it reads.
        floor: to which its readers must raise its values.
        weighted: whether it has weights.
        joins: whether it reads several maps.
        reads_images: whether its source may be the image.
    """

    floor = NO_FLOOR
    weighted = joins = reads_images = False

    def __init__(self, layer: Any, sources: tuple[Operation, ...]) -> None:
        self.layer, self.name, self.sources = layer, str(layer.name), sources
        self.source = sources[0]
        #: The operation whose buffer holds its values.
        self.holder: Operation = self
        #: The layer's channels, and the floats that a cell takes with their padding.
        self.units: int = self.source.units
        self.channels: int = self.source.channels
        #: The side of its map, and its units' field, in an image of the network's own size.
        self.side: int = self.length(self.source.side)
        self.field: ReceptiveField = self.source.field
        self._packed: dict[str, Any] = {}

    @property
    def has_map(self) -> bool:
        return self.field.stride > 0

    def problem(self) -> str | None:
        """Why the layer cannot be run, as the rest of a sentence that starts with its name."""
        return None

    def length(self, below: int) -> int:
        """The map's length along an axis, from the source's length. 0 if that is too short."""
        return below

    def accepts(self, lengths: Sequence[int]) -> bool:
        """Whether its sources' maps may have these lengths along an axis."""
        return True

    def needs(self, cells: range, below: int) -> range:
        """What these cells read of a source's map, whose length is ``below``."""
        return cells

    def offset(self, cells: range, below: range) -> int:
        """Where the first of these cells starts to read in ``below``. Padding is negative."""
        return cells.start - below.start

    def offsets(self, window: Window, below: Window) -> tuple[int, int]:
        return self.offset(window.rows, below.rows), self.offset(window.columns, below.columns)

    def reach(self) -> tuple[int, int, int]:
        """The side and the stride of what a cell reads, and the side of the largest tiles."""
        return 1, 1, 1

    def rows(self, window: Window) -> int:
        """The rows that one image adds to the layer's matrix product."""
        return 1

    def weight_count(self) -> int:
        return int(self.layer.weights.size) if self.weighted else 0

    def packed_bytes(self) -> int:
        """The memory of the layer's weights as the kernels want them, forward and backward."""
        return 0

    def packed(self, use: str, pack: Callable[[], Packed]) -> Packed:
        """The result of ``pack``, which is called when it is first needed."""
        if use not in self._packed:
            with _packing:
                if use not in self._packed:
                    self._packed[use] = pack()
        packed: Packed = self._packed[use]
        return packed

    def share_packed(self, other: Operation) -> None:
        """From now on, use the packed forms of ``other``, which has the same weights."""
        self._packed = other._packed

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        """The step that computes this window of the map from the sources' windows ``below``.

        All that can be is worked out here, once, since a step holds the GIL.
        """
        raise NotImplementedError

    def overflow(self) -> Exception:
        return overflow_error(self.name)

    def looks_back(self, rule: Rule) -> bool:
        """Whether ``backward`` needs the source's map from the way up."""
        return False

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        """The signal that this layer sends down to each source. None if it has overflowed."""
        raise NotImplementedError

    def to_source(self, signal: Maps, source: Operation, descent: Descent) -> Maps:
        """What one source gets of the signal that ``backward`` gave."""
        return signal

    def signal_shape(self, images: int, window: Window) -> tuple[int, ...]:
        """The shape of the signal that this layer sends to its source."""
        return images, *window.size, round_up(self.source.units, LANES)


class Image(Operation):
    """The input, as the source of the first layers."""

    def __init__(self, side: int) -> None:
        self.name, self.sources, self.holder = DATA, (), self
        self.units, self.channels, self.side = 3, 3, side
        self.field = ReceptiveField(size=1, stride=1, start=0)


class Sliding(Operation):
    """A layer whose units each read a square of ``kernel`` cells, ``stride`` apart."""

    def __init__(self, layer: Any, sources: tuple[Operation, ...]) -> None:
        self.kernel, self.stride, self.pad = int(layer.kernel), int(layer.stride), int(layer.pad)
        super().__init__(layer, sources)
        below = self.source.field
        self.field = ReceptiveField(
            size=below.size + (self.kernel - 1) * below.stride,
            stride=below.stride * self.stride,
            start=below.start - self.pad * below.stride,
        )

    def problem(self) -> str | None:
        if not self.source.has_map:
            return "follows a fully connected layer or global pooling, which is not implemented"
        if self.pad >= self.kernel:
            return f"has pad: {self.pad}, and only a pad below the kernel size is implemented"
        return None

    def accepts(self, lengths: Sequence[int]) -> bool:
        return self.layer.remainder in (None, lengths[0] % self.stride)

    def length(self, below: int) -> int:
        return max(0, (below + 2 * self.pad - self.kernel) // self.stride + 1) if below > 0 else 0

    def needs(self, cells: range, below: int) -> range:
        start = cells.start * self.stride - self.pad
        stop = (cells.stop - 1) * self.stride - self.pad + self.kernel
        return range(max(0, start), min(below, stop))

    def offset(self, cells: range, below: range) -> int:
        return cells.start * self.stride - self.pad - below.start

    def reach(self) -> tuple[int, int, int]:
        return self.kernel, self.stride, 1


class Global(Operation):
    """A layer whose units each read the whole map below, and so have no map of their own."""

    def __init__(self, layer: Any, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.field = ReceptiveField(size=0, stride=0, start=0)  # its size is the image's

    def length(self, below: int) -> int:
        return 1 if below > 0 else 0

    def needs(self, cells: range, below: int) -> range:
        return range(below)
