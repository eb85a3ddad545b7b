"""What Entezari & Bair say of the later sublayers, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper, other_settings
from ..results.provenance import provenance_of
from ..results.units import in_layer
from .options import CommandOptions
from .study import CRITERIA, STAGES, overlaps

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Entezari & Bair: later sublayers",
    "The paper gives no figures, so the rule is ours. Judged on trained CaffeNet alone.",
    ("robustness",),
    "robustness",
)
_RULE = (
    "in every sublayer, over half of the lax and of the strict units stay so, and neither doubles"
)


def sublayer_claims(result: xr.Dataset | None) -> list[Claim]:
    claims = []
    for layer in "conv2", "conv3", "conv4", "conv5":
        reason = obstacle(result, "study of robustness", [layer])
        words = f"{layer}, size 31: later sublayers"
        claim = Claim(PAPER, words, "largely similar results", reason=reason, rule=_RULE)
        if result is not None and not reason:
            rows = [row for row in overlaps(in_layer(result, layer)) if row["variant"] in STAGES]
            stated = {"sizes": [CommandOptions().size]}
            unless = other_settings(stated, provenance_of(result).settings)
            if rows:
                measured, is_similar = "; ".join(map(in_words, rows)), all(map(_is_similar, rows))
                claim = claim.judged(measured, is_similar, unless=unless)
            else:
                reason = f"The weights end at {layer}, before its later sublayers."
                claim = claim._replace(reason=reason)
        claims.append(claim)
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
