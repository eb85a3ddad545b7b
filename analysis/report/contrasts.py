"""A network's value beside those of its controls, for one measure in one layer."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..running.controls import measures_of
from ..running.statistics import holm

if TYPE_CHECKING:
    import xarray as xr

SIGNIFICANT = 0.05
#: How a verdict starts if the network beats every kind of control that was run.
BEATS_ALL = "beats all"
RULE = (
    "p is the network's rank among one kind of control: an exact test that its value is the larger."
    f" It beats that kind if p < {SIGNIFICANT} after Holm's correction for the measures of its"
    " layer. Where the seeds are too few for that, p is uncorrected, and the verdict says so."
)


class RankTest(NamedTuple):
    """The network against one kind of control.

    Attributes:
        values: the controls'.
        p: the exact one-sided rank test.
        holm_p: that after Holm's correction; NaN if no value could then pass, for want of seeds.
    """

    values: np.ndarray
    p: float
    holm_p: float

    @property
    def can_pass(self) -> bool:
        return not np.isnan(self.p) and 1 / (1 + self.values.size) < SIGNIFICANT

    @property
    def passes(self) -> bool:
        return (self.p if np.isnan(self.holm_p) else self.holm_p) < SIGNIFICANT

    @property
    def words(self) -> str:
        if np.isnan(self.p):
            return "no value"
        corrected = "" if np.isnan(self.holm_p) else f", corrected {self.holm_p:.3g}"
        spread = f"{_brief(self.values.min())} to {_brief(self.values.max())}"
        return f"{spread} (p = {self.p:.3g}{corrected})"


class Contrast(NamedTuple):
    """One measure in one layer: the network's value, and its test against each kind of control."""

    name: str
    measure: str
    place: dict[str, Any]
    value: float
    tests: dict[str, RankTest]

    @property
    def where(self) -> str:
        return place_in_words(self.place)

    @property
    def shown(self) -> str:
        return _brief(self.value)

    @property
    def beats_all(self) -> bool:
        return all(test.passes for test in self.tests.values())

    @property
    def verdict(self) -> str:
        """The kinds that the network beats, those that it does not, and those that cannot tell."""
        tests = self.tests.items()
        beaten = [kind for kind, test in tests if test.passes]
        unbeaten = [kind for kind, test in tests if test.can_pass and not test.passes]
        empty = [kind for kind, test in tests if np.isnan(test.p)]
        too_few = [kind for kind in self.tests if kind not in (*beaten, *unbeaten, *empty)]
        uncorrected = [kind for kind in beaten if np.isnan(self.tests[kind].holm_p)]
        parts = {
            f"{BEATS_ALL}:" if self.beats_all and len(beaten) > 1 else "beats": beaten,
            "does not beat": unbeaten,
            "too few seeds to test against": too_few,
            "no value to compare with": empty,
            "too few seeds for Holm's correction against": uncorrected,
        }
        return "; ".join(f"{words} {', '.join(kinds)}" for words, kinds in parts.items() if kinds)


def _brief(value: float) -> str:
    if np.isnan(value):
        return "none"
    return f"{value:.0f}" if value == round(value) else f"{value:.3g}"


def places(values: xr.DataArray) -> Iterator[dict[str, Any]]:
    """Each combination of labels along the dimensions that the network's own value has."""
    names = [str(name) for name in values.dims if name not in ("kind", "seed")]
    for levels in itertools.product(*(values[name].values.tolist() for name in names)):
        yield dict(zip(names, levels, strict=True))


def place_in_words(place: Mapping[str, Any]) -> str:
    factors = (f"{name} {level}" for name, level in place.items() if name != "layer")
    return ", ".join([place["layer"], *factors])


def contrasts(result: xr.Dataset) -> list[Contrast]:
    """Every measure in every layer. A layer's tests against one kind are corrected together."""
    kinds, found = result["kind"].values.tolist(), []
    for name in measures_of(result):
        for place in places(result[name]):
            value, controls, p = (
                result[variable].sel(place) for variable in (f"network_{name}", name, f"p_{name}")
            )
            by_kind = zip(kinds, controls.transpose("kind", "seed").values, p.values, strict=True)
            tests = {kind: RankTest(x[~np.isnan(x)], float(p), np.nan) for kind, x, p in by_kind}
            words = result[name].attrs.get("long_name", name)
            found.append(Contrast(name, words, place, float(value), tests))
    for layer, kind in itertools.product(result["layer"].values, kinds):
        family = [c.tests for c in found if c.place["layer"] == layer]
        family = [tests for tests in family if not np.isnan(tests[kind].p)]
        for tests, corrected in zip(family, holm([t[kind].p for t in family]), strict=True):
            if len(family) / (1 + tests[kind].values.size) < SIGNIFICANT:
                tests[kind] = tests[kind]._replace(holm_p=float(corrected))
    return found
