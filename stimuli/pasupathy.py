"""The 51 shapes of Pasupathy & Connor (J Neurophysiol 86:2505, 2001), rotated and blurred.

The control points are by Anitha Pasupathy, tabulated by Taekjun Kim and Wyeth Bair, and published
in Tony Fu's RF-Mapping (MIT licence).
"""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .blur import blur_into, serial_blas
from .errors import StimulusError
from .sets import FRAME, Draw, Recipe, StimulusSet, centre_in, crossed, placeable, runs

#: The blur paper's seven blurs, as the Gaussian's SD in pixels.
BLURS = 0, 1, 2, 4, 8, 16, 32
LEVEL = 128.0
_CIRCLE = 2.96  # the large circle's diameter, in the units of the control points
#: Up to this size, shapes are blurred as a stack, in the box that holds them all: the calls for
#: each would hold the GIL. Above it, each one's own box saves more.
_LARGEST_STACKED = 48
_stacking = threading.Lock()  # or every thread would make the same stack
_B_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6

#: Red, green and blue, relative to the mean colour.
Colour = tuple[float, float, float]


@functools.cache
def rotated_shapes() -> list[tuple[int, int, np.ndarray]]:
    """The 362 as (shape from 1, degrees anticlockwise, control points), by shape then rotation."""
    table = np.loadtxt(Path(__file__).with_name("control-points.csv"), delimiter=",", skiprows=1)
    rotated = []
    for shape in np.unique(table[:, 0]):
        rows = table[table[:, 0] == shape]
        for degrees in range(0, 45 * int(rows[0, 1]), 45):
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            x, y = rows[:, 2:].T
            rotated.append((int(shape), degrees, np.c_[x * cos - y * sin, x * sin + y * cos]))
    return rotated


def contour(index: int, samples: int, derivative: int = 0) -> np.ndarray:
    """(x, y) in the units of the control points, at ``samples`` points of each B-spline segment.

    A ``derivative`` is with respect to the spline's parameter, which rises by 1 in a segment.
    """
    points = rotated_shapes()[index][2]
    segments = points[(np.arange(len(points))[:, None] + np.arange(4)) % len(points)]
    return np.einsum("tk,skd->std", _basis(samples, derivative), segments).reshape(-1, 2)


@functools.lru_cache(maxsize=8)
def _basis(samples: int, derivative: int) -> np.ndarray:
    """The weights (samples, 4) of a segment's control points."""
    powers = np.vander(np.arange(samples) / samples, 4 - derivative, True)
    polynomials = np.polynomial.polynomial.polyder(_B_SPLINE, derivative)
    basis: np.ndarray = np.einsum("tp,pk->tk", powers, polynomials)
    return basis


def outline(index: int, size: float, samples: int) -> np.ndarray:
    """``contour`` in pixels from the centre, with y up."""
    return contour(index, samples) * (size / _CIRCLE)


def centroid(index: int) -> np.ndarray:
    """(x, y) of the centre of a shape's area, in the units of the control points."""
    here = contour(index, 50)
    following = np.roll(here, -1, axis=0)
    areas = here[:, 0] * following[:, 1] - here[:, 1] * following[:, 0]
    return np.average(here + following, axis=0, weights=areas) / 3


@functools.cache
def by_likeness(shapes: range) -> np.ndarray:
    """An order of these shapes, from 0, in which each shares much of its outline with the last."""
    points = [rotated_shapes()[index][2] @ [1, 1j] for index in shapes]
    places, place = np.unique(np.concatenate(points).round(1), return_inverse=True)
    has = np.zeros((len(shapes), len(places)))
    has[np.repeat(range(len(shapes)), list(map(len, points))), place] = 1
    counts, order = has.sum(axis=1), [0]
    unshared = counts[:, None] + counts - 2 * has @ has.T
    while len(order) < len(shapes):
        unshared[:, order[-1]] = np.inf
        order.append(unshared[order[-1]].argmin())
    return np.array(order)


def largest_size(frame: int = FRAME, centre: int | None = None) -> int:
    """The largest size at which every outline lies within a frame, around a ``centre`` pixel.

    >>> largest_size(227), largest_size(224, 96)
    (215, 182)
    """
    centre = centre_in(frame, centre)
    return math.ceil((min(centre, frame - 1 - centre) + 0.5) / _reach()) - 1


@functools.cache
def _reach() -> float:
    """How far the outlines go from the centre along an axis, at size 1."""
    return max(abs(outline(index, 1, 16)).max() for index in range(len(rotated_shapes())))


