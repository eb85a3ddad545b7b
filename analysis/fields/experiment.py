"""Field mapping's command, table, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..report.experiment import Experiment
from ..report.figures import FigureSpec, paged
from ..report.panels import Column, Maps, Panel, Strip, Texts
from ..report.per_unit import number, unit_columns, unit_table
from ..results.opening import Results
from ..results.provenance import Provenance, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from .gaussian import ACCEPTED
from .mapping import FieldMapping
from .maps import KINDS, SIGNS
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr


def _fitted(layer: xr.Dataset) -> dict[str, np.ndarray]:
    return {f"{kind}_fitted": layer[f"{kind}_sd"].notnull().values for kind in KINDS}


def _captions(layer: xr.Dataset, kind: str) -> list[str]:
    missing = layer[kind].isnull().all(("y", "x")).values
    return [
        "no map" if is_missing else "no fit" if np.isnan(sd) else f"SD {sd:.1f} pixels"
        for is_missing, sd in zip(missing, layer[f"{kind}_sd"].values, strict=True)
    ]


class Fields(Experiment):
    title = "Receptive fields"
    terms = TERMS
    job = FieldMapping

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"fields-units.csv": unit_table}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        from ..report.population import counts, medians

        fitted = counts(result, _fitted)
        for kind in KINDS:
            fitted[f"{kind}_fitted"].attrs["long_name"] = f"units whose {kind} map is Gaussian"
        names = {f"{kind}_sd": f"SD of the {kind} map (pixels)" for kind in KINDS}
        names["bars_gradient_r"] = "r between the excitatory and gradient maps"
        return fitted.assign(medians(result, names))

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        population = self.population(result)
        yield f"Receptive fields, {weights_label(result)}. Median SD in pixels (units with a fit):"
        yield f"  {'':<8}{'field':>6}" + "".join(f"{kind:>14}" for kind in KINDS)
        for layer, units in by_layer(result):
            at, field = population.sel(layer=layer), int(units["theoretical_field"].median())
            cells = (f"{number(at[f'{k}_sd'], '.1f')} ({int(at[f'{k}_fitted'])})" for k in KINDS)
            yield f"  {layer:<8}{field:>6}" + "".join(f"{cell:>14}" for cell in cells)

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        shares = (result["excitatory_sd"] / result["theoretical_field"]).dropna("neuroid").values
        if shares.size:
            yield (
                f"A Gaussian fits the excitatory bar map of {shares.size:,} of"
                f" {result.sizes['neuroid']:,} units. Its median SD is {np.median(shares):.0%} of"
                " the theoretical field's width."
            )

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield FigureSpec(
            "fields-maps",
            "Maps of receptive fields",
            "In each layer, the units at the quartiles of the largest response to a bar. A square"
            " is the theoretical field, up to the frame, and an ellipse is the fit at 1 SD.",
            ["fields"],
            lambda: paged(figures.example_maps, result, figures.MOST_LAYERS),
        )
        yield FigureSpec(
            "fields-sizes",
            "Sizes of receptive fields",
            f"A fit counts above {ACCEPTED:.0%} of explained variance. Its SD is the geometric mean"
            " of its two axes'. Points are medians, and bars span the quartiles.",
            ["fields"],
            lambda: figures.sizes_by_layer(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> list[Column]:
        return unit_columns(layer)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        maps = np.stack([SIGNS[kind] * layer[kind].values for kind in KINDS], axis=1)
        rows: list[Texts | Maps] = [
            Texts("kind", np.tile(KINDS, (len(maps), 1))),
            Maps("map", maps),
            Texts("Gaussian fit", np.transpose([_captions(layer, kind) for kind in KINDS])),
        ]
        sides = zip(layer["field"].values, layer["theoretical_field"].values, strict=True)
        notes = [
            f"Each square is {side} pixels wide, and the theoretical field is {theory}. Red is"
            " where bars excite or the gradient is large, and blue where bars suppress. Each map is"
            " scaled to its own peak."
            for side, theory in sides
        ]
        yield Panel("Receptive field", [Strip(rows)], notes)


EXPERIMENT = Fields()
