"""Which cells of a map must be computed again, when an image takes the place of another.

Marks are int64 (images, rows, 2). For each row they give the first column and the stop of a span,
outside which no value has changed. A kernel may leave those other cells of its output as they are.
"""

from __future__ import annotations

import numpy as np

from .jit import helper, kernel
from .vector import LANES, any_unequal, load, pointer, store

#: In the place of marks: every cell must be computed.
EVERY = np.empty((0, 0, 2), np.int64)


@helper
def marked(marks: np.ndarray, image: int, row: int, columns: int) -> tuple[int, int]:
    """The span to compute, in a row of so many columns."""
    return (marks[image, row, 0], marks[image, row, 1]) if len(marks) else (0, columns)


@kernel
def compare(images: np.ndarray, top: int, left: int, last: np.ndarray, marks: np.ndarray) -> None:
    """Mark where ``images``, from (top, left), differ from ``last``, and then copy them there.

    Both are (N, channels, rows, columns). A NaN differs from everything.
    """
    count, channels, rows, columns = last.shape
    _, _, height, width = images.shape
    for image in range(count):
        for row in range(rows):
            first, stop = columns, 0
            for plane in range(image * channels, (image + 1) * channels):
                new = pointer(images) + (plane * height + top + row) * width + left
                old = pointer(last) + (plane * rows + row) * columns
                if columns < LANES:
                    first, stop = 0, columns  # too small to be worth a look
                    continue
                for start in range(0, columns, LANES):
                    at = min(start, columns - LANES)
                    if any_unequal(load(new + at), load(old + at)):
                        low, high = at, at + LANES
                        while low < first and new[low] == old[low]:
                            low += 1
                        while high > stop and new[high - 1] == old[high - 1]:
                            high -= 1
                        first, stop = min(first, low), max(stop, high)
                        store(old + at, load(new + at))
            marks[image, row, 0], marks[image, row, 1] = first, stop


@kernel
def pass_on(
    below: np.ndarray, top: int, left: int, size: int, stride: int, tile: int, columns: int,
    adding: bool, marks: np.ndarray,
) -> None:  # fmt: skip
    """Mark the cells whose window of ``below`` holds a mark. With ``adding``, old marks stay.

    The first window starts at (top, left), and windows of ``size`` lie ``stride`` apart. Marks
    cover whole tiles, of up to this side, since a tile's rounding depends on all of its inputs.
    """
    (count, height, _), rows = below.shape, marks.shape[1]
    down, across = -(-rows // tile), -(-columns // tile)
    for image in range(count):
        for band in range(down):
            upper, lower = rows * band // down, rows * (band + 1) // down
            low, high, first, stop = 1 << 30, 0, columns, 0
            for y in range(
                max(0, top + upper * stride), min(height, top + (lower - 1) * stride + size)
            ):
                if below[image, y, 0] < below[image, y, 1]:
                    low, high = min(low, below[image, y, 0]), max(high, below[image, y, 1])
            low = max(0, (low - left - size) // stride + 1)
            high = min(columns, -((left - high) // stride))
            if low < high:  # tile n starts at columns * n // across
                first = columns * (((low + 1) * across - 1) // columns) // across
                stop = columns * ((high * across - 1) // columns + 1) // across
            for row in range(upper, lower):
                marks[image, row, 0] = min(first, marks[image, row, 0]) if adding else first
                marks[image, row, 1] = max(stop, marks[image, row, 1]) if adding else stop
