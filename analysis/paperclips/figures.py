"""The figures of the paperclip study. Each takes what ``paperclips.nc`` holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from stimuli.paperclips import FIELD, LEVEL, SWEEPS, paperclip_set

from ..report import style
from ..report.palette import BLUE, GREEN, INK, ORANGE, RED
from ..results.units import by_layer
from .measures import AXES, IT, MEASURES, RANGES, THRESHOLD
from .study import FORMS

if TYPE_CHECKING:
    import xarray as xr

_S1 = dict(zip(FORMS, ("1999 S1", "the memo's S1"), strict=True))


@style.styled()
def stimulus_examples(result: xr.Dataset) -> Figure:
    """The first clip of ``result``'s first seed, under each kind of change."""
    shown = paperclip_set(seed=int(result["seed"][0]), frame=FIELD)
    labels = shown.labels
    examples = {
        "Target": labels["kind"] == "target",
        "Turned 40°": labels["rotation_deg"] == 40,
        "An octave up": labels["octaves"] == 1,
        "Shifted 1.5°": labels["x_deg"] == 1.5,
        "In clutter": labels["kind"] == "clutter",
        "In 16 tiles": labels["tiles"] == 16,
        "Distractor": labels["kind"] == "distractor",
    }
    figure, axes = style.panels(7, 7, 0.95)
    for panel, (name, chosen) in zip(axes, examples.items(), strict=True):
        style.picture(panel, shown[int(chosen.argmax())], vmin=0, vmax=LEVEL)
        panel.set_title(name, fontsize=style.SMALL)
    return figure


def _name(layer: xr.Dataset) -> str:
    source = str(layer["source"].values[0])
    return f"{_S1.get(source, style.layer_title(source))}, {int(layer['afferents'][0])} afferents"


@style.styled()
def invariance(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Mean tuning curves and each unit's ranges, for every kind of unit in ``result``.

    Args:
        result: the study of paperclips.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = [at.dropna("neuroid", subset=["clutter"]) for _, at in by_layer(result)]
    layers = [at for at in layers if at.sizes["neuroid"]]
    colours = [INK, BLUE, ORANGE, GREEN][: len(layers)]
    if len(layers) > len(colours):
        colours = list(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(layers))))
    figure = style.new(4.1)
    above, below = figure.subplots(2, 4)
    for axes, sweeps in zip(above, [*RANGES.values(), ["scrambling"]], strict=True):
        values = result[SWEEPS[sweeps[0]][0]].values
        for at, colour in zip(layers, colours, strict=True):
            mean = np.mean([at[sweep].mean("neuroid") for sweep in sweeps], axis=0)
            axes.plot(values, mean, color=colour, linewidth=1, label=_name(at))
        axes.axhline(THRESHOLD, color=RED, linewidth=0.7, linestyle=":", label="best distractor")
        axes.set(xlabel=style.wrapped(AXES[sweeps[0]], 1.4, 8), ylim=(-0.03, 1.03))
    above[0].set_ylabel("Mean response")
    above[1].locator_params("x", integer=True)
    above[-1].set_xscale("log", base=4)
    above[-1].set_xticks(values, map(str, values))
    for axes, name in zip(below, [*RANGES, "clutter"], strict=True):
        for place, (at, colour) in enumerate(zip(layers, colours, strict=True)):
            spread = np.linspace(-0.25, 0.25, at.sizes["neuroid"])
            axes.scatter(place + spread, at[name], 4, color=colour, alpha=0.6, linewidths=0)
            axes.hlines(at[name].mean(), place - 0.4, place + 0.4, colour, linewidth=1.5)
        if name in IT:
            axes.axhline(IT[name], color=RED, linewidth=0.9, linestyle="--", label="IT")
        axes.update_datalim([(0, 0)])
        axes.autoscale_view()
        words = MEASURES[name].capitalize().replace(" (", "\n(").replace(" beside", "\nbeside")
        axes.set(xlabel="Units, by kind", ylabel=words, xticks=[])
    below[-1].set_ylim(-0.05, 1.05)
    for letter, axes in zip("ABCDEFGH", [*above, *below], strict=True):
        style.title(axes, letter)
    lines = [*above[0].lines, *below[0].lines]
    style.legend(figure, lines)
    return style.stamped(figure, result, stamp)
