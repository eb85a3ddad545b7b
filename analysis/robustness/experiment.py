"""The study of robustness: its command, tables, claims, figure and atlas columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.panels import Column
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from .claims import in_words, sublayer_claims
from .study import CHANGES, CRITERIA, ORIGINAL, RobustnessStudy, overlap_table, overlaps, unit_table

if TYPE_CHECKING:
    import xarray as xr

TERMS = {
    "always_lax": Term(
        "Always prefers mid blur (lax)",
        "The unit meets the lax criterion with the original shapes, and also when they are"
        " shifted by a pixel, made 10% smaller or larger, or reversed in polarity.",
    ),
    "always_strict": Term(
        "Always prefers mid blur (strict)",
        "The unit meets the strict criterion with the original shapes, and also when they are"
        " shifted by a pixel, made 10% smaller or larger, or reversed in polarity.",
    ),
}

SHARES = {name.replace("_", " "): term for name, term in TERMS.items()}


class Robustness(Experiment):
    title = "The robustness of the blur criteria"
    terms, share_terms = TERMS, SHARES
    job = RobustnessStudy

    def describe(self, provenance: Provenance) -> str:
        return f"{super().describe(provenance)}; size {provenance.brief('sizes')}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"robustness.csv": overlap_table, "robustness-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Robustness, {weights_label(result)}:"
        for layer, at in by_layer(result):
            for row in overlaps(at):
                if row["variant"] != ORIGINAL:
                    yield f"  {layer:<6} {in_words(row)}"

    def claims(self, results: Results) -> list[Claim]:
        return sublayer_claims(results.get("robustness"))

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        shapes = layer.sel(variant=[ORIGINAL, *CHANGES])
        return {f"always {name}": shapes[name].all("variant").values for name in CRITERIA}

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield FigureSpec(
            "robustness",
            "Units that keep their verdict",
            "The blur study again, with the shapes changed or in a later sublayer. Each cell has"
            " the original units that still meet the criterion, and those that newly do.",
            ["robustness"],
            lambda: figures.units_kept(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name, meets in self.shares(layer).items():
            yield Column(name.replace(" ", "_"), meets)


EXPERIMENT = Robustness()
