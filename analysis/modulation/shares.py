"""The shares of a population with each kind of blur tuning, beside V4's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.provenance import provenance_of
from ..results.units import by_layer, in_layer, layers_of
from .measures import V4_CELLS, V4_JOINT, V4_TOTAL

if TYPE_CHECKING:
    import xarray as xr

    from ..results.opening import Results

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


def variable(kind: str) -> str:
    """The name under which the controls compare the share of a kind."""
    return kind.replace(" ", "_").replace("-", "_")


def population(result: xr.Dataset) -> xr.Dataset:
    """The share of each kind, by size and layer."""
    import xarray as xr

    sizes = result["size"].values
    found = [[shares(at) for _, at in by_layer(result.sel(size=size))] for size in sizes]
    compared = xr.Dataset(coords={"size": sizes, "layer": layers_of(result)})
    for kind in V4_SHARES:
        values = [[by_kind[kind] for by_kind in layers] for layers in found]
        compared[variable(kind)] = ("size", "layer"), values, {"long_name": f"share: {kind}"}
    return compared.drop_vars("other")


def control_shares(results: Results, layer: str, size: int) -> dict[str, dict[str, np.ndarray]]:
    """By kind of control, and then by kind of tuning: the share in each control that was run.

    They come from ``--controls`` or, failing that, from the folder's one untrained network.
    """
    controls, single = results.get("modulation-controls"), results.get("untrained/modulation")
    if controls is not None and variable(JOINT) in controls:  # format 2 compared only counts
        at = controls.sel(layer=layer, size=size)
        kinds = [kind for kind in V4_SHARES if variable(kind) in at]
        return {
            control: {k: at[variable(k)].sel(kind=control).dropna("seed").values for k in kinds}
            for control in at["kind"].values.tolist()
        }
    is_alike = single is not None and provenance_of(single).settings.get("rectified")
    if single is not None and is_alike and layer in layers_of(single) and size in single["size"]:
        by_kind = shares(in_layer(single, layer).sel(size=size))
        return {"untrained": {k: np.array([x] if x >= 0 else []) for k, x in by_kind.items()}}
    return {}


def by_population(
    result: xr.Dataset, size: int, results: Results | None = None
) -> dict[str, dict[str, float]]:
    """V4's shares, and then each layer's. With ``results``, its controls' mean shares follow it."""
    populations = {V4: V4_SHARES}
    for layer, at in by_layer(result.sel(size=size)):
        populations[layer] = shares(at)
        for control, by_kind in (control_shares(results, layer, size) if results else {}).items():
            means = {kind: float(x.mean()) if x.size else np.nan for kind, x in by_kind.items()}
            means["other"] = 1 - sum(means[kind] for kind in V4_CELLS if kind != "other")
            populations[f"{layer}, {control}"] = means
    return populations


def lines(populations: dict[str, dict[str, float]]) -> Iterator[str]:
    """The shares as lines for a command to print, with a row for each population."""
    width, headings = max(map(len, populations)), [kind.rpartition(" ") for kind in V4_SHARES]
    rows = [("", [first for first, _, _ in headings]), ("", [last for _, _, last in headings])]
    for name, by_kind in populations.items():
        rows.append((name, [f"{by_kind[kind]:.0%}".replace("nan%", "-") for kind in V4_SHARES]))
    for name, cells in rows:
        yield f"  {name:<{width}}" + "".join(f"{cell:>14}" for cell in cells)


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``modulation-shares.csv``."""
    for size in result["size"].values:
        for layer, at in by_layer(result.sel(size=size)):
            by_kind = shares(at)
            yield {"size": size, "layer": layer, "kind": list(by_kind)} | {
                "share": list(by_kind.values()),
                "v4_share": list(V4_SHARES.values()),
            }
