"""Convolution as a plain product, for 1 x 1 filters, for strides, and for long filters.

For a block of output cells: gather what each reads into a row, and multiply the rows by the
filters, one panel of output channels at a time. Each cell skips its own inputs that are 0, which
changes no sum. After a ReLU, those are half of them or more.
"""

from __future__ import annotations

import functools

import numpy as np

from . import threads
from .calls import Work
from .changes import EVERY, marked
from .convolution import ungroup
from .jit import helper, kernel
from .memory import WORK, aligned, round_up, scratch
from .product import BITS, LIVE_ROWS, live_bits, live_tile
from .vector import (
    LANES,
    LINE,
    Pointer,
    any_unequal,
    load,
    maximum,
    pointer,
    prefetch_cells,
    splat,
    store,
)

_BLOCK_FLOATS = 96 * 1024  # of gathered rows, which stay in L2 while every panel uses them
_FEWEST_CELLS, _MOST_CELLS = 54, 128  # in a block; they share one pass over the filters


class Direct:
    """Filters (outputs, inputs / groups, r, r) of any size and stride, packed for the kernel."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, groups: int, stride: int = 1) -> None:
        self.filters = aligned(self.packed_shape(weights.shape, groups))
        weights = ungroup(weights, groups) if groups > 1 else weights
        outputs, self.inputs, self.taps, _ = weights.shape
        panels, depth, width = self.filters.shape
        self.stride, self.channels = stride, panels * width
        self.bias = aligned((self.channels,))
        self.bias[:outputs] = bias
        # An odd number of cache lines, with room for the last word of a row to hang over.
        self._pitch = round_up(depth, BITS) + LINE
        self._cells = min(_MOST_CELLS, max(_FEWEST_CELLS, _BLOCK_FLOATS // self._pitch // 2 * 2))
        with np.errstate(over="ignore"):  # it shows in the responses
            for panel, first in zip(self.filters, range(0, outputs, width), strict=True):
                units = weights[first : first + width]
                panel[:, : len(units)] = units.transpose(2, 3, 1, 0).reshape(-1, len(units))

    @staticmethod
    def packed_shape(shape: tuple[int, ...], groups: int) -> tuple[int, ...]:
        """(panels, inputs of a unit, units of a panel), for filters of this shape."""
        outputs, depth, taps, _ = shape
        channels = round_up(outputs, min(LIVE_ROWS))
        width = next(width for width in LIVE_ROWS if channels % width == 0)
        return channels // width, taps * taps * depth * groups, width

    def work(
        self, x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray,
        marks: np.ndarray = EVERY,
    ) -> Work:  # fmt: skip
        """As ``Convolution.work``."""
        (panels, _, width), count = self.filters.shape, threads.available()
        maps = x, marks, float(floor), top, left
        common = *maps, self.taps, self.stride, self.inputs, self.filters, self.bias
        shares = _shares(out.size // self.channels, self._cells, panels, count)
        shape = len(shares), self._cells, self._pitch + width
        rooms, tall = scratch(WORK, shape, sharers=len(shares)), LIVE_ROWS[width]
        calls = [(*common, *share, tall, rooms[i], out) for i, share in enumerate(shares)]
        return Work(_convolve, calls)


@functools.lru_cache(maxsize=256)
def _shares(cells: int, most: int, panels: int, count: int) -> list[tuple[int, int, int, int]]:
    """For each of ``count`` threads: its first and stop cell, and its first and stop panel."""
    by_cells = threads.split(cells, min(count, -(-cells // most)))
    by_panels = threads.split(panels, count // len(by_cells))
    return [(a.start, a.stop, b.start, b.stop) for a in by_cells for b in by_panels]


@helper
def _gather(
    x: np.ndarray, floor: float, image: int, top: int, left: int, taps: int, inputs: int,
    row: Pointer,
) -> None:  # fmt: skip
    """Fill ``row`` with the ``taps`` x ``taps`` cells from (top, left), of ``inputs`` channels."""
    _, height, width, pixel = x.shape
    least = splat(floor)
    for i in range(top, top + taps):
        for j in range(left, left + taps):
            if 0 <= i < height and 0 <= j < width:
                source = pointer(x) + ((image * height + i) * width + j) * pixel
                for channel in range(0, inputs, LANES):
                    store(row + channel, maximum(load(source + channel), least))
            else:
                for channel in range(0, inputs, LANES):
                    store(row + channel, splat(0))
            row = row + inputs


@kernel
def _convolve(
    x: np.ndarray, marks: np.ndarray, floor: float, top: int, left: int, taps: int, stride: int,
    inputs: int, filters: np.ndarray, bias: np.ndarray, first_cell: int, stop_cell: int,
    first_panel: int, stop_panel: int, tall: int, room: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """One thread's cells and panels, ``tall`` cells at a time. False if a response has overflowed.

    ``room`` holds a block's gathered rows, and then their sums for one panel.
    """
    (_, depth, width), (_, height, breadth, pixel) = filters.shape, out.shape
    most, pitch, words = len(room), room.shape[1] - width, -(-depth // BITS)
    cells, total = np.empty(stop_cell - first_cell + tall, np.int64), 0
    for line in range(first_cell // breadth, -(-stop_cell // breadth)):
        (low, high), at = marked(marks, line // height, line % height, breadth), line * breadth
        for cell in range(max(first_cell, at + low), min(stop_cell, at + high)):
            cells[total], total = cell, total + 1
    while total % tall:  # the last cell fills its tile, and is merely stored again
        cells[total], total = cells[total - 1], total + 1
    blocks, live, overflow = -(-total // most), np.empty((words, most), np.uint64), splat(0)
    for block in range(blocks):
        first = total // tall * block // blocks * tall
        count = total // tall * (block + 1) // blocks * tall - first
        rows, sums = pointer(room), pointer(room) + most * pitch
        for n in range(count):
            image, place = divmod(cells[first + n], height * breadth)
            (i, j), row = divmod(place, breadth), rows + n * pitch
            _gather(x, floor, image, top + i * stride, left + j * stride, taps, inputs, row)
            for k in range(depth, words * BITS):
                row[k] = 0
            for word in range(words):
                bits = live_bits(row + word * BITS)
                live[word, n // tall] = bits | live[word, n // tall] if n % tall else bits
        # The weights needed next are fetched at an even pace, a few lines for each tile.
        pace = -(-BITS * width // LINE * tall // count) * LINE
        for panel in range(first_panel, stop_panel):
            for word in range(words):
                weights = pointer(filters) + (panel * depth + word * BITS) * width
                ahead = weights + min(BITS, depth - word * BITS) * width
                start, apart = (sums, width) if word else (pointer(bias) + panel * width, 0)
                for tile in range(count // tall):
                    n = tile * tall
                    prefetch_cells(ahead + tile * pace, (1, 1, pace), (0, 0))
                    a, bits, so_far = (
                        rows + n * pitch + word * BITS,
                        live[word, tile],
                        start + n * apart,
                    )
                    if word + 1 < words:
                        live_tile(
                            width, bits, a, pitch, weights, so_far, apart, sums + n * width, width
                        )
                    else:
                        cell, last = cells[first + n], cells[first + n + tall - 1]
                        overflow = overflow + live_tile(
                            width, bits, a, pitch, weights, so_far, apart,
                            pointer(out) + cell * pixel + panel * width, (last - cell) * pixel,
                        )  # fmt: skip
    return not any_unequal(overflow, splat(0))
