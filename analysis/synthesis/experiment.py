"""The command ``synthesise``: its table, figures and atlas entries."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..report.experiment import Experiment
from ..report.figures import FigureSpec, file_stem
from ..report.panels import Column, Panel, Pictures, PictureSet, Row, Strip, Texts
from ..report.population import medians
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import by_layer, layers_of
from ..running.context import Context
from ..running.jobs import Job
from .options import CommandOptions
from .pictures import field_side, pictures
from .study import KINDS, MEASURES, Synthesis

if TYPE_CHECKING:
    import xarray as xr

_LARGEST_PICTURE = 160  # in the atlas
_FEW = 8  # units of a layer that the summary lists

TERMS = {
    "response": Term(
        "Response to its synthesised stimulus",
        "The unit's signed response to the picture that was made to excite it, or to suppress it.",
    ),
    "frequency_cpp": Term(
        "Synthesised frequency (cycles a pixel)",
        "The mean spatial frequency of the synthesised stimulus, weighted by power.",
    ),
    "colour_share": Term(
        "Synthesised colour share",
        "The share of the synthesised stimulus's power that lies in differences between red,"
        " green and blue.",
    ),
}


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``synthesis-units.csv``."""
    labels = {name: result[name].values[:, None] for name in ("layer", "unit")}
    yield labels | {name: result[name].values for name in ("kind", *MEASURES)}


def _of_whole_layer(layer: xr.Dataset, name: str) -> np.ndarray:
    """A measure (units, kinds), with NaN for the units that were not synthesised."""
    values = np.full((int(layer["layer_size"][0]), len(KINDS)), np.nan)
    values[layer["unit"].values] = layer[name].values
    return values


def _picture_set(layer: xr.Dataset, results: Results) -> PictureSet:
    places = {unit: place for place, unit in enumerate(layer["unit"].values.tolist())}
    number = layers_of(results["synthesis"]).index(layers_of(layer)[0])
    side = field_side(layer)
    return PictureSet(
        name=f"{provenance_of(layer).key}-{number}",
        sides={"stimuli": min(side, _LARGEST_PICTURE)},
        places=len(KINDS),
        draw=lambda unit: {"stimuli": pictures(layer, places[unit])} if unit in places else {},
        prepare=lambda: None,
        usual=list(places),
        fine=side < 64,
    )


class Synthesise(Experiment):
    title = "Synthesised stimuli"
    terms = TERMS
    job = Synthesis

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        units = options.named() or None
        return [Synthesis(context.network, units, steps=options.steps, seed=options.seed)]

    def describe(self, provenance: Provenance) -> str:
        units, steps, seed = (provenance.brief(name) for name in ("units", "steps", "seed"))
        return f"{units}; {steps} steps, seed {seed}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"synthesis-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Responses to the excitatory and the suppressive stimulus, {weights_label(result)}:"
        for layer, at in by_layer(result):
            responses, units = at["response"].values, at["unit"].values
            names = [f"{layer}:{unit}" for unit in units]
            if len(units) > _FEW:
                names = [f"{layer}, the median of {len(units):,} units"]
                responses = np.median(responses, axis=0, keepdims=True)
            for name, (high, low) in zip(names, responses, strict=True):
                yield f"  {name}: {high:.4g} and {low:.4g}"

    def population(self, result: xr.Dataset) -> xr.Dataset:
        names = {
            "frequency_cpp": "frequency of the excitatory stimulus (cycles a pixel)",
            "colour_share": "colour share of the excitatory stimulus",
        }
        return medians(result.sel(kind="excitatory", drop=True), names)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        for layer in layers_of(result):
            yield FigureSpec(
                file_stem("synthesis", layer),
                f"Synthesised stimuli of {layer}",
                f"Up to {figures.MOST_UNITS} units, on their receptive fields, as a screen would"
                " show them. Under each stimulus is the unit's response.",
                ["synthesis"],
                functools.partial(figures.gallery, result, layer),
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in MEASURES:
            for kind, values in zip(KINDS, layer[name].values.T, strict=True):
                yield Column(name, values, ("synthesised stimulus", kind))

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        responses, picture_set = _of_whole_layer(layer, "response"), _picture_set(layer, results)
        rows: list[Row] = [
            Pictures("stimulus", picture_set, "stimuli"),
            Texts("kind", np.broadcast_to(list(KINDS), responses.shape)),
            Texts("response", np.char.mod("%.4g", responses)),
        ]
        side = field_side(layer)
        yield Panel(f"{self.title}, of {side} pixels", [Strip(rows)], units=picture_set.usual)


EXPERIMENT = Synthesise()
