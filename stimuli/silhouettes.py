"""The 362 shapes as Pospisil, Pasupathy & Bair showed them (eLife 7:e38242, 2018).

They are small and white, each is centred on its own centroid, and they move along a row.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .errors import StimulusError
from .pasupathy import centroid, contour, rotated_shapes
from .sets import FRAME, LARGEST_FRAME, Draw, Recipe, StimulusSet, centre_in, crossed, placeable

#: The paper's 51 positions, in pixels to the right.
SHIFTS = range(-50, 51, 2)
LEVEL = 255.0
#: The large circle's diameter in pixels, with 8 of them to a unit of the control points.
SIZE, _SCALE = 23, 8


class Patches(NamedTuple):
    """``pixels`` is (362, rows, columns). Its ``rows`` and ``columns`` count from the centre."""

    pixels: np.ndarray
    rows: range
    columns: range


def _outline(index: int, size: int) -> np.ndarray:
    """The rows and columns, from the centre, of the pixels that an outline passes through."""
    scale = size / SIZE
    points = (contour(index, 50 * math.ceil(scale)) - centroid(index)) * _SCALE
    x, y = np.floor(((points.round(6) + 0.5) * scale + 0.5).round(6)).astype(int).T
    return np.array([-y, x], np.int16)  # at the paper's size, this is its own rounding


@functools.lru_cache(maxsize=2)
def _outlines(size: int) -> list[np.ndarray]:
    return [_outline(index, size) for index in range(len(rotated_shapes()))]


@functools.lru_cache(maxsize=4)
def _box(size: int) -> tuple[range, range]:
    """The rows and columns that hold all the shapes."""
    every = np.hstack(_outlines(size))
    margin = round(size / SIZE) // 2
    rows, columns = (range(axis.min() - margin, axis.max() + margin + 1) for axis in every)
    return rows, columns


def _filled(index: int, size: int) -> np.ndarray:
    """A shape in that box. Its outline is a pixel thick at the paper's size, and in proportion."""
    from scipy import ndimage

    (rows, columns), (row, column) = _box(size), _outlines(size)[index]
    is_clear = np.ones((len(rows) + 2, len(columns) + 2), bool)  # with a way around the outline
    is_clear[row - rows.start + 1, column - columns.start + 1] = False
    regions, _ = ndimage.label(is_clear)
    inside = ndimage.maximum_filter(
        regions[1:-1, 1:-1] != regions[0, 0], max(1, round(size / SIZE))
    )
    return inside * np.float32(LEVEL)


@functools.cache
def patches() -> Patches:
    """The shapes at the paper's size, in the smallest box that holds them all."""
    pixels = np.array([_filled(index, SIZE) for index in range(len(rotated_shapes()))])
    pixels.flags.writeable = False
    return Patches(pixels, *_box(SIZE))


@placeable
def silhouette_set(
    shifts: Sequence[int] = (0,), *, size: int = SIZE, frame: int = FRAME, centre: int | None = None
) -> StimulusSet:
    """Each of the 362 shapes at each shift, labelled by ``shape``, ``rotation`` and ``shift``.

    Args:
        shifts: in whole pixels to the right. The frame cuts off whatever is shifted beyond it.
        size: the large circle's diameter in pixels; by default the paper's.
        frame: the side of each stimulus in pixels.
        centre: the row and column of the unshifted shapes; by default the frame's middle.

    Returns:
        Grey stimuli, 255 on 0, in the order of ``stimuli.shapes`` and then of the shifts.

    >>> int((silhouette_set()[1] == 255).sum())  # the large circle
    468
    """
    centre = centre_in(frame, centre)
    if not (isinstance(size, numbers.Integral) and 1 <= size <= frame):
        raise StimulusError(f"expected a size of 1 to {frame} whole pixels, got {size}")
    rows, columns = _box(size)
    before, after = -min(rows[0], columns[0]), max(rows[-1], columns[-1])
    if not before <= centre < frame - after:
        raise StimulusError(
            f"the shapes need {before} pixels before their centre and {after} after it, which pixel"
            f" {centre} of a frame of {frame} does not have"
        )
    is_whole = all(isinstance(shift, numbers.Integral) for shift in shifts)
    if not (len(shifts) and is_whole and max(map(abs, shifts)) <= LARGEST_FRAME):
        raise StimulusError(
            f"expected shifts of up to {LARGEST_FRAME} whole pixels, got {list(shifts)}"
        )
    grid = crossed(index=range(len(rotated_shapes())), shift=shifts)
    shape, rotation = np.array([entry[:2] for entry in rotated_shapes()])[grid["index"]].T
    labels = {"shape": shape, "rotation": rotation, "shift": grid["shift"]}
    return StimulusSet(labels, Recipe(_drawing, grid, size, frame, centre))


def _drawing(grid: dict[str, np.ndarray], size: int, frame: int, centre: int) -> Draw:
    rows, columns = _box(size)

    @functools.lru_cache(maxsize=8)  # a shape's shifts come one after another
    def pixels(index: int) -> np.ndarray:
        return patches().pixels[index] if size == SIZE else _filled(index, size)

    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.full((len(indices), frame, frame), 0, np.float32)
        bands = images[:, centre + rows.start : centre + rows.stop]
        for band, i in zip(bands, indices, strict=True):
            left = centre + columns.start + grid["shift"][i]
            first, stop = (min(max(0, end), frame) for end in (left, left + len(columns)))
            band[:, first:stop] = pixels(grid["index"][i])[:, first - left : stop - left]
        return images

    return draw
