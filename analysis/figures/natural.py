"""Figures with natural images: 2D-F, 6C-D and 7, and a unit's sheet."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle

from ..patches import Pictures
from . import blur, style
from .style import GREEN, INK, layer_title

if TYPE_CHECKING:
    import xarray as xr

_KINDS = "Excitatory", "Suppressive"
_ROWS = "Excitatory\npatches", "Deconv\nof above", "Deconv\nof below", "Suppressive\npatches"


def _patch_rows(axes: Axes, pictures: Pictures, labelled: bool) -> None:
    assert pictures.patches is not None and pictures.deconvs is not None
    rows = np.array([pictures.patches[0], *pictures.deconvs, pictures.patches[1]])
    side = rows.shape[2]
    gap = max(1, side // 16)
    style.picture(axes, style.mosaic(rows, gap, 255))
    if labelled:
        axes.set_yticks(np.arange(4) * (side + gap) + side / 2 - 0.5, _ROWS, fontsize=7)
        axes.tick_params(length=0)


def example_patches(units: Mapping[int, Pictures], letters: str) -> Figure:
    columns = sum(pictures.images.shape[1] for pictures in units.values())
    figure = style.new(min(4, 0.55 + 4 * 6.1 / columns))
    panels = figure.subplots(1, len(units), squeeze=False)[0]
    for axes, letter, (unit, pictures) in zip(panels, letters, units.items(), strict=True):
        _patch_rows(axes, pictures, labelled=axes is panels[0])
        style.title(axes, letter, f"Conv2 #{unit}")
    return figure


def _whole_images(panel: SubFigure, pictures: Pictures) -> None:
    _, ranks, side = pictures.images.shape[:3]
    gap, entries = side // 16, pictures.entries
    for kind, axes in enumerate(panel.subplots(2, 1)):
        style.picture(
            axes, style.mosaic(pictures.images[kind, None], gap, 255), interpolation="antialiased"
        )
        axes.set_yticks([side / 2], [f"{_KINDS[kind]}\nimages"], fontsize=7)
        responses = [f"{r:.4g}" for r in entries["response"].values[kind]]
        axes.set_xticks(np.arange(ranks) * (side + gap) + side / 2, responses, fontsize=6.5)
        axes.tick_params(length=0)
        for rank in range(ranks) if pictures.patches is not None else ():
            top, left, bottom, right = (
                np.clip(int(entries[edge][kind, rank]), 0, side)
                for edge in ("top", "left", "bottom", "right")
            )
            corner = left + rank * (side + gap) - 0.5, top - 0.5
            axes.add_patch(
                Rectangle(
                    corner,
                    right - left,
                    bottom - top,
                    fill=False,
                    color="red",
                    linewidth=0.8,
                    clip_on=False,
                )
            )


def sheet(heading: str, tuning: xr.Dataset | None, pictures: Pictures | None) -> Figure:
    """One unit as in the paper's appendix, from whichever results there are."""
    tile = 9.3 / max(5, pictures.images.shape[1]) if pictures else 0
    heights = {
        "tuning": 2.1 * (tuning is not None),
        "patches": 4.05 * tile * bool(pictures and pictures.patches is not None),
        "images": (2 * tile + 0.45) * bool(pictures),
    }
    heights = {name: height for name, height in heights.items() if height}
    figure = style.new(sum(heights.values()) + 0.55, 10 if pictures else style.PAGE)
    figure.suptitle(heading, fontsize=12, fontweight="bold")
    stack = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=list(heights.values()))
    parts = dict(zip(heights, stack[:, 0], strict=True))
    if tuning is not None:
        row = parts["tuning"].subplots(1, tuning.sizes["size"], squeeze=False)[0]
        for number, axes in enumerate(row):
            blur.tuning(axes, tuning.isel(size=number))
            axes.set(title=blur.verdict(tuning.isel(size=number)), ylabel="Response")
            axes.set_box_aspect(0.5)
    if pictures:
        _whole_images(parts["images"], pictures)
        if "patches" in parts:
            _patch_rows(parts["patches"].subplots(), pictures, labelled=True)
    return figure


def efficacy(
    by_size: Mapping[int, Mapping[str, Mapping[str, float]]], images: int, trained: bool
) -> Figure:
    """The halves are achromatic and chromatic only in trained CaffeNet."""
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
        panel.set_xticks(range(len(ratios)), map(layer_title, ratios))
        panel.set(title=f"Size {size}, against {images:,} images", xlim=(-0.5, len(ratios) - 0.5))
    axes[0].set(ylabel="Mean maximum: shapes / natural images")
    axes[0].set_ylim(min(0, axes[0].get_ylim()[0]), 1.15 * axes[0].get_ylim()[1])
    axes[0].legend()
    return figure
