"""A network's value beside those of its controls, for one measure in one layer."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..running.controls import measures_of

if TYPE_CHECKING:
    import xarray as xr

SIGNIFICANT, EXCEEDS = 0.05, "exceeds the controls"


class Contrast(NamedTuple):
    """One measure in one layer: the network's value, and by kind its controls' and the p-value."""

    name: str
    measure: str
    place: dict[str, Any]
    value: float
    controls: dict[str, np.ndarray]
    p: dict[str, float]

    @property
    def where(self) -> str:
        return place_in_words(self.place)

    @property
    def shown(self) -> str:
        return _brief(self.value)

    @property
    def exceeds(self) -> bool:
        return all(p < SIGNIFICANT for p in self.p.values())

    @property
    def spreads(self) -> dict[str, str]:
        return {
            kind: f"{_brief(x.min())} to {_brief(x.max())} (p = {self.p[kind]:.2g})"
            if x.size and not np.isnan(self.value)
            else "no value"
            for kind, x in self.controls.items()
        }

    @property
    def verdict(self) -> str:
        if np.isnan(self.value) or not all(x.size for x in self.controls.values()):
            return "not compared"
        if self.exceeds:
            return EXCEEDS
        sides = {kind: self._side(values) for kind, values in self.controls.items()}
        within = [kind for kind, side in sides.items() if side == "within"]
        if within:
            return f"within the {within[0] + ' ' if len(within) == 1 else ''}controls' spread"
        if set(sides.values()) == {"above"}:
            return "above the controls, but too few for p < 0.05"
        return "between the two kinds" if "above" in sides.values() else "below the controls"

    def _side(self, values: np.ndarray) -> str:
        if self.value > values.max():
            return "above"
        return "below" if self.value < values.min() else "within"


def _brief(value: float) -> str:
    if np.isnan(value):
        return "none"
    return f"{value:.0f}" if value == round(value) else f"{value:.3g}"


def places(values: xr.DataArray) -> Iterator[dict[str, Any]]:
    """Each combination of labels along the dimensions that the network's own value has."""
    names = [str(name) for name in values.dims if name not in ("kind", "seed")]
    for levels in itertools.product(*(values[name].values.tolist() for name in names)):
        yield dict(zip(names, levels, strict=True))


def place_in_words(place: Mapping[str, Any]) -> str:
    factors = (f"{name} {level}" for name, level in place.items() if name != "layer")
    return ", ".join([place["layer"], *factors])


def contrasts(result: xr.Dataset) -> Iterator[Contrast]:
    kinds = result["kind"].values.tolist()
    for name in measures_of(result):
        for place in places(result[name]):
            at = result.sel(place)
            yield Contrast(
                name,
                result[name].attrs.get("long_name", name),
                place,
                float(at[f"network_{name}"]),
                {kind: at[name].sel(kind=kind).dropna("seed").values for kind in kinds},
                {kind: float(at[f"p_{name}"].sel(kind=kind)) for kind in kinds},
            )
