"""What the two papers claim, beside what was measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import boundary, memo
from .efficacy import efficacy
from .results import in_layer, is_trained_caffenet, layers_of, provenance_of
from .sharpness import angle_between

if TYPE_CHECKING:
    import xarray as xr

REPRODUCES, DIFFERS, NOT_RUN, NOT_JUDGED = "reproduces", "differs", "not run", "not judged"
#: Maxima grow with the number of images, so Figure 7 is judged only near the paper's 50,000.
PAPER_IMAGES = range(45_000, 55_001)
#: From one layer's results: what was measured, and whether it agrees.
Test = Callable[[Any], tuple[object, bool]]


class Claim(NamedTuple):
    claim: str
    paper: str
    measured: str = ""
    verdict: str = NOT_RUN


def _judged(claim: str, paper: object, measured: object, agrees: bool) -> Claim:
    return Claim(claim, _text(paper), _text(measured), REPRODUCES if agrees else DIFFERS)


def _text(value: object) -> str:
    return (", ".join(map(str, value)) or "none") if isinstance(value, list | tuple) else str(value)


def _equal(paper: object, measure: Callable[[Any], object]) -> tuple[object, Test]:
    return paper, lambda at: (measure(at), measure(at) == paper)


def _percent(chosen: Any) -> str:
    return f"{float(np.mean(chosen)):.0%}"


def _meeting(criterion: str, *units: int) -> tuple[object, Test]:
    return _equal(list(units), lambda at: [unit for unit in units if at[criterion][unit]])


def _rightmost(at: xr.Dataset) -> list[int]:
    lax = np.flatnonzero(at["lax"].values)
    return lax[np.argsort(-at["above_sharp"].values[lax])].tolist()


def _placed(units: dict[int, int]) -> tuple[object, Test]:
    """Units at given places, counted from the right of Figure 5."""
    return _equal(
        list(units.values()), lambda at: [u for p in units for u in _rightmost(at)[p - 1 : p]]
    )


def _b_max_shares(at: xr.Dataset) -> list[str]:
    b_max = at["b_max"].values
    return [_percent(b_max == 0), _percent((b_max > 0) & (b_max < 32)), _percent(b_max == 32)]


def _commonest(at: xr.Dataset) -> int:
    return int(np.bincount(at["b_max"].values).argmax())


def _unit_118(at: xr.Dataset) -> str:
    sign = "negative" if at["maximum"][0, 118] < 0 else "positive"
    return f"{sign}, {int(at['b_max'][118])}"


def _unit_41(at: xr.Dataset) -> tuple[str, bool]:
    unit = at.isel(neuroid=41)
    mean, rival = float(unit["mean"].sel(blur=unit["b_max"])), float(unit["maximum"][[0, -1]].max())
    strict = bool(unit["strict"])
    return f"{'yes' if strict else 'no'}: mean {mean:.2f} against {rival:.2f}", strict


_BLUR: list[tuple[str, int, str, tuple[object, Test]]] = [
    ("conv2", 31, "b_max is 0, intermediate, 32", _equal(["62%", "28%", "10%"], _b_max_shares)),
    ("conv2", 31, "lax units", _equal(28, lambda at: int(at["lax"].sum()))),
    ("conv2", 31, "strict units", _equal(7, lambda at: int(at["strict"].sum()))),
    ("conv2", 31, "named units that are strict", _meeting("strict", 6, 58, 77, 118)),
    ("conv2", 31, "unit 41 is strict", ("yes", _unit_41)),
    ("conv2", 31, "named units that are lax", _meeting("lax", 27, 80, 99, 103)),
    ("conv2", 31, "right-most in Figure 5A", _placed({1: 118, 2: 58, 3: 6})),
    ("conv2", 31, "boundary units that are missed",
     _equal([115, 203], lambda at: [u for u in (115, 203) if not at["lax"][u]])),
    ("conv2", 31, "unit 118 at b = 0, and its b_max", _equal("negative, 4", _unit_118)),
    ("conv2", 31, "b_max of units 19 and 164",
     _equal([0, 32], lambda at: at["b_max"].values[[19, 164]].tolist())),
    ("conv3", 31, "strict units", _equal("11%", lambda at: _percent(at["strict"]))),
    ("conv3", 31, "1st, 2nd and 4th from the right in Figure 5B", _placed({1: 159, 2: 52, 4: 302})),
    ("conv3", 31, "named unit that is strict", _meeting("strict", 48)),
    ("conv4", 31, "strict units", _equal("9%", lambda at: _percent(at["strict"]))),
    ("conv4", 31, "1st and 3rd from the right in Figure 5C", _placed({1: 177, 3: 162})),
    ("conv5", 31, "1st and 3rd from the right in Figure 5D", _placed({1: 26, 3: 99})),
    ("conv5", 31, "commonest b_max", _equal(32, _commonest)),
    ("fc7", 31, "commonest b_max", _equal(32, _commonest)),
    ("fc7", 155, "named units that are strict", _meeting("strict", 3240, 4064)),
    ("fc8", 155, "strict units", _equal(36, lambda at: int(at["strict"].sum()))),
    ("fc8", 155, "named units that are strict",
     _meeting("strict", 29, 230, 508, 585, 626, 819, 820, 948)),
]  # fmt: skip


def _trained(result: xr.Dataset | None) -> xr.Dataset | None:
    """No other weights may stand in for the paper's."""
    return result if result is not None and is_trained_caffenet(result) else None


