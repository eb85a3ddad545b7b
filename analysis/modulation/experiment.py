"""The modulation study's command, tables, claims, figures and atlas entries."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import RED
from ..report.panels import Column, Curve, Line, Panel
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from . import claims
from . import shares as tuning
from .study import MEASURES, ModulationStudy, unit_table
from .terms import SHARES, TERMS

if TYPE_CHECKING:
    import xarray as xr

_BETA = "Blur factor (SD over the circle's radius)"
_CONTROLS = "modulation-controls", "untrained/modulation"
_CAUTION = (
    "Random filters have these kinds of tuning too, and the joint model wins for most of"
    " them. A share is a finding only where it differs from those of the controls (--controls)."
)


class BlurModulation(Experiment):
    title = "Blur tuning, as measured in V4"
    terms, share_terms = TERMS, SHARES
    job = ModulationStudy

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"modulation-units.csv": unit_table, "modulation-shares.csv": tuning.table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for size in result["size"].values:
            yield f"Blur tuning at size {size}, {weights_label(result)}:"
            yield from tuning.lines(tuning.by_population(result, size, results))
        yield f"  {_CAUTION}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for size in result["size"].values:
            populations = tuning.by_population(result, size, results).items()
            each = (f"{x['intermediate peak']:.0%} in {name}" for name, x in populations)
            yield f"At size {size}, the share with an intermediate peak is {'; '.join(each)}."
        yield _CAUTION

    def claims(self, results: Results) -> list[Claim]:
        return claims.v4_claims(results)

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        kinds = zip(layer["size"].values, layer["blur_tuning"].values, strict=True)
        return {f"intermediate peak, size {size}": x == "intermediate peak" for size, x in kinds}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        return tuning.population(result)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        controls = [name for name in _CONTROLS if results.get(name) is not None]
        yield FigureSpec(
            "modulation-shares",
            "Kinds of blur tuning, beside V4's",
            "A peak has a modulation index of 0 or more, and a trough less. Either is intermediate"
            " if the response is farthest from the sharp one at a blur factor of 0.1 to 0.32. V4's"
            " cells are those of Oleskiw, Nowack & Pasupathy (2018). The controls that were run"
            " follow each layer, as their mean.",
            ["modulation", *controls],
            lambda: figures.shares_by_layer(result, results),
            beside_control=False,
        )
        for size in result["size"].values.tolist():
            yield FigureSpec(
                f"modulation-units-{size}",
                f"Modulation index against extremal blur, at size {size}",
                "Each point is a unit, coloured by its kind. The band marks intermediate blur.",
                ["modulation"],
                functools.partial(figures.units_by_layer, result, size),
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in MEASURES[:3] + MEASURES[5:7]:
            for size, values in zip(layer["size"].values.tolist(), layer[name].values, strict=True):
                yield Column(name, values, ("shape size", size))

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        form = "Rectified" if provenance_of(layer).settings.get("rectified") else "Signed"
        curves = []
        for size in layer["size"].values:
            at = layer.sel(size=size)
            titles = [f"size {size}: {kind}" for kind in at["blur_tuning"].values]
            line = Line("mean of the preferred shapes, less a blank", at["preferred"].values, RED)
            ticks = [f"{beta:g}".lstrip("0") for beta in layer["beta"].values]
            y_label, condition = f"{form} response (a.u.)", ("shape size", int(size))
            curves.append(Curve(titles, ticks, _BETA, [line], y_label=y_label, condition=condition))
        yield Panel("Blur tuning, as measured in V4", curves)


EXPERIMENT = BlurModulation()
