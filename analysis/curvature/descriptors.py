"""Each shape as a few boundary elements: where each lies about the centroid, and how it curves."""

from __future__ import annotations

import functools
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.pasupathy import centroid, contour, rotated_shapes
from stimuli.tables import TableError, read_columns

SHAPES = 362
MOST_ELEMENTS = 64
MOST_BYTES = 5_000_000
#: Squashed curvatures that part concavities from broad convexities, and these from projections.
KINDS = 0.0, 0.3
#: In degrees of turning: a stretch with less is a mere transition, and a broad arc is cut so long.
LEAST_TURN, ARC_TURN = 15, 45
_SAMPLES = 400  # of each spline segment
_HEADINGS = "index", "angle_deg", "curvature"


class Descriptors(NamedTuple):
    """Boundary elements, as a table with one row for each.

    Attributes:
        shape: the index of its shape in ``stimuli.shapes``, in rising order.
        angle_deg: where it lies about the shape's centroid, anticlockwise from the right.
        curvature: from -1 to 1, with convex positive.
    """

    shape: np.ndarray
    angle_deg: np.ndarray
    curvature: np.ndarray

    @property
    def digest(self) -> str:
        """A hash that is equal for tables with the same numbers, however they were saved."""
        millionths = np.rint(np.array(self) * 1e6).astype("<i8")
        return hashlib.sha256(millionths.tobytes()).hexdigest()[:16]

    def rows(self, shapes: np.ndarray) -> np.ndarray:
        """(shapes, elements): the rows of ``shapes``. One with fewer elements repeats its last."""
        first, stop = (np.searchsorted(self.shape, shapes, side) for side in ("left", "right"))
        return np.minimum(first[:, None] + np.arange((stop - first).max()), stop[:, None] - 1)


@functools.cache
def from_outlines() -> Descriptors:
    """Our elements for the 362 shapes, from their outlines alone.

    Curvature is squashed to tanh(curvature / 4), in the units of the control points. The outline
    is cut wherever that crosses 0 or 0.3, and stretches that turn by under 15 degrees are dropped.
    A concavity or a projection is one element. A broad convexity, or a whole circle, is as many
    equal elements as it has whole turns of 45 degrees, and at least one. An element lies halfway
    along its length, and has the mean curvature over its turn.

    Returns:
        The elements. A rotated shape has the upright shape's elements, rotated.

    >>> table = from_outlines()
    >>> table.curvature[table.shape == 222].round(1).tolist()  # a star with four points
    [-0.2, 1.0, -0.2, 1.0, -0.2, 1.0, -0.2, 1.0]
    """
    rows = []
    for index, (_, rotation, _) in enumerate(rotated_shapes()):
        if rotation == 0:
            upright = _elements(index)
        rows += [(index, (angle + rotation) % 360, curvature) for angle, curvature in upright]
    return _table(*np.array(rows).T)


def _elements(index: int) -> list[tuple[float, float]]:
    points, velocity, acceleration = (
        contour(index, _SAMPLES, order) @ [1, 1j] for order in range(3)
    )
    turning = (acceleration / velocity).imag
    turning *= np.sign(turning.sum())  # so that convex is positive, whichever way the outline runs
    squashed = np.tanh(turning / abs(velocity) / 4)
    degrees = np.degrees(abs(turning)) / _SAMPLES
    angles = np.angle(points - centroid(index) @ [1, 1j], deg=True)
    kind = np.digitize(squashed, KINDS)
    cuts = np.flatnonzero(kind != np.roll(kind, 1))
    first = cuts[0] if len(cuts) else 0
    elements = []
    for stretch in np.split(np.roll(np.arange(len(kind)), -first), cuts[1:] - first):
        turned = np.cumsum(degrees[stretch])
        if turned[-1] < LEAST_TURN:
            continue
        is_arc = kind[stretch[0]] == 1 or not len(cuts)
        count = max(1, round(turned[-1]) // ARC_TURN) if is_arc else 1
        ends = np.searchsorted(turned, turned[-1] * np.arange(1, count) / count)
        for part in np.split(stretch, ends):
            length = np.cumsum(abs(velocity[part]))
            middle = part[np.searchsorted(length, length[-1] / 2)]
            elements.append((angles[middle], np.average(squashed[part], weights=degrees[part])))
    return elements


def _table(shape: np.ndarray, angle_deg: np.ndarray, curvature: np.ndarray) -> Descriptors:
    """Read-only descriptors, sorted so that the order of a table's rows does not matter."""
    order = np.lexsort((curvature, angle_deg, shape))
    table = Descriptors(shape[order].astype(int), angle_deg[order], curvature[order])
    for column in table:
        column.flags.writeable = False
    return table


def read(path: str | os.PathLike[str]) -> Descriptors:
    """Read a table of boundary elements, such as the Pasupathy lab's.

    Args:
        path: a CSV file in UTF-8, with a row for each element under the headings ``index`` (of the
            shape, 0 to 361), ``angle_deg`` and ``curvature``. Other columns are passed over.

    Returns:
        The elements of all 362 shapes.

    Raises:
        alexnet_np.InputError: with what is wrong with the table.
    """
    if Path(path).expanduser().stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is no table of descriptors: it has over {MOST_BYTES:,} bytes")
    shape, angle_deg, curvature = _numbers(path)
    if (unknown := shape[~np.isin(shape, range(SHAPES))]).size:
        raise InputError(
            f"{path}: expected each index to count the shapes from 0 to {SHAPES - 1}, got"
            f" {unknown[0]:g}"
        )
    counts = np.bincount(shape.astype(int), minlength=SHAPES)
    if (odd := np.flatnonzero((counts < 1) | (counts > MOST_ELEMENTS))).size:
        raise InputError(
            f"{path}: expected 1 to {MOST_ELEMENTS} rows for each of the {SHAPES} shapes, but index"
            f" {odd[0]} has {counts[odd[0]]}"
        )
    if not 2 * np.pi + 0.01 < abs(angle_deg).max() <= 360:
        raise InputError(
            f"{path}: expected angle_deg in degrees, up to 360, but its largest is"
            f" {abs(angle_deg).max():g}"
        )
    if abs(curvature).max() > 1:
        raise InputError(
            f"{path}: expected curvatures squashed to between -1 and 1, got"
            f" {curvature[abs(curvature).argmax()]:g}"
        )
    return _table(shape, angle_deg % 360, curvature)


def _numbers(path: str | os.PathLike[str]) -> list[np.ndarray]:
    """The columns under ``_HEADINGS``."""
    import pandas as pd

    try:
        columns = read_columns(path, _HEADINGS, others=False)
    except TableError as error:
        raise InputError(str(error)) from None
    numbers = []
    for name, cells in columns.items():
        numbers.append(np.asarray(pd.to_numeric(cells, errors="coerce"), float))
        if (bad := np.flatnonzero(~np.isfinite(numbers[-1]))).size:
            row = ",".join(column[bad[0]] for column in columns.values())
            raise InputError(f"{path}: expected a number under {name!r} in the row {row[:80]!r}")
    return numbers
