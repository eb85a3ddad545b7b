"""The ``neurons`` command, with its tables, summary, figures and pages."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import weights

from ..recording.experiment import contact_sheet
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.item_lists import ItemList
from ..report.panels import Column, Panel
from ..results.opening import Results
from ..results.provenance import Provenance
from ..results.tables import Table
from ..running.context import Context
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from . import pages, subsets, summary, twins
from .job import NeuronStudy
from .options import BUILT_IN, CommandOptions, ComparisonOptions
from .result import fit_table, layer_table, neuron_table
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr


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
        split: dict[str, Table] = (
            {"neurons-subsets.csv": subsets.table} if "split_by" in provenance.settings else {}
        )
        return split | {
            "neurons.csv": neuron_table,
            "neurons-fits.csv": fit_table,
            "neurons-layers.csv": layer_table,
        }

    def files(self, result: xr.Dataset, results: Results) -> Mapping[str, Callable[[], bytes]]:
        def content() -> bytes:
            return weights.twin_bytes(twins.graph_of(result, results.network(result)))

        return {} if twins.why_none(result) else {twins.FILE: content}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield from summary.lines(result)
        yield f"Table: {results.folder.path / 'neurons.csv'}"
        if why := twins.why_none(result):
            yield f"No twin: {why}."
        elif (path := results.folder.path / twins.FILE).exists():
            yield f"Twin, which any command takes as --weights: {path}"

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield summary.heading(result)
        yield from summary.overall(result)
        for name, words in summary.POPULATION.items():
            if result[name].count():
                at = result.sel(model_layer=result[name].idxmax())
                where = f"{at['model_layer'].item()}: {summary.estimate(at, name)}"
                yield f"The {words} is highest in {where}."
        yield from summary.peaks(result)

    def population(self, result: xr.Dataset) -> xr.Dataset:
        measures = result[list(summary.POPULATION)].rename(model_layer="layer").drop_attrs()
        for name, words in summary.POPULATION.items():
            measures[name].attrs["long_name"] = words
        return measures

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield from contact_sheet("neurons", results)
        if result["r"].count():
            yield FigureSpec(
                "neurons-layers",
                "The neurons against each layer",
                "A, B: the variance that a ridge fit explains in held-out stimuli, with 95%"
                " bootstrap intervals over neurons. C: the correlation between the neurons'"
                " dissimilarities and the layer's. The dashed line is its ceiling.",
                ["neurons"],
                lambda: figures.layers(result),
                leads=True,
            )
            yield FigureSpec(
                "neurons-scores",
                "Each neuron's scores",
                "Each point is a neuron. The unit, the penalty and the layer were all chosen"
                " without the stimuli that score them.",
                ["neurons"],
                lambda: figures.neurons(result),
            )
        if "field_x" in result and result["field_x"].count():
            yield FigureSpec(
                "neurons-fields",
                "The neurons' fitted fields",
                "A: each field's centre, in a circle of one SD. The square is the model's input."
                " B: the field's size against the held-out fit. An open point is a fit that is too"
                " poor to be believed.",
                ["neurons"],
                lambda: figures.field_map(result),
                leads=True,
            )
        if summary.has_modulation(result):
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
