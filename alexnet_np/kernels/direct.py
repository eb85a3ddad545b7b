"""Convolution as a plain product, for 1 x 1 filters, for strides, and for long filters.

For a block of output cells: gather what each reads into a row, and multiply the rows by the
filters, one panel of output channels at a time.
"""

from __future__ import annotations

import itertools

import numpy as np

from . import threads
from .convolution import ungroup
from .jit import helper, kernel
from .memory import aligned, round_up, scratch
from .product import ROWS, WIDTH, running_tile
from .vector import LANES, Pointer, any_unequal, load, maximum, pointer, splat, store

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
        with np.errstate(over="ignore"):  # it shows in the responses
            for panel, first in zip(self.filters, range(0, outputs, WIDTH), strict=True):
                units = weights[first : first + WIDTH]
                panel[:, : len(units)] = units.transpose(2, 3, 1, 0).reshape(-1, len(units))

    @staticmethod
    def packed_shape(shape: tuple[int, ...], groups: int) -> tuple[int, ...]:
        """(panels, inputs of a unit, units of a panel), for filters of this shape."""
        outputs, depth, taps, _ = shape
        return -(-outputs // WIDTH), taps * taps * depth * groups, WIDTH

    @staticmethod
    def tiles(height: int, width: int, taps: int) -> int:
        """The rows that a map of this size adds to the product."""
        return height * width

    def __call__(
        self, x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray,
        before: np.ndarray | None = None,
    ) -> bool:  # fmt: skip
        """As ``Convolution.__call__``, but every cell is computed, whatever came ``before``."""
        panels, depth, _ = self.filters.shape
        cells, count = out.size // self.channels, threads.available()
        # An odd number of cache lines, with room for the last vector of a row to hang over.
        pitch = (-(-(depth + LANES) // 16) | 1) * 16
        most = min(_MOST_CELLS, max(_FEWEST_CELLS, _BLOCK_FLOATS // pitch))
        finite = []

        def run(part: tuple[slice, slice]) -> None:
            own, chosen = part
            finite.append(_convolve(
                x, np.float32(floor), top, left, self.taps, self.stride, self.inputs, self.filters,
                self.bias, own.start, own.stop, chosen.start, chosen.stop,
                scratch("gathered", (most, pitch)), out,
            ))  # fmt: skip

        by_cells = threads.split(cells, min(count, -(-cells // most)))
        by_panels = threads.split(panels, count // len(by_cells))
        threads.each(run, list(itertools.product(by_cells, by_panels)))
        return all(finite)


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
    x: np.ndarray, floor: float, top: int, left: int, taps: int, stride: int, inputs: int,
    filters: np.ndarray, bias: np.ndarray, first_cell: int, stop_cell: int, first_panel: int,
    stop_panel: int, rows: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """One thread's cells and panels, by way of ``rows``. False if a response has overflowed."""
    depth, (most, pitch), (_, height, width, pixel) = filters.shape[1], rows.shape, out.shape
    cells = stop_cell - first_cell
    blocks = -(-cells // most)
    overflow = splat(0)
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
        pace = -(-WIDTH // tiles)
        short, taller = divmod(count, tiles)
        for panel in range(first_panel, stop_panel):
            for k in range(0, depth, _DEPTH):
                steps = min(_DEPTH, depth - k)
                weights = pointer(filters) + (panel * depth + k) * WIDTH
                a, c = pointer(rows) + k, pointer(out) + first * pixel + panel * WIDTH
                for tile in range(tiles):
                    tall = short + (tile < taller)
                    start, apart = (c, pixel) if k else (pointer(bias) + panel * WIDTH, 0)
                    overflow = overflow + running_tile(
                        tall, steps, a, pitch, weights, start, apart, c, pixel,
                        weights + steps * (WIDTH + tile * pace), pace,
                    )  # fmt: skip
                    a, c = a + tall * pitch, c + tall * pixel
    return not any_unequal(overflow, splat(0))
