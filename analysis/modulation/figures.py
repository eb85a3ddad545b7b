"""The figures of the modulation study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report import style
from ..report.palette import BLUE, FAINT, INK, ORANGE, RED
from ..results.units import by_layer
from . import shares
from .measures import BETAS, INTERMEDIATE, V4_CELLS

if TYPE_CHECKING:
    import xarray as xr

    from ..results.opening import Results

COLOURS = dict(zip(V4_CELLS, (RED, ORANGE, BLUE, "#555555", FAINT), strict=True))


def draw_shares(axes: Axes, populations: dict[str, dict[str, float]]) -> None:
    """A stacked bar for each population, the first at the top."""
    left = np.zeros(len(populations))
    for kind, colour in COLOURS.items():
        widths = 100 * np.nan_to_num([by_kind[kind] for by_kind in populations.values()])
        if widths.any():
            axes.barh(list(populations), widths, left=left, color=colour, label=kind)
        left += widths
    axes.set(xlim=(0, 100), ylim=(len(populations) - 0.5, -0.5), xlabel="Share (%)")


def draw_plane(axes: Axes, measures: xr.Dataset) -> None:
    """Each unit's or neuron's index against its extremal blur factor."""
    axes.axvspan(*INTERMEDIATE, color="#ececec", linewidth=0, zorder=0)
    axes.axhline(0, color=INK, linewidth=0.6)
    colours = [COLOURS[kind] for kind in measures["blur_tuning"].values]
    axes.scatter(measures["extremal_beta"], measures["modulation_index"], 7, colours, linewidths=0)
    axes.set(xlim=(-0.03, BETAS[-1] + 0.03), xlabel="Extremal blur factor")
    axes.set_ylabel("Modulation index")


def add_legend(figure: Figure) -> None:
    """One entry for each kind that some axes show."""
    drawn: dict[Any, Any] = {
        bars.get_label(): bars for axes in figure.axes for bars in axes.containers
    }
    kinds = [kind for kind in COLOURS if kind in drawn]
    style.legend(figure, [drawn[kind] for kind in kinds])


@style.styled()
def shares_by_layer(
    result: xr.Dataset, results: Results | None = None, *, stamp: bool = True
) -> Figure:
    """Each layer's kinds of blur tuning beside V4's, from what ``modulation.nc`` holds.

    Args:
        result: the modulation study.
        results: its folder's, to draw the controls too.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    sizes = result["size"].values
    by_size = [shares.by_population(result, size, results) for size in sizes]
    figure, axes = style.panels(len(sizes), 2, min(8, 0.7 + 0.2 * len(by_size[0])))
    for panel, letter, size, shown in zip(
        axes, style.letters(len(axes)), sizes, by_size, strict=True
    ):
        v4, *layers = shown.items()
        draw_shares(panel, dict([v4]) | {style.layer_title(name): kinds for name, kinds in layers})
        style.title(panel, letter, f"Size {size}")
    add_legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def units_by_layer(result: xr.Dataset, size: int, *, stamp: bool = True) -> Figure:
    """Each unit's index against its extremal blur factor, for one ``size`` of ``result``.

    Args:
        result: the modulation study.
        size: that of the shapes, in pixels.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = dict(by_layer(result.sel(size=size)))
    figure, axes = style.panels(
        len(layers), style.even_columns(len(layers)) if len(layers) > 2 else 2, 2
    )
    letters = style.letters(len(axes))
    for panel, letter, (layer, at) in zip(axes, letters, layers.items(), strict=True):
        draw_plane(panel, at)
        panel.set(xlabel="", ylabel="")
        style.title(panel, letter, style.layer_title(layer))
    style.label_edges(axes, "Extremal blur factor", f"Modulation index (size {size})")
    kinds = set(result["blur_tuning"].sel(size=size).values.tolist())
    style.legend(figure, [style.dot(COLOURS[kind], kind) for kind in COLOURS if kind in kinds])
    return style.stamped(figure, result, stamp)
