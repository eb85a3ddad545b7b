"""The shares of a population with each kind of blur tuning, beside V4's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.units import by_layer
from .measures import V4_CELLS, V4_JOINT, V4_TOTAL

if TYPE_CHECKING:
    import xarray as xr

JOINT = "joint model wins"
V4_SHARES = {name: cells / V4_TOTAL for name, cells in (V4_CELLS | {JOINT: V4_JOINT}).items()}
V4 = f"V4 ({V4_TOTAL} cells)"


def criteria(measures: xr.Dataset) -> dict[str, np.ndarray]:
    """For each key of ``V4_SHARES``: the units, or the neurons, that count."""
    kinds = {kind: measures["blur_tuning"].values == kind for kind in V4_CELLS}
    return kinds | {JOINT: measures["joint_wins"].values == 1}


def shares(measures: xr.Dataset) -> dict[str, float]:
    """Like ``V4_SHARES``, among those that have each measure; NaN if none has."""
    by_kind = {}
    for name, meets in criteria(measures).items():
        measured = measures["joint_error" if name == JOINT else "modulation_index"].notnull().values
        by_kind[name] = float(meets[measured].mean()) if measured.any() else np.nan
    return by_kind


def by_population(result: xr.Dataset, size: int) -> dict[str, dict[str, float]]:
    """V4's shares, and then each layer's."""
    return {V4: V4_SHARES} | {name: shares(at) for name, at in by_layer(result.sel(size=size))}


def lines(populations: dict[str, dict[str, float]]) -> Iterator[str]:
    """The shares as lines for a command to print, with a column for each population."""
    widths = [max(6, len(name)) + 2 for name in populations]
    yield " " * 21 + "".join(f"{name:>{w}}" for name, w in zip(populations, widths, strict=True))
    for kind in V4_SHARES:
        cells = (f"{by_kind[kind]:.0%}".replace("nan%", "-") for by_kind in populations.values())
        yield f"  {kind:<19}" + "".join(f"{c:>{w}}" for c, w in zip(cells, widths, strict=True))


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``modulation-shares.csv``."""
    for size in result["size"].values:
        for layer, at in by_layer(result.sel(size=size)):
            by_kind = shares(at)
            yield {"size": size, "layer": layer, "kind": list(by_kind)} | {
                "share": list(by_kind.values()),
                "v4_share": list(V4_SHARES.values()),
            }
