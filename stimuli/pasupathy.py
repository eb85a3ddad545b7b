"""The 51 shapes of Pasupathy & Connor (J Neurophysiol 86:2505, 2001), rotated and blurred.

The control points are by Anitha Pasupathy, tabulated by Taekjun Kim and Wyeth Bair, and published
in Tony Fu's RF-Mapping (MIT licence).
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .blur import blur_into, serial_blas
from .errors import StimulusError
from .sets import FRAME, Draw, Recipe, StimulusSet, crossed

BLURS = 0, 1, 2, 4, 8, 16, 32
LEVEL = 128.0
#: The largest size at which every outline lies within the frame.
LARGEST_SIZE = 215
_CIRCLE = 2.96  # the large circle's diameter, in the units of the control points
_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6

#: Red, green and blue, relative to the mean colour.
Colour = tuple[float, float, float]


@functools.cache
def rotated_shapes() -> list[tuple[int, int, np.ndarray]]:
    """The 362 as (shape from 1, degrees anticlockwise, control points), by shape then rotation."""
    table = np.loadtxt(Path(__file__).with_name("control-points.csv"), delimiter=",", skiprows=1)
    found = []
    for shape in np.unique(table[:, 0]):
        rows = table[table[:, 0] == shape]
        for degrees in range(0, 45 * int(rows[0, 1]), 45):
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            x, y = rows[:, 2:].T
            found.append((int(shape), degrees, np.c_[x * cos - y * sin, x * sin + y * cos]))
    return found


def outline(index: int, size: float, samples: int) -> np.ndarray:
    """(x, y) in pixels from the centre, y up, at ``samples`` points of each B-spline segment."""
    points = rotated_shapes()[index][2]
    segments = points[(np.arange(len(points))[:, None] + np.arange(4)) % len(points)]
    basis = np.einsum("tp,pk->tk", np.vander(np.arange(samples) / samples, 4, True), _B_SPLINE)
    return np.einsum("tk,skd->std", basis, segments).reshape(-1, 2) * (size / _CIRCLE)


@functools.lru_cache(maxsize=4 * 362)
def _silhouette(index: int, size: int) -> tuple[tuple[int, int], np.ndarray]:
    """The corner and the pixels of a hard-edged shape, with its margin cut to the frame."""
    from scipy import ndimage

    # Fewer than 4 samples would leave gaps in the outline of a tiny shape.
    x, y = np.floor(outline(index, size, max(4, size // 2)) + 0.5).astype(int).T
    rows, columns = FRAME // 2 - y, FRAME // 2 + x
    top, left = rows.min() - 1, columns.min() - 1
    edge = np.zeros((rows.max() - top + 2, columns.max() - left + 2), bool)
    edge[rows - top, columns - left] = True
    regions, _ = ndimage.label(~edge)
    inside = regions[max(0, -top) : max(0, FRAME - top), max(0, -left) : max(0, FRAME - left)]
    return (max(0, top), max(0, left)), inside != regions[0, 0]


def shape_set(
    size: int = 31,
    blurs: Sequence[float] = BLURS,
    *,
    foreground: Colour | None = None,
    background: Colour | None = None,
) -> StimulusSet:
    """The 362 shapes at each blur, labelled by ``size``, ``blur``, ``shape`` and ``rotation``.

    Args:
        size: the large circle's diameter in pixels, from 1 to 215.
        blurs: the Gaussians' SDs in pixels.
        foreground: the shapes' red, green and blue, relative to the mean colour.
        background: the colour behind them, likewise.

    Returns:
        Stimuli of 227 x 227. They are grey, 128 on 0, unless a colour is given.

    >>> len(shape_set(155))
    2534
    """
    if not (1 <= size <= LARGEST_SIZE and size == int(size)):
        raise StimulusError(
            f"expected a size of 1 to {LARGEST_SIZE} whole pixels, got {size}: {LARGEST_SIZE} is"
            f" the largest at which every shape fits the frame of {FRAME}"
        )
    if not all(0 <= blur < math.inf for blur in blurs):
        raise StimulusError(f"expected blurs of 0 or more pixels, got {list(blurs)}")
    grid = crossed(blur=blurs, index=range(len(rotated_shapes())))
    shape, rotation = np.array([entry[:2] for entry in rotated_shapes()])[grid["index"]].T
    sizes = np.full(len(shape), size)
    labels = {"size": sizes, "blur": grid["blur"], "shape": shape, "rotation": rotation}
    return StimulusSet(labels, Recipe(_drawing, size, grid, foreground, background))


def _drawing(
    size: int, grid: dict[str, np.ndarray], foreground: Colour | None, background: Colour | None
) -> Draw:
    def draw(indices: np.ndarray) -> np.ndarray:
        # In a worker thread, np.zeros would miss the huge pages and fault on every small one.
        images = np.full((len(indices), FRAME, FRAME), 0, np.float32)
        with serial_blas():
            for image, i in zip(images, indices, strict=True):
                corner, inside = _silhouette(int(grid["index"][i]), int(size))
                blur_into(inside * np.float32(LEVEL), corner, float(grid["blur"][i]), image)
        if foreground is None and background is None:
            return images
        colours = [foreground or (LEVEL, LEVEL, LEVEL), background or (0, 0, 0)]
        figure, ground = np.array(colours, np.float32)[:, ::-1, None, None]
        coloured = images[:, None] * ((figure - ground) / np.float32(LEVEL))
        coloured += ground
        return coloured

    return draw


def shapes(size: int = 31, blur: float = 0) -> np.ndarray:
    """The 362 shapes at one blur.

    Args:
        size: the large circle's diameter in pixels, from 1 to 215.
        blur: the Gaussian's SD in pixels.

    Returns:
        (362, 227, 227) float32, 128 on 0.

    >>> int((shapes(31)[1] == 128).sum())  # the large circle
    769
    """
    return shape_set(size, [blur])[:]
