"""The population's measures for each value of a column that describes the neurons."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.labels import to_cell

from ..results.provenance import provenance_of
from .recordings import Recordings
from .trials import key, listed

if TYPE_CHECKING:
    import xarray as xr

_MOST = 10
_PREFIX = "subset_"


def splitting_column(recordings: Recordings, name: str) -> str:
    """The heading that ``--split-by`` names."""
    described = recordings.descriptions
    headings = [name] if name in described else [h for h in described if key(h) == key(name)]
    if len(headings) != 1:
        raise InputError(
            f"--split-by takes a column that has one value for each neuron, and {name!r} is not"
            f" among those: {listed(described) or 'there are none'}"
        )
    if (count := len(set(described[headings[0]]))) > _MOST:
        raise InputError(
            f"--split-by: {name!r} has {count:,} values, and the most is {_MOST}: add a column of"
            " coarser classes"
        )
    return headings[0]


def measured(
    values: Sequence[str], measure: Callable[[np.ndarray], dict[str, Any]]
) -> dict[str, Any]:
    """The result's variables. ``measure`` gives the population's, for the neurons in a mask."""
    names = list(dict.fromkeys(values))
    masks = np.array(values, object) == np.array(names, object)[:, None]
    parts = list(map(measure, masks))
    variables: dict[str, Any] = {
        "subset": ("subset", np.array([name or "(empty)" for name in names], object)),
        "in_subset": (("subset", "neuron"), masks),
    }
    for name, variable in parts[0].items():
        if isinstance(variable, tuple):  # it has a value for each layer
            stacked = np.array([part[name][1] for part in parts])
            variables[_PREFIX + name] = ("subset", variable[0]), stacked
    return variables


def _part(result: xr.Dataset, subset: str) -> xr.Dataset:
    at = result.sel(subset=subset)
    stored = [str(name) for name in at.data_vars if str(name).startswith(_PREFIX)]
    at = at.assign({name.removeprefix(_PREFIX): at[name] for name in stored})
    return at.isel(neuron=at["in_subset"].values)


def each(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """By names such as "area V4": the result as it would be with only those neurons."""
    column = provenance_of(result).settings.get("split_by")
    return {f"{column} {s}": _part(result, s) for s in result["subset"].values} if column else {}


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``neurons-subsets.csv``."""
    names = [str(name) for name, v in result.data_vars.items() if v.dims == ("model_layer",)]
    for subset in result["subset"].values:
        part = _part(result, subset)
        yield {
            "subset": to_cell(subset),
            "neurons": part.sizes["neuron"],
            "layer": part["model_layer"].values,
            **{name: part[name].values for name in names},
        }
