"""Figures with natural images: 2, 6 and 7."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alexnet_np.kernels.errors import InputError

from ..blur.figures import draw_examples
from ..report import style
from ..report.arguments import check_comparable, check_units
from ..report.layers import label_layers
from ..report.palette import GREEN, INK
from ..report.style import layer_title
from ..results.provenance import is_trained_caffenet, provenance_of
from .efficacy import efficacy
from .patches import Illustrator, Winners, field_of

if TYPE_CHECKING:
    import xarray as xr

_ROWS = "Excitatory\npatches", "Deconv\nof above", "Deconv\nof below", "Suppressive\npatches"
_LABELS = 0.8  # inches, for those


def _patch_rows(axes: Axes, pictures: Winners, labelled: bool) -> None:
    assert pictures.patches is not None and pictures.deconvs is not None
    rows = np.array([pictures.patches[0], *pictures.deconvs, pictures.patches[1]])
    side = rows.shape[2]
    gap = max(1, side // 16)
    style.picture(axes, style.mosaic(rows, gap, 255))
    axes.set_anchor("NW")
    if labelled:
        axes.set_yticks(np.arange(4) * (side + gap) + side / 2 - 0.5, _ROWS, fontsize=style.SMALL)
        axes.tick_params(length=0)


def _winners(
    illustrator: Illustrator, units: Sequence[int], layer: str, ranks: int
) -> tuple[str, list[Winners]]:
    layer = check_units(illustrator.scan, layer, units)
    if not field_of(illustrator.scan, layer).stride:
        raise InputError(f"a unit of {layer} sees the whole image, so it has no patches")
    return layer, [illustrator.pictures(layer, unit, ranks) for unit in units]


def _size(winners: Sequence[Winners], least_width: float = 0) -> tuple[float, float]:
    """In inches: the height of four rows of patches under a title, and the figure's width."""
    columns = sum(pictures.images.shape[1] for pictures in winners)
    width = style.column_for(max(least_width, _LABELS + 0.6 * columns))
    return 0.25 + 4 * min(0.7, (width - _LABELS - 0.2 * (len(winners) - 1)) / columns), width


@style.styled()
def example_patches(
    scan: xr.Dataset | Illustrator,
    units: Sequence[int],
    layer: str = "conv2",
    ranks: int = 5,
    first_letter: str = "A",
    *,
    stamp: bool = True,
) -> Figure:
    """Figures 2D-F and 6C-D: some units' best and worst patches, with their deconv pictures.

    Args:
        scan: what ``scan.nc`` holds; or an ``Illustrator``, if the images or weights have moved.
        units: their numbers, one to a panel.
        layer: their layer, which must have a map.
        ranks: the patches of each kind.
        first_letter: of the panels.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    illustrator = scan if isinstance(scan, Illustrator) else Illustrator(scan)
    layer, winners = _winners(illustrator, units, layer, ranks)
    height, width = _size(winners)
    figure = style.new(height + 0.25, width)
    for number, axes in enumerate(figure.subplots(1, len(units), squeeze=False)[0]):
        _patch_rows(axes, winners[number], labelled=number == 0)
        heading = f"{layer_title(layer)} #{units[number]}"
        style.title(axes, chr(ord(first_letter) + number), heading)
    return style.stamped(figure, illustrator.scan, stamp)


@style.styled()
def tuning_and_patches(
    blur: xr.Dataset,
    scan: xr.Dataset | Illustrator,
    units: Sequence[int],
    layer: str = "conv2",
    ranks: int = 5,
    *,
    stamp: bool = True,
) -> Figure:
    """Figures 2 and 6 whole: some units' responses at each blur, above their patches.

    Args:
        blur: what ``blur.nc`` holds.
        scan: what ``scan.nc`` holds; or an ``Illustrator``, if the images or weights have moved.
        units: their numbers, one to a column.
        layer: their layer, which must have a map.
        ranks: the patches of each kind.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    illustrator = scan if isinstance(scan, Illustrator) else Illustrator(scan)
    check_comparable(blur, illustrator.scan)
    layer, winners = _winners(illustrator, units, check_units(blur, layer, units), ranks)
    height, width = _size(winners, least_width=style.PAGE * len(units) / 3)
    figure = style.new(height + 2.25, width)
    curves, patches = figure.subplots(
        2,
        len(units),
        squeeze=False,
        height_ratios=[1.45, height - 0.15],
        gridspec_kw={"hspace": 0.06},
    )
    draw_examples(list(curves), blur, units, layer)
    letters = style.letters(2 * len(units))
    for number, axes in enumerate(patches):
        _patch_rows(axes, winners[number], labelled=number == 0)
        style.title(axes, letters[len(units) + number], f"{layer_title(layer)} #{units[number]}")
    style.legend(figure)
    return style.stamped(figure, blur, stamp)


@style.styled()
def shapes_against_images(blur: xr.Dataset, scan: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Figure 7: by layer, the mean largest response to the shapes over that to natural images.

    A layer's halves are achromatic and chromatic only in trained CaffeNet.

    Args:
        blur, scan: what ``blur.nc`` and ``scan.nc`` hold.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    check_comparable(blur, scan)
    by_size = {size: efficacy(blur, scan, size) for size in blur["size"].values.tolist()}
    images, trained = provenance_of(scan).about["images_read"], is_trained_caffenet(scan)
    layers = list(next(iter(by_size.values())))
    figure, axes = style.panels(len(by_size), 2 if len(layers) > 2 else 4, 2.2, sharey=True)
    names = {"first half": "achromatic", "second half": "chromatic"} if trained else {}
    for panel, letter, size in zip(axes, style.letters(len(axes)), by_size, strict=True):
        for part, colour, marker in (
            ("first half", INK, "o"),
            ("second half", GREEN, "^"),
            ("all", "#777777", "s"),
        ):
            values = [layer.get(part, np.nan) for layer in by_size[size].values()]
            if known := np.isfinite(values).sum():
                label = names.get(part, "all units" if part == "all" else f"{part} of the units")
                line = f"{marker}-" if known > 1 else marker
                panel.plot(values, line, color=colour, ms=4, lw=1, clip_on=False, label=label)
        label_layers(panel, layers)
        style.title(panel, letter, f"Size {size}")
    style.label_edges(axes, "", f"Mean maximum for shapes /\nthat for {images:,} images")
    axes[0].set_ylim(min(0, axes[0].get_ylim()[0]), 1.05 * axes[0].get_ylim()[1])
    style.legend(figure)
    return style.stamped(figure, blur, stamp)
