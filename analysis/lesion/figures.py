"""The figures of the lesion study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report import style
from ..report.palette import FAINT, RED
from ..results.provenance import provenance_of
from ..results.units import layers_of
from . import tables, wording

if TYPE_CHECKING:
    import xarray as xr

_LISTED = 10
_LONGEST_LABEL = 27
_CHANGE = "RMS change (SD)"


def _swarm(axes: Axes, place: float, values: np.ndarray) -> None:
    """The random lesions' values, side by side in the order in which they were drawn."""
    offsets = 0.5 * ((np.arange(len(values)) + 0.5) / len(values) - 0.5)
    axes.scatter(place + offsets, values, 7, FAINT, linewidths=0, label="random lesions")


def _finish(figure: Figure, axes: Axes, result: xr.Dataset) -> None:
    heading = f"With {wording.lesion(provenance_of(result).settings)}"
    style.legend(figure, axes.get_legend_handles_labels()[0], heading)


@style.styled()
def effects(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The lesion among the random ones: in the network's answers, and in each deeper layer.

    Args:
        result: what ``lesion.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    by_image = result["measure"].values[result["effect_low"].notnull().values].tolist()
    figure = style.new(4.4 if by_image else 2.6)
    rows: Any = [by_image, ["layers"] * len(by_image)] if by_image else [["layers"]]
    panels = figure.subplot_mosaic(rows)
    for letter, measure in zip("ABC", by_image, strict=False):
        axes, at = panels[measure], result.sel(measure=measure)
        scale, unit = wording.scale_of(measure)
        _swarm(axes, 0, scale * at["effects"].values[1:])
        axes.vlines(1, scale * at["effect_low"], scale * at["effect_high"], RED)
        axes.scatter(1, scale * at["effect"], 20, RED)
        axes.set(xticks=[0, 1], xticklabels=["Random", "Lesion"], xlim=(-0.6, 1.6))
        axes.set_ylabel(f"{measure.capitalize()} ({unit})")
        style.title(axes, letter, f"p = {float(at['effect_p']):.3g}")
    axes, layers = panels["layers"], layers_of(result)
    medians = result.sel(measure=[f"median change in {layer}" for layer in layers])
    for place, values in enumerate(medians["effects"].values):
        _swarm(axes, place, values[1:])
    axes.scatter(range(len(layers)), medians["effect"], 20, RED, label="this lesion")
    is_crowded = len(layers) > 9
    pairs = zip(layers, medians["effect_p"].values, strict=True)
    joint = ", " if is_crowded else "\n"
    ticks = [f"{style.layer_title(layer)}{joint}p = {p:.3g}" for layer, p in pairs]
    axes.set_xticks(range(len(layers)), ticks, rotation=90 if is_crowded else 0)
    axes.set(xlim=(-0.6, len(layers) - 0.4), ylabel=f"Median {_CHANGE}")
    axes.update_datalim([(0, 0)])
    axes.autoscale_view(scalex=False)
    style.title(axes, "ABCD"[len(by_image)] if by_image else "", "Units of the deeper layers")
    _finish(figure, axes, result)
    return style.stamped(figure, result, stamp)


@style.styled()
def most_affected(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The classes, images and deeper units that the lesion affects most, beside the random ones.

    Args:
        result: what ``lesion.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    rankings = [ranking for ranking in wording.RANKINGS if ranking[1] in result]
    figure = style.new(0.4 + 2 * len(rankings), style.COLUMN_AND_HALF)
    panels = figure.subplots(len(rankings), squeeze=False)[:, 0]
    for axes, letter, (heading, name, measure) in zip(panels, "ABC", rankings, strict=False):
        ranked = tables.most_affected(result, name, _LISTED)
        places = np.arange(ranked[name].size)
        low, high = (ranked[f"{name}_random_{end}"].values for end in ("low", "high"))
        axes.hlines(places, low, high, FAINT, linewidth=3, label="random lesions (95%)", zorder=0)
        axes.scatter(ranked[name], places, 20, RED, label="this lesion")
        labels = [style.shortened(label, _LONGEST_LABEL) for label in wording.names(ranked, name)]
        axes.set_yticks(places, labels)
        axes.set_xlabel(_CHANGE if name == "change" else "Log probability lost (nats)")
        axes.invert_yaxis()
        p = float(result["effect_p"].sel(measure=measure))
        style.title(
            axes, letter if len(rankings) > 1 else "", f"{heading}: p = {p:.3g} for the first"
        )
    _finish(figure, axes, result)
    return style.stamped(figure, result, stamp)
