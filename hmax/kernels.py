"""numba kernels for S1, C1 and C2.

Two filters of each size are symmetric about both axes, and two about both diagonals. So the four
pixels that share a weight are added first, once for all twelve sizes. Listed ring by ring, those
sums serve a smaller filter as a prefix, and the filters become rows of the shared matrix product.
The centre pixel is subtracted from each (a filter sums to 0), which keeps a faint edge on a bright
field exact in float32.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from alexnet_np.kernels.jit import helper, kernel
from alexnet_np.kernels.product import WIDTH, multiply
from alexnet_np.kernels.vector import (
    LANES,
    Pointer,
    absolute,
    load,
    load_wide,
    maximum,
    minimum,
    pointer,
    splat,
    splat_wide,
    sqrt,
    store,
    store_narrow,
    where_greater,
)

from .filters import BANDS, SIZES, s1_filters

MARGIN = SIZES[-1] // 2
#: Columns of padding in all: both margins, rounded up to whole vectors.
SLACK = 32
_COUNT, _HALF = len(SIZES), LANES // 2
ORBITS = MARGIN * (MARGIN + 2)  # for each symmetry: 2 * ring + 1 sums in each ring
_WINDOWS, _STRIDES = zip(*((band.window, band.stride) for band in BANDS), strict=True)
_POSITIONS = 512  # of S2 at a time, so that their 16 sums stay in L1
_FLAT = 1e-13  # a patch whose variance is below this share of its energy holds only rounding
#: Images are scaled to below 2 ** PEAK, so that float32 can hold the energy of any patch.
PEAK = 50
_TINY = 1e-36


@functools.cache
def folded_filters() -> np.ndarray:
    """(2 symmetries, 12 sizes, 2 orientations, ORBITS): the weight of each sum of four pixels."""
    folded = np.zeros((2, _COUNT, 2, ORBITS), np.float32)
    for index, size in enumerate(SIZES):
        bank, half = s1_filters(size), size // 2
        axial, diagonal = [], []
        for ring in range(1, half + 1):
            below, right = bank[:, half + ring], bank[:, :, half + ring]
            # In the order of _fold: pixels on the axes and diagonals come first and last.
            axial += [below[::2, half], right[::2, half]]
            diagonal += [below[1::2, half], below[1::2, half + ring]]
            for step in range(1, ring):
                axial += [below[::2, half + step], right[::2, half + step]]
                diagonal += [below[1::2, half + step], below[1::2, half - step]]
            axial += [below[::2, half + ring]]
            diagonal += [below[1::2, half - ring]]
        folded[:, index, :, : len(axial)] = np.array([axial, diagonal]).transpose(0, 2, 1)
    return folded


@helper
def _pair(at: Pointer, offset: int) -> Any:
    """Two opposite pixels, each less the centre."""
    return (load(at + offset) - load(at)) + (load(at + -offset) - load(at))


@helper
def _fold(centre: Pointer, pitch: int, sums: Pointer) -> None:
    for ring in range(1, MARGIN + 1):
        axial = sums + (ring * ring - 1) * WIDTH
        diagonal, last = axial + ORBITS * WIDTH, 2 * ring * WIDTH
        for lane in range(0, WIDTH, LANES):
            at = centre + lane
            upright, level = _pair(at, ring * pitch), _pair(at, ring)
            falling, rising = _pair(at, ring * pitch + ring), _pair(at, ring * pitch - ring)
            store(axial + lane, upright)
            store(axial + WIDTH + lane, level)
            store(axial + last + lane, falling + rising)
            store(diagonal + lane, upright + level)
            store(diagonal + WIDTH + lane, falling)
            store(diagonal + last + lane, rising)
        for step in range(1, ring):
            for lane in range(0, WIDTH, LANES):
                at, place = centre + lane, 2 * step * WIDTH + lane
                a, b = _pair(at, ring * pitch + step), _pair(at, ring * pitch - step)
                c, d = _pair(at, step * pitch + ring), _pair(at, step * pitch - ring)
                store(axial + place, a + b)
                store(axial + place + WIDTH, c + d)
                store(diagonal + place, a + c)
                store(diagonal + place + WIDTH, b + d)


@helper
def _slide(columns: Pointer, size: int) -> Any:
    """Direct sums of ``size`` neighbours, for 2 vectors. A running sum would carry its rounding."""
    a, b = load(columns), load(columns + _HALF)
    for x in range(1, size, 2):
        a = a + (load(columns + x) + load(columns + x + 1))
        b = b + (load(columns + _HALF + x) + load(columns + _HALF + x + 1))
    return a, b


@helper
def _gains(row: Pointer, pitch: int, centred: bool, work: Pointer, gains: Pointer) -> None:
    """1 / ||p|| or 1 / ||p - mean|| for each size along a row, and 0 for a flat patch."""
    length = pitch - SLACK
    for x in range(0, pitch, _HALF):  # sums down the columns, in float64, for every ring
        total = load_wide(row + x)
        energy = total * total
        for ring in range(1, MARGIN + 1):
            a, b = load_wide(row + x + ring * pitch), load_wide(row + x + -ring * pitch)
            total, energy = total + (a + b), energy + (a * a + b * b)
            if centred:
                store(work + (2 * ring - 2) * pitch + x, total)
            store(work + (2 * ring - 1) * pitch + x, energy)
    for index in range(_COUNT):
        size, gain = SIZES[0] + 2 * index, gains + index * length
        columns, count = work + (size - 3) * pitch + MARGIN + -(size // 2), splat_wide(size**2)
        for x in range(0, length, LANES):
            energies = _slide(columns + pitch + x, size)
            totals = _slide(columns + x, size) if centred else (splat_wide(0), splat_wide(0))
            for half in range(2):
                # Both times the count, which keeps the difference exact for whole-numbered pixels.
                energy = count * energies[half]
                spread = energy - totals[half] * totals[half]
                least = splat_wide(_FLAT) * energy + splat_wide(_TINY)
                store_narrow(
                    gain + x + half * _HALF,
                    where_greater(spread, least, spread, splat_wide(np.inf)),
                )
        for x in range(0, length, LANES):
            store(gain + x, splat(size) / sqrt(load(gain + x)))


@kernel
def s1_rows(
    padded: np.ndarray, first: int, centred: bool, filters: np.ndarray, sums: np.ndarray,
    work: np.ndarray, slots: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """S1 for the rows from ``first``, into (rows, maps, 4, width), where WIDTH divides the width.

    ``slots`` gives each size's map. Neighbours that share a map leave their maximum there.
    """
    pitch, length = padded.shape[1], out.shape[3]
    products = pointer(sums) + 2 * ORBITS * WIDTH
    gains = products + 4 * WIDTH
    for y in range(len(out)):
        row = pointer(padded) + (first + y + MARGIN) * pitch
        _gains(row, pitch, centred, pointer(work), gains)
        for x in range(0, length, WIDTH):
            _fold(row + MARGIN + x, pitch, pointer(sums))
            for symmetry in range(2):
                folded = pointer(sums) + symmetry * ORBITS * WIDTH
                for index in range(0, _COUNT, 2):  # two sizes keep the multipliers busy
                    weights = pointer(filters) + (symmetry * _COUNT + index) * 2 * ORBITS
                    ring = SIZES[index + 1] // 2
                    multiply(weights, 4, ORBITS, ring * (ring + 2), folded, WIDTH, products, folded)
                    for k in range(4):
                        size, orientation = index + k // 2, symmetry + 2 * (k % 2)
                        target = (
                            pointer(out)
                            + ((y * out.shape[1] + slots[size]) * 4 + orientation) * length
                            + x
                        )
                        shared = size > 0 and slots[size] == slots[size - 1]
                        for lane in range(0, WIDTH, LANES):
                            gain = load(gains + size * length + x + lane)
                            s1 = absolute(load(products + k * WIDTH + lane)) * gain
                            store(target + lane, maximum(s1, load(target + lane)) if shared else s1)


@kernel
def pool_rows(strip: np.ndarray, first: int, band: int, tall: np.ndarray) -> None:
    """Raise ``tall`` (C1 rows, 4, width) to the maximum of a band's map over its windows' rows."""
    span = 4 * strip.shape[3]
    window, stride = _WINDOWS[band], _STRIDES[band]
    for y in range(first, first + len(strip)):
        source = pointer(strip) + ((y - first) * strip.shape[1] + band) * span
        for i in range(max(0, (y - window) // stride + 1), y // stride + 1):
            target = pointer(tall) + i * span
            for x in range(0, span, LANES):
                store(target + x, maximum(load(source + x), load(target + x)))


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
