"""numba kernels for S1, one tile of the image at a time.

A tile's columns go through a Hartley transform, which leaves each filter a short sum along the row.
The transform's rounding follows the contrast of whole columns, but S1 divides by that of a patch.
So a patch that is much fainter than its columns is filtered directly instead.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from alexnet_np.kernels.jit import helper, kernel
from alexnet_np.kernels.product import ROWS, WIDTH, dense_tile
from alexnet_np.kernels.vector import (
    LANES,
    Pointer,
    Vector,
    absolute,
    any_greater,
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

from . import direct
from .direct import BLOCK
from .filters import SIZES, s1_filters
from .hartley import hartley

MARGIN = SIZES[-1] // 2
#: Columns of padding in all: both margins, rounded up to whole vectors.
SLACK = 32
_POINTS = 96  # of the transform
#: A tile of S1. It is the same on every CPU, so that the rounding is too.
TALL, WIDE = _POINTS - 2 * MARGIN, 32
#: Images are scaled to below 2 ** PEAK, so that float32 can hold the energy of any patch.
PEAK = 50
_FLAT = 1e-13  # a patch whose variance is below this share of its energy holds only rounding
_TINY = 1e-36
#: A patch is faint if its RMS is below the first share of the strongest column through it, and
#: below the second share of the strongest in its tile. Otherwise S1 errs by under 5e-6. The second
#: spares two-tone shapes, whose faintest patch has one pixel of the other tone.
_FAINT, _FAINT_IN_TILE = 1 / 10, 1 / 16

_COUNT, _TAPS, _HALF = len(SIZES), SIZES[-1], LANES // 2
_SPAN, _FREQUENCIES = WIDE + SLACK, _POINTS // 2 + 1
_STRIP = WIDTH // 2  # columns in the matrix product, where frequencies k and -k lie side by side
_GROUP = ROWS // 2  # sizes in one register tile
_PLANE = 4 * _COUNT * WIDTH + 16  # one line more, so that the frequencies do not share cache sets
_PARTS = {
    "window": _POINTS * _SPAN,
    "means": _SPAN,
    "variances": _SPAN,
    "spectrum": _FREQUENCIES * 2 * _SPAN,
    "sums": _TAPS * WIDTH,
    "filtered": _FREQUENCIES * _PLANE,
    "products": 4 * TALL * LANES,
    "spreads": _COUNT * TALL * WIDE,
    "wanted": _POINTS,
    "room": direct.TOTALS + direct.WORK,
}
_STARTS = tuple(np.cumsum([0, *_PARTS.values()]).tolist())
#: The floats and the doubles that ``s1_tile`` works in.
WORK, WORK_WIDE = _STARTS[-1], 2 * _POINTS * LANES

_forward = hartley(
    range(0, _POINTS * _SPAN, _SPAN),
    {(2 * k + (sign < 0)) * _SPAN: sign * k for k in range(_FREQUENCIES) for sign in (1, -1)},
)
_inverse = hartley(
    [min(k, _POINTS - k) * _PLANE + (k >= _FREQUENCIES) * _STRIP for k in range(_POINTS)],
    {y * LANES: MARGIN + y for y in range(TALL)},
)


@functools.cache
def packed_filters() -> tuple[np.ndarray, np.ndarray]:
    """The filters' taps for ``direct``, and their weights for ``_filter``.

    The weights are (frequency, orientation % 2, size, orientation // 2, column). Every filter is
    point-symmetric, so columns 1 to 14 say all: their sine transforms come first, in reverse.
    """
    bank = np.array([np.pad(s1_filters(n), [(0, 0), *[(MARGIN - n // 2,) * 2] * 2]) for n in SIZES])
    angles = 2 * math.pi / _POINTS * np.outer(range(_FREQUENCIES), range(-MARGIN, MARGIN + 1))
    sines, cosines = (np.einsum("kr,sorc->ksoc", f(angles), bank) for f in (np.sin, np.cos))
    weights = np.concatenate([sines[..., :MARGIN:-1], cosines[..., MARGIN:]], axis=-1) / _POINTS
    return (
        direct.pack(bank),
        np.stack([weights[:, :, 0::2], weights[:, :, 1::2]], axis=1).astype(np.float32, order="C"),
    )


@helper
def _cut(padded: np.ndarray, top: int, left: int, window: Pointer) -> None:
    for y in range(_POINTS):
        row = pointer(padded) + min(top + y, len(padded) - 1) * padded.shape[1] + left
        for x in range(0, _SPAN, LANES):
            store(window + y * _SPAN + x, load(row + x))


@helper
def _centre(window: Pointer, varying: Pointer, means: Pointer, variances: Pointer) -> float:
    """Part each column into its mean and what varies about that.

    Returns the mean square of the strongest column, about the tile's mean.
    """
    share = splat(1 / _POINTS)
    for x in range(0, _SPAN, LANES):
        first, total, energy = load(window + x), splat(0), splat(0)
        for at in range(x, _POINTS * _SPAN, _SPAN):
            total = total + (load(window + at) - first)
        mean = first + total * share
        for at in range(x, _POINTS * _SPAN, _SPAN):
            value = load(window + at) - mean
            store(varying + at, value)
            energy = energy + value * value
        store(means + x, mean)
        store(variances + x, energy * share)
    level = strongest = 0.0
    for x in range(_SPAN):
        level += means[x] / _SPAN
    for x in range(_SPAN):
        strongest = max(strongest, variances[x] + (means[x] - level) * (means[x] - level))
    return strongest


@helper
def _strongest(means: Pointer, variances: Pointer, half: int) -> Vector:
    """For LANES patches, the mean square of the strongest column through each.

    It is taken about the level halfway between that column's mean and the middle one's.
    """
    power = splat(0)
    for column in range(-half, half + 1):
        step = (load(means + column) - load(means)) * splat(0.5)
        power = maximum(load(variances + column) + step * step, power)
    return power


@helper
def _spreads(window: Pointer, rows: int, centred: bool, lines: Pointer, spreads: Pointer) -> None:
    """n^2 ||p||^2 or n^2 ||p - mean||^2 for each size, and infinity for a flat patch.

    The sums are in float64 and never take in a pixel beyond the patch, as a running sum would. Rows
    go in runs of n, so that a patch is the end of one run and the start of the next.
    """
    ends, nothing, endless = lines + _POINTS * LANES, splat_wide(0), splat_wide(np.inf)
    for x in range(0, WIDE, _HALF):
        for y in range(rows + 2 * MARGIN):
            pixel = load_wide(window + y * _SPAN + MARGIN + x)
            store(lines + y * LANES, pixel)
            store(lines + y * LANES + _HALF, pixel * pixel)
        for ring in range(1, MARGIN + 1):
            for y in range(rows + 2 * MARGIN):
                at, line = window + y * _SPAN + MARGIN + x, lines + y * LANES
                a, b = load_wide(at + ring), load_wide(at + -ring)
                store(line, load(line) + (a + b))
                store(line + _HALF, load(line + _HALF) + (a * a + b * b))
            size = 2 * ring + 1
            if size < SIZES[0]:
                continue
            count, target = splat_wide(size**2), spreads + (size - SIZES[0]) // 2 * TALL * WIDE + x
            for first in range(0, rows, size):
                run, total, energy = lines + (MARGIN - ring + first) * LANES, nothing, nothing
                for y in range(size - 1, -1, -1):
                    line, end = run + y * LANES, ends + y * LANES
                    total, energy = total + load(line), energy + load(line + _HALF)
                    store(end, total)
                    store(end + _HALF, energy)
                total, energy = nothing, nothing
                for y in range(min(size, rows - first)):
                    line, end = run + (size + y - 1) * LANES, ends + y * LANES
                    if y:
                        total, energy = total + load(line), energy + load(line + _HALF)
                    # Both times the count, which keeps the difference exact for whole numbers.
                    whole, summed = count * (energy + load(end + _HALF)), total + load(end)
                    spread = whole - summed * summed
                    least = splat_wide(_FLAT) * whole + splat_wide(_TINY)
                    store_narrow(
                        target + (first + y) * WIDE,
                        where_greater(spread, least, spread if centred else whole, endless),
                    )


@helper
def _filter(
    k: int, spectrum: Pointer, means: Pointer, weights: Pointer, sums: Pointer, filtered: Pointer
) -> None:
    """All 48 filters at frequencies k and -k.

    The sums and differences of opposite columns are laid out so that a smaller filter reads a part
    of the middle. Orientations 0 and 2 are even along both axes, and need no differences.
    """
    for x in range(0, _STRIP, LANES):
        plus, middle = spectrum + MARGIN + x, sums + MARGIN * WIDTH + x
        minus, level = plus + _SPAN, means + MARGIN + x
        store(middle, load(plus))
        store(middle + _STRIP, load(minus))
        for ring in range(1, MARGIN + 1):
            a, b = load(plus + ring), load(plus + -ring)
            c, d = load(minus + ring), load(minus + -ring)
            both = a + b
            if k == 0:  # a filter sums to 0, so only the means' differences count
                centre = load(level)
                steps = (load(level + ring) - centre) + (load(level + -ring) - centre)
                both = both + steps * splat(_POINTS)
            store(middle + ring * WIDTH, both)
            store(middle + ring * WIDTH + _STRIP, c + d)
            store(middle + -ring * WIDTH, d - c)
            store(middle + -ring * WIDTH + _STRIP, a - b)
    for oblique in range(2):
        for index in range(0, _COUNT, _GROUP):
            ring, row = SIZES[index + _GROUP - 1] // 2, 2 * (oblique * _COUNT + index)
            first = MARGIN - oblique * ring
            dense_tile(
                ROWS, WIDTH // LANES, MARGIN + ring + 1 - first, weights + row * _TAPS + first,
                _TAPS, sums + first * WIDTH, filtered + row * WIDTH, sums, 0,
            )  # fmt: skip


@helper
def _fill_in(
    window: Pointer, rows: int, wanted: Pointer, gains: Pointer, taps: Pointer, work: Pointer,
    slots: Pointer, out: Pointer,
) -> None:  # fmt: skip
    """Filter the faint patches of LANES columns, which are those with a gain.

    ``wanted`` says how many sizes each block of rows needs. The transform left 0 for these patches,
    so a maximum puts them in.
    """
    for y in range(rows):
        sizes = int(wanted[y // BLOCK])
        if sizes and y % BLOCK == 0:
            centre = window + (y + MARGIN) * _SPAN + MARGIN
            direct.filter_block(centre, _SPAN, sizes, taps, work + direct.TOTALS, work)
        for index in range(sizes):
            gain = load(gains + (index * TALL + y) * WIDE)
            for orientation in range(4):
                row = 4 * index + 2 * (orientation % 2) + orientation // 2
                s1 = absolute(load(work + row * WIDTH + y % BLOCK * LANES)) * gain
                target = out + ((slots[index] * rows + y) * 4 + orientation) * WIDE
                store(target, maximum(s1, load(target)))


@kernel
def s1_tile(
    padded: np.ndarray, top: int, left: int, centred: bool, taps: np.ndarray, weights: np.ndarray,
    work: np.ndarray, work_wide: np.ndarray, slots: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """One tile of S1.

    Args:
        padded: the image, with MARGIN rows above and below, and SLACK columns around it.
        top, left: the tile's first pixel in the image.
        centred: whether a patch's mean is left out of its norm.
        taps, weights: from ``packed_filters``.
        work, work_wide: room for WORK floats and WORK_WIDE doubles.
        slots: each size's map. Neighbours that share a map leave their maximum there.
        out: (maps, rows, 4, WIDE), with at most TALL rows.
    """
    rows, window = out.shape[1], pointer(work)
    means, variances, spectrum = window + _STARTS[1], window + _STARTS[2], window + _STARTS[3]
    sums, filtered, products = window + _STARTS[4], window + _STARTS[5], window + _STARTS[6]
    spreads, wanted, room = window + _STARTS[7], window + _STARTS[8], window + _STARTS[9]
    nothing = splat(0)
    _cut(padded, top, left, window)
    _spreads(window, rows, centred, pointer(work_wide), spreads)
    # ``filtered`` is not needed yet, so it holds the columns less their means.
    most = splat(_FAINT_IN_TILE**2 * _centre(window, filtered, means, variances))
    for x in range(0, _SPAN, LANES):
        _forward(filtered + x, spectrum + x)
    for x in range(0, WIDE, LANES):
        if x % _STRIP == 0:
            for k in range(_FREQUENCIES):
                factors = pointer(weights) + k * 4 * _COUNT * _TAPS
                _filter(
                    k, spectrum + 2 * k * _SPAN + x, means + x, factors, sums, filtered + k * _PLANE
                )
        for block in range(TALL // BLOCK):
            wanted[block] = 0
        for index in range(_COUNT):
            size, shared = SIZES[index], index > 0 and slots[index] == slots[index - 1]
            maps = pointer(out) + slots[index] * rows * 4 * WIDE + x
            power = _strongest(means + MARGIN + x, variances + MARGIN + x, size // 2)
            least = splat(size**4) * minimum(splat(_FAINT**2) * power, most)
            for orientation in range(4):
                row = 2 * (orientation % 2 * _COUNT + index) + orientation // 2
                _inverse(filtered + row * WIDTH + x % _STRIP, products + orientation * TALL * LANES)
            for y in range(rows):
                at = spreads + (index * TALL + y) * WIDE + x
                spread = load(at)
                gain = splat(size) / sqrt(spread)
                if any_greater(least, spread):
                    wanted[y // BLOCK] = index + 1
                store(at, where_greater(least, spread, gain, nothing))  # for ``_fill_in``
                gain = where_greater(least, spread, nothing, gain)
                for orientation in range(4):
                    s1 = absolute(load(products + (orientation * TALL + y) * LANES)) * gain
                    target = maps + (y * 4 + orientation) * WIDE
                    store(target, maximum(s1, load(target)) if shared else s1)
        _fill_in(
            window + x,
            rows,
            wanted,
            spreads + x,
            pointer(taps),
            room,
            pointer(slots),
            pointer(out) + x,
        )
