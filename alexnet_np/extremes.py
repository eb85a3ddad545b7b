"""The maximum and minimum of each map, found while the map is still in the cache."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .engine import Schedule
from .feed import Feed
from .kernels.calls import Calls
from .kernels.pooling import extremes
from .operations import Operation
from .stages import Reader, copying


class Extremes(NamedTuple):
    """Arrays (N, units). A cell is ``row * width + column``; among equal values, the first.

    Attributes:
        maximum, minimum: the largest and the smallest value of each map.
        maximum_cell, minimum_cell: where they lie. Without a map they are all 0, and read-only.
    """

    maximum: np.ndarray
    maximum_cell: np.ndarray
    minimum: np.ndarray
    minimum_cell: np.ndarray


def find_extremes(
    schedule: Schedule, images: np.ndarray | Feed, layers: Sequence[Operation],
    inner: Mapping[str, Sequence[slice]],
) -> dict[str, Extremes]:  # fmt: skip
    """Each layer's extremes, within the rows and columns that ``inner`` gives for it, if any."""
    values, cells, readers = {}, {}, {}
    for layer in layers:
        name, shape = layer.name, (len(images), 2, layer.channels)
        if layer.has_map:
            rows, columns = inner.get(name) or (slice(0, n) for n in schedule.plan.sizes[name])
            values[name], cells[name] = np.empty(shape, np.float32), np.empty(shape, np.int32)
            readers[name] = _searching(rows, columns, values[name], cells[name])
        else:  # its one cell, number 0, is both extremes
            values[name] = np.empty((len(images), 1, layer.channels), np.float32)
            cells[name] = np.broadcast_to(np.int32(0), shape)
            readers[name] = copying(values[name][:, None])
    schedule.run(images, readers)
    by_layer = {}
    for layer in layers:
        value, cell = (x[layer.name][..., : layer.units] for x in (values, cells))
        low = value[:, 1] if layer.has_map else value[:, 0].copy()
        by_layer[layer.name] = Extremes(value[:, 0], cell[:, 0], low, cell[:, 1])
    return by_layer


def _searching(rows: slice, columns: slice, values: np.ndarray, cells: np.ndarray) -> Reader:
    box = rows.start, rows.stop, columns.start, columns.stop

    def search(calls: Calls, part: slice, maps: np.ndarray, floor: float) -> None:
        calls.add(None, extremes, maps, floor, *box, part.start, values, cells)

    return search
