"""The maximum and minimum of each map, found while the map is still in the cache."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .engine import Schedule
from .feed import Feed
from .kernels.pooling import extremes
from .operations import Operation


class Extremes(NamedTuple):
    """Each (N, units). A cell is ``row * width + column``; among equal values, the first.

    Attributes:
        maximum, minimum: the largest and the smallest value of each map.
        maximum_cell, minimum_cell: where they lie.
    """

    maximum: np.ndarray
    maximum_cell: np.ndarray
    minimum: np.ndarray
    minimum_cell: np.ndarray


def find_extremes(
    schedule: Schedule, images: np.ndarray | Feed, layers: Sequence[Operation],
    inner: Mapping[str, Sequence[slice]],
) -> dict[str, Extremes]:  # fmt: skip
    """For ``layers``, within the rows and columns that ``inner`` gives for any of them."""
    values, cells, boxes = {}, {}, {}
    for own in layers:
        whole = [slice(0, length) for length in schedule.plan.sizes[own.name]]
        rows, columns = inner.get(own.name, whole)
        boxes[own.name] = rows.start, rows.stop, columns.start, columns.stop
        # A single cell is both extremes, and its number is 0.
        kinds = 2 if own.has_map else 1
        values[own.name] = np.empty((len(images), kinds, own.channels), np.float32)
        shape = len(images), 2, own.channels
        cells[own.name] = (
            np.zeros(shape, np.int32) if own.has_map else np.broadcast_to(np.int32(0), shape)
        )

    def reduce(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
        found = values[name]
        if found.shape[1] == 1:
            np.maximum(maps[:, 0], np.float32(floor), out=found[part])
        else:
            extremes(maps, floor, *boxes[name], part.start, found, cells[name])

    schedule.run(images, reduce, shown=values)
    found = {}
    for own in layers:
        value, cell = (x[own.name][..., : own.units] for x in (values, cells))
        low = value[:, 1] if own.has_map else value[:, 0].copy()
        found[own.name] = Extremes(value[:, 0], cell[:, 0], low, cell[:, 1])
    return found
