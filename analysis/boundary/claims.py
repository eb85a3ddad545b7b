"""What Entezari & Bair say of boundary units, beside what the assay measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..blur.claims import obstacle
from ..report.claims import CALIBRATED, Claim, Paper, named, other_settings, text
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
    "boundary-index",
)
#: Conv2 units that the paper names as boundary units, and as examples of other kinds.
PAPER_BOUNDARY, PAPER_OTHERS = (27, 41, 80, 99, 103, 115, 203), (6, 19, 58, 77, 118, 164)
#: Where the paper describes the sharp side, in degrees.
PAPER_SIDES = {41: 45, 27: 225, 115: 225}
#: The paper's estimate by eye of Conv2's primary and secondary boundary units.
PAPER_COUNTS = 36, 16
#: The boundary unit that it names in Conv3.
_CONV3_UNIT = 48
_FIELDS = {"conv2": 51, "conv3": 99}


def boundary_claims(result: xr.Dataset | None) -> list[Claim]:
    return [*_conv2_claims(result), _conv3_claim(result)]


def _not_as_stated(result: xr.Dataset, layer: str) -> str:
    settings = provenance_of(result).settings
    used = vars(TextureOptions.among(settings)) | {"field": settings["fields"][layer]}
    return other_settings(vars(TextureOptions()) | {"field": _FIELDS[layer]}, used)


def _conv2_claims(result: xr.Dataset | None) -> list[Claim]:
    primary, secondary = PAPER_COUNTS
    reason = obstacle(result, "boundary assay", ["conv2"])
    claims = [
        Claim(PAPER, f"conv2: {words}", text(paper), reason=reason, rule=rule)
        for words, paper, rule in (
            (
                "boundary units",
                f"{primary} primary and {secondary} secondary, by eye",
                f"from {primary} to {primary + secondary} units. The class's threshold was chosen"
                " on this layer, so agreement is calibration and not evidence",
            ),
            ("named boundary units, in the top fifth by index", PAPER_BOUNDARY, "all of them"),
            ("other example units, below the top fifth", PAPER_OTHERS, "all of them"),
            (
                f"sharp side of units {text([*PAPER_SIDES])}",
                list(PAPER_SIDES.values()),
                "each within 45 degrees",
            ),
        )
    ]
    if result is None or reason:
        return claims
    boundary, others, sides = (
        claim._replace(units=named("conv2", units))
        for claim, units in zip(
            claims[1:], (PAPER_BOUNDARY, PAPER_OTHERS, PAPER_SIDES), strict=True
        )
    )
    at, unless = in_layer(result, "conv2"), _not_as_stated(result, "conv2")
    count = int((at["class"] == "boundary").sum())
    counted = f"{count} by {'the index alone' if by_index_alone(result) else 'our rule'}"
    is_near = primary <= count <= primary + secondary
    top_fifth = np.argsort(-at["index"].values)[: at.sizes["neuroid"] // 5]
    inside = [unit for unit in PAPER_BOUNDARY if unit in top_fifth]
    outside = [unit for unit in PAPER_OTHERS if unit not in top_fifth]
    degrees = at["sharp_side_deg"].values[list(PAPER_SIDES)]
    errors = angle_between(degrees, np.array(list(PAPER_SIDES.values())))
    return [
        claims[0].judged(counted, is_near, unless=unless, agreement=CALIBRATED),
        boundary.judged(inside, len(inside) == len(PAPER_BOUNDARY), unless=unless),
        others.judged(outside, len(outside) == len(PAPER_OTHERS), unless=unless),
        sides.judged([round(float(d)) for d in degrees], bool((errors <= 45).all()), unless=unless),
    ]


def _conv3_claim(result: xr.Dataset | None) -> Claim:
    reason = obstacle(result, "boundary assay", ["conv3"])
    words, rule = f"conv3: class of unit {_CONV3_UNIT}", "the assay classes it as a boundary unit"
    claim = Claim(
        PAPER, words, "boundary", reason=reason, rule=rule, units=named("conv3", [_CONV3_UNIT])
    )
    if result is None or reason:
        return claim
    found = str(in_layer(result, "conv3")["class"].values[_CONV3_UNIT])
    return claim.judged(found, found == "boundary", unless=_not_as_stated(result, "conv3"))
