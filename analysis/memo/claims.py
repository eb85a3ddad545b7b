"""What AI Memo 2001-034 claims, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..report.claims import Claim, Paper, absent
from ..results.provenance import provenance_of
from .options import MemoOptions
from .study import PUBLISHED, TRANSFORMS, in_order, over_sets, set_means

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Riesenhuber: AI Memo 2001-034",
    "These claims are judged on HMAX alone, with the default options. The memo's four contours are"
    " not available, so random ones stand in: its order can reproduce, and its exact figures"
    " cannot.",
    ("hmax",),
)


def memo_claims(result: xr.Dataset | None) -> list[Claim]:
    figures = [
        Claim(PAPER, f"{transform} reversal: mean rank correlation", f"{value:g}")
        for transform, value in zip(TRANSFORMS, PUBLISHED, strict=True)
    ]
    order = Claim(PAPER, "the order is contrast, mirror, figure-ground", "yes")
    if result is None or result["model"].values[0] != "contrast S1":
        other_form = "This study of reversals is not of HMAX with the memo's S1."
        reason = absent("study of HMAX's reversals") if result is None else other_form
        return [claim._replace(reason=reason) for claim in (*figures, order)]
    settings = provenance_of(result).settings
    stated = {"shapes": "random", "layer": "c2", **vars(MemoOptions())}
    as_stated = all(settings[name] == value for name, value in stated.items())
    means, claims = set_means(result), []
    for claim, published, mean, sd in zip(figures, PUBLISHED, *over_sets(means), strict=True):
        spread = f" +/- {sd:.2f}" if len(means) > 1 else ""
        claims.append(claim.judged(f"{mean:.2f}{spread}", round(mean, 2) == published, as_stated))
    ordered = in_order(means)
    measured = f"in {ordered.sum()} of {len(ordered)} sets"
    return [*claims, order.judged(measured, ordered.mean() > 0.5, as_stated)]
