"""What Entezari & Bair claim of the blurred shapes, beside what was measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..report.claims import Claim, Paper, absent, named, text
from ..results.provenance import is_trained_caffenet, weights_label
from ..results.units import in_layer, layers_of
from .criteria import dynamic_range

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Entezari & Bair: blur selectivity",
    "These claims are judged on trained CaffeNet alone."
    " b_max is the blur at which a unit responds most. A lax unit prefers an intermediate blur to"
    " both ends on average, and a strict unit's mean there beats every response at the ends.",
    ("blur",),
    "blur-figure-4",
)


class _Test(NamedTuple):
    """``measure`` takes one layer's results, and gives what was measured and whether it agrees.

    ``units`` are those that the claim names, and ``figure`` is the paper's that shows it.
    """

    paper: object
    rule: str
    measure: Callable[[Any], tuple[object, bool]]
    units: Sequence[int] = ()
    figure: int = 4


def _equal(
    paper: object, measure: Callable[[Any], object], units: Sequence[int] = (), figure: int = 4
) -> _Test:
    rule = "the same as the paper's, at the precision that it prints"
    return _Test(paper, rule, lambda at: (measure(at), measure(at) == paper), units, figure)


def _percent(chosen: Any) -> str:
    return f"{float(np.mean(chosen)):.0%}"


def _meeting(criterion: str, *units: int) -> _Test:
    return _equal(list(units), lambda at: [unit for unit in units if at[criterion][unit]], units)


def _rightmost(at: xr.Dataset) -> list[int]:
    lax = np.flatnonzero(at["lax"].values)
    return lax[np.argsort(-at["above_sharp"].values[lax])].tolist()


def _placed(units: dict[int, int]) -> _Test:
    """Units at given places, counted from the right of Figure 5."""
    paper = list(units.values())
    return _equal(paper, lambda at: [u for p in units for u in _rightmost(at)[p - 1 : p]], paper, 5)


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


_BLUR: list[tuple[str, int, str, _Test]] = [
    ("conv2", 31, "b_max is 0, intermediate, 32",
     _equal(["62%", "28%", "10%"], _b_max_shares, figure=3)),
    ("conv2", 31, "lax units", _equal(28, lambda at: int(at["lax"].sum()))),
    ("conv2", 31, "strict units", _equal(7, lambda at: int(at["strict"].sum()))),
    ("conv2", 31, "named units that are strict", _meeting("strict", 6, 58, 77, 118)),
    ("conv2", 31, "unit 41 is strict",
     _Test("yes", "its mean at b_max exceeds every response at b = 0 and 32", _unit_41, [41])),
    ("conv2", 31, "named units that are lax", _meeting("lax", 27, 80, 99, 103)),
    ("conv2", 31, "right-most in Figure 5A", _placed({1: 118, 2: 58, 3: 6})),
    ("conv2", 31, "boundary units that are missed",
     _equal([115, 203], lambda at: [u for u in (115, 203) if not at["lax"][u]], [115, 203], 6)),
    ("conv2", 31, "unit 118 at b = 0, and its b_max", _equal("negative, 4", _unit_118, [118], 2)),
    ("conv2", 31, "b_max of units 19 and 164",
     _equal([0, 32], lambda at: at["b_max"].values[[19, 164]].tolist(), [19, 164], 2)),
    ("conv2", 31, "blur of unit 19's largest dynamic range",
     _equal(0, lambda at: int(dynamic_range(at)["b_range"][19]), [19], 2)),
    ("conv3", 31, "strict units", _equal("11%", lambda at: _percent(at["strict"]))),
    ("conv3", 31, "1st, 2nd and 4th from the right in Figure 5B", _placed({1: 159, 2: 52, 4: 302})),
    ("conv3", 31, "named unit that is strict", _meeting("strict", 48)),
    ("conv4", 31, "strict units", _equal("9%", lambda at: _percent(at["strict"]))),
    ("conv4", 31, "1st and 3rd from the right in Figure 5C", _placed({1: 177, 3: 162})),
    ("conv5", 31, "1st and 3rd from the right in Figure 5D", _placed({1: 26, 3: 99})),
    ("conv5", 31, "commonest b_max", _equal(32, _commonest, figure=3)),
    ("fc7", 31, "commonest b_max", _equal(32, _commonest, figure=3)),
    ("fc7", 155, "named units that are strict", _meeting("strict", 3240, 4064)),
    ("fc8", 155, "strict units", _equal(36, lambda at: int(at["strict"].sum()))),
    ("fc8", 155, "named units that are strict",
     _meeting("strict", 29, 230, 508, 585, 626, 819, 820, 948)),
]  # fmt: skip
_ODD_AMONG_EVEN = ("conv2", "conv3", "conv4"), ("conv4", "conv5", "fc6"), ("fc6", "fc7", "fc8")


def has_examples(result: xr.Dataset) -> bool:
    """Whether there are units with the numbers of the paper's examples."""
    return in_layer(result, "conv2").sizes["neuroid"] == 256


def obstacle(
    result: xr.Dataset | None, study: str, layers: Sequence[str], size: int | None = None
) -> str:
    """Why a claim on these layers of trained CaffeNet cannot be measured; empty if it can.

    No other weights may stand in for the paper's.
    """
    if result is None:
        return absent(study)
    if not is_trained_caffenet(result):
        return (
            f"The paper studied trained CaffeNet, and this {study} is of {weights_label(result)}."
        )
    if not set(layers) <= set(layers_of(result)):
        return f"This {study} of {weights_label(result)} holds only {text(layers_of(result))}."
    if size is not None and size not in result["size"]:
        return f"This {study} has no shapes of size {size}."
    return ""


def blur_claims(result: xr.Dataset | None) -> list[Claim]:
    claims = []
    for layer, size, words, (paper, rule, test, units, figure) in _BLUR:
        reason = obstacle(result, "blur study", [layer], size)
        claim = Claim(
            PAPER, f"{layer}, size {size}: {words}", text(paper), reason=reason, rule=rule
        )
        claim = claim._replace(figure=f"blur-figure-{figure}", units=named(layer, units))
        if result is not None and not reason:
            claim = claim.judged(*test(in_layer(result, layer).sel(size=size)))
        claims.append(claim)
    return [*claims, *(_odd_layer(result, *layers) for layers in _ODD_AMONG_EVEN)]


def _odd_layer(result: xr.Dataset | None, *layers: str) -> Claim:
    """A unit that every shape suppresses responds most where the blur leaves least of them."""
    below, odd, above = layers
    words = f"{odd}, size 31: more suppression (b_max 32) than in {below} and {above}"
    reason = obstacle(result, "blur study", layers, 31)
    rule = "a larger share of units with b_max 32 than in both even neighbours"
    claim = Claim(
        PAPER, words, "stronger in odd layers", reason=reason, rule=rule, figure="blur-figure-3"
    )
    if result is None or reason:
        return claim
    blurriest = {x: in_layer(result, x)["b_max"].sel(size=31).values == 32 for x in layers}
    is_stronger = blurriest[odd].mean() > max(blurriest[below].mean(), blurriest[above].mean())
    return claim.judged([f"{x} {_percent(blurriest[x])}" for x in layers], is_stronger)


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``blur-claims.csv``."""
    claims = blur_claims(result)
    columns = "claim", "paper", "measured", "verdict", "rule", "reason"
    yield {name: [getattr(claim, name) for claim in claims] for name in columns}
