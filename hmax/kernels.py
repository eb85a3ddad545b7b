"""numba kernels for S1, C1 and C2.

Two filters of each size are symmetric about both axes, and two about both diagonals. So the four
pixels that share a weight are added first, once for all twelve sizes. Listed ring by ring, those
sums serve a smaller filter as a prefix, and the filters become rows of the shared matrix product.
The centre pixel is subtracted from each (a filter sums to 0), which keeps a faint edge on a bright
field exact in float32.
"""

from __future__ import annotations

import functools

import numpy as np

from alexnet_np.kernels.jit import helper, kernel
from alexnet_np.kernels.product import WIDTH, multiply
from alexnet_np.kernels.vector import (
    LANES,
    Pointer,
    absolute,
    load,
    maximum,
    minimum,
    pointer,
    store,
)

from .filters import BANDS, SIZES, s1_filters

MARGIN = SIZES[-1] // 2
_COUNT = len(SIZES)
ORBITS = MARGIN * (MARGIN + 3)  # two for each (ring, step) with 0 <= step <= ring
_BAND_OF = tuple(number for number, band in enumerate(BANDS) for _ in band.sizes)
_WINDOWS, _STRIDES = zip(*((band.window, band.stride) for band in BANDS), strict=True)
_FLAT = 1e-12  # a patch whose variance is below this share of its energy holds only rounding
_TINY = 1e-70  # below this energy, a pixel is too small for float32


@functools.cache
def folded_filters() -> np.ndarray:
    """(2 symmetries, 12 sizes, 2 orientations, ORBITS): the weight of each sum of four pixels."""
    folded = np.zeros((2, _COUNT, 2, ORBITS), np.float32)
    for index, size in enumerate(SIZES):
        bank, half = s1_filters(size), size // 2
        axial, diagonal = [], []
        for ring in range(1, half + 1):
            for step in range(ring + 1):
                # On an axis or a diagonal, the eight pixels are four that each come twice.
                share = 0.5 if step in (0, ring) else 1
                below, right = bank[:, half + ring], bank[:, :, half + ring]
                axial += [share * below[::2, half + step], share * right[::2, half + step]]
                diagonal += [share * below[1::2, half + step], share * below[1::2, half - step]]
        folded[:, index, :, : len(axial)] = np.array([axial, diagonal]).transpose(0, 2, 1)
    return folded


@helper
def _fold(centre: Pointer, pitch: int, sums: Pointer) -> None:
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
                store(sums + lane, pair_a + pair_b)
                store(sums + WIDTH + lane, pair_c + pair_d)
                store(sums + ORBITS * WIDTH + lane, pair_a + pair_c)
                store(sums + (ORBITS + 1) * WIDTH + lane, pair_b + pair_d)
            sums = sums + 2 * WIDTH


@helper
def _slide(columns: Pointer, size: int, length: int, out: Pointer) -> None:
    """Direct sums of ``size`` neighbours in float64: a running sum would carry rounding along."""
    half = LANES // 2
    for x in range(0, length, 4 * half):
        at = columns + x
        a, b, c, d = load(at), load(at + half), load(at + 2 * half), load(at + 3 * half)
        for _ in range(1, size):
            at = at + 1
            a, b = a + load(at), b + load(at + half)
            c, d = c + load(at + 2 * half), d + load(at + 3 * half)
        store(out + x, a)
        store(out + x + half, b)
        store(out + x + 2 * half, c)
        store(out + x + 3 * half, d)


@helper
def _gains(row: Pointer, pitch: int, centred: bool, work: np.ndarray, gains: np.ndarray) -> None:
    """1 / ||p|| or 1 / ||p - mean|| for each size along a row, and 0 for a flat patch."""
    length = gains.shape[1]
    sums, squares = pointer(work), pointer(work) + pitch
    totals, energies = pointer(work) + 2 * pitch, pointer(work) + 3 * pitch
    for x in range(pitch):
        sums[x], squares[x] = row[x], np.float64(row[x]) ** 2
    for ring in range(1, MARGIN + 1):
        above, below = row + -ring * pitch, row + ring * pitch
        for x in range(pitch):
            a, b = np.float64(above[x]), np.float64(below[x])
            sums[x] += a + b
            squares[x] += a * a + b * b
        size = 2 * ring + 1
        if size >= SIZES[0]:
            _slide(squares + (MARGIN - ring), size, length, energies)
            if centred:
                _slide(sums + (MARGIN - ring), size, length, totals)
            gain, share = pointer(gains) + (size - SIZES[0]) // 2 * length, 1 / size**2
            for x in range(length):
                spread = energies[x] - totals[x] * totals[x] * share if centred else energies[x]
                gain[x] = 1 / np.sqrt(spread) if spread > _FLAT * energies[x] + _TINY else 0


@kernel
def s1_rows(
    padded: np.ndarray, first: int, centred: bool, filters: np.ndarray, sums: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """S1 for the rows from ``first``, into (rows, 12, 4, width), where WIDTH divides the width."""
    pitch, length = padded.shape[1], out.shape[3]
    gains, work = np.empty((_COUNT, length), np.float32), np.empty(4 * pitch)
    products = pointer(sums) + 2 * ORBITS * WIDTH
    for y in range(len(out)):
        row = pointer(padded) + (first + y + MARGIN) * pitch
        _gains(row, pitch, centred, work, gains)
        for x in range(0, length, WIDTH):
            _fold(row + MARGIN + x, pitch, pointer(sums))
            for symmetry in range(2):
                folded = pointer(sums) + symmetry * ORBITS * WIDTH
                for index in range(0, _COUNT, 3):  # three sizes fill a register tile
                    weights = pointer(filters) + (symmetry * _COUNT + index) * 2 * ORBITS
                    ring = SIZES[index + 2] // 2
                    multiply(weights, 6, ORBITS, ring * (ring + 3), folded, WIDTH, products, folded)
                    for k in range(6):
                        size, orientation = index + k // 2, symmetry + 2 * (k % 2)
                        target = pointer(out) + ((y * _COUNT + size) * 4 + orientation) * length + x
                        for lane in range(0, WIDTH, LANES):
                            gain = load(pointer(gains) + size * length + x + lane)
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
    one = np.float32(1)
    for i in range(rows):
        for pair in range(16):
            right = pointer(c1) + (pair // 4 * rows + i) * columns + 2
            left = pointer(c1) + (pair % 4 * rows + i) * columns
            target = pointer(pairs) + (i % 3 * 16 + pair) * pitch
            for j in range(count):
                target[j] = (right[j] - one) * (right[j] - one) + (left[j] - one) * (left[j] - one)
        if i >= 2:
            for j in range(0, pitch, LANES):
                for lower in range(16):
                    bottom = load(pointer(pairs) + (i % 3 * 16 + lower) * pitch + j)
                    for upper in range(16):
                        top = load(pointer(pairs) + ((i - 2) % 3 * 16 + upper) * pitch + j)
                        best = pointer(least) + (16 * lower + upper) * LANES
                        store(best, minimum(bottom + top, load(best)))
    for feature in range(256):
        for lane in range(LANES):
            distances[feature] = min(distances[feature], least[feature, lane])
