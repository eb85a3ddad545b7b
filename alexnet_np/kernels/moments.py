"""Sums over a square of each map, from which a channel's mean and SD follow."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import pointer


@kernel
def add_moments(x: np.ndarray, top: int, left: int, side: int, out: np.ndarray) -> None:
    """Add the values and their squares to ``out``, which is float64 (images, 2, units)."""
    images, _, units = out.shape
    _, height, width, pixel = x.shape
    for image in range(images):
        sums, squares = out[image, 0], out[image, 1]
        for row in range(top, top + side):
            for column in range(left, left + side):
                source = pointer(x) + ((image * height + row) * width + column) * pixel
                for c in range(units):
                    value = np.float64(source[c])
                    sums[c] += value
                    squares[c] += value * value
