"""The grating study's command, table, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hmax import HMAX

from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.panels import Column, Curve, Line, Panel
from ..report.per_unit import number, unit_columns, unit_table
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from ..running.context import Context
from ..running.jobs import Job
from .macaque import V1, V1_SIMPLE
from .options import CommandOptions
from .study import GratingStudy, populations, with_octaves
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr


def _classes(layer: xr.Dataset) -> dict[str, np.ndarray]:
    return {"driven": layer["f0"].values > 0, "simple": layer["f1_f0"].values > 1}


def _beside_v1(result: xr.Dataset) -> dict[str, list[str]]:
    """For each population and then for V1: the medians, and the share of simple cells."""
    rows = {}
    for name, units in populations(result).items():
        known = {measure: units[measure].to_series().dropna() for measure in V1}
        cells = [f"{number(x.median(), V1[m].form)} (n = {len(x)})" for m, x in known.items()]
        rows[name] = [*cells, number((known["f1_f0"] > 1).mean(), ".0%")]
    published = [number(median.value, median.form) for median in V1.values()]
    return rows | {"macaque V1": [*published, f"{V1_SIMPLE:.0%}"]}


def _on_hmax(result: xr.Dataset) -> Iterator[str]:
    if "s1" in provenance_of(result).settings:
        each = (f"{number(at['f2_f0'].median(), '.2f')} in {name}" for name, at in by_layer(result))
        yield (
            "HMAX's S1 takes an absolute value, so it answers twice in a cycle and has no F1. The"
            f" median F2/F0 is {' and '.join(each)}."
        )


class _Plot(NamedTuple):
    """A factor's curve. ``ticks`` are the points to label, and ``title`` takes ``measures``."""

    axis: str
    ticks: slice
    title: str
    measures: Mapping[str, str]


_PLOTS = {
    "orientation": _Plot(
        "Stripes (degrees anticlockwise from horizontal)",
        slice(None, None, 3),
        "Peak {}, circular variance {}",
        {"orientation_deg": ".0f", "circular_variance": ".2f"},
    ),
    "frequency": _Plot(
        "Spatial frequency (cycles a pixel)",
        slice(None, None, -8),
        "Peak {}, bandwidth {} octaves",
        {"frequency_cpp": ".2g", "frequency_bandwidth_octaves": ".2g"},
    ),
    "phase": _Plot("Phase (degrees)", slice(None, None, 2), "F1/F0 {}", {"f1_f0": ".2f"}),
    "diameter": _Plot(
        "Diameter (pixels)", slice(-2, None, -2), "Suppression index {}", {"suppression": ".2f"}
    ),
    "contrast": _Plot(
        "Contrast",
        slice(None),
        "C50 {}, at a diameter of {}",
        {"c50": ".2f", "contrast_diameter": ".0f"},
    ),
}


def _curve(layer: xr.Dataset, factor: str) -> Curve:
    plot, tuning = _PLOTS[factor], layer[f"{factor}_tuning"].dropna(factor, how="all")
    levels, axis = tuning[factor].values, plot.axis
    if factor == "diameter" and np.ptp(layer["field"].values):
        axis = "Diameter / field's width"
    elif factor == "diameter":
        levels = levels * int(layer["field"][0])
    ticks = [""] * len(levels)
    ticks[plot.ticks] = [f"{x:.3g}" for x in levels[plot.ticks]]
    texts = ([number(x, form) for x in layer[name].values] for name, form in plot.measures.items())
    label = "at each phase" if factor == "phase" else "mean over phase"
    titles = list(map(plot.title.format, *texts))
    return Curve(
        titles, ticks, axis, [Line(label, tuning.values.T)], y_label="Rectified response (a.u.)"
    )


class Gratings(Experiment):
    title = "Tuning to gratings"
    terms = TERMS
    job = GratingStudy

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        if options.model == "hmax":
            context.refuse_network()
            return [GratingStudy(HMAX(options.s1 or HMAX.s1), options.layers)]
        options.refuse(["s1"], "to the network: add --model hmax")
        return [GratingStudy(context.network, options.layers)]

    def describe(self, provenance: Provenance) -> str:
        layers, form = super().describe(provenance), provenance.settings.get("s1")
        return f"{layers} (HMAX, {form} S1)" if form else layers

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"gratings-units.csv": unit_table}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        from ..report.population import counts, medians

        return counts(result, _classes).assign(medians(result, {n: V1[n].named for n in V1}))

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Gratings, {weights_label(result)}. Medians, of the n units that have each measure:"
        headings = [median.words.rpartition(" ") for median in V1.values()]
        rows = [
            ("", [*(first for first, _, _ in headings), "F1/F0"]),
            ("", [*(last for _, _, last in headings), "over 1"]),
            ("", [*(median.unit and f"({median.unit})" for median in V1.values()), ""]),
            *_beside_v1(result).items(),
        ]
        width = max(len(name) for name, _ in rows)
        for name, cells in rows:
            yield f"  {name:<{width}}" + "".join(f"{cell:>16}" for cell in cells)
        yield from _on_hmax(result)

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        rows = _beside_v1(result)
        for column, median in enumerate(V1.values()):
            values = "; ".join(f"{cells[column]} in {name}" for name, cells in rows.items())
            yield f"With gratings, the median {median.named} is {values} ({median.source})."
        yield from _on_hmax(result)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        sources = "; ".join(dict.fromkeys(median.source for median in V1.values()))
        yield FigureSpec(
            "gratings-v1",
            "Tuning, beside macaque V1",
            "Points are medians, and bars span the quartiles, of the units that have each measure."
            " A network in two groups has each half apart."
            f" V1's values are from {sources}.",
            ["gratings"],
            lambda: figures.beside_v1(result),
        )
        yield FigureSpec(
            "gratings-preferences",
            "Preferred orientations and frequencies",
            "A point is a unit that has both. Orientation is that of the stripes, anticlockwise"
            " from horizontal.",
            ["gratings"],
            lambda: figures.preferences(result),
        )
        yield FigureSpec(
            "gratings-curves",
            "Mean tuning curves",
            "Each unit's curve is scaled to its own peak. Those for orientation and phase are"
            " centred on it.",
            ["gratings"],
            lambda: figures.mean_curves(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> list[Column]:
        return unit_columns(with_octaves(layer).drop_vars("frequency_bandwidth"))

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        notes = np.where(
            _classes(layer)["driven"],
            "Each curve passes through the unit's best grating, though that for contrast may use"
            " another disc. A response is the rectified output, less that to a blank.",
            "No grating drives this unit.",
        )
        yield Panel(
            self.title, [_curve(with_octaves(layer), factor) for factor in _PLOTS], notes.tolist()
        )


EXPERIMENT = Gratings()
