"""The check on photographs: its table, findings, figure and atlas columns."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..report.experiment import Experiment
from ..report.figures import FigureSpec, paged
from ..report.panels import Column
from ..report.terms import Term
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.tables import Table
from ..scan.patches import Illustrator
from . import measures

if TYPE_CHECKING:
    import xarray as xr

TERMS = {
    "photo_sharpness": Term(
        "Sharpness of best patches (octaves)",
        "That of the unit's most excitatory natural patches, less that of its most suppressive"
        " ones. Sharpness is the RMS difference between neighbouring pixels.",
    ),
    "photo_half_contrast": Term(
        "Sharpness contrast in best patches",
        "How much sharper one half of the most excitatory patches is than the other, against the"
        " most suppressive patches, in octaves.",
    ),
    "photo_sharp_side_deg": Term(
        "Sharp side in best patches (degrees)",
        "The direction of that sharper half, anticlockwise from the right.",
    ),
    "photo_power_ratio": Term(
        "Low over high frequencies in best patches",
        "The power below 0.13 cycles a pixel over that above, in the most excitatory natural"
        " patches against the most suppressive ones. It is a log2 ratio, and above 0 the unit"
        " prefers coarse or blurred patches.",
    ),
}


def _agreement(photos: xr.Dataset, results: Results) -> list[dict[str, Any]]:
    assay = results.get("boundary")
    return [] if assay is None else measures.agreement(photos, assay)


class Sharpness(Experiment):
    title = "Blur-contrast boundaries"
    terms = TERMS
    sources = ("scan",)

    def derive(self, results: Results) -> xr.Dataset | None:
        scan, stored = results["scan"], results.get("sharpness")
        is_current = stored is not None and not provenance_of(stored).differences(
            measures.provenance(scan)
        )
        if is_current or not measures.mapped_layers(scan):
            return None
        return measures.measure(scan, results.shared(Illustrator.of).images)

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        return {"sharpness-units.csv": measures.unit_table}

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        for row in _agreement(result, results):
            others = f", and {row['not_measured']} more were not measured"
            yield (
                f"{row['layer']}: photographs and textures agree on sharpness with rho"
                f" {row['sharpness_rho']:.2f} and on boundaries with rho {row['boundary_rho']:.2f}."
                f" The sharp sides agree within 45 degrees for {row['sides_agree']} of"
                f" {row['boundary_units']} boundary units{others if row['not_measured'] else ''}."
            )
            if row["power_rho"] is not None:
                yield (
                    f"{row['layer']}: the photographs' ratio of low to high frequency power agrees"
                    f" with the textures' preference for blur with rho {row['power_rho']:.2f}."
                )

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if rows := _agreement(result, results):
            is_assayed = result["layer"].isin([row["layer"] for row in rows]).values
            draw = functools.partial(figures.photo_agreement, assay=results["boundary"])
            yield FigureSpec(
                "boundary-photographs",
                "The check on photographs",
                "The sharpness of each unit's top patches against its bottom ones, over the whole"
                " patch and between its halves, beside the textures' measures. Boundary units are"
                " red; ρ is Spearman's.",
                ["sharpness", "boundary"],
                lambda: paged(draw, result.isel(neuroid=is_assayed), figures.MOST_LAYERS),
            )

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        return (Column(name, layer[name].values) for name in measures.MEASURES if name in layer)


EXPERIMENT = Sharpness()
