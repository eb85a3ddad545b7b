"""The figure of the check on photographs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ..report import style
from ..report.arguments import check_comparable
from ..report.palette import FAINT, INK, RED
from ..report.style import layer_title
from ..results.units import in_layer
from .measures import agreement

if TYPE_CHECKING:
    import xarray as xr


@style.styled()
def photo_agreement(photos: xr.Dataset, assay: xr.Dataset) -> Figure:
    """For each layer, the photographs' three measures (y) against the textures' (x).

    Args:
        photos, assay: what ``sharpness.nc`` and ``boundary.nc`` hold.
    """
    check_comparable(photos, assay)
    rows = agreement(photos, assay)
    figure, axes = style.panels(3 * len(rows), 3, 2.2)
    for number, row in enumerate(rows):
        natural, synthetic = (in_layer(found, row["layer"]) for found in (photos, assay))
        chosen = synthetic["class"].values == "boundary"
        whole, halves, sides = axes[3 * number : 3 * number + 3]
        colours = np.where(chosen, RED, INK)
        whole.scatter(
            -synthetic["blur_preference"], natural["photo_sharpness"], 5, colours, linewidths=0
        )
        whole.set(xlabel="Textures: sharp - blurred (d')", ylabel="Photos: top - bottom (octaves)")
        whole.set_title(f"{layer_title(row['layer'])}: rho = {row['sharpness_rho']:.2f}")
        halves.scatter(synthetic["index"], natural["photo_half_contrast"], 5, colours, linewidths=0)
        halves.set(xlabel="Textures: boundary index", ylabel="Photos: half - half (octaves)")
        halves.set_title(f"rho = {row['boundary_rho']:.2f}")
        sides.plot([0, 360], [0, 360], color=FAINT, linewidth=0.7, zorder=0)
        sides.scatter(
            synthetic["sharp_side_deg"][chosen], natural["photo_sharp_side_deg"][chosen], 9, RED
        )
        sides.set(xlabel="Textures: sharp side (degrees)", ylabel="Photos: sharp side (degrees)")
        sides.set(xticks=range(0, 361, 90), yticks=range(0, 361, 90))
        sides.set_title(f"{row['sides_agree']} of {row['boundary_units']} within 45 degrees")
    return figure
