"""The blur paper's figures on shapes: 1, 2A-C, 3, 4, 5 and 6A-B.

Each takes what ``blur.nc`` holds. Where a figure shows one size of shape, that is the smallest.
"""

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

from ..report import style
from ..report.arguments import check_units
from ..report.palette import FAINT, INK, RED
from ..report.sheet import draw_curve
from ..report.style import layer_title
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .panels import tuning

if TYPE_CHECKING:
    import xarray as xr

_EXAMPLE = 24  # the shape that is shown turned and blurred
_BLUR_AXIS = {"xticks": range(len(BLURS)), "xticklabels": BLURS}


@style.styled()
def stimulus_figure() -> Figure:
    """Figure 1: the 51 shapes, one shape's rotations, and its blurs."""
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


@style.styled()
def example_units(result: xr.Dataset, units: Sequence[int], layer: str = "conv2") -> Figure:
    """Figures 2A-C and 6A-B: the range and mean of some units' responses at each blur.

    Args:
        result: the blur study.
        units: their numbers, one to a panel.
        layer: their layer.
    """
    layer = check_units(result, layer, units)
    curve = tuning(in_layer(result, layer).isel(size=0))
    figure, axes = style.panels(len(units), 3, 2.1)
    for number, (panel, unit) in enumerate(zip(axes, units, strict=True)):
        draw_curve(panel, curve, unit)
        heading = f"{layer_title(layer)} #{unit}\n{curve.title[unit]}"
        style.title(panel, chr(ord("A") + number), heading)
        panel.set_ylabel(curve.y_label if number % 3 == 0 else "")
    return figure


@style.styled()
def b_max_histograms(result: xr.Dataset) -> Figure:
    """Figure 3: for each layer of ``result``, the fraction of units with each b_max."""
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


def _fields(axes: Axes, sizes: Sequence[int], fields: Mapping[str, int], frame: int) -> None:
    shape = next(i for i, entry in enumerate(rotated_shapes()) if entry[0] == _EXAMPLE)
    for size in sorted(sizes, reverse=True):
        axes.fill(*outline(shape, size, 24).T, facecolor="white", edgecolor="black", linewidth=0.7)
    last = 0
    for layer, side in fields.items():
        if side > 0.93 * frame or side < last + frame / 8:  # its label would have no room
            continue
        last, corner = side, -side / 2
        near_edge = side > 0.75 * frame
        axes.add_patch(
            Rectangle((corner, corner), side, side, fill=False, color="#909090", linewidth=0.7)
        )
        axes.text(
            corner if near_edge else corner + 12,
            -corner + 1,
            layer_title(layer),
            color="w",
            fontsize=5.5,
            ha="left" if near_edge else "right",
            va="bottom",
        )
    limits = -frame / 2, frame / 2
    axes.set(aspect="equal", facecolor="black", xlim=limits, ylim=limits, xticks=[], yticks=[])


@style.styled()
def criteria_by_layer(result: xr.Dataset) -> Figure:
    """Figure 4: for each size and layer of ``result``, the fractions that are lax and strict."""
    sizes, layers = result["size"].values.tolist(), layers_of(result)
    figure, axes = style.panels(1 + len(sizes), 3, 2.2)
    provenance = provenance_of(result)
    frame = provenance.settings.get("frame", FRAME)
    _fields(axes[0], sizes, provenance.about.get("fields", {}), frame)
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
        panel.set_ylim(0, 1.3 * max(0.01, *(other.dataLim.y1 for other in axes[1:])))
    axes[1].legend(ncols=2, loc="upper left")
    return figure


@style.styled()
def peak_amplitudes(result: xr.Dataset) -> Figure:
    """Figure 5: how far each lax unit's peak lies above b = 0 (x) and above b = 32 (y)."""
    mapped = provenance_of(result).about.get("fields", {})
    layers = [x for x in layers_of(result) if x in mapped or x.startswith("conv")]
    layers = layers or layers_of(result)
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
