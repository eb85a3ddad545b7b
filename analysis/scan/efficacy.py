"""How well the shapes drive units, relative to natural images (the paper's Figure 7)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .patches import field_of

if TYPE_CHECKING:
    import xarray as xr


def efficacy(blur: xr.Dataset, scan: xr.Dataset, size: int) -> dict[str, dict[str, float]]:
    """The mean of units' largest responses to shapes, over the mean of those to natural images.

    In a network of two groups, convolutional layers come as their "first half" and "second half".
    In trained CaffeNet those are the achromatic and the chromatic units. Others come as "all".
    """
    ratios, has_halves = {}, provenance_of(scan).about.get("halves", True)
    for layer in filter(layers_of(scan).__contains__, layers_of(blur)):
        shapes = in_layer(blur, layer)["maximum"].sel(size=size).max("blur").values
        natural = in_layer(scan, layer)["response"].sel(kind="top", rank=1).values
        half = len(shapes) // 2
        halves = {"first half": slice(half), "second half": slice(half, None)}
        parts = halves if has_halves and field_of(scan, layer).stride else {"all": slice(None)}
        ratios[layer] = {k: float(shapes[p].mean() / natural[p].mean()) for k, p in parts.items()}
    return ratios
