"""What Pospisil, Pasupathy & Bair claim of CaffeNet, beside what was measured."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..blur.claims import obstacle
from ..report.claims import Claim, Paper, absent, named, text
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .study import OURS

if TYPE_CHECKING:
    import xarray as xr

PAPER = Paper(
    "Pospisil, Pasupathy & Bair: curvature and translation invariance",
    "These claims are measured on trained CaffeNet alone, or on its untrained control where they"
    " say so. A fit is judged only with the lab's descriptors, and a share of all units only with"
    " --layers all."
    " APC r is the fit of a model of angular position and curvature, and TI is translation"
    " invariance.",
    ("curvature",),
    "curvature-population",
)
#: The digest of the Pasupathy lab's table of descriptors.
LABS = "b4ed11a0895234b0"
#: Of 109 V4 cells' fits, and of 39 cells' invariance.
V4_MEDIAN_R, V4_BEST_R, V4_BEST_TI = 0.48, 0.80, 0.97
#: The paper's line between poorer and better fits.
GOOD_R = 0.5
#: The units of the paper's Table 1, each with its r and its TI.
TABLE_1 = {
    "conv2": {108: (0.67, 0.76), 113: (0.76, 0.70), 126: (0.67, 0.81)},
    "conv3": {20: (0.68, 0.90), 156: (0.67, 0.79), 334: (0.73, 0.74)},
    "conv4": {203: (0.71, 0.77)},
    "conv5": {144: (0.65, 0.89), 161: (0.72, 0.85)},
    "fc6": {3030: (0.73, 0.89)},
    "fc7": {3192: (0.75, 0.91), 3591: (0.78, 0.89), 3639: (0.76, 0.92)},
    "fc8": {271: (0.73, 0.91), 433: (0.70, 0.91), 722: (0.72, 0.93)},
}
_MAIN = tuple(TABLE_1)
#: In all of CaffeNet's sublayers, with and without the probabilities.
_ALL_UNITS = 22_096, 21_096


class _Test(NamedTuple):
    """A claim on some ``layers``, or with none on all. ``measure`` gives values and a verdict."""

    words: str
    paper: str
    rule: str
    layers: Sequence[str]
    measure: Callable[[xr.Dataset], tuple[str, bool]]
    is_fit: bool = False
    units: tuple[str, ...] = ()


def descriptors_used(result: xr.Dataset) -> str:
    source = provenance_of(result).settings["descriptors"]
    known = {OURS: "our own descriptors", LABS: "the lab's descriptors"}
    return known.get(source, f"the descriptors of a table with digest {source}")


def _two_places(values: Sequence[float] | np.ndarray) -> str:
    return text([f"{value:.2f}" for value in values])


def _table_1(layer: str, name: str) -> _Test:
    units, is_fit = list(TABLE_1[layer]), name == "apc_r"
    published = [r if is_fit else ti for r, ti in TABLE_1[layer].values()]

    def measure(result: xr.Dataset) -> tuple[str, bool]:
        values = in_layer(result, layer)[name].values[units]
        return _two_places(values), bool((abs(values - published) <= 0.01).all())

    words = f"{layer}: {'APC r' if is_fit else 'TI'} of {text([f'#{unit}' for unit in units])}"
    return _Test(
        words,
        _two_places(published),
        "each within 0.01",
        [layer],
        measure,
        is_fit,
        named(layer, units),
    )


def _medians(result: xr.Dataset, name: str) -> np.ndarray:
    """For the main layers, among the units that the paper keeps: those as sparse as V4's cells."""
    kept = result.assign({name: result[name].where(result["v4_kurtosis"])})
    return np.array([in_layer(kept, layer)[name].to_series().median() for layer in _MAIN])


def _fits_beat_v4(result: xr.Dataset) -> tuple[str, bool]:
    medians = _medians(result, "apc_r")
    return _two_places(medians), bool((medians > V4_MEDIAN_R).all())


def _none_beats_v4(result: xr.Dataset) -> tuple[str, bool]:
    best = result["apc_r"].where(result["v4_kurtosis"]).to_series().max()
    return f"at most {best:.2f}", bool(best < V4_BEST_R)


def _deep_layers_are_invariant(result: xr.Dataset) -> tuple[str, bool]:
    medians, deep = _medians(result, "ti"), _MAIN.index("conv5")
    return _two_places(medians), bool(medians[deep:].min() > medians[:deep].max())


def _share(
    words: str,
    published: float,
    members: Callable[[xr.Dataset], xr.DataArray],
    is_fit: bool = False,
) -> _Test:
    def measure(result: xr.Dataset) -> tuple[str, bool]:
        share = float(members(result).mean())
        where = "" if _is_whole(result) else f" in {', '.join(layers_of(result))}"
        return f"{share:.0%}{where}", abs(share - published) <= 0.02

    return _Test(words, f"{published:.0%}", "within 2 in 100", [], measure, is_fit)


def _is_whole(result: xr.Dataset) -> bool:
    return result.sizes["neuroid"] in _ALL_UNITS


def _trained_tests() -> Iterator[_Test]:
    for layer in _MAIN:
        yield from (_table_1(layer, name) for name in ("apc_r", "ti"))
    main, kept = "conv2 to fc8", ", among the units that are as sparse as V4's cells"
    paper, rule = f"above V4's {V4_MEDIAN_R}", f"above it in every layer{kept}"
    yield _Test(f"{main}: median APC r", paper, rule, _MAIN, _fits_beat_v4, is_fit=True)
    paper, rule = f"below V4's {V4_BEST_R:.2f}", f"below it in every layer{kept}"
    yield _Test(f"{main}: best APC r", paper, rule, _MAIN, _none_beats_v4, is_fit=True)
    paper = "highest from conv5 on, and only there as high as V4's"
    rule = f"every layer from conv5 on is above every layer before it{kept}"
    yield _Test(f"{main}: median TI", paper, rule, _MAIN, _deep_layers_are_invariant)
    yield _share("all layers: units that answer no shape", 0.13, lambda x: x.shapes_answered == 0)
    yield _share("all layers: units that answer one shape", 0.07, lambda x: x.shapes_answered == 1)


def _judged(test: _Test, result: xr.Dataset | None, reason: str) -> Claim:
    claim = Claim(PAPER, test.words, test.paper, reason=reason, rule=test.rule, units=test.units)
    if result is None or reason:
        return claim
    measured, agrees = test.measure(result)
    unless = "" if test.layers or _is_whole(result) else "The paper's share needs --layers all."
    if test.is_fit:
        measured += f", with {descriptors_used(result)}"
        if provenance_of(result).settings["descriptors"] != LABS:
            unless = "The paper's fit needs its lab's descriptors: give them as --descriptors."
    return claim.judged(measured, agrees, unless=unless)


def curvature_claims(result: xr.Dataset | None, control: xr.Dataset | None = None) -> list[Claim]:
    """The paper's claims, judged on a folder's result and on its untrained control's."""
    held = (x for x in (result, control) if x is not None)
    untrained = next(
        (x for x in held if provenance_of(x).about.get("weights_source") == "untrained"), None
    )
    well_fit = _share(
        f"untrained layers: units with APC r over {GOOD_R}", 0.14, lambda x: x.apc_r > GOOD_R, True
    )
    claims = [
        _judged(test, result, obstacle(result, "curvature study", test.layers))
        for test in _trained_tests()
    ]
    reason = absent("curvature study of the untrained control") if untrained is None else ""
    commands = ("curvature --weights untrained --layers all",)
    return [*claims, _judged(well_fit, untrained, reason)._replace(commands=commands)]
