"""What Entezari & Bair claim of shapes against natural images (their Figure 7)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..blur.claims import PAPER, obstacle
from ..blur.options import SIZES
from ..report.claims import Claim
from ..results.provenance import provenance_of
from .efficacy import efficacy

if TYPE_CHECKING:
    import xarray as xr

#: Maxima grow with the number of images, so Figure 7 is judged only near the paper's 50,000.
PAPER_IMAGES = range(45_000, 55_001)
_COMMANDS = "blur", "scan IMAGES"
_RATIOS = (
    ("conv2", "achromatic units", "first half", "above 33%", lambda ratio: ratio > 0.33),
    ("fc7", "units", "all", "below 10%", lambda ratio: ratio < 0.1),
    ("fc8", "units", "all", "below 10%", lambda ratio: ratio < 0.1),
)


def _is_as_stated(blur: xr.Dataset, scan: xr.Dataset) -> bool:
    provenance = provenance_of(scan)
    return (
        provenance.about["images_read"] in PAPER_IMAGES
        and provenance.settings["resize"] == "lab"
        and not provenance.settings.get("interior")
        and set(SIZES) <= set(blur["size"].values.tolist())
    )


def efficacy_claims(blur: xr.Dataset | None, scan: xr.Dataset | None) -> list[Claim]:
    """The paper does not say which of its sizes Figure 7 shows, so either may agree."""
    claims = []
    for layer, units, part, paper, agrees in _RATIOS:
        reason = obstacle(blur, "blur study", [layer]) or obstacle(scan, "scan", [layer])
        words = f"{layer}: shapes drive {units}, against 50,000 images"
        claim = Claim(PAPER, words, paper, reason=reason, commands=_COMMANDS)
        if blur is None or scan is None or reason:
            claims.append(claim)
            continue
        ratios = {s: efficacy(blur, scan, s)[layer][part] for s in blur["size"].values.tolist()}
        measured = ", ".join(f"{ratio:.0%} at size {size}" for size, ratio in ratios.items())
        measured += f", against {provenance_of(scan).about['images_read']:,} images"
        either = any(agrees(ratio) for size, ratio in ratios.items() if size in SIZES)
        claims.append(claim.judged(measured, either, _is_as_stated(blur, scan)))
    return claims
