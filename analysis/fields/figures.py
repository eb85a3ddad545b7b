"""The figures of field mapping. Each takes what ``fields.nc`` holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from ..report import style
from ..report.layers import draw_quartiles, label_layers
from ..report.palette import BLUE, INK, RED
from ..report.style import layer_title
from ..results.units import by_layer
from .maps import KINDS, SIGNS

if TYPE_CHECKING:
    import xarray as xr

_COLOURS = dict(zip(KINDS, (RED, BLUE, INK), strict=True))
_SHADES = "RdBu_r"
_QUARTILES = 0.75, 0.5, 0.25
#: The layers whose maps fit a page.
MOST_LAYERS = 9


def _draw_map(axes: Axes, unit: xr.Dataset, kind: str) -> None:
    half, cells = int(unit["field"]) / 2, SIGNS[kind] * unit[kind].values
    axes.imshow(cells, _SHADES, vmin=-1, vmax=1, extent=(-half, half, -half, half))
    x, y, major, minor, angle = (
        float(unit[f"{kind}_{name}"]) for name in ("x", "y", "sd_major", "sd_minor", "angle_deg")
    )
    if np.isfinite(major):
        axes.add_patch(Ellipse((x, y), 2 * major, 2 * minor, angle=angle, fill=False, lw=0.7))
    if np.isnan(cells).all():
        axes.text(0, 0, "no map", ha="center", va="center", fontsize=6.5)
    axes.set(xticks=[], yticks=[], xlim=(-half, half), ylim=(-half, half))
    axes.spines[:].set(visible=True, linewidth=0.4)


@style.styled()
def example_maps(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer of ``result``, the maps of the units at the quartiles of ``largest_rise``.

    Args:
        result: the mapping of fields.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers, colours = dict(by_layer(result)), ScalarMappable(Normalize(-1, 1), _SHADES)
    figure = style.new(0.9 * len(layers) + 0.9)
    grid = figure.subplots(len(layers), len(_QUARTILES) * len(KINDS), squeeze=False)
    for row, (layer, at) in zip(grid, layers.items(), strict=True):
        ranked = np.argsort(at["largest_rise"].values, kind="stable")
        for panels, quartile in zip(row.reshape(len(_QUARTILES), -1), _QUARTILES, strict=True):
            unit = at.isel(neuroid=ranked[int(quartile * len(ranked))])
            for panel, kind in zip(panels, KINDS, strict=True):
                _draw_map(panel, unit, kind)
                panel.set_title(f"#{int(unit['unit'])}", fontsize=6.5, pad=2)
        sides = "-".join(map(str, sorted({int(at["field"].min()), int(at["field"].max())})))
        row[0].set_ylabel(f"{layer_title(layer)}\n{sides} pixels", size=style.SMALL)
    for panel, kind in zip(grid[-1], KINDS * len(_QUARTILES), strict=True):
        panel.set_xlabel(kind.capitalize(), fontsize=7)
    label = "Share of the map's peak; suppression is below 0"
    bar = {"location": "bottom", "shrink": 0.45, "aspect": 30, "pad": 0.1 / len(layers)}
    figure.colorbar(colours, ax=grid, label=label, ticks=[-1, 0, 1], **bar)  # type: ignore[arg-type]
    return style.stamped(figure, result, stamp)


@style.styled()
def sizes_by_layer(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer of ``result``: how many maps are Gaussian, their SDs and their offsets.

    Args:
        result: the mapping of fields.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = dict(by_layer(result))
    figure, (fitted, pixels, shares, offsets) = style.panels(4, 2, 2.1)
    for shift, kind in zip((-0.22, 0, 0.22), KINDS, strict=True):
        sds, colour = [at[f"{kind}_sd"] for at in layers.values()], _COLOURS[kind]
        fractions = [float(sd.notnull().mean()) for sd in sds]
        fitted.bar(
            np.arange(len(sds)) + shift,
            fractions,
            0.2,
            color=colour,
            label=kind if any(fractions) else None,
        )
        draw_quartiles(pixels, sds, shift, color=colour)
        relative = [at[f"{kind}_sd"] / at["theoretical_field"] for at in layers.values()]
        draw_quartiles(shares, relative, shift, color=colour)
        away = [
            np.hypot(at[f"{kind}_x"], at[f"{kind}_y"]) / at["theoretical_field"]
            for at in layers.values()
        ]
        draw_quartiles(offsets, away, shift, color=colour)
    places, halves = (
        np.arange(len(layers)),
        [int(at["theoretical_field"].median()) / 2 for at in layers.values()],
    )
    half_field = "half the theoretical field"
    pixels.hlines(halves, places - 0.35, places + 0.35, "#777777", "dashed", label=half_field, lw=1)
    for axes, letter, title, label in (
        (fitted, "A", "Maps that a Gaussian fits", "Fraction of units"),
        (pixels, "B", "Size", "SD (pixels)"),
        (shares, "C", "Size, relative to the field", "SD / field's width"),
        (offsets, "D", "Distance from the field's centre", "Distance / field's width"),
    ):
        style.title(axes, letter, title)
        label_layers(axes, list(layers))
        axes.set(ylabel=label, ylim=(0, 1 if axes is fitted else 1.05 * axes.get_ylim()[1]))
    style.legend(figure)
    return style.stamped(figure, result, stamp)
