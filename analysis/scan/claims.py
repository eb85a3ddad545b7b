"""What Entezari & Bair claim of shapes against natural images (their Figure 7)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..blur.claims import PAPER, obstacle
from ..blur.options import SIZES
from ..report.claims import Claim, other_settings
from ..results.provenance import provenance_of
from ..running.statistics import TIE, spearman
from .efficacy import efficacy

if TYPE_CHECKING:
    import xarray as xr

#: Maxima grow with the number of images, so Figure 7 is judged only near the paper's 50,000.
PAPER_IMAGES = range(45_000, 55_001)
_COMMANDS = "blur", "scan IMAGES"
_CONVOLUTIONS, _CONNECTED = ("conv2", "conv3", "conv4", "conv5"), ("fc6", "fc7", "fc8")
#: Of seven layers in a random order, under 5% give a rank correlation this low.
_FALLING = -0.71
#: From one size's ratios, by layer and part: those that matter, and whether they agree.
_Ratios = dict[str, dict[str, float]]


class _Test(NamedTuple):
    layers: Sequence[str]
    words: str
    paper: str
    rule: str
    measure: Callable[[_Ratios], tuple[Sequence[float], bool]]


def _level(layer: str, units: str, part: str, side: str, limit: float) -> _Test:
    def measure(ratios: _Ratios) -> tuple[Sequence[float], bool]:
        ratio = ratios[layer][part]
        return [ratio], ratio > limit if side == "above" else ratio < limit

    words, paper = f"{layer}: shapes drive {units}, against 50,000 images", f"{side} {limit:.0%}"
    return _Test([layer], words, paper, paper, measure)


def _halves(layer: str) -> _Test:
    def measure(ratios: _Ratios) -> tuple[Sequence[float], bool]:
        achromatic, chromatic = ratios[layer]["first half"], ratios[layer]["second half"]
        return [achromatic, chromatic], achromatic > chromatic

    words = f"{layer}: shapes drive achromatic units, and chromatic ones"
    return _Test([layer], words, "achromatic above chromatic", "the first is the larger", measure)


def _depth(ratios: _Ratios) -> tuple[Sequence[float], bool]:
    means = [float(np.mean([*ratios[x].values()])) for x in (*_CONVOLUTIONS, *_CONNECTED)]
    return means, spearman(np.arange(len(means)), np.array(means), TIE) <= _FALLING


def _tests() -> Iterator[_Test]:
    yield _level("conv2", "achromatic units", "first half", "above", 0.33)
    yield from (_level(layer, "units", "all", "below", 0.1) for layer in ("fc7", "fc8"))
    yield from map(_halves, _CONVOLUTIONS)
    rule = f"a rank correlation with depth of {_FALLING} or less (p < 0.05)"
    words = "conv2 to fc8: shapes drive units, against 50,000 images"
    yield _Test((*_CONVOLUTIONS, *_CONNECTED), words, "less with depth", rule, _depth)


def _not_as_stated(blur: xr.Dataset, scan: xr.Dataset) -> str:
    provenance = provenance_of(scan)
    if provenance.about["images_read"] not in PAPER_IMAGES:
        return "Maxima grow with the number of images, so this needs 45,000 to 55,000 of them."
    sizes = tuple(size for size in SIZES if size in blur["size"])
    stated = {"resize": "lab", "interior": False, "sizes": tuple(SIZES)}
    return other_settings(stated, {"interior": False, **provenance.settings, "sizes": sizes})


def efficacy_claims(blur: xr.Dataset | None, scan: xr.Dataset | None) -> list[Claim]:
    """The paper does not say which of its sizes Figure 7 shows, so either may agree."""
    claims: list[Claim] = []
    by_size: dict[int, _Ratios] = {}
    for layers, words, paper, rule, measure in _tests():
        reason = obstacle(blur, "blur study", layers) or obstacle(scan, "scan", layers)
        rule += ", at either of the paper's sizes"
        claim = Claim(PAPER, words, paper, reason=reason, commands=_COMMANDS, rule=rule)
        claim = claim._replace(figure="blur-figure-7")
        if blur is not None and scan is not None and not reason:
            by_size = by_size or {s: efficacy(blur, scan, s) for s in blur["size"].values.tolist()}
            found = {size: measure(ratios) for size, ratios in by_size.items()}
            measured = "; ".join(
                f"{', '.join(f'{ratio:.0%}' for ratio in ratios)} at size {size}"
                for size, (ratios, _) in found.items()
            )
            measured += f"; against {provenance_of(scan).about['images_read']:,} images"
            either = any(agrees for size, (_, agrees) in found.items() if size in SIZES)
            claim = claim.judged(measured, either, unless=_not_as_stated(blur, scan))
        claims.append(claim)
    return claims
