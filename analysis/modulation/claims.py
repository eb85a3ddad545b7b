"""The blur paper's claim that the network has about as many blur-selective units as V4."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper
from ..results.units import in_layer
from .shares import shares

if TYPE_CHECKING:
    import xarray as xr

#: The exact binomial 95% interval of V4's 11 cells in 65.
V4_INTERVAL = 0.088, 0.283
PAPER = Paper(
    "Entezari & Bair: the likeness to V4",
    "The paper finds roughly 20% of units blur-selective, as in V4. Here units are classed as V4's"
    " cells were. A layer of trained CaffeNet agrees if its share lies within the 95% interval of"
    " V4's 11 cells in 65, which is 9% to 28%.",
    ("modulation",),
)
#: Each layer with the size at which the paper discusses it.
_SIZES = {"conv2": 31, "conv3": 31, "conv4": 31, "conv5": 31, "fc6": 155, "fc7": 155, "fc8": 155}


def v4_claims(result: xr.Dataset | None) -> list[Claim]:
    claims, (low, high) = [], V4_INTERVAL
    for layer, size in _SIZES.items():
        reason = obstacle(result, "study of blur modulation", [layer], size)
        words = f"{layer}, size {size}: tuned to intermediate blur"
        claim = Claim(PAPER, words, "about 20%", reason=reason)
        if result is not None and not reason:
            share = shares(in_layer(result, layer).sel(size=size))["intermediate peak"]
            claim = claim.judged(f"{share:.0%}", low <= share <= high)
        claims.append(claim)
    return claims
