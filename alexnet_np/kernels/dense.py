"""Fully connected layers, which skip the inputs that a ReLU has silenced.

Adding 0 * w changes no sum, so an image's result does not depend on what its neighbours in the
batch let us skip. For a single image, the time is that of reading the live rows of the weights.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import threads
from .calls import Work
from .jit import helper, kernel
from .memory import STREAMS, WORK, aligned, read_only, round_up, scratch
from .product import PACE, ROWS, WIDTH, sparse_tile
from .vector import LANES, Pointer, any_unequal, load, pointer, splat, store

_DEPTH = 4096 // WIDTH  # inputs in a block: its weights stay in L1 while every tile uses them
_FEW_IMAGES = 2
_STRIP = 2048  # outputs at a time: their sums stay in L2, and a skipped row spans whole pages


class Lists(NamedTuple):
    """The inputs that are not 0, by block of inputs and tile of images, from ``_compact``."""

    values: np.ndarray  # (kept inputs, ROWS): each one's value in the images of its tile
    live: np.ndarray  # for each of those, where its row of weights starts
    wanted: np.ndarray  # the same for the rows that any tile needs, to fetch them ahead
    starts: np.ndarray  # for each block: its tiles' bounds in ``live``, and its own in ``wanted``


class Dense:
    """A matrix (inputs, at least ``len(bias)`` outputs), and a bias that fills whole panels."""

    def __init__(self, matrix: np.ndarray, bias: np.ndarray) -> None:
        self.matrix, self.bias, self.channels = read_only(matrix), bias, len(bias)

    @classmethod
    def pack(cls, weights: np.ndarray, bias: np.ndarray, pixel: int) -> Dense:
        """From weights (outputs, channels, cells), for maps with ``pixel`` floats in a cell."""
        outputs, _, cells = weights.shape
        padded = aligned((round_up(outputs, WIDTH),))
        padded[:outputs] = bias
        # An odd number of panels wide, so that the rows do not share cache sets.
        matrix = aligned((cells * pixel, (len(padded) // WIDTH | 1) * WIDTH))
        source = read_only(weights, np.float32)
        parts = threads.split(weights.shape[1], threads.available())
        threads.each(lambda part: _pack(source, part.start, part.stop, matrix), parts)
        return cls(matrix, padded)

    @classmethod
    def transposed(cls, weights: np.ndarray) -> Dense:
        """From outputs back to inputs. Weights that fill whole panels serve without a copy."""
        missing = -weights.shape[1] % WIDTH
        matrix = np.pad(weights, [(0, 0), (0, missing)]) if missing else weights
        return cls(matrix, aligned(matrix.shape[1:]))

    def work(self, x: np.ndarray, floor: float, out: np.ndarray) -> tuple[Work, Work]:
        """Two jobs that fill ``out`` from ``x``, raised to ``floor``. The second can overflow."""
        images, (depth, stride) = len(x), self.matrix.shape
        tiles, blocks, count = -(-images // ROWS), -(-depth // _DEPTH), threads.available()
        lists = Lists(
            scratch(WORK, (tiles * depth, ROWS), sharers=count),
            scratch("dense live", (tiles * depth,), np.int32),
            scratch("dense wanted", (depth + 1,), np.int32),
            scratch("dense starts", (blocks, tiles + 3), np.int64),
        )
        inputs = x.reshape(images, depth), np.float32(floor), stride
        by_blocks = threads.split(blocks, 1 if images <= _FEW_IMAGES else count)
        sums = scratch("dense sums", (self.channels // WIDTH, images, WIDTH))
        strips = threads.chunks(len(sums), _STRIP // WIDTH)
        common = *lists, self.matrix, self.bias
        return (
            Work(_compact, [(*inputs, part.start, part.stop, *lists) for part in by_blocks]),
            Work(_multiply, [(*common, part.start, sums[part], out) for part in strips]),
        )


@kernel
def _pack(weights: np.ndarray, start: int, stop: int, matrix: np.ndarray) -> None:
    """Transpose the weights of the input channels from ``start`` and below ``stop``."""
    outputs, _, cells = weights.shape
    pixel, step = len(matrix) // cells, max(1, 128 // cells)
    # Through a small square with an odd pitch: rows a whole page apart would share a cache set.
    square = np.empty((64, step * cells | 1), np.float32)
    for first in range(start, stop, step):
        count = min(step, stop - first) * cells
        for left in range(0, outputs, 64):
            units = min(64, outputs - left)
            for unit in range(units):
                source = pointer(weights) + ((left + unit) * weights.shape[1] + first) * cells
                for k in range(count):
                    square[unit, k] = source[k]
            for k in range(count):
                row = pointer(matrix) + (k % cells * pixel + first + k // cells) * matrix.shape[1]
                for unit in range(units):
                    row[left + unit] = square[unit, k]


@kernel
def _compact(
    x: np.ndarray, floor: float, stride: int, first_block: int, stop_block: int,
    values: np.ndarray, live: np.ndarray, wanted: np.ndarray, starts: np.ndarray,
) -> None:  # fmt: skip
    """List, for some blocks and each tile of images, the inputs that are not 0 in all of them.

    The last four arguments are filled, as the fields of Lists, leaving room for the blocks before.
    Rows of weights lie ``stride`` floats apart.
    """
    images, depth = x.shape
    tiles = starts.shape[1] - 3
    # A tile's inputs; the sum of their sizes; and that sum over all the tiles.
    room = np.zeros((ROWS + 2, _DEPTH), np.float32)
    kept, listed = first_block * _DEPTH * tiles, first_block * _DEPTH
    for block in range(first_block, stop_block):
        first, count = block * _DEPTH, min(_DEPTH, depth - block * _DEPTH)
        sizes, needed = pointer(room) + ROWS * _DEPTH, pointer(room) + (ROWS + 1) * _DEPTH
        for k in range(_DEPTH):
            needed[k] = 0
        for tile in range(tiles):
            starts[block, tile] = kept
            top = images * tile // tiles
            for k in range(_DEPTH):
                sizes[k] = 0
            for row in range(images * (tile + 1) // tiles - top):
                source = pointer(x) + (top + row) * depth + first
                row_copy = pointer(room) + row * _DEPTH
                for k in range(count):
                    value = source[k] if source[k] > floor else floor
                    row_copy[k] = value
                    sizes[k] += abs(value)
            for k in range(count):
                target, column = pointer(values) + kept * ROWS, pointer(room) + k
                for row in range(ROWS):
                    target[row] = column[row * _DEPTH]
                pointer(live)[kept] = (first + k) * stride
                kept += sizes[k] != 0
                needed[k] += sizes[k]
        starts[block, tiles], starts[block, tiles + 1] = kept, listed
        for k in range(count):
            wanted[listed] = (first + k) * stride
            listed += needed[k] != 0
        starts[block, tiles + 2] = listed


@helper
def _add_streamed(lists: Lists, matrix: Pointer, sums: np.ndarray) -> None:
    """For few images, which wait for memory: a few whole rows of the weights at a time."""
    (values, live, _, starts), (panels, images, _) = lists, sums.shape
    total = starts[len(starts) - 1, 1]
    for start in range(0, total, STREAMS):
        for panel in range(panels):
            sparse_tile(
                images, min(STREAMS, total - start), pointer(values) + start * ROWS,
                pointer(live) + start, matrix + panel * WIDTH,
                pointer(sums) + panel * images * WIDTH, None,
            )  # fmt: skip


@helper
def _add_blocks(lists: Lists, matrix: Pointer, sums: np.ndarray) -> None:
    (values, live, wanted, starts), (panels, images, _) = lists, sums.shape
    blocks, tiles = len(starts), starts.shape[1] - 3
    for block in range(blocks):
        steps = max(1, starts[block, tiles] - starts[block, 0])
        for panel in range(panels):
            # The rows needed next are fetched at an even pace through all of this panel's steps.
            coming = block if panel + 1 < panels else min(block + 1, blocks - 1)
            ahead, first = matrix + (panel + 1) % panels * WIDTH, starts[coming, tiles + 1]
            pace = (starts[coming, tiles + 2] - first) * PACE // steps
            for tile in range(tiles):
                start, top = starts[block, tile], images * tile // tiles
                fetched = first + (start - starts[block, 0]) * pace // PACE
                sparse_tile(
                    images * (tile + 1) // tiles - top, starts[block, tile + 1] - start,
                    pointer(values) + start * ROWS, pointer(live) + start, matrix + panel * WIDTH,
                    pointer(sums) + (panel * images + top) * WIDTH,
                    (ahead, pointer(wanted) + fetched, pace),
                )  # fmt: skip


@kernel
def _multiply(
    values: np.ndarray, live: np.ndarray, wanted: np.ndarray, starts: np.ndarray,
    matrix: np.ndarray, bias: np.ndarray, first_panel: int, sums: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """The outputs from ``first_panel`` on, by way of ``sums`` (panels, images, WIDTH).

    Returns False if one has overflowed.
    """
    lists = Lists(values, live, wanted, starts)
    (panels, images, _), left = sums.shape, first_panel * WIDTH
    for row in range(panels * images):
        source = pointer(bias) + left + row // images * WIDTH
        for lane in range(0, WIDTH, LANES):
            store(pointer(sums) + row * WIDTH + lane, load(source + lane))
    if images <= _FEW_IMAGES:
        _add_streamed(lists, pointer(matrix) + left, sums)
    else:
        _add_blocks(lists, pointer(matrix) + left, sums)
    overflow = splat(0)
    for row in range(panels * images):
        target = pointer(out) + row % images * len(bias) + left + row // images * WIDTH
        for lane in range(0, WIDTH, LANES):
            total = load(pointer(sums) + row * WIDTH + lane)
            store(target + lane, total)
            overflow = overflow + (total - total)
    return not any_unequal(overflow, splat(0))
