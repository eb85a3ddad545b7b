"""The blur study's command, tables, claims, figures and atlas entries."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

import weights
from stimuli import BLURS
from stimuli.sets import FRAME

from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.panels import Column, Panel
from ..report.population import counts
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import by_layer
from ..running.context import Context
from ..running.jobs import Job
from . import claims, examples, panels
from .coloured import STANDARD, ColourStudy
from .options import CommandOptions
from .study import BlurStudy, unit_table
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr


def _criteria(layer: xr.Dataset) -> dict[str, np.ndarray]:
    b_max = layer["b_max"].values
    return {
        "lax": layer["lax"].values,
        "strict": layer["strict"].values,
        "b_max_intermediate": (b_max > BLURS[0]) & (b_max < BLURS[-1]),
        "b_max_32": b_max == BLURS[-1],
    }


def _curves_figure(example: examples.Example, study: xr.Dataset) -> Iterator[FigureSpec]:
    """The figure with its curves alone."""
    from . import figures

    if claims.has_examples(study):
        yield FigureSpec(
            example.name,
            example.heading,
            f"{examples.curves_caption(example)} Panels {examples.span(example.patches)} need a"
            " scan." + examples.other_weights_caveat(study),
            ["blur"],
            functools.partial(figures.example_units, study, example.units),
        )


class Blur(Experiment):
    title = "The blur study"
    terms = share_terms = TERMS
    job = BlurStudy

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        net, layers = context.network, options.layers
        grey = BlurStudy(net, layers, options.sizes)
        pairs = list(STANDARD) if options.colours else []
        if options.foreground or options.background:
            pairs.append((options.foreground or "shape", options.background or "mean"))
        return [grey, ColourStudy(net, layers, options.sizes, pairs)] if pairs else [grey]

    def describe(self, provenance: Provenance) -> str:
        layers, sizes = provenance.settings["layers"], provenance.settings["sizes"]
        return f"{', '.join(layers)}; sizes {', '.join(map(str, sizes))}"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        if weights.is_trained_caffenet(provenance.sha256):
            return {"blur-units.csv": unit_table, "blur-claims.csv": claims.table}
        return {"blur-units.csv": unit_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield f"Blur study, {weights_label(result)}:"
        for layer, at in by_layer(result):
            line = f"  {layer:<6} {at.sizes['neuroid']:>5} units"
            for size in at["size"].values:
                lax, strict = (at[name].sel(size=size).values.sum() for name in ("lax", "strict"))
                line += f"   size {size}: {lax:>4} lax, {strict:>3} strict"
            yield line

    def claims(self, results: Results) -> list[Claim]:
        return claims.blur_claims(results.get("blur"))

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        return {
            f"{name}, size {size}": layer[name].sel(size=size).values
            for size in layer["size"].values
            for name in ("lax", "strict")
        }

    def population(self, result: xr.Dataset) -> xr.Dataset:
        import xarray as xr

        totals = xr.concat([counts(result.sel(size=s), _criteria) for s in result["size"]], "size")
        totals["b_max_intermediate"].attrs["long_name"] = "units with a peak at mid blur"
        totals["b_max_32"].attrs["long_name"] = "units with a peak at most blur"
        return totals.assign_coords(size=result["size"].values)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        sizes, frame = result["size"].values.tolist(), provenance_of(result).settings.get("frame")
        yield FigureSpec(
            "blur-figure-1",
            "Figure 1. The stimuli",
            "The 51 shapes of Pasupathy & Connor give 362 distinct rotations, each shown at 7"
            " blurs. The background, the network's mean colour, is drawn black.",
            ["blur"],
            lambda: figures.stimulus_figure(sizes, frame or FRAME),
            shows_weights=False,
        )
        yield from _curves_figure(examples.FIGURE_2, result)
        yield FigureSpec(
            "blur-figure-3",
            "Figure 3. The distribution of b_max",
            "b_max is the blur at which a unit gives its largest response to any shape.",
            ["blur"],
            lambda: figures.b_max_histograms(result),
        )
        yield FigureSpec(
            "blur-figure-4",
            "Figure 4. Units that meet each criterion",
            "A: the sizes of shape, and those receptive fields that fit the image and have room"
            " for a name, with their widths in pixels."
            " Both criteria need an intermediate b_max. Lax: the mean there exceeds the means at"
            " b = 0 and b = 32. Strict: it exceeds every response at those two blurs.",
            ["blur"],
            lambda: figures.criteria_by_layer(result),
        )
        is_papers = examples.has_papers_units(result)
        yield FigureSpec(
            "blur-figure-5",
            "Figure 5. The height of the peak in blur tuning",
            "Each point is a lax unit, red if it is also strict. The numbered units are"
            f" {'those that the paper discusses' if is_papers else 'the three right-most'}.",
            ["blur"],
            lambda: figures.peak_amplitudes(result),
        )
        yield from _curves_figure(examples.FIGURE_6, result)

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        return panels.columns(layer)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        yield panels.panel(layer)


EXPERIMENT = Blur()
