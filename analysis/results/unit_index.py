"""The index that lets ``sel(layer=..., unit=...)`` pick units of a result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from xarray.indexes import PandasMultiIndex

from weights.naming import layer_name

from .units import aliases_in


class UnitIndex(PandasMultiIndex):
    """A MultiIndex whose own coordinate is text, such as "conv2:118", so that netCDF can hold it.

    It also selects lists of units, and layers by their ``aliases``.
    """

    aliases: Mapping[str, str] = {}

    def create_variables(self, variables: Mapping[Any, xr.Variable] | None = None) -> Any:
        labels = np.array([":".join(map(str, levels)) for levels in self.index], str)
        return super().create_variables(variables) | {self.dim: xr.Variable([self.dim], labels)}

    def sel(self, labels: Any, method: Any = None, tolerance: Any = None) -> Any:
        if isinstance(layer := labels.get("layer"), str):
            labels = labels | {"layer": layer_name(layer, self.index.unique("layer"), self.aliases)}
        has_lists = any(isinstance(x, slice) or np.size(x) > 1 for x in labels.values())
        if self.dim in labels or not has_lists:
            return super().sel(labels, method, tolerance)
        wanted = [labels.get(name, slice(None)) for name in self.index.names]
        return xr.IndexSelResult({self.dim: self.index.get_locs(wanted)})


def indexed(result: xr.Dataset) -> xr.Dataset:
    """A result on which ``sel(layer=..., unit=...)`` works, if it is laid out by unit."""
    if "neuroid" not in result.dims:
        return result
    # A copy that a user has saved has the index's own coordinate too.
    result = result.drop_vars("neuroid", errors="ignore").set_xindex(["layer", "unit"], UnitIndex)
    index: Any = result.xindexes["layer"]
    index.aliases = aliases_in([result])
    return result
