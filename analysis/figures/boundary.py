"""Figures for the paper's open questions: boundaries, classes, photographs, colour and circuits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from .. import boundary
from ..results import in_layer, is_trained_caffenet, layers_of, provenance_of
from . import style
from .style import BLUE, FAINT, GREEN, INK, ORANGE, RED, layer_title

if TYPE_CHECKING:
    import xarray as xr

_CLASS_COLOURS = RED, ORANGE, BLUE, INK, "#dddddd"


def stimulus_examples(result: xr.Dataset) -> Figure:
    provenance = provenance_of(result)
    layer, shown = next(iter(boundary.stimulus_sets(provenance).items()))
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
    figure, axes = style.panels(7, 7, 1.2)
    window = slice((227 - field) // 2, (227 + field) // 2)
    for panel, (name, chosen) in zip(axes, examples.items(), strict=True):
        style.picture(panel, shown[int(chosen.argmax())][window, window], vmin=-128, vmax=128)
        panel.set_title(name, fontsize=7.5)
    return figure


def ranked_indices(result: xr.Dataset) -> Figure:
    layers = layers_of(result)
    figure, axes = style.panels(len(layers), 1 if len(layers) == 1 else 2, 2.7, sharey=True)
    for panel, layer in zip(axes, layers, strict=True):
        at = in_layer(result, layer)
        at = at.isel(neuroid=np.argsort(-at["index"].values))
        ranks, index = np.arange(1, at.sizes["neuroid"] + 1), at["index"].values
        panel.fill_between(
            ranks, at["index_low"], at["index_high"], color=FAINT, linewidth=0, label="95% interval"
        )
        panel.plot(ranks, index, color=INK, linewidth=1)
        panel.axhline(0, color=INK, linewidth=0.5)
        panel.axhline(
            boundary.CRITERION, color=RED, linewidth=0.7, linestyle=":", label="criterion"
        )
        named = (
            (boundary.PAPER_BOUNDARY, RED, 1, "boundary"),
            (boundary.PAPER_OTHERS, BLUE, -1, "other"),
        )
        for units, colour, way, name in (
            named if layer == "conv2" and is_trained_caffenet(result) else ()
        ):
            places = np.flatnonzero(np.isin(at["unit"].values, units))
            panel.scatter(
                ranks[places],
                index[places],
                s=12,
                color=colour,
                zorder=3,
                label=f"the paper's {name} units",
            )
            for number, place in enumerate(places):
                panel.annotate(
                    str(at["unit"].values[place]),
                    (ranks[place], index[place]),
                    (-14, 0) if index[place] < -3 else (0, way * (11 + 9 * (number % 3))),
                    textcoords="offset points",
                    fontsize=6.5,
                    color=colour,
                    ha="center",
                    va="center",
                    arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 0},
                )
        panel.margins(y=0.15)
        panel.set(title=layer_title(layer), xlabel="Units, ranked", ylabel="Boundary index (d')")
    axes[0].legend(loc="lower left")
    return figure


def class_shares(result: xr.Dataset, control: xr.Dataset | None) -> Figure:
    shown = (
        {"": result} if control is None else {"These weights": result, "UNTRAINED control": control}
    )
    figure = style.new(2.8)
    axes = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for panel, (heading, found) in zip(axes, shown.items(), strict=True):
        layers = layers_of(found)
        base = np.zeros(len(layers))
        for name, colour in zip(boundary.CLASSES, _CLASS_COLOURS, strict=True):
            shares = [float((in_layer(found, layer)["class"] == name).mean()) for layer in layers]
            panel.bar(list(map(layer_title, layers)), shares, 0.7, base, color=colour, label=name)
            base += shares
        if is_trained_caffenet(found) and "conv2" in layers:
            by_eye = np.cumsum(boundary.PAPER_COUNTS) / 256
            label = "the paper's boundary units,\nby eye: primary, and all"
            panel.scatter(
                [layers.index("conv2") + 0.44] * 2, by_eye, marker="<", color=GREEN, label=label
            )
        margin = max(0.6, (4.2 - len(layers)) / 2)
        panel.set(xlim=(-margin, len(layers) - 1 + margin), ylim=(0, 1))
        panel.set_title(heading, color=RED if found is control else INK)
    axes[0].set_ylabel("Fraction of units")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper")
    return figure


def photo_agreement(
    photos: xr.Dataset, assay: xr.Dataset, rows: Sequence[Mapping[str, Any]]
) -> Figure:
    figure, axes = style.panels(3 * len(rows), 3, 2.2)
    for number, row in enumerate(rows):
        natural, synthetic = (in_layer(found, row["layer"]) for found in (photos, assay))
        chosen = synthetic["class"].values == "boundary"
        whole, halves, sides = axes[3 * number : 3 * number + 3]
        colours = np.where(chosen, RED, INK)
        whole.scatter(
            -synthetic["blur_preference"], natural["photo_sharpness"], 5, colours, linewidths=0
        )
        whole.set(xlabel="Textures: sharp - blurred (d')", ylabel="Photos: top - bottom (octaves)")
        whole.set_title(f"{layer_title(row['layer'])}: rho = {row['sharpness_rho']:.2f}")
        halves.scatter(synthetic["index"], natural["photo_half_contrast"], 5, colours, linewidths=0)
        halves.set(xlabel="Textures: boundary index", ylabel="Photos: half - half (octaves)")
        halves.set_title(f"rho = {row['boundary_rho']:.2f}")
        sides.plot([0, 360], [0, 360], color=FAINT, linewidth=0.7, zorder=0)
        sides.scatter(
            synthetic["sharp_side_deg"][chosen], natural["photo_sharp_side_deg"][chosen], 9, RED
        )
        sides.set(xlabel="Textures: sharp side (degrees)", ylabel="Photos: sharp side (degrees)")
        sides.set(xticks=range(0, 361, 90), yticks=range(0, 361, 90))
        sides.set_title(f"{row['sides_agree']} of {row['boundary_units']} within 45 degrees")
    return figure


def colour_recovery(recoveries: Mapping[tuple[int, str], Mapping[str, np.ndarray]]) -> Figure:
    sizes = list(dict.fromkeys(size for size, _ in recoveries))
    figure, axes = style.panels(len(sizes), 2, 2.4)
    for panel, size in zip(axes, sizes, strict=True):
        found = {layer_title(layer): r for (own, layer), r in recoveries.items() if own == size}
        for key, colour, label in (
            ("suppressed", FAINT, "only suppressed by grey"),
            ("responds", GREEN, "of those, excited by colour"),
        ):
            bars = panel.bar(
                list(found), [r[key].mean() for r in found.values()], color=colour, label=label
            )
        counts = [f"{r['responds'].sum()}/{r['suppressed'].sum()}" for r in found.values()]
        panel.bar_label(panel.containers[0], counts, fontsize=6.5)  # type: ignore[arg-type]
        margin = max(0.6, (4.2 - len(bars)) / 2)
        panel.set(
            title=f"Size {size}", ylabel="Fraction of units", xlim=(-margin, len(bars) - 1 + margin)
        )
        panel.set_ylim(0, 1.4 * max(0.01, panel.dataLim.y1))
    axes[0].legend(loc="upper left")
    return figure


def circuit(unit: xr.Dataset) -> Figure:
    """One unit's parts: every channel's sum, and where the leading channels act."""
    leading = [int(channel) for channel in unit["leading"].values if channel >= 0]
    where = unit["where"].dropna("row", how="all").dropna("col", how="all").values
    with_filters = unit["below"].item() == unit.attrs["first_layer"]
    figure = style.new(4.5 + 0.9 * with_filters)
    upper, lower = figure.subfigures(
        2, 1, height_ratios=[2.1, 1.9 + 0.9 * with_filters], squeeze=False
    ).flat
    name = f"{layer_title(unit['layer'].item())} #{int(unit['unit'])}"
    figure.suptitle(f"{name}: {unit.attrs['stimuli']}", fontweight="bold")
    bars = upper.subplots(1, 2, sharey=True)
    for axes, stimulus in zip(bars, unit["stimulus"].values, strict=True):
        own = unit.sel(stimulus=stimulus)
        parts = np.nan_to_num(own["contribution"].values)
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
        total = f"{excitation:.4g} - {suppression:.4g} + bias {float(own['bias']):.3g}"
        axes.set(title=f"{stimulus.capitalize()}: {total} = {float(own['response']):.4g}")
        axes.set_xlabel(f"{layer_title(unit['below'].item())} channel")
    bars[0].set_ylabel("Contribution")
    grid = lower.subplots(2 + with_filters, len(leading), squeeze=False)
    limit = float(np.nanmax(abs(where))) or 1
    for place, (column, channel) in enumerate(zip(grid.T, leading, strict=True)):
        for axes, maps in zip(column[-2:], where, strict=True):
            style.picture(axes, maps[place], cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set_xlabel(f"{maps[place].sum():+.3g}", fontsize=6.5, labelpad=1)
        heading = f"#{channel}"
        if with_filters:
            taps = np.moveaxis(unit["first_filter"].values[channel, ::-1], 0, -1)
            style.picture(column[0], 0.5 + taps / (2 * abs(taps).max() or 1))
            heading += f"\n{float(unit['first_frequency'][channel]):.2f} c/px"
        column[0].set_title(heading, fontsize=6.5)
    for axes, label in zip(grid[::-1, 0], ("Opposite", "Preferred", "Filter"), strict=False):
        axes.set_ylabel(label, fontsize=7)
    return figure
