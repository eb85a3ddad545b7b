"""The tables, summary and figure that set a network against its controls, for any experiment."""

from __future__ import annotations

import functools
import itertools
import textwrap
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.old_meanings import old_meaning
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..running.controls import DEAD, job_class, measures_of, seed_count
from .contrasts import RULE, contrasts
from .experiment import Experiment
from .figures import FigureSpec

if TYPE_CHECKING:
    import xarray as xr

_KINDS = {
    "untrained": "untrained",
    "shuffled": "shuffled in every layer",
    "layer": 'shuffled in the recorded layer alone ("layer")',
}
_DEAD_UNITS = "dead units, which none of 128 dead-leaves images excites (the controls' medians)"


def _each_control(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    names = [*measures_of(result), *([DEAD] if DEAD in result else [])]
    measures = result[names].reset_coords(drop=True)
    factors = [name for name in measures.dims if name not in ("kind", "seed", "layer")]
    frame = measures.to_dataframe(["kind", "seed", *factors, "layer"]).reset_index()
    count = functools.partial(seed_count, provenance_of(result))
    frame = frame[frame["seed"] < list(map(count, frame["kind"], frame["layer"]))]
    frame = frame.astype({name: result[f"network_{name}"].dtype for name in names})
    yield {name: frame[name].to_numpy() for name in frame}


def _tests(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    factors = [str(name) for name in result.dims if name not in ("kind", "seed", "layer")]
    for contrast in contrasts(result):
        row = {name: contrast.place.get(name, "") for name in (*factors, "layer")}
        row |= {"measure": contrast.name, "network": contrast.value}
        for kind, test in contrast.tests.items():
            spread = np.quantile(test.values, [0, 0.5, 1]) if test.values.size else [np.nan] * 3
            row |= zip((f"{kind}_{n}" for n in ("min", "median", "max")), spread, strict=True)
            row |= {f"{kind}_p": test.p, f"{kind}_holm_p": test.holm_p}
        yield row | {"verdict": contrast.verdict}


def _counts(provenance: Provenance) -> dict[str, str]:
    """For each kind that was run, the number of its controls in words."""
    seeds, by_layer = (provenance.settings.get(name) for name in ("controls", "layer_controls"))
    if isinstance(by_layer, Mapping):
        low, high = min(by_layer.values()), max(by_layer.values())
        by_layer = high if low == high else f"{low} to {high}"
    counts = zip(_KINDS, (seeds, seeds, by_layer), strict=True)
    return {kind: str(count) for kind, count in counts if count}


def _note(result: xr.Dataset) -> str:
    kinds = (f"{count} {_KINDS[kind]}" for kind, count in _counts(provenance_of(result)).items())
    return f"The controls are {'; '.join(kinds)}. {RULE}"


def _dead_units(result: xr.Dataset) -> Iterator[str]:
    """For each layer, the network's share of dead units and each kind's median share."""
    for layer in result["layer"].values if DEAD in result else ():
        at = result.sel(layer=layer)
        if not np.isnan(own := float(at[f"network_{DEAD}"])):
            medians = at[DEAD].median("seed").to_series()
            shares = ", ".join(f"{kind} {share:.0%}" for kind, share in medians.items())
            yield f"{layer}: {own:.0%}; {shares}"


def overview(experiment: Controls, result: xr.Dataset) -> dict[str, Any]:
    """The table of an experiment against its controls, for the report's first page."""
    return {
        "title": f"{experiment.title}, against the controls",
        "note": f"{_note(result)} {old_meaning(result)}",
        "kinds": result["kind"].values.tolist(),
        "rows": contrasts(result),
        "dead_heading": _DEAD_UNITS,
        "dead": list(_dead_units(result)),
    }


class Controls(Experiment):
    """The result of another experiment's ``--controls``."""

    def __init__(self, controlled: Experiment, result: str) -> None:
        self._controlled, self.title = controlled, controlled.title
        self.job = job_class(result)
        self._name, self.sources = self.job.name, self.job.goes_with

    def describe(self, provenance: Provenance) -> str:
        counts = ", ".join(f"{count} {kind}" for kind, count in _counts(provenance).items())
        return f"{counts}: {self._controlled.describe(provenance)}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {f"{self._name}.csv": _each_control, f"{self._name}-tests.csv": _tests}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"{self.title}, {weights_label(result)}, against its controls."
        yield from textwrap.wrap(_note(result), 100, initial_indent="  ", subsequent_indent="  ")
        for name, group in itertools.groupby(contrasts(result), lambda contrast: contrast.measure):
            yield f"  {name}"
            for contrast in group:
                spreads = ", ".join(f"{kind} {test.words}" for kind, test in contrast.tests.items())
                yield f"    {contrast.where}: {contrast.shown}; {spreads}"
                yield f"      {contrast.verdict}"
        if dead := list(_dead_units(result)):
            yield f"  {_DEAD_UNITS}"
            yield from (f"    {line}" for line in dead)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import spreads

        yield FigureSpec(
            self._name,
            "Against the controls",
            f"Each small point is one control ({self.describe(provenance_of(result))}). The"
            f" network's mark is filled where it beats every kind. {RULE}",
            [self._name],
            lambda: spreads.against_controls(result),
            beside_control=False,
        )
