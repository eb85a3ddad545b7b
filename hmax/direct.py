"""S1's filters by their definition, for the patches that are too faint for a transform.

Each filter has two mirror lines: the axes for orientations 0 and 2, and the diagonals for 1 and 3.
So one weight serves four pixels, and their sums serve every size. They are taken ring by ring,
where a ring is the square of pixels at one distance from the centre.
"""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import helper
from alexnet_np.kernels.product import WIDTH, dense_tile
from alexnet_np.kernels.vector import LANES, Pointer, load, splat, store

from .filters import SIZES

#: Rows of the image that are filtered together.
BLOCK = WIDTH // LANES
_COUNT, _INNERMOST = len(SIZES), SIZES[0] // 2
_TERMS = SIZES[-1] + 1  # of the outermost ring, for the axes or for the diagonals
#: The floats that ``filter_block`` gives, and those that it works in.
TOTALS, WORK = _COUNT * 4 * WIDTH, 2 * (_TERMS + 1) * WIDTH


def pack(bank: np.ndarray) -> np.ndarray:
    """Weights for ``_fold``'s terms: (ring, orientation % 2, size, orientation // 2, term).

    ``bank`` is (size, orientation, row, column), with every filter padded to the largest.
    """
    middle = SIZES[-1] // 2
    taps = np.zeros((middle + 1, 2, _COUNT, 2, _TERMS), np.float32)
    for ring in range(1, middle + 1):
        side, last = middle + np.arange(ring + 1), 2 * ring + 1
        axes, diagonals = taps[ring, ..., : last + 1]
        axes[..., 0::2] = bank[:, 0::2, middle + ring, side]
        axes[..., 1::2] = bank[:, 0::2, side, middle + ring]
        diagonals[..., 0::2] = bank[:, 1::2, middle + ring, side]
        diagonals[..., 1::2] = bank[:, 1::2, middle + ring, 2 * middle - side]
        # A pixel on a mirror line is its own image, so its term holds it twice.
        axes[..., :2] /= 2
        diagonals[..., -2:] /= 2
        # On the other two lines the same term comes twice: the last two, or the first two.
        taps[ring, 1, ..., :last] = diagonals[..., 1:].copy()
    return taps


@helper
def _fold(centre: Pointer, pitch: int, ring: int, axes: Pointer, diagonals: Pointer) -> None:
    """Add up each pixel of a ring with its mirror images.

    A filter sums to 0, so the centre pixel can be taken from all the others. That keeps a faint
    edge on a bright field exact in float32.
    """
    for y in range(BLOCK):
        at = centre + y * pitch
        middle, above, below = load(at), at + -ring * pitch, at + ring * pitch
        for step in range(ring + 1):
            up, down = at + -step * pitch, at + step * pitch
            a = (load(below + step) - middle) + (load(above + -step) - middle)
            b = (load(below + -step) - middle) + (load(above + step) - middle)
            c = (load(down + ring) - middle) + (load(up + -ring) - middle)
            d = (load(up + ring) - middle) + (load(down + -ring) - middle)
            term = 2 * step * WIDTH + y * LANES
            store(axes + term, a + b)
            store(axes + term + WIDTH, c + d)
            store(diagonals + term, a + c)
            store(diagonals + term + WIDTH, b + d)


@helper
def filter_block(
    centre: Pointer, pitch: int, sizes: int, taps: Pointer, work: Pointer, totals: Pointer
) -> None:
    """The first ``sizes`` sizes, on BLOCK rows of LANES pixels.

    ``totals`` is (size, orientation % 2, orientation // 2, row, LANES).
    """
    part, terms = work, work + 2 * WIDTH
    for i in range(0, sizes * 4 * WIDTH, LANES):
        store(totals + i, splat(0))
    # A sum for each ring, and the small outer ones first, since one long sum would round more.
    for ring in range(_INNERMOST + sizes - 1, 0, -1):
        _fold(centre, pitch, ring, terms, terms + _TERMS * WIDTH)
        for oblique in range(2):
            first = terms + oblique * (_TERMS + 1) * WIDTH
            for index in range(max(0, ring - _INNERMOST), sizes):
                ring_taps = taps + ((2 * ring + oblique) * _COUNT + index) * 2 * _TERMS
                dense_tile(2, BLOCK, 2 * ring + 1, ring_taps, _TERMS, first, part, ring_taps, 0)
                total = totals + (2 * index + oblique) * 2 * WIDTH
                for i in range(0, 2 * WIDTH, LANES):
                    store(total + i, load(total + i) + load(part + i))
