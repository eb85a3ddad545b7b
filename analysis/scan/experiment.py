"""The scan's command, tables, claims, figures and atlas entries."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..blur import examples
from ..blur.claims import has_examples
from ..report.claims import Claim
from ..report.experiment import Experiment
from ..report.figures import FigureSpec
from ..report.panels import Column, Panel
from ..report.population import medians
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import layers_of
from ..running.context import Context
from ..running.jobs import Job
from . import panels
from .claims import efficacy_claims
from .options import CommandOptions, ScanOptions
from .patches import Illustrator
from .search import Scan, skipped_table, top_table

if TYPE_CHECKING:
    import xarray as xr

TERMS = {
    "maximum": Term(
        "Largest response to an image", "Over all the scanned images and positions.", main=True
    ),
    "minimum": Term(
        "Lowest response to an image",
        "Over all the scanned images and positions. Below 0 is suppression, which a rectifier"
        " would hide.",
    ),
}


def _patches_figure(example: examples.Example, scan: xr.Dataset, results: Results) -> FigureSpec:
    """Figure 2 or 6: the patches, below the curves if the folder has a blur study."""
    from . import figures

    study, illustrator = results.get("blur"), results.shared(Illustrator.of)
    patches = (
        f"{examples.span(example.patches)}: the most excitatory and most suppressive patches in"
        f" {provenance_of(scan).about['images_read']:,} images, with their deconv pictures. Grey"
        " lies beyond the image."
    )
    if study is not None and has_examples(study):
        caption, sources = f"{examples.curves_caption(example)} {patches}", ["blur", "scan"]
        draw = functools.partial(figures.tuning_and_patches, study, illustrator)
    else:
        caption = f"{patches} Panels {examples.span(example.curves)} need the blur study."
        sources, letter = ["scan"], example.patches[0]
        draw = functools.partial(figures.example_patches, illustrator, first_letter=letter)
    caption += examples.other_weights_caveat(scan)
    draw = functools.partial(draw, example.units, ranks=example.ranks)
    return FigureSpec(example.name, example.heading, caption, sources, draw)


class NaturalImages(Experiment):
    title = "Natural images"
    terms = TERMS
    job = Scan

    def jobs(self, options: CommandOptions, context: Context) -> Sequence[Job]:
        images, keywords = context.images(options.sources, options), options.values_of(ScanOptions)
        return [Scan(context.network, images, options.layers, **keywords)]

    def describe(self, provenance: Provenance) -> str:
        settings, images = provenance.settings, provenance.about["images_read"]
        words = f"{', '.join(settings['layers'])}; {images:,} images; {settings['resize']} resize"
        return f"{words}; interior patches" if settings.get("interior") else words

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"scan-top.csv": top_table, "scan-skipped.csv": skipped_table}

    def summary(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        images, units = provenance_of(result).about["images_read"], result.sizes["neuroid"]
        yield f"Scanned {images:,} images for {units:,} units, {weights_label(result)}."
        if skipped := result.sizes["skipped"]:
            yield f"Skipped {skipped:,} unreadable: see {results.folder.path / 'scan-skipped.csv'}"

    def claims(self, results: Results) -> list[Claim]:
        return efficacy_claims(results.get("blur"), results.get("scan"))

    def population(self, result: xr.Dataset) -> xr.Dataset:
        """A ratio, as a control's responses have another scale."""
        top, bottom = (result["response"].sel(kind=kind, rank=1) for kind in ("top", "bottom"))
        balance = (top + bottom) / (abs(top) + abs(bottom)).where(top != bottom)
        words = "balance of excitation over suppression"
        return medians(result.assign(balance=balance.reset_coords(drop=True)), {"balance": words})

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        images = provenance_of(result).about["images_read"]
        if has_examples(result):
            yield from (_patches_figure(example, result, results) for example in examples.EXAMPLES)
        study = results.get("blur")
        if study is not None and {*layers_of(study)} & {*layers_of(result)}:
            yield FigureSpec(
                "blur-figure-7",
                "Figure 7. Shapes against natural images",
                f"Units' mean maximum for the shapes, over that for {images:,} images. Maxima grow"
                " with the number of images, and the paper used 50,000.",
                ["blur", "scan"],
                lambda: figures.shapes_against_images(study, result),
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        yield Column("maximum", layer["response"].sel(kind="top", rank=1).values)
        yield Column("minimum", layer["response"].sel(kind="bottom", rank=1).values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        return panels.panels(layer, results)


EXPERIMENT = NaturalImages()
