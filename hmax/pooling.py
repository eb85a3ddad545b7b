"""numba kernels for the two stages that take a maximum: C1 and C2."""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel
from alexnet_np.kernels.vector import LANES, load, maximum, minimum, pointer, splat, store

from .filters import BANDS
from .simple import WIDE

_WINDOWS, _STRIDES = zip(*((band.window, band.stride) for band in BANDS), strict=True)
#: Columns of zeros for the last windows of a row to reach into.
SPARE = 16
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
    """Finish C1 (4, rows, columns). ``tall`` is used up, and needs SPARE columns past its tiles."""
    window, stride = _WINDOWS[band], _STRIDES[band]
    _, rows, columns = c1.shape
    for i in range(rows):
        for orientation in range(4):
            row = pointer(tall) + (i * 4 + orientation) * tall.shape[2]
            target = pointer(c1) + (orientation * rows + i) * columns
            for x in range(0, SPARE, LANES):
                store(row + width + x, splat(0))
            for x in range(0, width, LANES):
                best = load(row + x)
                for shift in range(1, window):
                    best = maximum(load(row + x + shift), best)
                store(row + x, best)
            for j in range(columns):
                target[j] = row[j * stride]


def nearest_work(rows: int, columns: int) -> int:
    """The floats that ``nearest`` works in, for a band of C1 up to this size."""
    return 256 * LANES + (4 + 16 * rows) * (columns + 2 * LANES)


@kernel
def nearest(c1: np.ndarray, work: np.ndarray, distances: np.ndarray) -> None:
    """Lower each of the 256 squared distances to the least that S2 finds in a band.

    exp(-D / 2) falls with D, so C2 needs one exponential for each feature.
    """
    _, rows, columns = c1.shape
    if rows < 3 or columns < 3:
        return
    pitch = -(-(columns - 2) // LANES) * LANES
    line, plane, least = pitch + LANES, rows * pitch, pointer(work)
    squares = least + 256 * LANES
    # Sums for the 16 pairs of orientations in a row; infinite past the last position.
    pairs = squares + 4 * line
    for j in range(0, 256 * LANES + 4 * line, LANES):
        store(least + j, splat(np.inf))
    for i in range(rows):
        for orientation in range(4):
            cells = pointer(c1) + (orientation * rows + i) * columns
            for j in range(columns):
                miss = cells[j] - np.float32(1)
                squares[orientation * line + j] = miss * miss
        for pair in range(16):
            right, left = squares + pair // 4 * line, squares + pair % 4 * line
            for j in range(0, pitch, LANES):
                store(pairs + pair * plane + i * pitch + j, load(right + j + 2) + load(left + j))
    for start in range(0, plane - 2 * pitch, _POSITIONS):
        for feature in range(0, 256, 4):  # four at a time, which share their lower half
            lower = pairs + feature // 16 * plane + 2 * pitch
            upper, best = pairs + feature % 16 * plane, least + feature * LANES
            a, b, c, d = (
                load(best),
                load(best + LANES),
                load(best + 2 * LANES),
                load(best + 3 * LANES),
            )
            for j in range(start, min(start + _POSITIONS, plane - 2 * pitch), LANES):
                low = load(lower + j)
                a, b = minimum(low + load(upper + j), a), minimum(low + load(upper + plane + j), b)
                c = minimum(low + load(upper + 2 * plane + j), c)
                d = minimum(low + load(upper + 3 * plane + j), d)
            store(best, a)
            store(best + LANES, b)
            store(best + 2 * LANES, c)
            store(best + 3 * LANES, d)
    for feature in range(256):
        smallest = least[feature * LANES]
        for lane in range(1, LANES):
            smallest = min(smallest, least[feature * LANES + lane])
        distances[feature] = min(distances[feature], smallest)
