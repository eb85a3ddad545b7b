"""The figures of the boundary assay. Each takes what ``boundary.nc`` holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stimuli.textures import field_window

from ..report import style
from ..report.callouts import label_points
from ..report.layers import label_layers
from ..report.palette import BLUE, FAINT, GREEN, INK, ORANGE, RED
from ..report.style import layer_title
from ..results.provenance import is_trained_caffenet, provenance_of
from ..results.units import in_layer, layers_of
from ..running.placement import place_of
from .assay import by_index_alone, stimulus_sets
from .claims import PAPER_BOUNDARY, PAPER_COUNTS, PAPER_OTHERS
from .measures import CLASSES, CRITERION

if TYPE_CHECKING:
    import xarray as xr


_CLASS_COLOURS = RED, ORANGE, BLUE, INK, "#dddddd"


@style.styled()
def stimulus_examples(result: xr.Dataset) -> Figure:
    """One texture under each kind of condition, within the field of ``result``'s first layer."""
    provenance = provenance_of(result)
    layer, shown = next(iter(stimulus_sets(provenance).items()))
    field = provenance.settings["fields"][layer]
    kind, direction, blur, offset = (
        result[n].values for n in ("kind", "direction", "blur", "offset")
    )
    central, most = abs(offset) == abs(offset[kind == "boundary"]).min(), blur == blur.max()
    examples = {
        "Boundary": (kind == "boundary") & most & central,
        "Opposite": (kind == "boundary") & most & central & (direction == 180),
        "Sharp": kind == "sharp",
        "Blurred": (kind == "blurred") & most,
        "Contrast edge": kind == "contrast edge",
        "Luminance edge": kind == "luminance edge",
        "Gradient": (kind == "luminance edge") & most,
    }
    if not by_index_alone(result):
        examples["Seam"] = (kind == "seam") & central
    figure, axes = style.panels(len(examples), len(examples), 0.85)
    window = field_window(field, place_of(provenance.settings, layer)["centre"])
    for panel, (name, chosen) in zip(axes, examples.items(), strict=True):
        style.picture(panel, shown[int(chosen.argmax())][window], vmin=-128, vmax=128)
        panel.set_title(name, fontsize=style.SMALL)
    return figure


def _mark_papers_units(axes: Axes, ranked: xr.Dataset) -> None:
    index, units, labels = ranked["index"].values, ranked["unit"].values, []
    for named, kind, colour in (PAPER_BOUNDARY, "boundary", RED), (PAPER_OTHERS, "other", BLUE):
        places, label = np.flatnonzero(np.isin(units, named)), f"the paper's {kind} units"
        axes.scatter(places + 1, index[places], 12, colour, linewidths=0, zorder=3, label=label)
        labels += [(units[place], place + 1, index[place], colour) for place in places.tolist()]
    label_points(axes, labels)


@style.styled()
def ranked_indices(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer of ``result``, its units' boundary indices in order, with their intervals.

    Args:
        result: the boundary assay.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = layers_of(result)
    figure, axes = style.panels(len(layers), 2 if len(layers) <= 6 else 3, 2.4, sharey=True)
    if len(layers) == 1:
        figure.set_figwidth(style.COLUMN_AND_HALF)
    for panel, letter, layer in zip(axes, style.letters(len(layers)), layers, strict=True):
        at = in_layer(result, layer)
        at = at.isel(neuroid=np.argsort(-at["index"].values))
        ranks, index = np.arange(1, at.sizes["neuroid"] + 1), at["index"].values
        panel.fill_between(
            ranks, at["index_low"], at["index_high"], color=FAINT, linewidth=0, label="95% interval"
        )
        panel.plot(ranks, index, color=INK, linewidth=1)
        panel.axhline(0, color=INK, linewidth=0.5)
        panel.axhline(CRITERION, color=RED, linewidth=0.7, linestyle=":", label="criterion")
        if layer == "conv2" and is_trained_caffenet(result):
            _mark_papers_units(panel, at)
        panel.margins(y=0.1)
        style.title(panel, letter, layer_title(layer))
    style.label_edges(axes, "Units, ranked", "Boundary index (d\N{PRIME})")
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def class_shares(
    result: xr.Dataset, control: xr.Dataset | None = None, *, stamp: bool = True
) -> Figure:
    """The fraction of each layer's units in each class.

    Args:
        result: the assay.
        control: the same on untrained weights, to draw beside it.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    shown = {"": result}
    if control is not None:
        shown = {"The network": result, "UNTRAINED control, one seed": control}
    most = max(len(layers_of(assay)) for assay in shown.values())
    figure = style.new(2.5, len(shown) * max(2.6, 0.3 * most + 0.7))
    axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    letters = style.letters(len(axes))
    for panel, letter, (heading, assay) in zip(axes, letters, shown.items(), strict=True):
        layers = layers_of(assay)
        base = np.zeros(len(layers))
        for name, colour in zip(CLASSES, _CLASS_COLOURS, strict=True):
            shares = [float((in_layer(assay, layer)["class"] == name).mean()) for layer in layers]
            label = name if any(shares) else None
            panel.bar(range(len(layers)), shares, 0.7, base, color=colour, label=label)
            base += shares
        if is_trained_caffenet(assay) and "conv2" in layers:
            by_eye = np.cumsum(PAPER_COUNTS) / 256
            label = "the paper's boundary units: primary, and all"
            panel.scatter(
                [layers.index("conv2") + 0.44] * 2,
                by_eye,
                s=14,
                marker="<",
                color=GREEN,
                label=label,
            )
        label_layers(panel, layers)
        panel.set_ylim(0, 1)
        if by_index_alone(assay):
            heading += "\nboundary units by the index alone"
        style.title(panel, letter, heading.strip()).set_color(RED if assay is control else INK)
    axes[0].set_ylabel("Fraction of units")
    drawn = {bars.get_label(): bars for panel in axes for bars in panel.containers}
    style.legend(
        figure, [*(drawn[name] for name in CLASSES if name in drawn), *axes[0].collections]
    )
    return style.stamped(figure, result, stamp)
