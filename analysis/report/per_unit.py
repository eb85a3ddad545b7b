"""A result's numbers by unit: as a table, as the atlas's columns, and in words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .panels import Column

if TYPE_CHECKING:
    import xarray as xr

_DETAILS = r".*field|best_.*|.*_(sd_major|sd_minor|angle_deg)|contrast_diameter"


def _names(result: xr.Dataset) -> list[str]:
    return [str(name) for name, values in result.data_vars.items() if values.dims == ("neuroid",)]


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    yield {name: result[name].values for name in ("layer", "unit", *_names(result))}


def unit_columns(layer: xr.Dataset) -> list[Column]:
    """The measures of a layer's units that are worth sorting by. The CSV table has the rest."""
    shown = (name for name in _names(layer) if not re.fullmatch(_DETAILS, name))
    return [Column(name, layer[name].values) for name in shown]


def number(value: Any, form: str, unit: str = "") -> str:
    """A measure as text, or "none" if it is missing."""
    return "none" if np.isnan(value) else f"{float(value):{form}}{unit}"
