"""The figures of networks side by side."""

from __future__ import annotations

import itertools
import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from ..report import style
from ..report.contrasts import BEATS_ALL
from ..report.palette import BLUE, FAINT, GREEN, INK, ORANGE, RED

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_COLOURS, _MARKERS = (RED, BLUE, GREEN, ORANGE, "#7b4fa3", INK), "os^Dv"
_TITLES = {"b_max_intermediate": "Peak at mid blur", "b_max_32": "Peak at most blur"}
_APART = {"depth": 0.09, "field": 0.12}
_AXES = {"depth": "Relative depth", "field": "Receptive field (pixels)"}


def _rows(result: xr.Dataset) -> pd.DataFrame:
    rows = result.drop_dims(["fit", "neuron", "pair"], errors="ignore").to_dataframe()
    # The second wording is that of format 2.
    return rows.assign(beats=rows["verdict"].str.startswith((BEATS_ALL, "exceeds the controls")))


def shown_size(result: xr.Dataset) -> float:
    """The size of shape that most networks saw; of those the smallest. NaN if there is none."""
    seen = _rows(result).groupby("size")["network"].nunique()
    return float(seen.idxmax() if len(seen) else "nan")


@style.styled()
def side_by_side(result: xr.Dataset) -> Figure:
    """Each measure of ``compare.nc`` against depth and against receptive-field size.

    Args:
        result: what ``compare.nc`` holds.
    """
    rows = _rows(result)
    rows = rows[rows["size"].isna() | (rows["size"] == shown_size(result))]
    looks = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    networks = dict(zip(rows["network"].unique(), looks, strict=False))
    measures = rows.groupby("measure", sort=False)
    figure, axes = style.panels(2 * len(measures), 4, 1.75)
    letters = style.letters(len(measures))
    for number, (measure, subset) in enumerate(measures):
        pair = axes[2 * number : 2 * number + 2]
        pair[1].sharey(pair[0])
        for panel, (x, label) in zip(pair, _AXES.items(), strict=True):
            mapped = subset if x == "depth" else subset[subset["depth"] <= 1]
            for network, layers in mapped.groupby("network", sort=False):
                # A little apart, so that the ranges of like layers do not hide each other.
                aside = _APART[x] * (list(networks).index(network) / len(networks) - 0.4)
                _draw(panel, layers, layers[x] * (1 + aside), *networks[network])
            panel.set_xlabel(label)
        style.title(pair[0], letters[number], _TITLES.get(measure, measure.capitalize()))
        # Shuffled deep networks can range to 100%, which would flatten all else.
        top = min(pair[0].get_ylim()[1], max(5, 160 * subset["share"].max()))
        pair[0].set(ylabel="Units (%)", ylim=(0, top), xlim=(0, 1.08 * max(1, *subset["depth"])))
        _logarithmic(pair[1])
    keys = []
    for network, (colour, marker) in networks.items():
        of_network = rows[rows["network"] == network]
        line: Any = "-" if of_network["layer"].nunique() > 1 else ""
        face = colour if of_network["beats"].any() else "white"
        look: Any = {
            "color": colour,
            "marker": marker,
            "mfc": face,
            "mew": 0.7,
            "ms": 3.5,
            "lw": 0.9,
        }
        keys.append(Line2D([], [], linestyle=line, label=network, **look))
    if rows.filter(regex="_p$").notna().any(axis=None):
        words = "range of its controls"
        if rows["beats"].any():
            words += "; a filled point beats every kind"
        keys.append(Line2D([], [], color=FAINT, linewidth=4, label=words))
    style.legend(figure, keys)
    return figure


def _draw(axes: Axes, layers: pd.DataFrame, x: pd.Series, colour: str, marker: str) -> None:
    low = layers.filter(regex="_min$").min(axis=1)
    high = layers.filter(regex="_max$").max(axis=1)
    axes.vlines(x, 100 * low, 100 * high, colour, linewidth=2.5, alpha=0.25)
    axes.plot(x, 100 * layers["share"], color=colour, linewidth=0.9)
    faces = [colour if beats else "white" for beats in layers["beats"]]
    look: Any = {"marker": marker, "facecolors": faces, "edgecolors": colour, "linewidths": 0.7}
    axes.scatter(x, 100 * layers["share"], 11, zorder=3, clip_on=False, **look)


def _logarithmic(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    low, high = min(low, 28), max(high, 110)
    ticks = [tick for tick in (3, 10, 30, 100, 300, 1000) if low <= tick <= high]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlim(low, high)
    axes.xaxis.set_minor_formatter(NullFormatter())


@style.styled()
def fits(result: xr.Dataset) -> Figure:
    """Several models' held-out scores for the same neurons, and their gains over the first model.

    Args:
        result: what ``compare.nc`` holds, from two or more fits.
    """
    scores = result["ridge_r"].values
    figure, (left, right) = style.panels(2, 2, 1.4 + 0.45 * len(scores))
    places = np.arange(len(scores))
    left.plot(scores, places, color=FAINT, linewidth=0.4, alpha=0.6)
    left.plot(result["ridge_r"].median("neuron"), places, "o", color=INK, markersize=4)
    # A text between two dollar signs would be drawn as mathematics.
    names = [textwrap.fill(name, 30).replace("$", r"\$") for name in result["fit"].values]
    left.set_yticks(places, names)
    left.set(xlabel="Held-out r", ylim=(len(scores) - 0.5, -0.5))
    right.axvline(0, color=FAINT, linewidth=0.7)
    spread = np.linspace(-0.2, 0.2, scores.shape[1])
    for place in places[1:]:  # the first pairs are those with the first model
        pair = result.isel(pair=place - 1)
        right.plot(scores[place] - scores[0], place + spread, ".", color=BLUE, ms=2, alpha=0.6)
        right.hlines(place, pair["pair_gain_low"], pair["pair_gain_high"], INK, linewidth=1.2)
        right.plot(pair["pair_gain"], place, "o", color=INK, markersize=4)
    right.set(xlabel="Gain in r over the first model", ylim=left.get_ylim(), yticks=[])
    style.title(left, "A")
    style.title(right, "B")
    return figure
