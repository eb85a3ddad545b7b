"""Convolution as a plain product, for 1 x 1 filters, for strides, and for long filters.

For a block of output cells: gather what each reads into a row, and multiply the rows by the
filters, one panel of output channels at a time. As in the fully connected layers, an input that is
0 in all the rows of a register tile is skipped, which changes no sum.
"""

from __future__ import annotations

import functools

import numpy as np

from . import threads
from .calls import Work
from .convolution import ungroup
from .jit import helper, kernel
from .memory import WORK, aligned, round_up, scratch
from .product import ROWS, WIDTH, running_tile
from .vector import LANES, Pointer, absolute, any_unequal, load, maximum, pointer, splat, store

_BLOCK_FLOATS = 96 * 1024  # of gathered rows, which stay in L2 while every panel uses them
_FEWEST_CELLS, _MOST_CELLS = 54, 192  # in a block; they share one pass over the filters
_DEPTH = 256  # inputs at a time, so that their weights stay close while every tile uses them


class Direct:
    """Filters (outputs, inputs / groups, r, r) of any size and stride, packed for the kernel."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, groups: int, stride: int = 1) -> None:
        self.filters = aligned(self.packed_shape(weights.shape, groups))
        weights = ungroup(weights, groups) if groups > 1 else weights
        outputs, self.inputs, self.taps, _ = weights.shape
        self.stride, self.channels = stride, round_up(outputs, WIDTH)
        self.bias = aligned((self.channels,))
        self.bias[:outputs] = bias
        # An odd number of cache lines, with room for the last vector of a row to hang over.
        pitch = (-(-(self.filters.shape[1] + LANES) // 16) | 1) * 16
        self._rows = min(_MOST_CELLS, max(_FEWEST_CELLS, _BLOCK_FLOATS // pitch)), pitch
        with np.errstate(over="ignore"):  # it shows in the responses
            for panel, first in zip(self.filters, range(0, outputs, WIDTH), strict=True):
                units = weights[first : first + WIDTH]
                panel[:, : len(units)] = units.transpose(2, 3, 1, 0).reshape(-1, len(units))

    @staticmethod
    def packed_shape(shape: tuple[int, ...], groups: int) -> tuple[int, ...]:
        """(panels, inputs of a unit, units of a panel), for filters of this shape."""
        outputs, depth, taps, _ = shape
        return -(-outputs // WIDTH), taps * taps * depth * groups, WIDTH

    def work(
        self, x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray,
        before: np.ndarray | None = None,
    ) -> Work:  # fmt: skip
        """As ``Convolution.work``, but every cell is computed, whatever came ``before``."""
        cells, count = out.size // self.channels, threads.available()
        maps = x, float(floor), top, left
        common = *maps, self.taps, self.stride, self.inputs, self.filters, self.bias
        shares = _shares(cells, self._rows[0], len(self.filters), count)
        rooms = scratch(WORK, (len(shares), *self._rows), sharers=len(shares))
        return Work(_convolve, [(*common, *share, rooms[i], out) for i, share in enumerate(shares)])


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


@helper
def _list_live(
    rows: Pointer, count: int, pitch: int, depth: int, sizes: Pointer, live: Pointer
) -> int:
    """List the inputs that are not 0 in all of some rows, and return their number.

    ``sizes`` is room for ``depth`` floats.
    """
    listed = 0
    for k in range(0, depth, LANES):
        size = splat(0)
        for row in range(count):
            size = size + absolute(load(rows + row * pitch + k))
        store(sizes + k, size)
    for k in range(depth):
        live[listed] = k
        listed += sizes[k] != 0
    return listed


@kernel
def _convolve(
    x: np.ndarray, floor: float, top: int, left: int, taps: int, stride: int, inputs: int,
    filters: np.ndarray, bias: np.ndarray, first_cell: int, stop_cell: int, first_panel: int,
    stop_panel: int, rows: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """One thread's cells and panels, by way of ``rows``. False if a response has overflowed."""
    depth, (most, pitch), (_, height, width, pixel) = filters.shape[1], rows.shape, out.shape
    cells = stop_cell - first_cell
    blocks = -(-cells // most)
    chunks, most_tiles = -(-depth // _DEPTH), -(-most // ROWS)
    live = np.empty(chunks * most_tiles * _DEPTH, np.int32)  # by chunk of inputs, and by tile
    starts = np.empty((chunks, most_tiles + 1), np.int64)  # the bounds of those lists
    sizes, overflow = np.empty(_DEPTH, np.float32), splat(0)
    for block in range(blocks):
        first = first_cell + cells * block // blocks
        count = first_cell + cells * (block + 1) // blocks - first
        image, place = divmod(first, height * width)
        i, j = divmod(place, width)
        for cell in range(count):
            row = pointer(rows) + cell * pitch
            _gather(x, floor, image, top + i * stride, left + j * stride, taps, inputs, row)
            j += 1
            if j == width:
                i, j = i + 1, 0
            if i == height:
                image, i = image + 1, 0
        tiles = -(-count // ROWS)
        short, taller = divmod(count, tiles)
        for chunk in range(chunks):
            a, listed = pointer(rows) + chunk * _DEPTH, chunk * most_tiles * _DEPTH
            for tile in range(tiles):
                tall, starts[chunk, tile] = short + (tile < taller), listed
                steps = min(_DEPTH, depth - chunk * _DEPTH)
                listed += _list_live(a, tall, pitch, steps, pointer(sizes), pointer(live) + listed)
                a = a + tall * pitch
            starts[chunk, tiles] = listed
        for panel in range(first_panel, stop_panel):
            for chunk in range(chunks):
                k, begun = chunk * _DEPTH, starts[chunk, 0]
                weights = pointer(filters) + (panel * depth + k) * WIDTH
                size = min(_DEPTH, depth - k) * WIDTH
                # The weights needed next are fetched at an even pace through all of these steps.
                pace = -(-size // max(1, starts[chunk, tiles] - begun))
                a, c = pointer(rows) + k, pointer(out) + first * pixel + panel * WIDTH
                for tile in range(tiles):
                    tall, listed = short + (tile < taller), starts[chunk, tile]
                    start, apart = (c, pixel) if k else (pointer(bias) + panel * WIDTH, 0)
                    overflow = overflow + running_tile(
                        tall, starts[chunk, tile + 1] - listed, pointer(live) + listed, a, pitch,
                        weights, start, apart, c, pixel, weights + size + (listed - begun) * pace,
                        pace,
                    )  # fmt: skip
                    a, c = a + tall * pitch, c + tall * pixel
    return not any_unequal(overflow, splat(0))
