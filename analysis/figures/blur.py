"""The blur paper's figures on shapes: 1, 2A-C, 3, 4, 5 and 6A-B."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import stimuli
from stimuli import BLURS
from stimuli.pasupathy import outline, rotated_shapes
from stimuli.sets import FRAME

from ..results import in_layer, layers_of, provenance_of
from . import style
from .style import FAINT, INK, RED, layer_title

if TYPE_CHECKING:
    import xarray as xr

_EXAMPLE = 24  # the shape that is shown turned and blurred
_BLUR_AXIS = {"xticks": range(len(BLURS)), "xticklabels": BLURS}


def stimulus_figure() -> Figure:
    figure = style.new(3.9)
    upper, middle, lower = figure.subplots(3, 1, height_ratios=[3, 1.4, 2.4])
    first = [i for i, (_, degrees, _) in enumerate(rotated_shapes()) if degrees == 0]
    turned = [i for i, (shape, _, _) in enumerate(rotated_shapes()) if shape == _EXAMPLE]
    for axes, indices, columns in (upper, first, 17), (middle, turned, 8):
        for place, index in enumerate(indices):
            x, y = outline(index, 0.76, 24).T
            axes.fill(x + place % columns, y - place // columns, color="white", linewidth=0)
        limits = {"xlim": (-0.6, columns - 0.4), "ylim": (0.4 - len(indices) / columns, 0.6)}
        axes.set(aspect="equal", facecolor="black", xticks=[], yticks=[], anchor="W", **limits)
    centre = slice(FRAME // 2 - 64, FRAME // 2 + 64)
    blurred = stimuli.shape_set(62)[turned[0] :: len(rotated_shapes())][:, centre, centre]
    style.picture(lower, style.mosaic(blurred[None], 2, 128), vmin=0, vmax=128)
    lower.set_anchor("W")
    for place, blur in enumerate(BLURS):
        lower.text(130 * place + 5, 5, str(blur), color="#ff5a4f", va="top", fontsize=9)
    headings = (
        "A  The 51 shapes",
        "B  Up to 8 rotations",
        "C  7 blurs (SD in pixels; drawn at size 62)",
    )
    for axes, heading in zip((upper, middle, lower), headings, strict=True):
        axes.set_title(heading, loc="left", fontweight="bold")
    return figure


def tuning(axes: Axes, unit: xr.Dataset) -> None:
    """The range of one unit's responses over the shapes at each blur, and their mean."""
    places = range(len(BLURS))
    axes.axhline(0, color=FAINT, linewidth=0.7, zorder=0)
    axes.vlines(places, unit["minimum"], unit["maximum"], color=INK, linewidth=4)
    axes.plot(places, unit["mean"], color=RED, linewidth=1, marker="o", markersize=2)
    axes.set(xlabel="Blur, b (pixels)", **_BLUR_AXIS)


def verdict(unit: xr.Dataset) -> str:
    met = "strict" if unit["strict"] else "lax" if unit["lax"] else "no criterion"
    return f"size {int(unit['size'])}: b_max {int(unit['b_max'])}, {met}"


def example_units(result: xr.Dataset, units: Sequence[int]) -> Figure:
    at = in_layer(result, "conv2").isel(size=0)
    figure, axes = style.panels(len(units), 3, 2.1)
    for panel, letter, unit in zip(axes, "ABC", units, strict=False):
        tuning(panel, at.isel(neuroid=unit))
        style.title(panel, letter, f"Conv2 #{unit}\n{verdict(at.isel(neuroid=unit))}")
    axes[0].set_ylabel("Response")
    return figure


def b_max_histograms(result: xr.Dataset) -> Figure:
    layers = layers_of(result)
    figure, axes = style.panels(len(layers), 4, sharey=True)
    for panel, layer in zip(axes, layers, strict=True):
        b_max = in_layer(result, layer)["b_max"].values[0]
        panel.bar(range(len(BLURS)), [np.mean(b_max == b) for b in BLURS], color=INK)
        panel.set(
            title=f"{layer_title(layer)} (n = {len(b_max)})", xlabel="b_max (pixels)", **_BLUR_AXIS
        )
    for panel in axes[::4]:
        panel.set_ylabel(f"Fraction of units (size {int(result['size'][0])})")
    return figure


