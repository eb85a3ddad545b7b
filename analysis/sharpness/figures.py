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

#: The layers that fit a page.
MOST_LAYERS = 5


@style.styled()
def photo_agreement(photos: xr.Dataset, assay: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer, the photographs' three measures (y) against the textures' (x).

    Args:
        photos, assay: what ``sharpness.nc`` and ``boundary.nc`` hold.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    check_comparable(photos, assay)
    rows = agreement(photos, assay)
    figure, axes = style.panels(3 * len(rows), 3, 2.1 if len(rows) < 4 else 1.7)
    letters, kinds = style.letters(len(axes)), set()
    for number, row in enumerate(rows):
        natural, synthetic = (in_layer(result, row["layer"]) for result in (photos, assay))
        chosen, in_row = synthetic["class"].values == "boundary", slice(3 * number, 3 * number + 3)
        whole, halves, sides = axes[in_row]
        colours = np.where(chosen, RED, INK)
        whole.scatter(
            -synthetic["blur_preference"], natural["photo_sharpness"], 5, colours, linewidths=0
        )
        whole.set(xlabel="Textures: sharp − blurred (d′)", ylabel="Photos: top − bottom\n(octaves)")
        halves.scatter(synthetic["index"], natural["photo_half_contrast"], 5, colours, linewidths=0)
        halves.set(xlabel="Textures: boundary index (d′)", ylabel="Photos: half − half\n(octaves)")
        sides.plot([0, 360], [0, 360], color=FAINT, linewidth=0.7, zorder=0)
        angles = synthetic["sharp_side_deg"][chosen], natural["photo_sharp_side_deg"][chosen]
        sides.scatter(*angles, 7, RED, linewidths=0)
        sides.set(xlabel="Textures: sharp side (degrees)", ylabel="Photos: sharp side\n(degrees)")
        sides.set(xticks=range(0, 361, 90), yticks=range(0, 361, 90))
        missing = row["not_measured"]
        agree = f"{row['sides_agree']} of {row['boundary_units']} within 45°"
        headings = (
            f"{layer_title(row['layer'])}: {style.correlation(row['sharpness_rho'])}",
            style.correlation(row["boundary_rho"]),
            f"{agree}\n({missing} more not measured)" if missing else agree,
        )
        for panel, letter, heading in zip(axes[in_row], letters[in_row], headings, strict=True):
            style.title(panel, letter, heading)
        kinds |= set(chosen.tolist())
    looks = {True: (RED, "boundary units"), False: (INK, "other units")}
    style.legend(figure, [style.dot(*look) for kind, look in looks.items() if kind in kinds])
    return style.stamped(figure, photos, stamp)
