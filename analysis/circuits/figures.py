"""The figure of one unit's circuit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report import style
from ..report.palette import BLUE, FAINT, INK, RED
from ..report.style import layer_title
from .measures import channel_names, filter_picture

if TYPE_CHECKING:
    import xarray as xr


def _label_channels(axes: Axes, below: str, names: np.ndarray) -> None:
    """The branches of a sum lie end to end."""
    owners = below.split(" + ")
    if len(owners) == 1:
        axes.set_xlabel(f"{layer_title(below)} channel")
        return
    edges = np.r_[np.flatnonzero(np.char.endswith(names, ":0")), len(names)] - 0.5
    for edge in edges[1:-1]:
        axes.axvline(edge, color=FAINT, linewidth=0.7, zorder=0)
    axes.set_xticks((edges[:-1] + edges[1:]) / 2, map(layer_title, owners), size=style.SMALLEST)
    axes.tick_params("x", length=0)
    axes.set(xlabel="Channels", xlim=(edges[0] - 1, edges[-1] + 1))


@style.styled()
def circuit(unit: xr.Dataset, *, stamp: bool = True) -> Figure:
    """One unit's parts: every channel's sum, and where the leading channels act.

    Args:
        unit: one unit of ``circuits.nc``, such as ``load(path).sel(layer="conv2", unit=41)``.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    leading = [int(channel) for channel in unit["leading"].values if channel >= 0]
    where = unit["where"].dropna("row", how="all").dropna("col", how="all").values
    below, names = unit["below"].item(), channel_names(unit)
    with_filters = below == unit.attrs["first_layer"]
    figure = style.new(4.3 + 0.7 * with_filters)
    upper, lower = figure.subfigures(
        2, 1, height_ratios=[1.9, 2.0 + 0.7 * with_filters], squeeze=False
    ).flat
    unit_layer = unit["layer"].item()
    name = f"{layer_title(unit_layer)} #{int(unit['unit'])}"
    figure.suptitle(style.wrapped(f"{name}: {unit.attrs['stimuli']}", style.PAGE - 0.2, 8.5))
    bars = upper.subplots(1, 2, sharey=True)
    for axes, letter, stimulus in zip(bars, "AB", unit["stimulus"].values, strict=True):
        case = unit.sel(stimulus=stimulus)
        parts = np.nan_to_num(case["contribution"].values)
        used = np.flatnonzero(abs(np.nan_to_num(unit["contribution"].values)).sum(axis=0))
        axes.vlines(
            used,
            0,
            parts[used],
            np.where(parts[used] > 0, RED, BLUE),
            linewidth=np.clip(150 / max(1, len(used)), 0.3, 4),
        )
        axes.axhline(0, color=INK, linewidth=0.5)
        axes.locator_params("x", integer=True)
        excitation, suppression = parts[parts > 0].sum(), abs(parts[parts < 0].sum())
        bias, response = float(case["bias"]), style.signed(float(case["response"]), ".4g")
        total = (
            f"{excitation:.4g} − {suppression:.4g} {'−' if bias < 0 else '+'} bias {abs(bias):.3g}"
        )
        style.title(axes, letter, f"{stimulus.capitalize()}: {total} = {response}")
        _label_channels(axes, below, names)
    bars[0].set_ylabel("Contribution")
    grid = lower.subplots(2 + with_filters, len(leading), squeeze=False)
    limit = float(np.nanmax(abs(where))) or 1
    for place, (column, channel) in enumerate(zip(grid.T, leading, strict=True)):
        for axes, maps in zip(column[-2:], where, strict=True):
            style.picture(axes, maps[place], cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set_xlabel(style.signed(maps[place].sum(), "+.3g"), fontsize=6.5, labelpad=1)
        owner, _, number = names[channel].rpartition(":")
        heading = f"#{number}"
        if " + " in below:
            heading = f"{style.shortened(owner.removeprefix(f'{unit_layer}_'), 11)}\n{heading}"
        if with_filters:
            style.picture(column[0], filter_picture(unit["first_filter"].values[channel]))
            heading += f"\n{float(unit['first_frequency'][channel]):.2f} c/px"
        column[0].set_title(heading, fontsize=6.5)
    for axes, label in zip(grid[::-1, 0], ("Opposite", "Preferred", "Filter"), strict=False):
        axes.set_ylabel(label, fontsize=style.SMALL)
    colours = grid[-1, 0].images[0]
    lower.colorbar(colours, ax=grid, label="Contribution", shrink=0.7, aspect=18, pad=0.015)
    style.heading(lower, "C", "The leading channels: where each acts, and its sum")
    return style.stamped(figure, unit, stamp)
