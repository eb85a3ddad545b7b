"""A result by unit, reduced to a few numbers for each layer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..results.units import by_layer

if TYPE_CHECKING:
    import xarray as xr

#: From one layer of a result: for each criterion, the units that meet it.
Criteria = Callable[["xr.Dataset"], Mapping[str, np.ndarray]]


def counts(result: xr.Dataset, criteria: Criteria) -> xr.Dataset:
    """How many units of each layer meet each criterion."""
    import xarray as xr

    met = {layer: criteria(at) for layer, at in by_layer(result)}
    population = xr.Dataset(coords={"layer": list(met)})
    for name in next(iter(met.values()), ()):
        numbers = [np.count_nonzero(of_layer[name]) for of_layer in met.values()]
        population[name] = xr.DataArray(numbers, dims="layer", attrs={"long_name": f"{name} units"})
    return population


def medians(result: xr.Dataset, names: Mapping[str, str] | None = None) -> xr.Dataset:
    """Each layer's medians, over the units that have a value.

    Args:
        result: laid out by unit.
        names: the variables, each with its name in words; by default, every number by unit.
    """
    import xarray as xr

    if names is None:
        by_unit = (v for v in result.data_vars.values() if v.dims == ("neuroid",))
        names = {str(v.name): str(v.name) for v in by_unit if v.dtype.kind in "iuf"}
    layers = dict(by_layer(result))
    population = xr.Dataset(coords={"layer": list(layers)})
    for name, words in names.items():
        known = (at[name].dropna("neuroid").values for at in layers.values())
        middles = [np.median(values) if values.size else np.nan for values in known]
        population[name] = xr.DataArray(
            middles, dims="layer", attrs={"long_name": f"median {words}"}
        )
    return population
