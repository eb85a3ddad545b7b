"""Figures with natural images: 2D-F, 6C-D and 7."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alexnet_np.kernels.errors import InputError

from ..report import style
from ..report.arguments import check_comparable, check_units
from ..report.palette import GREEN, INK
from ..report.style import layer_title
from ..results.provenance import is_trained_caffenet, provenance_of
from .efficacy import efficacy
from .patches import Illustrator, Winners, field_of

if TYPE_CHECKING:
    import xarray as xr

_ROWS = "Excitatory\npatches", "Deconv\nof above", "Deconv\nof below", "Suppressive\npatches"


def _patch_rows(axes: Axes, pictures: Winners, labelled: bool) -> None:
    assert pictures.patches is not None and pictures.deconvs is not None
    rows = np.array([pictures.patches[0], *pictures.deconvs, pictures.patches[1]])
    side = rows.shape[2]
    gap = max(1, side // 16)
    style.picture(axes, style.mosaic(rows, gap, 255))
    if labelled:
        axes.set_yticks(np.arange(4) * (side + gap) + side / 2 - 0.5, _ROWS, fontsize=7)
        axes.tick_params(length=0)


@style.styled()
def example_patches(
    scan: xr.Dataset | Illustrator,
    units: Sequence[int],
    layer: str = "conv2",
    ranks: int = 5,
    first_letter: str = "A",
) -> Figure:
    """Figures 2D-F and 6C-D: some units' best and worst patches, with their deconv pictures.

    Args:
        scan: what ``scan.nc`` holds; or an ``Illustrator``, if the images or weights have moved.
        units: their numbers, one to a panel.
        layer: their layer, which must have a map.
        ranks: the patches of each kind.
        first_letter: of the panels.
    """
    illustrator = scan if isinstance(scan, Illustrator) else Illustrator(scan)
    layer = check_units(illustrator.scan, layer, units)
    if not field_of(illustrator.scan, layer).stride:
        raise InputError(f"a unit of {layer} sees the whole image, so it has no patches")
    winners = [illustrator.pictures(layer, unit, ranks) for unit in units]
    columns = sum(pictures.images.shape[1] for pictures in winners)
    figure = style.new(min(4, 0.55 + 4 * 6.1 / columns))
    for number, axes in enumerate(figure.subplots(1, len(units), squeeze=False)[0]):
        _patch_rows(axes, winners[number], labelled=number == 0)
        heading = f"{layer_title(layer)} #{units[number]}"
        style.title(axes, chr(ord(first_letter) + number), heading)
    return figure


@style.styled()
def shapes_against_images(blur: xr.Dataset, scan: xr.Dataset) -> Figure:
    """Figure 7: by layer, the mean largest response to the shapes over that to natural images.

    A layer's halves are achromatic and chromatic only in trained CaffeNet.

    Args:
        blur, scan: what ``blur.nc`` and ``scan.nc`` hold.
    """
    check_comparable(blur, scan)
    by_size = {size: efficacy(blur, scan, size) for size in blur["size"].values.tolist()}
    images, trained = provenance_of(scan).about["images_read"], is_trained_caffenet(scan)
    figure, axes = style.panels(len(by_size), 2, 2.6, sharey=True)
    names = {"first half": "achromatic", "second half": "chromatic"} if trained else {}
    for panel, (size, ratios) in zip(axes, by_size.items(), strict=True):
        for part, colour, marker in (
            ("first half", INK, "o"),
            ("second half", GREEN, "o"),
            ("all", "#777777", "s"),
        ):
            values = [layer.get(part, np.nan) for layer in ratios.values()]
            if not np.isnan(values).all():
                panel.plot(
                    values, color=colour, marker=marker, markersize=4, label=names.get(part, part)
                )
        panel.set_xticks(range(len(ratios)), map(layer_title, ratios), rotation=45, ha="right")
        panel.set(title=f"Size {size}, against {images:,} images", xlim=(-0.5, len(ratios) - 0.5))
    axes[0].set(ylabel="Mean maximum: shapes / natural images")
    axes[0].set_ylim(min(0, axes[0].get_ylim()[0]), 1.15 * axes[0].get_ylim()[1])
    if len(axes[0].lines) > 1:
        axes[0].legend()
    return figure
