"""What Riesenhuber & Poggio, and the memo, claim of view-tuned units, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..report.claims import Claim, Paper, absent
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .measures import IT, MEASURES
from .options import PaperclipOptions
from .study import FORMS

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Riesenhuber & Poggio: the invariance of view-tuned units",
    "These claims are judged on HMAX alone, by the mean over its units. A range reaches IT's if it"
    " is no more than 25% below it. AI Memo 2001-034 says that its S1 keeps the 1999 model's"
    " properties, and shows no data: we take that to mean within 25%.",
    ("paperclips",),
)
_TOLERANCE = 0.25


def paperclip_claims(result: xr.Dataset | None) -> list[Claim]:
    means: dict[str, dict[str, float]] = {}
    if result is not None and provenance_of(result).sha256 is None:
        for layer in layers_of(result):
            at = in_layer(result, layer)
            means[layer] = {name: at[name].to_series().mean() for name in MEASURES}
    claims, reason = [], absent("paperclip study")
    if result is not None:
        reason = "This paperclip study has no HMAX units with that many afferents."
    for count in PaperclipOptions.afferents:
        old, new = (means.get(f"vtu{count}-{form}") for form in FORMS)
        for name, it in IT.items():
            claim = Claim(PAPER, f"{count} afferents, 1999 S1: {MEASURES[name]}", f"as IT's {it}")
            if old:
                claim = claim.judged(f"{old[name]:.3g}", old[name] >= (1 - _TOLERANCE) * it)
            claims.append(claim)
        for name in MEASURES:
            words = f"{count} afferents, the memo's S1: {MEASURES[name]}"
            claim = Claim(PAPER, words, "similar to the 1999 S1's")
            if old and new:
                is_similar = abs(new[name] - old[name]) <= _TOLERANCE * old[name]
                claim = claim.judged(f"{new[name]:.3g} against {old[name]:.3g}", is_similar)
            claims.append(claim)
    return [claim if claim.measured else claim._replace(reason=reason) for claim in claims]
