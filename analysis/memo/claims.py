"""What AI Memo 2001-034 claims, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..report.claims import CONSISTENT, REPRODUCES, Claim, Paper, absent, other_settings
from ..results.provenance import provenance_of
from ..running.statistics import interval
from .options import MemoOptions
from .study import PUBLISHED, TRANSFORMS, in_order, percentile, set_means

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Riesenhuber: AI Memo 2001-034",
    "These claims are judged on HMAX alone, with the default options. The memo had one set of four"
    " contours, which are not available. Random sets stand in, so its order can reproduce, and its"
    " figures can only be consistent with ours.",
    ("hmax",),
    "hmax-distribution",
)


def memo_claims(result: xr.Dataset | None) -> list[Claim]:
    rule = "the memo's one set lies within the middle 95% of our sets"
    figures = [
        Claim(PAPER, f"{transform} reversal: mean rank correlation", f"{value:g}", rule=rule)
        for transform, value in zip(TRANSFORMS, PUBLISHED, strict=True)
    ]
    words = "the order is contrast, mirror, figure-ground"
    order = Claim(PAPER, words, "yes", rule="it holds in over half of our sets")
    if result is None or result["model"].values[0] != "contrast S1":
        other_form = "This study of reversals is not of HMAX with the memo's S1."
        reason = absent("study of HMAX's reversals") if result is None else other_form
        return [claim._replace(reason=reason) for claim in (*figures, order)]
    stated = {"shapes": "random", "layer": "c2", **vars(MemoOptions())}
    unless = other_settings(stated, provenance_of(result).settings)
    means, claims = set_means(result), []
    for claim, published, values in zip(figures, PUBLISHED, means.T, strict=True):
        if np.isnan(values).all():
            claims.append(claim.judged("none", False, unless="The responses did not vary."))
            continue
        low, high = interval(values[~np.isnan(values)]).round(2)
        measured, agreement = f"{low:.2f}", REPRODUCES
        if low < high:
            measured = f"{np.nanmean(values):.2f} (sets: {low:.2f} to {high:.2f})"
            measured += f"; the memo's is at percentile {percentile(values, published):.0f}"
            agreement = CONSISTENT
        is_among = bool(low <= published <= high)
        claims.append(claim.judged(measured, is_among, unless=unless, agreement=agreement))
    ordered = in_order(means)
    measured = f"in {ordered.sum()} of {len(ordered)} sets"
    return [*claims, order.judged(measured, ordered.mean() > 0.5, unless=unless)]
