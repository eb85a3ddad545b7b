"""``responses.csv``: a row for each stimulus, with its labels and the centre units' responses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from stimuli.labels import to_cell

if TYPE_CHECKING:
    import xarray as xr

_BLOCK_VALUES = 1 << 18


def response_table(result: xr.Dataset) -> Iterator[dict[Any, Any]]:
    """A block of rows at a time, as the responses may not fit in memory."""
    layers = [result[name].variable for name in result.data_vars]
    axes = {name: result[result[name].dims[1]].values for name in result.data_vars}
    units = tuple(f"{name}_{unit}" for name, axis in axes.items() for unit in axis)
    columns = {"stimulus": result["stimulus"].values}
    for name, label in result.coords.items():
        if label.dims == ("stimulus",) and name != "stimulus":
            values, is_text = label.values, label.dtype.kind in "OU"
            is_taken = name in (*units, "weights", "format_version")
            cells = np.array([*map(to_cell, values.tolist())], object) if is_text else values
            columns[f"{name}_label" if is_taken else str(name)] = cells
    step = max(1, _BLOCK_VALUES // len(units))
    for start in range(0, result.sizes["stimulus"], step):
        rows = slice(start, start + step)
        responses = np.hstack([_centres(layer[rows]) for layer in layers])
        yield {**{name: cells[rows] for name, cells in columns.items()}, units: responses}


def _centres(maps: xr.Variable) -> np.ndarray:
    if 0 in maps.shape:  # an image too small for this band of HMAX
        return np.full(maps.shape[:2], np.nan, np.float32)
    return maps[:, :, *(length // 2 for length in maps.shape[2:])].values
