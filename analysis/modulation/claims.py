"""The blur paper's claim that the network has about as many blur-selective units as V4."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import in_layer
from .shares import control_shares, shares

#: The exact binomial 95% interval of V4's 11 cells in 65.
V4_INTERVAL = 0.088, 0.283
PAPER = Paper(
    "Entezari & Bair: the likeness to V4",
    "The paper finds roughly 20% of units blur-selective, as in V4. Here units are classed as V4's"
    " cells were, from rectified responses. Judged on trained CaffeNet alone.",
    ("modulation --controls 20",),
    "modulation-shares",
)
_RULE = (
    "the share lies within the 95% interval of V4's 11 cells in 65, which is 9% to 28%, and it does"
    " so in no more than 5% of each kind of control"
)
_PEAK, _FEWEST_CONTROLS = "intermediate peak", 20
#: Each layer with the size at which the paper discusses it.
_SIZES = {"conv2": 31, "conv3": 31, "conv4": 31, "conv5": 31, "fc6": 155, "fc7": 155, "fc8": 155}


def _is_like_v4(share: Any) -> Any:
    low, high = V4_INTERVAL
    return (low <= share) & (share <= high)


def _without_evidence(controls: dict[str, dict[str, np.ndarray]]) -> str:
    """Why a share like V4's shows nothing; empty if random filters do not have it."""
    peaks = {kind: by_tuning[_PEAK] for kind, by_tuning in controls.items()}
    passing = [
        f"{_is_like_v4(x).sum()} of {x.size} {kind}"
        for kind, x in peaks.items()
        if _is_like_v4(x).sum() > 0.05 * x.size
    ]
    if passing:
        return f"Random filters meet the rule too: {', '.join(passing)} controls do."
    if min((x.size for x in peaks.values()), default=0) < _FEWEST_CONTROLS:
        return f"Random filters may meet the rule too: run --controls {_FEWEST_CONTROLS}."
    return ""


def v4_claims(results: Results) -> list[Claim]:
    claims, result = [], results.get("modulation")
    for layer, size in _SIZES.items():
        reason = obstacle(result, "study of blur modulation", [layer], size)
        words = f"{layer}, size {size}: tuned to intermediate blur"
        claim = Claim(PAPER, words, "about 20%", reason=reason, rule=_RULE)
        if result is not None and not reason:
            share = shares(in_layer(result, layer).sel(size=size))[_PEAK]
            agrees, unless = _is_like_v4(share), ""
            if not provenance_of(result).settings.get("rectified"):
                unless = "These responses are signed, and V4's are not: rerun with --overwrite."
            elif agrees:
                unless = _without_evidence(control_shares(results, layer, size))
            claim = claim.judged(f"{share:.0%}", agrees, unless=unless)
        claims.append(claim)
    return claims
