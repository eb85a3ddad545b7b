"""What Riesenhuber & Poggio, and the memo, claim of view-tuned units, beside what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stimuli.paperclips import LARGEST_WHOLE, SWEEPS

from ..report.claims import Claim, Paper, absent
from ..results.provenance import provenance_of
from ..results.units import by_layer
from .measures import IT, MEASURES, RANGES, mean_interval, reaches_an_end
from .options import PaperclipOptions
from .study import FORMS

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Riesenhuber & Poggio: the invariance of view-tuned units",
    "These claims are judged on HMAX alone, by the mean over its units. Brackets hold its 95%"
    " bootstrap interval. AI Memo 2001-034 says that its S1 keeps the 1999 model's properties, and"
    " shows no data, so the 25% is ours.",
    ("paperclips",),
    "paperclips-invariance",
)
_LOW, _HIGH = 0.75, 1.25
_RULE = "the whole interval lies within 25% of {}; it differs if the whole interval lies outside"
#: With more of the units at an end of the sweep, their mean is only a lower limit.
_MOST_AT_AN_END = 0.1
_POSITION = "position_range_deg"
_FRAME = "HMAX pools over its whole frame, so this range measures the frame and not the units."


def _cut_short(units: xr.Dataset, name: str) -> str:
    """How the end of a sweep limits a range; empty if it hardly does."""
    if name not in RANGES:
        return ""
    (sweep, *_), count = RANGES[name], units.sizes["neuroid"]
    values, end = units[SWEEPS[sweep][0]].values, "an end of the sweep"
    is_shown_whole = np.ones(len(values), bool)
    if sweep == "size":
        is_shown_whole, end = values <= LARGEST_WHOLE, "the largest size that the frame holds"
    at_end = reaches_an_end(values[is_shown_whole], units[sweep].values[is_shown_whole]).sum()
    if at_end <= _MOST_AT_AN_END * count:
        return ""
    return f"{at_end} of {count} units reach {end}, so the mean is only a lower limit."


def _judged(claim: Claim, measured: str, ratios: np.ndarray, unless: str) -> Claim:
    """``ratios`` are the ends of the interval, as shares of what they should equal."""
    low, high = ratios
    is_inside, is_outside = low >= _LOW and high <= _HIGH, high < _LOW or low > _HIGH
    if not (unless or is_inside or is_outside):
        unless = "The interval lies partly within 25% and partly outside: add --seeds."
    return claim.judged(measured, is_inside, unless=unless)


def _beside_it(claim: Claim, units: xr.Dataset, name: str) -> Claim:
    low, high = ends = mean_interval(units[name].values)
    # A lower limit that is already too high settles the matter.
    unless = "" if low > _HIGH * IT[name] else _cut_short(units, name)
    measured = f"{float(units[name].mean()):.3g} ({low:.3g} to {high:.3g})"
    return _judged(claim, measured, ends / IT[name], _FRAME if name == _POSITION else unless)


def _beside_1999(claim: Claim, units: xr.Dataset, older: xr.Dataset, name: str) -> Claim:
    low, high = ends = mean_interval(units[name].values, older[name].values)
    measured = f"{float(units[name].mean()):.3g} against {float(older[name].mean()):.3g}"
    unless = _FRAME if name == _POSITION else _cut_short(units, name) or _cut_short(older, name)
    return _judged(claim, f"{measured} ({low:.0%} to {high:.0%} of it)", ends, unless)


def paperclip_claims(result: xr.Dataset | None) -> list[Claim]:
    layers: dict[str, xr.Dataset] = {}
    claims, reason = [], absent("paperclip study")
    if result is not None:
        reason = "This paperclip study has no HMAX units with that many afferents."
        layers = dict(by_layer(result)) if provenance_of(result).sha256 is None else {}
    for count in PaperclipOptions.afferents:
        old, new = (layers.get(f"vtu{count}-{form}") for form in FORMS)
        for name, it in IT.items():
            words, rule = f"{count} afferents, 1999 S1: {MEASURES[name]}", _RULE.format("IT's")
            claim = Claim(PAPER, words, f"as IT's {it}", reason=reason, rule=rule)
            claims.append(claim if old is None else _beside_it(claim, old, name))
        for name in MEASURES:
            words = f"{count} afferents, the memo's S1: {MEASURES[name]}"
            rule = _RULE.format("the 1999 S1's")
            claim = Claim(PAPER, words, "similar to the 1999 S1's", reason=reason, rule=rule)
            if old is not None and new is not None:
                claim = _beside_1999(claim, new, old, name)
            claims.append(claim)
    return claims
