"""Maximum pooling, its transpose, and the extremes of whole maps."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, store, where_greater


@kernel
def max_pool(
    x: np.ndarray, floor: float, top: int, left: int, size: int, stride: int, out: np.ndarray
) -> None:
    """The maximum of ``x``, raised to ``floor``, in windows of ``size`` that lie ``stride`` apart.

    The first window starts at (top, left), and all are clipped to ``x``.
    """
    images, height, width, pixel = x.shape
    target = pointer(out)
    for image in range(images):
        for i in range(out.shape[1]):
            row = max(0, top + i * stride)
            rows = min(height, top + i * stride + size) - row
            for j in range(out.shape[2]):
                column = max(0, left + j * stride)
                columns = min(width, left + j * stride + size) - column
                corner = pointer(x) + ((image * height + row) * width + column) * pixel
                for channel in range(0, pixel, LANES):
                    best = splat(floor)
                    if rows == columns == 3:  # constant bounds, so that the usual case unrolls
                        for r in range(3):
                            for c in range(3):
                                best = maximum(
                                    load(corner + (r * width + c) * pixel + channel), best
                                )
                    else:
                        for r in range(rows):
                            for c in range(columns):
                                best = maximum(
                                    load(corner + (r * width + c) * pixel + channel), best
                                )
                    store(target + channel, best)
                target = target + pixel


@kernel
def unpool(
    signal: np.ndarray, floor: float, x: np.ndarray, x_floor: float, top: int, left: int, size: int,
    stride: int, out: np.ndarray,
) -> bool:  # fmt: skip
    """Add each value of ``signal`` to ``out`` where its window of ``x`` first has its maximum.

    Each is raised to its floor, and the windows are those of ``max_pool``. Returns False if a
    sum has overflowed.
    """
    images, height, width, pixel = x.shape
    source, least, overflow = pointer(signal), splat(x_floor), splat(0)
    channels = min(pixel, signal.shape[3], out.shape[3])
    for image in range(images):
        for i in range(signal.shape[1]):
            rows = range(max(0, top + i * stride), min(height, top + i * stride + size))
            for j in range(signal.shape[2]):
                columns = range(max(0, left + j * stride), min(width, left + j * stride + size))
                for channel in range(0, channels, LANES):
                    best = least
                    for r in rows:
                        for c in columns:
                            cell = (image * height + r) * width + c
                            best = maximum(load(pointer(x) + cell * pixel + channel), best)
                    unsent, nothing = maximum(load(source + channel), splat(floor)), splat(0)
                    for r in rows:
                        for c in columns:
                            cell = (image * height + r) * width + c
                            value = maximum(load(pointer(x) + cell * pixel + channel), least)
                            target = pointer(out) + cell * out.shape[3] + channel
                            total = load(target) + where_greater(best, value, nothing, unsent)
                            store(target, total)
                            overflow = overflow + (total - total)
                            unsent = where_greater(best, value, unsent, nothing)
                source = source + signal.shape[3]
    return not any_unequal(overflow, splat(0))


@kernel
def extremes(x: np.ndarray, floor: float, out: np.ndarray) -> None:
    """For each image and channel: the maximum, its first cell, the minimum, and its first cell.

    ``out`` is (images, 4, channels). Cells count in row-major order, exactly up to 2 ** 24.
    """
    images, height, width, pixel = x.shape
    for image in range(images):
        source, target = (
            pointer(x) + image * height * width * pixel,
            pointer(out) + image * 4 * pixel,
        )
        for channel in range(0, pixel, LANES):
            store(target + channel, splat(-np.inf))
            store(target + 2 * pixel + channel, splat(np.inf))
        for row in range(height):  # a row at a time, which stays in L1 across its channels
            for channel in range(0, pixel, LANES):
                found = target + channel
                high, high_at = load(found), load(found + pixel)
                low, low_at = load(found + 2 * pixel), load(found + 3 * pixel)
                here = splat(row * width)
                for cell in range(row * width, (row + 1) * width):
                    value = maximum(load(source + cell * pixel + channel), splat(floor))
                    high_at = where_greater(value, high, here, high_at)
                    low_at = where_greater(low, value, here, low_at)
                    high, low = maximum(value, high), where_greater(low, value, value, low)
                    here = here + splat(1)
                store(found, high)
                store(found + pixel, high_at)
                store(found + 2 * pixel, low)
                store(found + 3 * pixel, low_at)