def blur_claims(result: xr.Dataset | None) -> list[Claim]:
    """A figure reproduces if it is the paper's at the precision that the paper prints."""
    result, claims = _trained(result), []
    for layer, size, words, (paper, test) in _BLUR:
        name = f"{layer}, size {size}: {words}"
        if result is None or layer not in layers_of(result) or size not in result["size"]:
            claims.append(Claim(name, _text(paper)))
        else:
            claims.append(_judged(name, paper, *test(in_layer(result, layer).sel(size=size))))
    return claims


def efficacy_claims(blur: xr.Dataset | None, scan: xr.Dataset | None) -> list[Claim]:
    """The paper does not say which size Figure 7 shows, so both are given and either may agree."""
    blur, scan, claims = _trained(blur), _trained(scan), []
    for layer, part, paper, agrees in (
        ("conv2", "first half", "above 33%", lambda ratio: ratio > 0.33),
        ("fc7", "all", "below 10%", lambda ratio: ratio < 0.1),
        ("fc8", "all", "below 10%", lambda ratio: ratio < 0.1),
    ):
        units = "achromatic units" if part != "all" else "units"
        claim = Claim(f"{layer}: shapes drive {units}, against 50,000 images", paper)
        if (
            blur is not None
            and scan is not None
            and layer in {*layers_of(blur)} & {*layers_of(scan)}
        ):
            ratios = {s: efficacy(blur, scan, s)[layer][part] for s in blur["size"].values.tolist()}
            images = provenance_of(scan).about["images_read"]
            measured = ", ".join(f"{ratio:.0%} at size {size}" for size, ratio in ratios.items())
            measured += f", against {images:,} images"
            claim = _judged(claim.claim, paper, measured, any(map(agrees, ratios.values())))
            claim = claim if images in PAPER_IMAGES else claim._replace(verdict=NOT_JUDGED)
        claims.append(claim)
    return claims


def boundary_claims(result: xr.Dataset | None) -> list[Claim]:
    primary, secondary = boundary.PAPER_COUNTS
    claims = [
        Claim("conv2: boundary units", f"{primary} primary and {secondary} secondary, by eye"),
        Claim(
            "conv2: named boundary units, in the top fifth by index", _text(boundary.PAPER_BOUNDARY)
        ),
        Claim("conv2: other example units, below the top fifth", _text(boundary.PAPER_OTHERS)),
        Claim("conv2: sharp side of units 41, 27, 115, within 45 degrees", "45, 225, 225"),
    ]
    result = _trained(result)
    if result is None or "conv2" not in layers_of(result):
        return claims
    at = in_layer(result, "conv2")
    top = np.argsort(-at["index"].values)[: at.sizes["neuroid"] // 5]
    inside = [unit for unit in boundary.PAPER_BOUNDARY if unit in top]
    outside = [unit for unit in boundary.PAPER_OTHERS if unit not in top]
    sides = at["sharp_side_deg"].values[list(boundary.PAPER_SIDES)]
    errors = angle_between(sides, np.array(list(boundary.PAPER_SIDES.values())))
    count = int((at["class"] == "boundary").sum())
    return [
        claims[0]._replace(
            measured=f"{count} by our rule",
            verdict=REPRODUCES if primary <= count <= primary + secondary else DIFFERS,
        ),
        _judged(*claims[1][:2], inside, len(inside) == len(boundary.PAPER_BOUNDARY)),
        _judged(*claims[2][:2], outside, len(outside) == len(boundary.PAPER_OTHERS)),
        _judged(*claims[3][:2], [round(float(side)) for side in sides], bool((errors <= 45).all())),
    ]


def memo_claims(result: xr.Dataset | None) -> list[Claim]:
    """Judged only for HMAX on random contours, with the memo's settings."""
    names = [f"{transform} reversal: mean rank correlation" for transform in memo.TRANSFORMS]
    claims = [Claim(name, f"{value:g}") for name, value in zip(names, memo.PUBLISHED, strict=True)]
    claims.append(Claim("the order is contrast, mirror, figure-ground", "yes"))
    if result is None or result.attrs["weights_sha256"] != "none":
        return claims
    means, settings = memo.set_means(result), provenance_of(result).settings
    ordered = memo.in_order(means)
    spread = [f" +/- {sd:.2f}" * (len(means) > 1) for sd in means.std(axis=0)]
    found = [
        _judged(*claim[:2], f"{mean:.2f}{sd}", round(mean, 2) == value)
        for claim, mean, sd, value in zip(
            claims, means.mean(axis=0), spread, memo.PUBLISHED, strict=False
        )
    ]
    measured = f"in {ordered.sum()} of {len(ordered)} sets"
    found.append(_judged(*claims[3][:2], measured, ordered.mean() > 0.5))
    if (settings["shapes"], settings["afferents"], settings["layer"]) == ("random", 50, "c2"):
        return found
    return [claim._replace(verdict=NOT_JUDGED) for claim in found]


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``blur-claims.csv``."""
    yield dict(zip(Claim._fields, zip(*blur_claims(result), strict=True), strict=True))
