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
from stimuli.pasupathy import LEVEL, outline, rotated_shapes
from stimuli.sets import FRAME, centre_in
from stimuli.textures import field_window

from ..report import style
from ..report.arguments import check_units
from ..report.callouts import label_points
from ..report.layers import label_layers
from ..report.palette import FAINT, INK, RED
from ..report.panels import response_label
from ..report.sheet import draw_curve
from ..report.style import layer_title
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .examples import DISCUSSED, has_papers_units
from .options import SIZES
from .panels import tuning

if TYPE_CHECKING:
    import xarray as xr

_EXAMPLE = 24  # the shape that is shown turned and blurred
_WINDOW = 128  # the paper shows this much of the image


def _blur_strip(axes: Axes, size: int, frame: int, index: int) -> None:
    side = min(frame, _WINDOW) if size < 0.75 * _WINDOW else frame
    window = field_window(side, centre_in(frame))
    blurred = stimuli.shape_set(size, frame=frame)[index :: len(rotated_shapes())][:, *window]
    gap = max(1, side // 64)
    style.picture(axes, style.mosaic(blurred[None], gap, LEVEL), vmin=0, vmax=LEVEL)
    axes.set_xticks((side + gap) * np.arange(len(BLURS)) + side / 2, [f"b = {b}" for b in BLURS])
    axes.tick_params(length=0)
    axes.set_ylabel(f"Size {size}\n{side} \N{MULTIPLICATION SIGN} {side} pixels", size=style.SMALL)


@style.styled()
def stimulus_figure(sizes: Sequence[int] = SIZES, frame: int = FRAME) -> Figure:
    """Figure 1: the 51 shapes, one shape's rotations, and its blurs.

    Args:
        sizes: those of a study. The blurs are shown at the smallest and at the largest.
        frame: the side of its images.
    """
    sizes = sorted({min(sizes), max(sizes)})
    heights = [1.27, 0.87, *[0.97] * len(sizes)]
    figure = style.new(sum(heights) + 0.85 + 0.1 * len(sizes))
    upper, middle, *lower = figure.subplots(len(heights), height_ratios=heights)
    first = [i for i, (_, degrees, _) in enumerate(rotated_shapes()) if degrees == 0]
    turned = [i for i, (shape, _, _) in enumerate(rotated_shapes()) if shape == _EXAMPLE]
    for axes, indices, columns in (upper, first, 17), (middle, turned, 8):
        for place, index in enumerate(indices):
            x, y = outline(index, 0.76, 24).T
            axes.fill(x + place % columns, y - place // columns, color="white", linewidth=0)
        limits = {"xlim": (-0.55, columns - 0.45), "ylim": (0.5 - len(indices) / columns, 0.5)}
        axes.set(aspect="equal", facecolor="black", xticks=[], yticks=[], **limits)
    for axes, size in zip(lower, sizes, strict=True):
        _blur_strip(axes, size, frame, turned[0])
        axes.tick_params(labelbottom=axes is lower[-1])
    style.title(upper, "A", "The 51 shapes")
    style.title(middle, "B", "One shape's 8 rotations")
    style.title(lower[0], "C", "Its 7 blurs, where b is the Gaussian's SD in pixels")
    return figure


def _draw_tuning(axes: Axes, at: xr.Dataset, unit: int, letter: str) -> None:
    """One unit's curve and title, from one layer at one size."""
    draw_curve(axes, tuning(at), unit)
    cell = at.isel(neuroid=unit)
    met = next((f", {name} criterion" for name in ("strict", "lax") if cell[name]), "")
    heading = f"{layer_title(cell['layer'].item())} #{unit}\nb_max = {int(cell['b_max'])}{met}"
    style.typeset(style.title(axes, letter, heading))
    axes.set_ylabel("")


def draw_examples(
    axes: Sequence[Axes], result: xr.Dataset, units: Sequence[int], layer: str
) -> None:
    """The curves of ``example_units``, in panels lettered from A."""
    at = in_layer(result, layer).isel(size=0)
    letters = style.letters(len(axes[0].figure.axes))
    for panel, letter, unit in zip(axes, letters, units, strict=False):
        _draw_tuning(panel, at, unit, letter)
    label = response_label([at["minimum"].values])
    style.label_edges(axes, axes[0].get_xlabel(), f"{label}\nsize {int(at['size'])}")


@style.styled()
def example_units(
    result: xr.Dataset, units: Sequence[int], layer: str = "conv2", *, stamp: bool = True
) -> Figure:
    """Figures 2A-C and 6A-B: the range and mean of some units' responses at each blur.

    Args:
        result: the blur study.
        units: their numbers, one to a panel.
        layer: their layer.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layer = check_units(result, layer, units)
    figure, axes = style.panels(len(units), 3, 1.9)
    draw_examples(axes, result, units, layer)
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def b_max_histograms(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Figure 3: for each layer of ``result``, the fraction of units with each b_max.

    Args:
        result: the blur study.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = layers_of(result)
    figure, axes = style.panels(len(layers), style.even_columns(len(layers)), 1.75, sharey=True)
    for panel, letter, layer in zip(axes, style.letters(len(layers)), layers, strict=True):
        b_max = in_layer(result, layer)["b_max"].values[0]
        panel.bar(range(len(BLURS)), [np.mean(b_max == b) for b in BLURS], color=INK)
        panel.set_xticks(range(len(BLURS)), map(str, BLURS))
        style.title(panel, letter, f"{layer_title(layer)}\n{len(b_max):,} units")
    style.label_edges(axes, "b_max (pixels)", f"Fraction of units\n(size {int(result['size'][0])})")
    return style.stamped(figure, result, stamp)


def _fields(axes: Axes, sizes: Sequence[int], fields: Mapping[str, int], frame: int) -> None:
    shape = next(i for i, entry in enumerate(rotated_shapes()) if entry[0] == _EXAMPLE)
    for size in sorted(sizes, reverse=True):
        axes.fill(*outline(shape, size, 24).T, facecolor="white", edgecolor="black", linewidth=0.7)
    # The names stand outside, level with their square's upper and lower edges in turn.
    names: dict[float, str] = {}
    for layer, side in fields.items():
        level = side / 2 * (-1) ** len(names)
        is_free = all(abs(level - y) > frame / 11 and abs(y) != side / 2 for y in names)
        if side < frame and is_free:
            names[level] = f"{layer_title(layer)}, {side}"
            corner = -side / 2, -side / 2
            axes.add_patch(Rectangle(corner, side, side, fill=False, color="#909090", lw=0.7))
            axes.hlines(level, side / 2, frame / 2, "#909090", "dotted", linewidth=0.7)
    limits = -frame / 2, frame / 2
    axes.set_yticks(list(names), names.values(), fontsize=style.SMALLEST)
    axes.yaxis.tick_right()
    axes.set(aspect="equal", anchor="N", facecolor="black", xlim=limits, ylim=limits, xticks=[])
    axes.set_xlabel(f"{frame} pixels", size=style.SMALL)


@style.styled()
def criteria_by_layer(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Figure 4: for each size and layer of ``result``, the fractions that are lax and strict.

    Args:
        result: the blur study.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    sizes, layers = result["size"].values.tolist(), layers_of(result)
    figure, axes = style.panels(1 + len(sizes), 3, 1.9)
    provenance = provenance_of(result)
    frame = provenance.settings.get("frame", FRAME)
    _fields(axes[0], sizes, provenance.about.get("fields", {}), frame)
    first, *letters = style.letters(len(axes))
    style.title(axes[0], first, "Sizes and fields")
    for panel, letter, size in zip(axes[1:], letters, sizes, strict=True):
        for name, colour in ("lax", FAINT), ("strict", INK):
            shares = [float(in_layer(result, x)[name].sel(size=size).mean()) for x in layers]
            panel.bar(range(len(layers)), shares, color=colour, label=name if any(shares) else None)
        label_layers(panel, layers)
        panel.set_ylabel("Fraction of units")
        style.title(panel, letter, f"Size {size}")
    for panel in axes[1:]:
        panel.set_ylim(0, 1.05 * max(0.01, *(other.dataLim.y1 for other in axes[1:])))
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def peak_amplitudes(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Figure 5: how far each lax unit's peak lies above b = 0 (x) and above b = 32 (y).

    In the paper's own study the units that it discusses are numbered; else the three right-most.

    Args:
        result: the blur study.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    mapped = provenance_of(result).about.get("fields", {})
    layers = [x for x in layers_of(result) if x in mapped or x.startswith("conv")]
    layers = layers or layers_of(result)
    is_roomy = len(layers) <= 4
    figure, axes = style.panels(len(layers), *((2, 2.7) if is_roomy else (4, 2)))
    for panel, letter, layer in zip(axes, style.letters(len(layers)), layers, strict=True):
        at = in_layer(result, layer).isel(size=0)
        x, y, lax, strict = (
            at[n].values for n in ("above_sharp", "above_blurriest", "lax", "strict")
        )
        for chosen, colour, name in (lax & ~strict, INK, "lax"), (strict, RED, "strict"):
            if chosen.any():
                panel.scatter(x[chosen], y[chosen], s=9, color=colour, linewidths=0, label=name)
        numbered = np.flatnonzero(lax)[np.argsort(-x[lax])[:3]].tolist()
        if has_papers_units(result):
            numbered = [u for u in DISCUSSED.get(layer, ()) if u < len(lax) and lax[u]]
        label_points(panel, [(u, x[u], y[u], RED if strict[u] else INK) for u in numbered])
        # Below 0 too, so that no point lies on an axis.
        for limit, values in (panel.set_xlim, x[lax]), (panel.set_ylim, y[lax]):
            top = values.max() if lax.any() else 1
            limit(-0.04 * top, 1.12 * top)
        counts = f"{lax.sum()} lax, {strict.sum()} strict"
        style.title(panel, letter, f"{layer_title(layer)}, size {int(at['size'])}\n{counts}")
    rise = "Mean at b_max \N{MINUS SIGN}" + (" " if is_roomy else "\n")
    style.label_edges(axes, f"{rise}mean at b = 0", f"{rise}mean at b = 32")
    style.legend(figure)
    return style.stamped(figure, result, stamp)
