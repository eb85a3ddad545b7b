"""The preferred and the opposite stimuli of units, taken from another experiment's result."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import stimuli

from ..boundary.assay import opposite, stimulus_sets
from ..results.provenance import provenance_of
from ..results.units import in_layer
from ..running.placement import place_of
from ..scan.patches import ScannedImages

if TYPE_CHECKING:
    import xarray as xr

_TEXTURES = 16

#: Stimuli (N, ...) and, for each, the unit's (row, column); None is the centre of the map.
Shown = tuple[np.ndarray, np.ndarray | None]


class Probe(NamedTuple):
    """``keys`` names each unit's preferred and opposite stimuli, and ``show`` makes them."""

    layer: str
    units: Sequence[int]
    keys: Sequence[tuple[Hashable, Hashable]]
    show: Callable[[Any], Shown]
    description: str


def boundary_probe(result: xr.Dataset, layer: str, units: Sequence[int]) -> Probe:
    preferred = in_layer(result, layer)["preferred"].values[list(units)]
    keys = list(zip(preferred.tolist(), opposite(result, preferred).tolist(), strict=True))
    shown = stimulus_sets(provenance_of(result))[layer]
    step = np.count_nonzero(shown.labels["texture"] == 0)
    description = "its best blur boundary, and that boundary turned half a circle"
    return Probe(
        layer, units, keys, lambda c: (shown[c : _TEXTURES * step : step], None), description
    )


def shape_probe(result: xr.Dataset, layer: str, units: Sequence[int]) -> Probe:
    at, keys = in_layer(result, layer), []
    for unit in units:
        cell = at.isel(neuroid=unit)
        places = cell.isel(cell["maximum"].argmax(...)), cell.isel(cell["minimum"].argmin(...))
        best, worst = (
            (int(place["size"]), float(place["blur"]), int(place[shape]))
            for place, shape in zip(places, ("best_shape", "worst_shape"), strict=True)
        )
        keys.append((best, worst))
    where = place_of(provenance_of(result).settings, layer)

    def show(key: tuple[int, float, int]) -> Shown:
        size, blur, shape = key
        return stimuli.shape_set(size, [blur], **where)[[shape]], None

    return Probe(layer, units, keys, show, "its best and its worst blurred shape")


def photo_probe(scan: xr.Dataset, images: ScannedImages, layer: str, units: Sequence[int]) -> Probe:
    def show(key: tuple[int, str]) -> Shown:
        entries = in_layer(scan, layer).isel(neuroid=key[0], rank=slice(10)).sel(kind=key[1])
        batch = np.empty((entries.sizes["rank"], 3, images.side, images.side), np.float32)
        for row, file in zip(batch, entries["image"].values, strict=True):
            images.read(file, row)
        return batch, np.c_[entries["row"].values, entries["col"].values]

    keys = [((unit, "top"), (unit, "bottom")) for unit in units]
    return Probe(layer, units, keys, show, "its top and its bottom natural patches")
