"""The colour study's table, figure and atlas entries. ``blur --colours`` runs it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..blur.coloured import ColourStudy, unit_table
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import BLUE, GREEN, INK, ORANGE, RED
from ..report.panels import Column, Curve, Line, Panel
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance
from ..results.tables import Table
from .recovery import recoveries

if TYPE_CHECKING:
    import xarray as xr


_COLUMNS = {
    "grey_only_suppresses": "suppressed",
    "responds_to_colour": "responds",
    "best_colour": "best_colour",
    "colour_maximum": "colour_maximum",
}

TERMS = {
    "best_colour": Term(
        "Best colour", "The colours of shape and background that give the largest response."
    ),
    "colour_maximum": Term(
        "Largest response to a coloured shape", "Over all the colours, shapes and blurs."
    ),
    "grey_only_suppresses": Term(
        "Grey shapes only suppress",
        "No grey shape excites the unit by a tenth of the deepest suppression, relative to a"
        " blank field.",
    ),
    "responds_to_colour": Term(
        "Only colour excites",
        "Grey shapes only suppress the unit, and a coloured shape excites it by half of that"
        " suppression, to above 0.",
    ),
}


def _recoveries(
    coloured: xr.Dataset, results: Results
) -> dict[tuple[int, str], dict[str, np.ndarray]]:
    grey = results.get("blur")
    return {} if grey is None else recoveries(grey, coloured)


class Colour(Experiment):
    title = "The blur study in colour"
    terms = TERMS
    job = ColourStudy

    def describe(self, provenance: Provenance) -> str:
        layers, sizes, colours = (provenance.settings[n] for n in ("layers", "sizes", "colours"))
        return f"{', '.join(layers)}; sizes {', '.join(map(str, sizes))}; {len(colours)} colours"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"colour-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        return (f"  {line}" for line in self.findings(result, results))

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for (size, layer), recovered in _recoveries(result, results).items():
            yield (
                f"{layer}, size {size}: grey shapes only suppress {recovered['suppressed'].sum()}"
                f" units, and {recovered['responds'].sum()} of them respond to colour."
            )

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if _recoveries(result, results):
            yield FigureSpec(
                "colour",
                "Units that grey shapes only suppress",
                "Grey: no grey shape excites the unit by a tenth of the deepest suppression."
                " Green: a coloured shape excites it by half of that suppression, to above 0."
                " Both are relative to a blank field.",
                ["colour", "blur"],
                lambda: figures.colour_recovery(results["blur"], result),
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for (size, _), recovered in _recoveries(layer, results).items():
            for name, measure in _COLUMNS.items():
                yield Column(name, recovered[measure], ("shape size", size))

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        peaks = layer["maximum"].max("blur").transpose("size", "neuroid", "colour").values
        colours = itertools.cycle([INK, ORANGE, BLUE, GREEN, RED])
        lines = [
            Line(f"size {size}", values, colour, "dots")
            for size, values, colour in zip(layer["size"].values, peaks, colours, strict=False)
        ]
        curve = Curve("The largest response", layer["colour"].values.tolist(), "Colour", lines)
        yield Panel("Coloured shapes", [curve])


EXPERIMENT = Colour()
