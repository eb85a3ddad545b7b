"""What Entezari & Bair say of boundary units, beside what the assay measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper, text
from ..results.provenance import provenance_of
from ..results.units import in_layer
from .assay import by_index_alone
from .measures import angle_between
from .options import TextureOptions

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Entezari & Bair: boundary units, by measurement",
    "These claims are judged on trained CaffeNet alone, and only with the assay's default options."
    " A boundary unit prefers a sharp texture beside a blurred one, and the index says how much.",
    ("boundary",),
)
#: Conv2 units that the paper names as boundary units, and as examples of other kinds.
PAPER_BOUNDARY, PAPER_OTHERS = (27, 41, 80, 99, 103, 115, 203), (6, 19, 58, 77, 118, 164)
#: Where the paper describes the sharp side, in degrees.
PAPER_SIDES = {41: 45, 27: 225, 115: 225}
#: The paper's estimate by eye of Conv2's primary and secondary boundary units.
PAPER_COUNTS = 36, 16
_CONV2_FIELD = 51


def boundary_claims(result: xr.Dataset | None) -> list[Claim]:
    primary, secondary = PAPER_COUNTS
    reason = obstacle(result, "boundary assay", ["conv2"])
    how_many, named, others, sides = claims = [
        Claim(PAPER, f"conv2: {words}", text(paper), reason=reason)
        for words, paper in (
            ("boundary units", f"{primary} primary and {secondary} secondary, by eye"),
            ("named boundary units, in the top fifth by index", PAPER_BOUNDARY),
            ("other example units, below the top fifth", PAPER_OTHERS),
            (f"sharp side of units {text([*PAPER_SIDES])}, within 45 degrees", "45, 225, 225"),
        )
    ]
    if result is None or reason:
        return claims
    settings, at = provenance_of(result).settings, in_layer(result, "conv2")
    as_stated = (
        TextureOptions.among(settings) == TextureOptions()
        and settings["fields"]["conv2"] == _CONV2_FIELD
    )
    count = int((at["class"] == "boundary").sum())
    rule = "the index alone" if by_index_alone(result) else "our rule"
    top_fifth = np.argsort(-at["index"].values)[: at.sizes["neuroid"] // 5]
    inside = [unit for unit in PAPER_BOUNDARY if unit in top_fifth]
    outside = [unit for unit in PAPER_OTHERS if unit not in top_fifth]
    degrees = at["sharp_side_deg"].values[list(PAPER_SIDES)]
    errors = angle_between(degrees, np.array(list(PAPER_SIDES.values())))
    return [
        how_many.judged(f"{count} by {rule}", primary <= count <= primary + secondary, as_stated),
        named.judged(inside, len(inside) == len(PAPER_BOUNDARY), as_stated),
        others.judged(outside, len(outside) == len(PAPER_OTHERS), as_stated),
        sides.judged([round(float(d)) for d in degrees], bool((errors <= 45).all()), as_stated),
    ]
