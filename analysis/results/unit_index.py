"""The index that lets ``sel(layer=..., unit=...)`` pick units of a result.

A pandas MultiIndex would do that too, but xarray cannot write one to netCDF.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.indexes import PandasIndex

from weights.naming import layer_name

from .units import aliases_in


class UnitIndex(xr.Index):
    """The coordinates ``layer`` and ``unit`` along one dimension. ``pairs`` holds their values."""

    def __init__(self, pairs: pd.MultiIndex, dim: Hashable, aliases: Mapping[str, str]) -> None:
        self.pairs, self.dim, self.aliases = pairs, dim, aliases

    def _with(self, pairs: pd.Index) -> UnitIndex:
        return UnitIndex(pairs.set_names(self.pairs.names), self.dim, self.aliases)

    @classmethod
    def from_variables(cls, variables: Mapping[Any, Any], *, options: Mapping[str, Any]) -> Any:
        pairs = pd.MultiIndex.from_arrays(
            [v.values for v in variables.values()], names=[*variables]
        )
        (dim,) = variables["unit"].dims
        return cls(pairs, dim, options.get("aliases", {}))

    def create_variables(self, variables: Mapping[Any, Any] | None = None) -> Any:
        layer, unit = self.pairs.names
        return {
            layer: xr.Variable([self.dim], np.array(self.pairs.get_level_values(0), str)),
            unit: xr.Variable([self.dim], np.array(self.pairs.get_level_values(1))),
        }

    def isel(self, indexers: Mapping[Any, Any]) -> UnitIndex | None:
        places = indexers[self.dim]
        if isinstance(places, slice):
            return self._with(self.pairs[places])
        if np.ndim(places) != 1 or getattr(places, "dims", (self.dim,)) != (self.dim,):
            return None  # one unit, or units along another dimension
        return self._with(self.pairs[np.asarray(places)])

    def sel(self, labels: dict[Any, Any], method: Any = None, tolerance: Any = None) -> Any:
        """One layer leaves the dimension ``unit``, one unit leaves ``layer``, and both neither."""
        if method is not None or tolerance is not None:
            raise ValueError("layers and units are selected exactly: give no method or tolerance")
        places, scalars = np.arange(len(self.pairs)), {}
        for name in filter(labels.__contains__, self.pairs.names):
            values, label = self.pairs.get_level_values(name)[places], labels[name]
            if isinstance(label, slice):
                wanted = values.unique()[values.unique().slice_indexer(label.start, label.stop)]
                wanted = wanted[:: label.step]
            else:
                wanted = [self._stored(one, values) for one in np.ravel(label).tolist()]
            if missing := [one for one in wanted if one not in values]:
                raise KeyError(f"this result has no {name} {missing[0]!r}")
            places = np.array([p for one in wanted for p in places[values == one]], int)
            if not isinstance(label, slice) and np.ndim(label) == 0:
                scalars[name] = wanted[0]
        if len(scalars) != 1:
            return xr.IndexSelResult({self.dim: places[0] if scalars else places})
        (left,) = (name for name in self.pairs.names if name not in scalars)
        index = PandasIndex(self.pairs.get_level_values(left)[places], left)
        variables = index.create_variables() | {n: xr.Variable((), v) for n, v in scalars.items()}
        return xr.IndexSelResult(
            {self.dim: places}, {left: index}, variables, drop_indexes=[*scalars],
            rename_dims={self.dim: left},
        )  # fmt: skip

    def _stored(self, label: Any, values: pd.Index) -> Any:
        return layer_name(label, {*values}, self.aliases) if isinstance(label, str) else label

    def equals(self, other: xr.Index, *, exclude: Any = None) -> bool:
        return isinstance(other, UnitIndex) and self.pairs.equals(other.pairs)

    def join(self, other: UnitIndex, how: Any = "inner") -> UnitIndex:
        joined = self.pairs.intersection if how == "inner" else self.pairs.union
        return self._with(joined(other.pairs, sort=False))

    def reindex_like(self, other: UnitIndex, method: Any = None, tolerance: Any = None) -> Any:
        return {self.dim: self.pairs.get_indexer(other.pairs)}

    @classmethod
    def concat(
        cls, indexes: Sequence[UnitIndex], dim: Hashable, positions: Iterable[Any] | None = None
    ) -> UnitIndex:
        pairs = indexes[0].pairs.append([index.pairs for index in indexes[1:]])
        if positions is not None:
            pairs = pairs[np.argsort(np.concatenate([*map(np.asarray, positions)]))]
        return indexes[0]._with(pairs)

    def rename(self, name_dict: Mapping[Any, Any], dims_dict: Mapping[Any, Any]) -> UnitIndex:
        pairs = self.pairs.set_names([name_dict.get(name, name) for name in self.pairs.names])
        return UnitIndex(pairs, dims_dict.get(self.dim, self.dim), self.aliases)

    def to_pandas_index(self) -> pd.Index:
        return self.pairs


def indexed(result: xr.Dataset) -> xr.Dataset:
    """A result on which ``sel(layer=..., unit=...)`` works, if it is laid out by unit."""
    if "neuroid" not in result.dims:
        return result
    return result.set_xindex(["layer", "unit"], UnitIndex, aliases=aliases_in([result]))
