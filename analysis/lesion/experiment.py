"""The lesion study's command, summary, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..report import folders
from ..report.classes import class_names
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.palette import INK, RED
from ..report.panels import Column, Curve, Line, Panel
from ..report.population import medians
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..running.context import Context
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from . import tables, wording
from .options import CommandOptions, LesionOptions
from .selection import with_criteria_applied
from .study import LesionStudy, classifier_of

if TYPE_CHECKING:
    import xarray as xr

TERMS = {
    "change": Term(
        "Change under the lesion (SD)",
        "The RMS of the lesioned response less the intact one, over images and positions, in SDs"
        " of the intact response.",
        main=True,
    ),
    "change_random": Term(
        "Change under random lesions (SD)",
        "Its mean over random lesions of the same size, matched for activity.",
    ),
    "change_p": Term(
        "Lesion against random ones (p)",
        "The one-sided rank of this lesion's change among those of the random lesions.",
    ),
}


class Lesions(Experiment):
    title = "Lesions"
    terms = TERMS
    job = LesionStudy

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        images, net = context.images(options.sources, options), context.network
        folder = context.folder
        if options.select_from:
            folder = folders.for_writing(folders.existing(options.select_from))
        units, names = with_criteria_applied(options.units, net, Results(folder)), None
        if options.labels and (classifier := classifier_of(net)):
            names = class_names(options.labels, net.model.intact.sha256, net.units[classifier])
        keywords = options.values_of(LesionOptions, but=ReadingOptions)
        return [LesionStudy(net, images, units, options.classes, options.layers, names, **keywords)]

    def describe(self, provenance: Provenance) -> str:
        settings = provenance.settings
        return f"{wording.lesion(settings)}; {settings['random']} random, seed {settings['seed']}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        by_name: dict[str, Table] = {
            "lesion.csv": tables.effects,
            "lesion-members.csv": tables.lesions,
            "lesion-units.csv": tables.units,
        }
        if provenance.about["classes"]:
            by_name |= {"lesion-classes.csv": tables.classes, "lesion-images.csv": tables.images}
        return by_name

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Lesion study, {weights_label(result)}:"
        yield from wording.setting(result)
        yield from (f"  {wording.effect(result, name)}" for name in result["measure"].values)
        yield from wording.most_affected(result)

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        first = wording.effect(result, result["measure"].values[0])
        yield " ".join([*wording.setting(result), f"The {first}."])

    def population(self, result: xr.Dataset) -> xr.Dataset:
        beyond = result.assign(excess_change=result["change"] - result["change_random"])
        names = {"change": "change (SD)", "excess_change": "change beyond random lesions' (SD)"}
        return medians(beyond, names)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        yield FigureSpec(
            "lesion-effects",
            "The lesion against random lesions",
            "Each grey point is a random lesion of the same size, matched for mean activity. The"
            " red bar is a 95% interval over images. p is the lesion's one-sided rank among all.",
            ["lesion"],
            lambda: figures.effects(result),
        )
        yield FigureSpec(
            "lesion-most-affected",
            "What the lesion affects most",
            "Grey bars span 95% of the random lesions. The worst of many always stands out, so p"
            " sets it against each random lesion's own worst.",
            ["lesion"],
            lambda: figures.most_affected(result),
        )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name in "change", "change_random", "change_p":
            yield Column(name, layer[name].values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        percentiles = np.arange(0, 101, 10)
        random = np.percentile(layer["changes"].values[:, 1:], percentiles, axis=1).T
        chosen = layer["change"].values[:, None].repeat(len(percentiles), axis=1)
        curve = Curve(
            wording.lesion(provenance_of(layer).settings),
            percentiles.tolist(),
            "Percentile of the random lesions",
            [Line("random lesions", random, INK), Line("this lesion", chosen, RED, "dashed")],
            y_label="RMS change (SD)",
        )
        yield Panel("Lesion", [curve])


EXPERIMENT = Lesions()
