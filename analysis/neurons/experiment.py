"""The ``neurons`` command, with its tables, summary, figures and pages."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..modulation import shares as tuning
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.item_lists import ItemList
from ..report.panels import Column, Panel
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..running.context import Context
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from . import pages
from .job import NeuronStudy
from .options import BUILT_IN, CommandOptions, ComparisonOptions
from .result import ALPHA, fit_table, layer_table, neuron_table
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr

_POPULATION = {
    "explained": "explained variance",
    "explained_norm": "explained variance over the ceiling",
    "rsa": "representational similarity",
}


def _estimate(at: xr.Dataset, name: str) -> str:
    """One layer's value, with its interval if it has one."""
    value, low, high = (float(at.get(name + end, np.nan)) for end in ("", "_low", "_high"))
    if np.isnan(value):
        return "-"
    return f"{value:.3f}" if np.isnan(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"


def _peaks(result: xr.Dataset) -> Iterator[str]:
    if "p_blur" in result and (tested := int(result["p_blur"].count())):
        lax, strict = (int(result[name].sum()) for name in ("lax", "strict"))
        yield (
            f"{int((result['q_blur'] < ALPHA).sum()):,} of {tested:,} neurons peak at intermediate"
            f" blur (q_blur < {ALPHA}). By the paper's rules, which allow for no noise, {lax:,} are"
            f" lax and {strict:,} strict."
        )


def _has_modulation(result: xr.Dataset) -> bool:
    return "modulation_index" in result and bool(result["modulation_index"].count())


class RecordedNeurons(Experiment):
    title = "Your recorded neurons"
    terms = TERMS
    job = NeuronStudy

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        stimuli: Any = BUILT_IN
        keywords = options.values_of(ComparisonOptions)
        if not options.is_built_in:
            stimuli = context.images(options.sources, options)
            keywords = options.values_of(ComparisonOptions, but=ReadingOptions)
        model = options.chosen_model(context)
        return [NeuronStudy(model, options.recordings, stimuli, options.layers, **keywords)]

    def describe(self, provenance: Provenance) -> str:
        settings = provenance.settings
        neurons = int(settings["recordings"].split()[0])
        return f"{', '.join(settings['layers'])}; {neurons:,} recorded neurons"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {
            "neurons.csv": neuron_table,
            "neurons-fits.csv": fit_table,
            "neurons-layers.csv": layer_table,
        }

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield (
            f"{result.sizes['neuron']:,} neurons, {int(result['repeats'].any('neuron').sum()):,}"
            f" stimuli and {int(result['trials'].sum()):,} trials, beside {weights_label(result)}."
        )
        yield from provenance_of(result).about["remarks"]
        yield f"  {'layer':<8} {'explained (95% interval)':<27} {'over the ceiling':<27} similarity"
        for layer in result["model_layer"].values:
            raw, norm, rsa = (_estimate(result.sel(model_layer=layer), n) for n in _POPULATION)
            yield f"  {layer:<8} {raw:<27} {norm:<27} {rsa}"
        if result["rsa"].isnull().all():
            yield "No similarity: it takes 4 stimuli that 3 neurons, and half of all, have seen."
        yield from _peaks(result)
        if _has_modulation(result):
            yield from tuning.lines(
                {tuning.V4: tuning.V4_SHARES, "recorded": tuning.shares(result)}
            )
        notes = (note for own in result["note"].values if own for note in own.split("; "))
        for note, count in collections.Counter(notes).items():
            yield f"For {count:,} of the neurons, {note}."
        yield f"Table: {results.folder.path / 'neurons.csv'}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for name, words in _POPULATION.items():
            if result[name].count():
                at = result.sel(model_layer=result[name].idxmax())
                where = f"{at['model_layer'].item()}: {_estimate(at, name)}"
                yield f"For the recorded neurons, {words} is highest in {where}."
        yield from _peaks(result)

    def population(self, result: xr.Dataset) -> xr.Dataset:
        found = result[list(_POPULATION)].rename(model_layer="layer").drop_attrs()
        for name, words in _POPULATION.items():
            found[name].attrs["long_name"] = words
        return found

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if result["r"].count():
            yield FigureSpec(
                "neurons-layers",
                "The neurons against each layer",
                "A, B: the variance that a ridge fit explains in held-out stimuli, with 95%"
                " bootstrap intervals over neurons. C: the correlation between the neurons'"
                " dissimilarities and the layer's.",
                ["neurons"],
                lambda: figures.layers(result),
            )
            yield FigureSpec(
                "neurons-scores",
                "Each neuron's scores",
                "Each point is a neuron. The unit, the penalty and the layer were all chosen"
                " without the stimuli that score them.",
                ["neurons"],
                lambda: figures.neurons(result),
            )
        if _has_modulation(result):
            yield FigureSpec(
                "neurons-blur",
                "The neurons' blur tuning, beside V4's",
                "Measured as by Oleskiw, Nowack & Pasupathy (2018), whose cells are those of V4."
                " The band marks intermediate blur.",
                ["neurons"],
                lambda: figures.blur_tuning(result),
                shows_weights=False,
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        yield Column("best_for", pages.matches(layer))

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        yield pages.unit_panel(layer)

    def item_list(self, result: xr.Dataset) -> ItemList:
        return pages.item_list(result)


EXPERIMENT = RecordedNeurons()
