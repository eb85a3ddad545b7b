"""The scan's command, tables, claims, figures and atlas entries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..blur import examples
from ..report.claims import Claim
from ..report.figures import Plate, files_of
from ..report.panels import Column, Panel
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of, weights_label
from ..results.tables import Table
from ..results.units import layers_of
from ..running.experiment import Experiment
from ..running.jobs import Job
from ..running.rig import Rig, chosen_layers
from . import panels
from .claims import efficacy_claims
from .options import CommandOptions
from .search import Scan, skipped_table, top_table
from .terms import TERMS

if TYPE_CHECKING:
    import xarray as xr


class NaturalImages(Experiment):
    title = "Natural images"
    terms = TERMS
    job = Scan
    draws_later = True
    routine = "with images"

    def jobs(self, options: CommandOptions, rig: Rig) -> Sequence[Job]:
        images, net = rig.images(options.sources, options), rig.network
        layers = chosen_layers(net, options.layers, net.main_layers)
        return [Scan(net, images, layers, options.top, options.resize, options.interior)]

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
        from ..running.population import medians

        top, bottom = (result["response"].sel(kind=kind, rank=1) for kind in ("top", "bottom"))
        balance = (top + bottom) / (abs(top) + abs(bottom)).where(top != bottom)
        words = "balance of excitation over suppression"
        return medians(result.assign(balance=balance.reset_coords(drop=True)), {"balance": words})

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[Plate]:
        from . import figures

        images = provenance_of(result).about["images_read"]
        for example in examples.EXAMPLES:
            yield from examples.without_curves(example, result, results)
        study = results.get("blur")
        if study is not None and {*layers_of(study)} & {*layers_of(result)}:
            yield Plate(
                "blur-figure-7",
                "Figure 7. Shapes against natural images",
                f"Units' mean maximum for the shapes, over that for {images:,} images. Maxima grow"
                " with the number of images, and the paper used 50,000.",
                ["blur", "scan"],
                lambda: figures.shapes_against_images(study, result),
            )

    def unrecorded_files(self, results: Results) -> Iterator[tuple[str, Sequence[str]]]:
        for example in examples.EXAMPLES:
            yield from ((name, ["scan"]) for name in files_of(example.old_name(example.patches)))

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        yield Column("maximum", layer["response"].sel(kind="top", rank=1).values)
        yield Column("minimum", layer["response"].sel(kind="bottom", rank=1).values)

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        return panels.panels(layer, results)


EXPERIMENT = NaturalImages()
