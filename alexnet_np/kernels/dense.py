"""Fully connected layers, which skip the inputs that a ReLU has silenced.

Adding 0 * w changes no sum, so an image's result does not depend on what its neighbours in the
batch let us skip. For a single image, the time is that of reading the live rows of the weights.
"""

from __future__ import annotations

import numpy as np

from . import threads
from .jit import kernel
from .memory import aligned, round_up, scratch
from .product import PACE, ROWS, WIDTH, sparse_tile
from .vector import LANES, load, pointer, store

_DEPTH = 4096 // WIDTH  # inputs in a block: its weights stay in L1 while every tile uses them


class Dense:
    """Weights (outputs, channels, cells), packed for maps with ``pixel`` floats in a cell."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, pixel: int) -> None:
        outputs, _, cells = weights.shape
        self.channels = round_up(outputs, WIDTH)
        self.bias = aligned((self.channels,))
        self.bias[:outputs] = bias
        self.panels = aligned((self.channels // WIDTH, cells * pixel, WIDTH))
        source = np.ascontiguousarray(weights, np.float32).view()
        source.flags.writeable = False  # one signature, wherever the weights came from
        threads.each(
            lambda p: _pack(source[p * WIDTH : (p + 1) * WIDTH], self.panels[p]),
            range(len(self.panels)),
        )

    def __call__(self, x: np.ndarray, floor: float, out: np.ndarray) -> None:
        images, depth = len(x), self.panels.shape[1]
        tiles, blocks = -(-images // ROWS), -(-depth // _DEPTH)
        values = scratch("dense values", (tiles * depth + 1, ROWS))
        live = scratch("dense live", (tiles * depth + 1,), np.int32)
        wanted = scratch("dense wanted", (depth + 1,), np.int32)
        starts = scratch("dense starts", (blocks, tiles + 3), np.int64)
        _compact(x.reshape(images, depth), np.float32(floor), values, live, wanted, starts)

        def run(part: slice) -> None:
            sums = scratch("dense sums", (images, WIDTH))
            chosen = part.start, part.stop
            _multiply(values, live, wanted, starts, self.panels, self.bias, chosen, sums, out)

        count = threads.available()
        threads.each(run, threads.split(len(self.panels), count))


@kernel
def _pack(weights: np.ndarray, panel: np.ndarray) -> None:
    outputs, channels, cells = weights.shape
    pixel = len(panel) // cells
    for channel in range(channels):
        for cell in range(cells):
            for unit in range(outputs):
                panel[cell * pixel + channel, unit] = weights[unit, channel, cell]


@kernel
def _compact(
    x: np.ndarray, floor: float, values: np.ndarray, live: np.ndarray, wanted: np.ndarray,
    starts: np.ndarray,
) -> None:  # fmt: skip
    """List, for each block and tile of images, the inputs that are not 0 in all of them.

    ``wanted`` lists those that any tile needs. A row of ``starts`` holds the bounds of the tiles
    in ``live``, and then the block's bounds in ``wanted``.
    """
    images, depth = x.shape
    tiles = starts.shape[1] - 3
    needed = np.empty(_DEPTH, np.bool_)
    kept = listed = 0
    for block in range(len(starts)):
        first, count = block * _DEPTH, min(_DEPTH, depth - block * _DEPTH)
        for k in range(count):
            needed[k] = False
        for tile in range(tiles):
            starts[block, tile] = kept
            top = images * tile // tiles
            rows = images * (tile + 1) // tiles - top
            source = pointer(x) + top * depth + first
            for k in range(count):
                target, alive = pointer(values) + kept * ROWS, False
                for row in range(rows):
                    value = source[row * depth + k]
                    value = value if value > floor else floor
                    target[row] = value
                    alive |= value != 0
                live[kept] = (first + k) * WIDTH
                kept += alive
                needed[k] |= alive
        starts[block, tiles], starts[block, tiles + 1] = kept, listed
        for k in range(count):
            wanted[listed] = (first + k) * WIDTH
            listed += needed[k]
        starts[block, tiles + 2] = listed
    wanted[listed] = 0


@kernel
def _multiply(
    values: np.ndarray, live: np.ndarray, wanted: np.ndarray, starts: np.ndarray,
    panels: np.ndarray, bias: np.ndarray, chosen: tuple[int, int], sums: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    images, blocks, tiles = len(sums), len(starts), starts.shape[1] - 3
    size = panels.shape[1] * WIDTH
    for panel in range(*chosen):
        weights = pointer(panels) + panel * size
        for image in range(images):
            for lane in range(0, WIDTH, LANES):
                store(
                    pointer(sums) + image * WIDTH + lane, load(pointer(bias) + panel * WIDTH + lane)
                )
        for block in range(blocks):
            coming, ahead = (block + 1, weights) if block + 1 < blocks else (0, weights + size)
            first = starts[coming, tiles + 1]
            # The next block's rows are fetched at an even pace through all of this block's steps.
            steps = max(1, starts[block, tiles] - starts[block, 0])
            pace = (starts[coming, tiles + 2] - first) * PACE // steps
            for tile in range(tiles):
                start, top = starts[block, tile], images * tile // tiles
                sparse_tile(
                    images * (tile + 1) // tiles - top, starts[block, tile + 1] - start,
                    pointer(values) + start * ROWS, pointer(live) + start, weights,
                    pointer(sums) + top * WIDTH, ahead,
                    pointer(wanted) + first + (start - starts[block, 0]) * pace // PACE, pace,
                )  # fmt: skip
        for image in range(images):
            target = pointer(out) + image * len(bias) + panel * WIDTH
            for lane in range(0, WIDTH, LANES):
                store(target + lane, load(pointer(sums) + image * WIDTH + lane))