def _fields(axes: Axes, sizes: Sequence[int], fields: Mapping[str, int]) -> None:
    shape = next(i for i, entry in enumerate(rotated_shapes()) if entry[0] == _EXAMPLE)
    for size in sorted(sizes, reverse=True):
        axes.fill(*outline(shape, size, 24).T, facecolor="white", edgecolor="black", linewidth=0.7)
    for layer, side in fields.items():
        corner = -side / 2
        axes.add_patch(
            Rectangle((corner, corner), side, side, fill=False, color="#909090", linewidth=0.7)
        )
        axes.text(
            corner + 12,
            -corner + 1,
            layer_title(layer),
            color="w",
            fontsize=5.5,
            ha="right",
            va="bottom",
        )
    limits = -FRAME / 2, FRAME / 2
    axes.set(aspect="equal", facecolor="black", xlim=limits, ylim=limits, xticks=[], yticks=[])


def criteria_by_layer(result: xr.Dataset) -> Figure:
    sizes, layers = result["size"].values.tolist(), layers_of(result)
    figure, axes = style.panels(1 + len(sizes), 3, 2.2)
    _fields(axes[0], sizes, provenance_of(result).about.get("fields", {}))
    style.title(axes[0], "A", "Sizes and fields")
    for number, (panel, size) in enumerate(zip(axes[1:], sizes, strict=True)):
        for name, colour in ("lax", FAINT), ("strict", INK):
            shares = [float(in_layer(result, x)[name].sel(size=size).mean()) for x in layers]
            panel.bar(range(len(layers)), shares, color=colour, label=name)
        panel.set_xticks(range(len(layers)), map(layer_title, layers), rotation=45, ha="right")
        margin = max(0.7, (5 - len(layers)) / 2)
        panel.set(ylabel="Fraction of units", xlim=(-margin, len(layers) - 1 + margin))
        style.title(panel, chr(ord("B") + number), f"Size {size}")
    for panel in axes[1:]:
        panel.set_ylim(0, 1.2 * max(0.01, *(other.dataLim.y1 for other in axes[1:])))
    axes[1].legend(ncols=2, loc="upper left")
    return figure


def peak_amplitudes(result: xr.Dataset) -> Figure:
    layers = [x for x in layers_of(result) if x.startswith("conv")] or layers_of(result)
    figure, axes = style.panels(len(layers), 2, 2.7)
    for number, (panel, layer) in enumerate(zip(axes, layers, strict=True)):
        at = in_layer(result, layer).isel(size=0)
        x, y, lax, strict = (
            at[n].values for n in ("above_sharp", "above_blurriest", "lax", "strict")
        )
        for chosen, colour, name in (lax & ~strict, INK, "lax"), (strict, RED, "strict"):
            panel.scatter(x[chosen], y[chosen], s=11, color=colour, linewidths=0, label=name)
        for unit in np.flatnonzero(lax)[np.argsort(-x[lax])[:3]]:
            panel.annotate(
                str(unit),
                (x[unit], y[unit]),
                (0, 4),
                textcoords="offset points",
                ha="center",
                fontsize=6.5,
            )
        panel.margins(0.1)
        panel.set(xlabel="Mean at b_max - mean at b = 0", ylabel="Mean at b_max - mean at b = 32")
        panel.set(xlim=(0, None), ylim=(0, None))
        counts = f"{lax.sum()} lax, {strict.sum()} strict"
        style.title(
            panel, chr(ord("A") + number), f"{layer_title(layer)}, size {int(at['size'])}: {counts}"
        )
    axes[0].legend(loc="lower right")
    return figure
