"""The tables, summary and figure that set a network against its controls, for any experiment."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..running.controls import job_class, measures_of
from .contrasts import contrasts
from .experiment import Experiment
from .figures import FigureSpec

if TYPE_CHECKING:
    import xarray as xr


def _each_control(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    measures = result[measures_of(result)].reset_coords(drop=True)
    factors = [name for name in measures.dims if name not in ("kind", "seed", "layer")]
    frame = measures.to_dataframe(["kind", "seed", *factors, "layer"]).reset_index()
    yield {name: frame[name].to_numpy() for name in frame}


def _tests(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    factors = [str(name) for name in result.dims if name not in ("kind", "seed", "layer")]
    for contrast in contrasts(result):
        row = {name: contrast.place.get(name, "") for name in (*factors, "layer")}
        row |= {"measure": contrast.name, "network": contrast.value}
        for kind, values in contrast.controls.items():
            spread = np.quantile(values, [0, 0.5, 1]) if values.size else [np.nan] * 3
            row |= zip((f"{kind}_{n}" for n in ("min", "median", "max")), spread, strict=True)
            row[f"{kind}_p"] = contrast.p[kind]
        yield row | {"verdict": contrast.verdict}


def _note(result: xr.Dataset) -> str:
    return (
        f"The range of {result.sizes['seed']} controls of each kind. p is the exact one-sided rank"
        " test that the network exceeds them, with no correction for the number of tests."
    )


def overview(experiment: Controls, result: xr.Dataset) -> dict[str, Any]:
    """The table of an experiment against its controls, for the report's first page."""
    return {
        "title": f"{experiment.title}, against the controls",
        "note": f"{_note(result)} A control changes every layer, so a network may exceed it through"
        " what its lower layers have learnt.",
        "rows": list(contrasts(result)),
    }


class Controls(Experiment):
    """The result of another experiment's ``--controls``."""

    def __init__(self, controlled: Experiment, result: str) -> None:
        self._controlled, self.title = controlled, controlled.title
        self.job = job_class(result)
        self._name, self.sources = self.job.name, self.job.goes_with

    def describe(self, provenance: Provenance) -> str:
        seeds = provenance.settings["controls"]
        return f"{seeds} untrained and {seeds} shuffled: {self._controlled.describe(provenance)}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {f"{self._name}.csv": _each_control, f"{self._name}-tests.csv": _tests}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"{self.title}, {weights_label(result)}, against its controls. {_note(result)}"
        for name, group in itertools.groupby(contrasts(result), lambda contrast: contrast.measure):
            yield f"  {name}"
            for contrast in group:
                spreads = ", ".join(f"{kind} {words}" for kind, words in contrast.spreads.items())
                yield f"    {contrast.where}: {contrast.shown}; {spreads}: {contrast.verdict}"

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import spreads

        yield FigureSpec(
            self._name,
            "Against the controls",
            f"Each small point is one control ({self.describe(provenance_of(result))}). The"
            " network's mark is filled where it exceeds both kinds at p < 0.05, by an exact"
            " one-sided rank test, and open where it does not.",
            [self._name],
            lambda: spreads.against_controls(result),
            beside_control=False,
        )