@functools.lru_cache(maxsize=4 * 362)
def _silhouettes(shapes: range, size: int) -> tuple[tuple[int, int], np.ndarray]:
    """Hard-edged shapes in one box: its first row and column from their centre, and the pixels."""
    # Fewer than 4 samples would leave gaps in the outline of a tiny shape.
    outlines = [outline(index, size, max(4, size // 2)) for index in shapes]
    x, y = np.floor(np.concatenate(outlines) + 0.5).astype(int).T
    top, left = int(-y.max() - 1), int(x.min() - 1)
    counts, rows, columns = np.array(list(map(len, outlines))), -y - top, x - left
    shape, following = np.arange(len(shapes)).repeat(counts), np.arange(1, len(x) + 1)
    following[counts.cumsum() - 1] -= counts
    # A pixel is inside if the outline winds around it, which shows in the crossings to its left.
    down = (rows[following] - rows).astype(np.int8)
    upper = np.where(down < 0, following, np.arange(len(x)))
    crossings = np.zeros((len(shapes), rows.max() + 2, columns.max() + 2), np.int8)
    np.add.at(crossings, (shape, rows[upper], columns[upper]), down)
    inside = crossings.cumsum(dtype=np.int8).reshape(crossings.shape) != 0  # each row sums to 0
    inside[shape, rows, columns] = True
    return (top, left), inside


@placeable
def shape_set(
    size: int = 31,
    blurs: Sequence[float] = BLURS,
    *,
    foreground: Colour | None = None,
    background: Colour | None = None,
    frame: int = FRAME,
    centre: int | None = None,
) -> StimulusSet:
    """The 362 shapes at each blur, labelled by ``size``, ``blur``, ``shape`` and ``rotation``.

    Args:
        size: the large circle's diameter in pixels, from 1 to ``largest_size``.
        blurs: the Gaussians' SDs in pixels.
        foreground: the shapes' red, green and blue, relative to the mean colour.
        background: the colour behind them, likewise.
        frame: the side of each stimulus in pixels.
        centre: the row and column of the shapes' origin; by default the frame's middle.

    Returns:
        Stimuli that are grey, 128 on 0, unless a colour is given.

    >>> len(shape_set(155))
    2534
    """
    centre = centre_in(frame, centre)
    # Every outline lies within 0.6 of the size, so only a large one needs the exact limit.
    is_small = 0.6 * size < min(centre, frame - 1 - centre)
    if not (size >= 1 and (is_small or size <= largest_size(frame, centre)) and size == int(size)):
        largest = largest_size(frame, centre)
        raise StimulusError(
            f"expected a size of 1 to {largest} whole pixels, got {size}: {largest} is the largest"
            f" at which every shape fits the frame of {frame}, around pixel {centre}"
        )
    if not all(0 <= blur < math.inf for blur in blurs):
        raise StimulusError(f"expected blurs of 0 or more pixels, got {list(blurs)}")
    grid = crossed(blur=blurs, index=range(len(rotated_shapes())))
    shape, rotation = np.array([entry[:2] for entry in rotated_shapes()])[grid["index"]].T
    sizes = np.full(len(shape), size)
    labels = {"size": sizes, "blur": grid["blur"], "shape": shape, "rotation": rotation}
    colours = foreground, background
    return StimulusSet(labels, Recipe(_drawing, int(size), grid, colours, frame, centre))


def _drawing(
    size: int,
    grid: dict[str, np.ndarray],
    given: tuple[Colour | None, Colour | None],
    frame: int,
    centre: int,
) -> Draw:
    foreground, background = given

    def paint(images: np.ndarray, shapes: np.ndarray, blur: float) -> None:
        if size <= _LARGEST_STACKED:
            with _stacking:
                (top, left), every = _silhouettes(range(len(rotated_shapes())), size)
            inside = every[shapes]
        else:
            (top, left), inside = _silhouettes(range(shapes[0], shapes[0] + 1), size)
        top, left = top + centre, left + centre
        inside = inside[:, max(0, -top) : frame - top, max(0, -left) : frame - left]
        corner = max(0, top), max(0, left)  # its margin may lie beyond the frame
        blur_into(inside * np.float32(LEVEL), corner, blur, images)

    def draw(indices: np.ndarray) -> np.ndarray:
        # In a worker thread, np.zeros would miss the huge pages and fault on every small one.
        images = np.full((len(indices), frame, frame), 0, np.float32)
        shapes, blurs = grid["index"][indices], grid["blur"][indices]
        with serial_blas():
            for run in runs(blurs if size <= _LARGEST_STACKED else np.arange(len(indices))):
                paint(images[run], shapes[run], float(blurs[run.start]))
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
