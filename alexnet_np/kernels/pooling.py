"""Maximum pooling, its transpose, and the extremes of whole maps."""

from __future__ import annotations

import numpy as np

from .changes import marked
from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, store, where_greater


@kernel
def max_pool(
    x: np.ndarray, floor: float, top: int, left: int, size: int, stride: int, marks: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """The maximum of ``x``, raised to ``floor``, in windows of ``size`` that lie ``stride`` apart.

    The first window starts at (top, left), and all are clipped to ``x``. Only the cells of
    ``marks`` are filled.
    """
    images, height, width, pixel = x.shape
    for image in range(images):
        for i in range(out.shape[1]):
            row = max(0, top + i * stride)
            rows = min(height, top + i * stride + size) - row
            first, stop = marked(marks, image, i, out.shape[2])
            for j in range(first, stop):
                target = pointer(out) + ((image * out.shape[1] + i) * out.shape[2] + j) * pixel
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
def extremes(
    x: np.ndarray, floor: float, top: int, bottom: int, left: int, right: int, start: int,
    values: np.ndarray, cells: np.ndarray,
) -> None:  # fmt: skip
    """For each image and channel: the maximum and the minimum in a box, and their first cells.

    ``values`` and ``cells`` are (images, 2, channels), and are filled from image ``start`` on.
    Cells count in row-major order, exactly up to 2 ** 24.
    """
    images, height, width, pixel = x.shape
    places = np.empty(2 * pixel, np.float32)
    for image in range(images):
        source = pointer(x) + image * height * width * pixel
        target = pointer(values) + (start + image) * 2 * pixel
        for channel in range(0, pixel, LANES):
            store(target + channel, splat(-np.inf))
            store(target + pixel + channel, splat(np.inf))
        for row in range(top, bottom):  # a row at a time, which stays in L1 across its channels
            for channel in range(0, pixel, LANES):
                best, at = target + channel, pointer(places) + channel
                high, high_at = load(best), load(at)
                low, low_at = load(best + pixel), load(at + pixel)
                here = splat(row * width + left)
                for cell in range(row * width + left, row * width + right):
                    value = maximum(load(source + cell * pixel + channel), splat(floor))
                    high_at = where_greater(value, high, here, high_at)
                    low_at = where_greater(low, value, here, low_at)
                    high, low = maximum(value, high), where_greater(low, value, value, low)
                    here = here + splat(1)
                store(best, high)
                store(at, high_at)
                store(best + pixel, low)
                store(at + pixel, low_at)
        numbers = pointer(cells) + (start + image) * 2 * pixel
        for i in range(2 * pixel):
            numbers[i] = np.int32(places[i])
