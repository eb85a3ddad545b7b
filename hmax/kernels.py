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
_BAND_OF = tuple(number for number, band in enumerate(BANDS) for _ in band.sizes)
_WINDOWS, _STRIDES = zip(*((band.window, band.stride) for band in BANDS), strict=True)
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
            # A sum that lies on an axis of its symmetry counts two pixels twice.
            axial += [below[::2, half] / 2, right[::2, half] / 2]
            diagonal += [below[1::2, half]]
            for step in range(1, ring):
                axial += [below[::2, half + step], right[::2, half + step]]
                diagonal += [below[1::2, half + step], below[1::2, half - step]]
            axial += [below[::2, half + ring]]
            diagonal += [below[1::2, half + ring] / 2, below[1::2, half - ring] / 2]
        folded[:, index, :, : len(axial)] = np.array([axial, diagonal]).transpose(0, 2, 1)
    return folded


@helper
def _fold(centre: Pointer, pitch: int, sums: Pointer) -> None:
    axial, diagonal = sums, sums + ORBITS * WIDTH
    for ring in range(1, MARGIN + 1):
        for step in range(ring + 1):
            a, b = ring * pitch + step, ring * pitch - step
            c, d = step * pitch + ring, step * pitch - ring
            for lane in range(0, WIDTH, LANES):
                at = centre + lane
                own = load(at)
                pair_a = (load(at + a) - own) + (load(at + -a) - own)
                pair_b = (load(at + b) - own) + (load(at + -b) - own)
                pair_c = (load(at + c) - own) + (load(at + -c) - own)
                pair_d = (load(at + d) - own) + (load(at + -d) - own)
                store(axial + lane, pair_a + pair_b)
                store(diagonal + lane, pair_a + pair_c)
                if step < ring:  # otherwise the same four pixels again
                    store(axial + WIDTH + lane, pair_c + pair_d)
                if step > 0:
                    store(diagonal + WIDTH + lane, pair_b + pair_d)
            axial = axial + (1 + (step < ring)) * WIDTH
            diagonal = diagonal + (1 + (step > 0)) * WIDTH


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
    work: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """S1 for the rows from ``first``, into (rows, 12, 4, width), where WIDTH divides the width."""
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
                        target = pointer(out) + ((y * _COUNT + size) * 4 + orientation) * length + x
                        for lane in range(0, WIDTH, LANES):
                            gain = load(gains + size * length + x + lane)
                            store(target + lane, absolute(load(products + k * WIDTH + lane)) * gain)


@kernel
def pool_rows(s1: np.ndarray, first: int, band: int, tall: np.ndarray) -> None:
    """Raise ``tall`` (C1 rows, 4, width) to the maximum over a band's sizes and its windows' rows."""
    span = 4 * s1.shape[3]
    window, stride = _WINDOWS[band], _STRIDES[band]
    for y in range(len(s1)):
        for size in range(_COUNT):
            if _BAND_OF[size] == band:
                source = pointer(s1) + (y * _COUNT + size) * span
                for i in range(
                    max(0, (first + y - window) // stride + 1), (first + y) // stride + 1
                ):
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
    pairs = np.full((3, 16, pitch), np.inf, np.float32)
    least = np.full((256, LANES), np.inf, np.float32)
    squares = np.full((4, pitch + 2), np.inf, np.float32)
    for i in range(rows):
        for orientation in range(4):
            for j in range(columns):
                squares[orientation, j] = (c1[orientation, i, j] - np.float32(1)) ** 2
        bottom, top = pointer(pairs) + i % 3 * 16 * pitch, pointer(pairs) + (i + 1) % 3 * 16 * pitch
        for j in range(0, pitch, LANES):
            for pair in range(16):
                right = load(pointer(squares) + pair // 4 * (pitch + 2) + j + 2)
                store(
                    bottom + 16 * j + pair * LANES,
                    right + load(pointer(squares) + pair % 4 * (pitch + 2) + j),
                )
            for lower in range(16):
                own, best = (
                    load(bottom + 16 * j + lower * LANES),
                    pointer(least) + 16 * lower * LANES,
                )
                for upper in range(0, 16 * LANES, LANES):
                    store(
                        best + upper, minimum(own + load(top + 16 * j + upper), load(best + upper))
                    )
    for feature in range(256):
        smallest = least[feature, 0]
        for lane in range(1, LANES):
            smallest = min(smallest, least[feature, lane])
        distances[feature] = min(distances[feature], smallest)
