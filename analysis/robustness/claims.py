"""What Entezari & Bair say of the later sublayers, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper
from ..results.provenance import provenance_of
from ..results.units import in_layer
from .options import CommandOptions
from .study import CRITERIA, STAGES, overlaps

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Entezari & Bair: later sublayers",
    "The paper gives no figures. We count a sublayer as similar if over half of the lax units and"
    " of the strict units remain so, and neither number doubles. Judged on trained CaffeNet alone.",
    ("robustness",),
)


def sublayer_claims(result: xr.Dataset | None) -> list[Claim]:
    claims = []
    for layer in "conv2", "conv3", "conv4", "conv5":
        reason = obstacle(result, "study of robustness", [layer])
        claim = Claim(PAPER, f"{layer}, size 31: later sublayers", "largely similar results")
        if result is not None and not reason:
            rows = [row for row in overlaps(in_layer(result, layer)) if row["variant"] in STAGES]
            as_stated = provenance_of(result).settings["sizes"] == [CommandOptions().size]
            if rows:
                claim = claim.judged(
                    "; ".join(map(in_words, rows)), all(map(_is_similar, rows)), as_stated
                )
            else:
                reason = f"The weights end at {layer}, before its later sublayers."
        claims.append(claim._replace(reason=reason))
    return claims


def _is_similar(row: dict[str, int]) -> bool:
    return all(
        2 * row[f"{name}_kept"] > row[f"{name}_original"] > row[name] / 2 for name in CRITERIA
    )


def in_words(row: dict[str, int]) -> str:
    counts = (
        f"{row[f'{name}_kept']} of {row[f'{name}_original']} {name}"
        f" (+{row[name] - row[f'{name}_kept']} new)"
        for name in CRITERIA
    )
    return f"{row['variant']} keeps {' and '.join(counts)}"
