"""The S1 filter bank and the C1 bands."""

from __future__ import annotations

import math
import numbers
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError

#: The sides of the S1 filters, in pixels.
SIZES = tuple(range(7, 30, 2))


class Band(NamedTuple):
    """A C1 unit takes the maximum over these filter sizes and a square ``window`` of pixels."""

    sizes: tuple[int, ...]
    window: int

    @property
    def stride(self) -> int:
        return math.ceil(self.window / 2)


#: C1's four bands, each with the filter ``sizes`` and the ``window`` of pixels that it pools.
BANDS = Band(SIZES[:2], 4), Band(SIZES[2:5], 6), Band(SIZES[5:8], 9), Band(SIZES[8:], 12)


def s1_filters(size: int) -> np.ndarray:
    """(4, size, size) second derivatives of a Gaussian, with mean 0 and norm 1.

    They are oriented ``- / | \\``. As in the original, each comes from the one before by a bilinear
    turn of 45 degrees. The turns add blur, so the bank is not mirror-symmetric.

    Args:
        size: the side in pixels, one of SIZES: 7, 9, ... 29.

    >>> s1_filters(7)[:, 3, 3].round(4)
    array([-0.4743, -0.3879, -0.4255, -0.4373])
    """
    if not isinstance(size, numbers.Real) or size not in SIZES:
        raise InputError(f"expected a size in {SIZES}, got {size!r}")
    size = int(size)
    half, sigma = math.ceil(size * math.sqrt(2)) // 2, size / 4
    r, c = np.mgrid[-half : half + 1, -half : half + 1]
    kernel = (r**2 / sigma**2 - 1) * np.exp(-(r**2 + c**2) / (2 * sigma**2))
    # Bilinear sampling as a tent on each axis, so points outside the grid take part as zeros.
    down, across = (
        np.maximum(0, 1 - abs(place[..., None] / math.sqrt(2) - c[0])) for place in (r + c, c - r)
    )
    turned = []
    for _ in range(4):
        kernel = (np.einsum("rci,ij->rcj", down, kernel) * across).sum(axis=-1)
        turned.append(kernel)
    centre = slice(half - size // 2, half + size // 2 + 1)
    bank = np.roll(turned, 1, axis=0)[:, centre, centre]
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return bank / np.sqrt((bank**2).sum(axis=(1, 2), keepdims=True))
