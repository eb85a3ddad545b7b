"""Kernels that take maps cell by cell. Each map may have its own number of padded channels."""

from __future__ import annotations

import numpy as np

from .changes import marked
from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, store, where_greater


@kernel
def copy(x: np.ndarray, floor: float, top: int, left: int, out: np.ndarray) -> None:
    """Fill ``out`` from (top, left) of ``x``, raised to ``floor``. It need have no padding."""
    images, rows, columns, units = out.shape
    _, height, width, pixel = x.shape
    target, least, whole = pointer(out), np.float32(floor), units // LANES * LANES
    for image in range(images):
        for row in range(top, top + rows):
            for column in range(left, left + columns):
                source = pointer(x) + ((image * height + row) * width + column) * pixel
                for c in range(0, whole, LANES):
                    store(target + c, maximum(load(source + c), splat(least)))
                for c in range(whole, units):
                    target[c] = source[c] if source[c] > least else least
                target = target + units


@kernel
def add(
    a: np.ndarray, a_floor: float, a_top: int, a_left: int, b: np.ndarray, b_floor: float,
    b_top: int, b_left: int, marks: np.ndarray, out: np.ndarray,
) -> bool:  # fmt: skip
    """The sum of two maps in the cells of ``marks``. Returns False if it has overflowed.

    Each map is read from its own (top, left), and raised to its own floor.
    """
    images, height, width, pixel = out.shape
    a_least, b_least, overflow = splat(a_floor), splat(b_floor), splat(0)
    for image in range(images):
        for row in range(height):
            a_start = (image * a.shape[1] + a_top + row) * a.shape[2] + a_left
            b_start = (image * b.shape[1] + b_top + row) * b.shape[2] + b_left
            low, high = marked(marks, image, row, width)
            for column in range(low, high):
                first = pointer(a) + (a_start + column) * a.shape[3]
                second = pointer(b) + (b_start + column) * b.shape[3]
                target = pointer(out) + ((image * height + row) * width + column) * pixel
                cell_overflow = splat(0)
                for c in range(0, pixel, LANES):
                    total = maximum(load(first + c), a_least) + maximum(load(second + c), b_least)
                    store(target + c, total)
                    cell_overflow = cell_overflow + (total - total)
                overflow = overflow + cell_overflow
    return not any_unequal(overflow, splat(0))


@kernel
def gate(signal: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """``signal`` where ``x`` is positive, and 0 elsewhere: the derivative of a ReLU."""
    images, height, width, pixel = out.shape
    nothing = splat(0)
    for cell in range(images * height * width):
        source, seen = pointer(signal) + cell * signal.shape[3], pointer(x) + cell * x.shape[3]
        target = pointer(out) + cell * pixel
        for c in range(0, pixel, LANES):
            store(target + c, where_greater(load(seen + c), nothing, load(source + c), nothing))
