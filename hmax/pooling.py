"""numba kernels for the two stages that take a maximum: C1 and C2."""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel
from alexnet_np.kernels.vector import LANES, load, maximum, minimum, pointer, store

from .filters import BANDS
from .simple import WIDE

_WINDOWS, _STRIDES = zip(*((band.window, band.stride) for band in BANDS), strict=True)
_POSITIONS = 512  # of S2 at a time, so that their 16 sums stay in L1


@kernel
def pool_rows(tile: np.ndarray, top: int, left: int, band: int, tall: np.ndarray) -> None:
    """Fill ``tall`` (C1 rows, 4, width) with the maximum of a band's map over its windows' rows.

    ``tile`` is S1 from (top, left) on. The tiles above it must have come first.
    """
    rows, width = tile.shape[1], tall.shape[2]
    window, stride = _WINDOWS[band], _STRIDES[band]
    for i in range(max(0, (top - window) // stride + 1), (top + rows - 1) // stride + 1):
        start = i * stride - top
        for orientation in range(4):
            source = pointer(tile) + (band * rows * 4 + orientation) * WIDE
            target = pointer(tall) + (i * 4 + orientation) * width + left
            for x in range(0, WIDE, LANES):
                best = load(target + x if start < 0 else source + start * 4 * WIDE + x)
                for y in range(max(0, start + 1), min(rows, start + window)):
                    best = maximum(load(source + y * 4 * WIDE + x), best)
                store(target + x, best)


@kernel
def pool_columns(tall: np.ndarray, width: int, band: int, c1: np.ndarray) -> None:
    """Finish C1 (4, rows, columns). ``tall`` is used up."""
    window, stride = _WINDOWS[band], _STRIDES[band]
    line = np.zeros(tall.shape[2] + 2 * LANES + window, np.float32)
    for i in range(c1.shape[1]):
        for orientation in range(4):
            row = pointer(tall) + (i * 4 + orientation) * tall.shape[2]
            for x in range(width):
                line[x] = row[x]
            for x in range(0, width, LANES):
                best = load(pointer(line) + x)
                for shift in range(1, window):
                    best = maximum(load(pointer(line) + x + shift), best)
                store(row + x, best)
            for j in range(c1.shape[2]):
                c1[orientation, i, j] = row[j * stride]


@kernel
def nearest(c1: np.ndarray, distances: np.ndarray) -> None:
    """Lower each of the 256 squared distances to the least that S2 finds in a band.

    exp(-D / 2) falls with D, so C2 needs one exponential for each feature.
    """
    _, rows, columns = c1.shape
    if rows < 3 or columns < 3:
        return
    count = columns - 2
    pitch = -(-count // LANES) * LANES
    # Sums for the 16 pairs of orientations in a row; infinite past the last position.
    pairs = np.empty((16, rows, pitch), np.float32)
    squares = np.full((4, pitch + 2), np.inf, np.float32)
    for i in range(rows):
        for orientation in range(4):
            for j in range(columns):
                squares[orientation, j] = (c1[orientation, i, j] - np.float32(1)) ** 2
        for pair in range(16):
            right, left = (
                pointer(squares) + pair // 4 * (pitch + 2),
                pointer(squares) + pair % 4 * (pitch + 2),
            )
            for j in range(0, pitch, LANES):
                store(
                    pointer(pairs) + (pair * rows + i) * pitch + j,
                    load(right + j + 2) + load(left + j),
                )
    least, plane = np.full((256, LANES), np.inf, np.float32), rows * pitch
    for start in range(0, plane - 2 * pitch, _POSITIONS):
        for feature in range(0, 256, 4):  # four at a time, which share their lower half
            lower = pointer(pairs) + feature // 16 * plane + 2 * pitch
            upper, best = pointer(pairs) + feature % 16 * plane, pointer(least) + feature * LANES
            a, b, c, d = (
                load(best),
                load(best + LANES),
                load(best + 2 * LANES),
                load(best + 3 * LANES),
            )
            for j in range(start, min(start + _POSITIONS, plane - 2 * pitch), LANES):
                own = load(lower + j)
                a, b = minimum(own + load(upper + j), a), minimum(own + load(upper + plane + j), b)
                c = minimum(own + load(upper + 2 * plane + j), c)
                d = minimum(own + load(upper + 3 * plane + j), d)
            for number, found in enumerate((a, b, c, d)):
                store(best + number * LANES, found)
    for feature in range(256):
        smallest = least[feature, 0]
        for lane in range(1, LANES):
            smallest = min(smallest, least[feature, lane])
        distances[feature] = min(distances[feature], smallest)
