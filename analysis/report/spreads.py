"""The figure of a network's values among those of its controls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from . import style
from .contrasts import Contrast, contrasts
from .layers import label_layers
from .palette import BLUE, GREEN, INK, ORANGE

if TYPE_CHECKING:
    import xarray as xr

#: Each kind's colour, and its place beside the layer's tick. The network's mark comes last.
_KINDS = {"untrained": (BLUE, -0.34), "shuffled": (ORANGE, -0.12), "layer": (GREEN, 0.1)}
_NETWORK = 0.32
_MARK: Any = {"marker": "D", "markersize": 4.5, "linestyle": "", "color": INK, "clip_on": False}
_POINT: Any = {
    "marker": "o",
    "markersize": 2.5,
    "linestyle": "",
    "markeredgewidth": 0,
    "clip_on": False,
}


@style.styled()
def against_controls(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """A panel for each measure of an experiment's controls, such as ``blur-controls.nc`` holds."""
    everything = contrasts(result)
    panels: dict[str, list[Contrast]] = {}
    for contrast in everything:
        heading = contrast.measure + contrast.where.removeprefix(contrast.place["layer"])
        panels.setdefault(heading[:1].upper() + heading[1:], []).append(contrast)
    layers = result.sizes["layer"]
    columns = 1 if layers > 16 and len(panels) <= 4 else 2
    figure, axes = style.panels(len(panels), columns, 2.0)
    if layers <= 4 and len(panels) <= 10:
        figure.set_figwidth(min(figure.get_figwidth(), style.COLUMN_AND_HALF))
    room = figure.get_figwidth() / style.columns_of(axes[0]) - 0.7
    letters = style.letters(len(axes))
    for panel, letter, (heading, row) in zip(axes, letters, panels.items(), strict=True):
        is_count = "units" in result.coords and result[f"network_{row[0].name}"].dtype.kind == "i"
        scale = 100 / result["units"].values if is_count else np.ones(len(row))
        _draw(panel, row, scale)
        style.title(
            panel,
            letter,
            style.wrapped(heading.replace("size ", "size\N{NO-BREAK SPACE}"), room, 8),
        )
        panel.set_ylabel("Units (%)" if is_count else row[0].name.replace("_", " ").capitalize())
        if is_count:
            panel.set_ylim(0, max(1, panel.get_ylim()[1]))
    keys = [
        Line2D([], [], color=colour, label=f"{kind} controls", **_POINT | {"markersize": 4})
        for kind, (colour, _) in _KINDS.items()
        if kind in result["kind"]
    ]
    for beats in sorted({c.beats_all for c in everything if np.isfinite(c.value)}, reverse=True):
        words = "network: beats every kind" if beats else "network: not shown to beat every kind"
        keys.append(Line2D([], [], markerfacecolor=INK if beats else "white", label=words, **_MARK))
    style.legend(figure, keys)
    return style.stamped(figure, result, stamp)


def _draw(axes: Axes, row: Sequence[Contrast], scale: np.ndarray) -> None:
    for x, (contrast, factor) in enumerate(zip(row, scale, strict=True)):
        for kind, test in contrast.tests.items():
            values, (colour, shift) = test.values * factor, _KINDS[kind]
            apart = np.linspace(-0.09, 0.09, len(values) + 2)[1:-1]
            axes.plot(x + shift + apart, values, color=colour, **_POINT)
        face = INK if contrast.beats_all else "white"
        axes.plot(x + _NETWORK, contrast.value * factor, markerfacecolor=face, **_MARK)
    label_layers(axes, [contrast.place["layer"] for contrast in row])
