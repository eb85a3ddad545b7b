"""Average pooling, and the transpose that it shares with strided convolution."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, store


@kernel
def average_pool(
    x: np.ndarray, floor: float, top: int, left: int, size: int, stride: int, counts: np.ndarray,
    out: np.ndarray,
) -> bool:  # fmt: skip
    """The sums over the windows of ``max_pool``, divided by ``counts`` (rows, columns).

    Returns False if one has overflowed.
    """
    images, height, width, pixel = x.shape
    target, least, overflow = pointer(out), splat(floor), splat(0)
    for image in range(images):
        for i in range(out.shape[1]):
            rows = range(max(0, top + i * stride), min(height, top + i * stride + size))
            for j in range(out.shape[2]):
                columns = range(max(0, left + j * stride), min(width, left + j * stride + size))
                for channel in range(0, pixel, LANES):
                    total = splat(0)
                    for r in rows:  # a sum for each row keeps a large map's rounding small
                        source = pointer(x) + (image * height + r) * width * pixel + channel
                        line = splat(0)
                        for c in columns:
                            line = line + maximum(load(source + c * pixel), least)
                        total = total + line
                    store(target + channel, total / splat(counts[i, j]))
                    overflow = overflow + (total - total)
                target = target + pixel
    return not any_unequal(overflow, splat(0))


@kernel
def spread(
    signal: np.ndarray, floor: float, top: int, left: int, size: int, stride: int, apart: int,
    counts: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """Add each cell of ``signal``, raised to ``floor``, over its count, to its window of ``out``.

    The values for successive cells of a window lie ``apart`` floats apart: 0 gives all the same.
    Returns False if a sum has overflowed.
    """
    images, height, width, pixel = out.shape
    source, least, overflow = pointer(signal), splat(floor), splat(0)
    for image in range(images):
        for i in range(signal.shape[1]):
            row = top + i * stride
            for j in range(signal.shape[2]):
                column, share = left + j * stride, splat(1 / counts[i, j])
                for r in range(max(0, row), min(height, row + size)):
                    for c in range(max(0, column), min(width, column + size)):
                        values = source + ((r - row) * size + c - column) * apart
                        target = pointer(out) + ((image * height + r) * width + c) * pixel
                        for k in range(0, pixel, LANES):
                            total = load(target + k) + share * maximum(load(values + k), least)
                            store(target + k, total)
                            overflow = overflow + (total - total)
                source = source + signal.shape[3]
    return not any_unequal(overflow, splat(0))
