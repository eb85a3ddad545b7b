"""The figures of the grating study. Each takes what ``gratings.nc`` holds."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..report import style
from ..report.layers import draw_quartiles, label_layers
from ..report.palette import INK, RED
from ..report.style import layer_title
from ..results.units import by_layer
from .macaque import V1, V1_SIMPLE
from .study import populations

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axis import Axis

_FREQUENCY = "Frequency (cycles a pixel)"
#: The top of each measure's axis, unless a layer passes it.
_TOPS = dict(zip(V1, (1, 60, 2, 3, 1), strict=True))


def _as_fractions(axis: Axis) -> None:
    axis.set_major_formatter(lambda tick, _: str(Fraction(tick).limit_denominator()))
    axis.set_minor_locator(NullLocator())


@style.styled()
def beside_v1(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Each measure's median and quartiles in the layers of ``result``, and its median in V1.

    Args:
        result: the study of gratings.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = {name.removesuffix(" half"): units for name, units in populations(result).items()}
    figure, axes = style.panels(len(V1) + 1, 3, 2.2)
    for panel, (name, median) in zip(axes, V1.items(), strict=False):
        draw_quartiles(panel, [at[name] for at in layers.values()], color=INK)
        panel.axhline(median.value, color=RED, linestyle="--", linewidth=1)
        words = median.words[0].upper() + median.words[1:]
        panel.set_ylabel(f"{words}\n({median.unit})" if median.unit else words)
        panel.set_ylim(0, max(_TOPS[name], panel.dataLim.y1))
    ratios = [at["f1_f0"].dropna("neuroid").values for at in layers.values()]
    simple = np.array([np.mean(f1_f0 > 1) if f1_f0.size else np.nan for f1_f0 in ratios])
    axes[-1].plot(simple, "o", color=INK, markersize=3, clip_on=False)
    axes[-1].axhline(V1_SIMPLE, color=RED, linestyle="--", linewidth=1, label="macaque V1")
    axes[-1].set(ylabel="Fraction with F1/F0 over 1", ylim=(0, 1))
    for panel, letter in zip(axes, "ABCDEF", strict=True):
        style.title(panel, letter)
        label_layers(panel, list(layers))
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def preferences(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer of ``result``, its units' preferred orientations and frequencies.

    Args:
        result: the study of gratings.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers, colours = dict(by_layer(result)), ScalarMappable(Normalize(0, 2), "viridis")
    figure, axes = style.panels(len(layers), max(2, min(3, len(layers))), 2.2)
    frequencies = result["frequency"].values
    letters = style.letters(len(axes))
    for panel, letter, (layer, at) in zip(axes, letters, layers.items(), strict=True):
        tuned = at.dropna("neuroid", subset=["orientation_deg", "frequency_cpp"])
        shades = colours.to_rgba(tuned["f1_f0"].values)
        panel.scatter(tuned["orientation_deg"], tuned["frequency_cpp"], 7, shades, linewidths=0)
        panel.set_yscale("log", base=2)
        panel.set(xticks=range(0, 181, 45), xlim=(-6, 186))
        panel.set(yticks=frequencies[::-4], ylim=(frequencies[0] / 1.2, 0.6))
        _as_fractions(panel.yaxis)
        counts = f"{tuned.sizes['neuroid']} of {at.sizes['neuroid']} units"
        style.title(panel, letter, f"{layer_title(layer)}\n{counts}")
    style.label_edges(axes, "Orientation (degrees)", _FREQUENCY.replace(" (", "\n("))
    shrink = min(1, 1.8 / figure.get_figheight())
    figure.colorbar(colours, ax=axes, label="F1/F0", ticks=[0, 1, 2], shrink=shrink, pad=0.02)
    return style.stamped(figure, result, stamp)


def _centred(curves: np.ndarray) -> np.ndarray:
    """Cyclic curves (points, units) with their peaks in the middle, and both ends drawn."""
    count = len(curves)
    points = (curves.argmax(axis=0) + np.arange(count + 1)[:, None] - count // 2) % count
    return np.take_along_axis(curves, points, axis=0)


@style.styled()
def mean_curves(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer of ``result``, the mean of its units' tuning curves, each over its peak.

    Args:
        result: the study of gratings.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = dict(by_layer(result))
    colours = matplotlib.colormaps["plasma"](np.linspace(0, 0.85, len(layers)))
    figure, axes = style.panels(6, 3, 2.0)
    factors = {
        "orientation": ("Orientation from best (degrees)", 180),
        "frequency": (_FREQUENCY, None),
        "phase": ("Phase from best (degrees)", 360),
        "diameter": ("Diameter / field's width", None),
        "contrast": ("Contrast", None),
    }
    for panel, letter, (factor, (label, cycle)) in zip(
        axes, "ABCDE", factors.items(), strict=False
    ):
        for colour, (layer, at) in zip(colours, layers.items(), strict=True):
            tuning = at[f"{factor}_tuning"].dropna(factor)  # the levels that all its units saw
            levels, curves = tuning[factor].values, tuning.values[:, tuning.values.any(axis=0)]
            if cycle:
                levels, curves = np.append(levels, cycle) - cycle / 2, _centred(curves)
            if curves.size:
                mean = (curves / curves.max(axis=0)).mean(axis=1)
                panel.plot(levels, mean, color=colour, linewidth=1.2, label=layer_title(layer))
        if cycle:
            panel.set_xticks(np.linspace(-cycle / 2, cycle / 2, 5))
        else:
            levels = result[factor].values
            panel.set_xscale("log", base=2)
            panel.set_xticks(
                2 ** np.arange(np.floor(np.log2(levels[-1])), np.log2(levels[0]) - 0.1, -2)
            )
            _as_fractions(panel.xaxis)
        panel.set(xlabel=label, ylabel="Response (share of peak)", ylim=(-0.02, 1.03))
        style.title(panel, letter)
    lines, names = axes[0].get_legend_handles_labels()
    axes[-1].set_axis_off()
    key = axes[-1].legend(lines, names, loc="center", ncols=-(-len(layers) // 10), frameon=False)
    key.set_in_layout(False)
    return style.stamped(figure, result, stamp)
