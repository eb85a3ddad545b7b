"""The paperclip study's command, table, claims, figures and atlas entries."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from stimuli.paperclips import FIELD, LEVEL, SWEEPS, TARGETS, paperclip_set

from ..report.claims import Claim, text
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import BLUE, INK, RED
from ..report.panels import Column, Curve, Icons, Line, Panel, Strip, Texts
from ..results.opening import Results
from ..results.provenance import Provenance, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from ..running.context import Context
from ..running.jobs import Job
from .claims import paperclip_claims
from .measures import AXES, IT, MEASURES, RANGES, THRESHOLD
from .options import CommandOptions
from .study import PaperclipStudy, unit_table
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr

_RANGES = "{:.3g} degrees of rotation, {:.3g} octaves, {:.2g} degrees of position"


def _means_in_words(layer: xr.Dataset) -> str:
    if layer["clutter"].isnull().all():
        return "no unit tells its clip from the distractors"
    *ranges, clutter, scrambled = (float(layer[name].mean()) for name in MEASURES)
    words = f"{_RANGES.format(*ranges)}; {clutter:.0%} in clutter, {scrambled:.0%} scrambled"
    flat = int(layer["clutter"].isnull().sum())
    return f"{words}; flat units: {flat}" if flat else words


def _curve(layer: xr.Dataset, measure: str, sweeps: Sequence[str]) -> Curve:
    label, _ = SWEEPS[sweeps[0]]
    values, step = layer[label].values, 40 if label == "rotation_deg" else 1
    colours = zip(sweeps, (INK, BLUE), strict=False)
    lines = [Line(sweep, layer[sweep].values.T, colour) for sweep, colour in colours]
    level = np.full((layer.sizes["neuroid"], len(values)), THRESHOLD)
    words = MEASURES[measure].capitalize()
    return Curve(
        [f"{words}: {'missing' if np.isnan(x) else f'{x:.3g}'}" for x in layer[measure].values],
        [f"{value:g}" if value % step == 0 else "" for value in values],
        AXES[sweeps[0]],
        [*lines, Line("best distractor", level, RED, "dashed")],
        y_label="Response (own clip = 1)",
    )


def _own_clips(layer: xr.Dataset) -> Strip:
    """The plain view that each unit learnt."""

    @functools.cache
    def targets(seed: int) -> np.ndarray:
        images = paperclip_set(seed=seed, frame=FIELD)[:TARGETS]
        middle = slice(FIELD // 4, -FIELD // 4)
        return np.asarray(np.rint(images[:, middle, middle] * (255 / LEVEL)), np.uint8)

    keys = (layer["seed"].values * TARGETS + layer["clip"].values)[:, None]
    clips = Icons("Its target", keys, lambda key: targets(key // TARGETS)[key % TARGETS])
    names = [[f"seed {key // TARGETS}, clip {key % TARGETS}"] for key in keys[:, 0]]
    return Strip([clips, Texts("Name", names)])


class Paperclips(Experiment):
    title = "Paperclips: the invariance of view-tuned units"
    terms = TERMS
    job = PaperclipStudy

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        study = functools.partial(PaperclipStudy, afferents=options.afferents, seeds=options.seeds)
        if options.layers:
            return [study(context.network, options.layers)]
        context.refuse_network("to HMAX: name the network's layers, as in --layers fc7")
        return [study()]

    def describe(self, provenance: Provenance) -> str:
        fields, seeds = provenance.settings["fields"], provenance.settings["seeds"]
        return f"{provenance.about['weights']}: {text(list(fields))}; seeds {text(seeds)}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"paperclips-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Paperclips, {weights_label(result)}. Mean ranges, and shares recognised:"
        for layer, at in by_layer(result):
            yield f"  {layer:<15} {_means_in_words(at)}"
        yield f"  {'IT, published':<15} {_RANGES.format(*IT.values())}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for layer, at in by_layer(result):
            yield f"Paperclips, {layer} on {weights_label(result)}: {_means_in_words(at)}."

    def claims(self, results: Results) -> list[Claim]:
        return paperclip_claims(results.get("paperclips"))

    def population(self, result: xr.Dataset) -> xr.Dataset:
        from ..report.population import medians

        return medians(result, MEASURES)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield FigureSpec(
            "paperclips-stimuli",
            "The paperclips",
            "One target under each kind of change, and a distractor. Each square is 5 degrees wide:"
            " HMAX's frame, or a network layer's receptive field.",
            ["paperclips"],
            lambda: figures.stimulus_examples(result),
            shows_weights=False,
        )
        yield FigureSpec(
            "paperclips-invariance",
            "The invariance of view-tuned units",
            "Above, mean responses. Each unit's sigma is such that its best distractor gives 0.5."
            " Below, each unit's range, with their mean as a bar, beside IT's published one."
            " The frame sets HMAX's range of position, and the upper end of its range of size.",
            ["paperclips"],
            lambda: figures.invariance(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in MEASURES:
            yield Column(name, layer[name].values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        sweeps = {**RANGES, "scrambled": ["scrambling"]}
        curves = [_curve(layer, measure, sweep) for measure, sweep in sweeps.items()]
        notes = [
            "A distractor looks just like its own clip to this unit, so it has no ranges."
            if np.isnan(share)
            else f"It recognises its clip beside {share:.0%} of the other 20 targets."
            for share in layer["clutter"].values
        ]
        yield Panel(f"{self.title} on {weights_label(layer)}", [*curves, _own_clips(layer)], notes)


EXPERIMENT = Paperclips()
