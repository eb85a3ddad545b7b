"""The units of several layers along one dimension, ``neuroid``, as in Brain-Score."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from alexnet_np.kernels.errors import InputError
from weights import WeightsError
from weights.units import Units, parse_units

from . import neurons
from .provenance import provenance_of

if TYPE_CHECKING:
    import xarray as xr


def neuroids(units: Mapping[str, int]) -> dict[str, tuple[str, np.ndarray]]:
    """The coordinates ``layer`` and ``unit``, from the number of units in each layer."""
    return {
        "layer": ("neuroid", np.repeat(list(units), list(units.values()))),
        "unit": ("neuroid", np.concatenate([np.arange(count) for count in units.values()])),
    }


def layers_of(result: xr.Dataset) -> list[str]:
    """A result's layers in order; none if it is not laid out by unit."""
    if "layer" not in result.coords or result["layer"].dims != ("neuroid",):
        return []
    return list(dict.fromkeys(result["layer"].values.tolist()))


def with_neurons(result: xr.Dataset) -> xr.Dataset:
    """A result with its neurons' names and fits as coordinates, if it is a twin's."""
    if "about" not in result.attrs or not layers_of(result):
        return result
    labels = neurons.labels(provenance_of(result).about, result["layer"], result["unit"])
    return (
        result.assign_coords({n: ("neuroid", v) for n, v in labels.items()}) if labels else result
    )


def in_layer(result: xr.Dataset, layer: str) -> xr.Dataset:
    """The units of one layer, so that ``isel(neuroid=118)`` is its unit 118."""
    return result.isel(neuroid=np.flatnonzero(result["layer"].values == layer))


def by_layer(result: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    for layer in layers_of(result):
        yield layer, in_layer(result, layer)


def unit_counts(results: Iterable[xr.Dataset]) -> dict[str, int]:
    """The number of units in each layer that one of these results holds.

    A result that holds only some of a layer's units gives it as the coordinate ``layer_size``.
    """
    counts: dict[str, int] = {}
    for result in results:
        for layer, at in by_layer(result):
            size = int(at["layer_size"][0]) if "layer_size" in at.coords else at.sizes["neuroid"]
            counts.setdefault(layer, size)
    return counts


def unit_numbers(
    units: Units,
    counts: Mapping[str, int],
    aliases: Mapping[str, str],
    every_layer: Collection[str] | None = None,
) -> dict[str, list[int]]:
    """By layer, the unit numbers from ``parse_units``. A unit that is given a value is refused."""
    try:
        chosen = parse_units(units, counts, aliases, every_layer)
    except WeightsError as error:
        raise InputError(str(error)) from None
    for layer, values in chosen.items():
        if any(value is not None for value in values.values()):
            raise InputError(f"expected units of {layer} without values, which only --lesion takes")
    return {layer: list(values) for layer, values in chosen.items()}


def units_in(results: Collection[xr.Dataset], units: Units) -> dict[str, list[int]]:
    """By layer, the units that a user means, among the layers of some results."""
    return unit_numbers(units, unit_counts(results), aliases_in(results))


def aliases_in(results: Iterable[xr.Dataset]) -> dict[str, str]:
    """The other names, such as PyTorch's, of the layers of the network that made some results."""
    stored = (provenance_of(result).about.get("aliases", {}) for result in results)
    return {other: name for aliases in stored for other, name in aliases.items()}
