"""The figures of a comparison with recorded neurons. Each takes what ``neurons.nc`` holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from ..modulation import figures as modulation
from ..modulation import shares
from ..report import style
from ..report.layers import label_layers
from ..report.palette import BLUE, FAINT, INK, RED
from ..results.provenance import provenance_of
from . import subsets

if TYPE_CHECKING:
    import xarray as xr

_NO_CEILING = "No ceiling:\nit needs repeated trials"


def _say_why(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", transform=axes.transAxes)
    axes.set_axis_off()


@style.styled()
def layers(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Explained variance with its intervals, raw and over the ceiling, and similarity, by layer.

    Args:
        result: what ``neurons.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    figure, axes = style.panels(3, 3, 2.3)
    names = result["model_layer"].values.tolist()
    places = np.arange(len(names))
    populations = {"all neurons": result, **subsets.each(result)}
    parts = (
        ("explained", "Explained variance", "Share of all variance", "No neuron has a fit"),
        ("explained_norm", "Over the ceiling", "Share of explainable variance", _NO_CEILING),
        ("rsa", "Similarity", "Spearman's correlation", "Too few neurons\nsaw the same stimuli"),
    )
    for panel, letter, (name, title, label, reason) in zip(axes, "ABC", parts, strict=True):
        if result[name].isnull().all():
            _say_why(panel, reason)
            continue
        style.title(panel, letter, title)
        panel.axhline(0, color=FAINT, linewidth=0.7, zorder=0)
        for number, (subset, part) in enumerate(populations.items()):
            colour = INK if not number else f"C{(number - 1) % 10}"
            x = places + 0.4 * (number - (len(populations) - 1) / 2) / len(populations)
            key = subset if letter == "A" else None
            panel.plot(x, part[name], "o-", color=colour, markersize=3.5, linewidth=1, label=key)
            if name != "rsa":
                panel.vlines(x, part[f"{name}_low"], part[f"{name}_high"], colour, linewidth=1)
            elif "rsa_ceiling" in part and part["rsa_ceiling"].count():
                panel.axhline(
                    float(part["rsa_ceiling"][0]), color=colour, linewidth=0.7, linestyle="--"
                )
        label_layers(panel, names)
        panel.set(xlabel="Layer", ylabel=label)
    if len(populations) > 1:
        style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def neurons(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Each neuron's held-out scores against its ceiling, and the layers that were chosen.

    Args:
        result: what ``neurons.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    figure, (left, middle, right) = style.panels(3, 3, 2.3)
    pairs = (
        (left, "A", "ceiling", "Noise ceiling"),
        (middle, "B", "r", "Best unit's held-out r"),
    )
    low = min(0, float(result[["r", "ridge_r"]].fillna(0).to_array().min())) - 0.05
    for panel, letter, name, label in pairs:
        if result[name].isnull().all():
            _say_why(panel, _NO_CEILING)
            continue
        style.title(panel, letter)
        panel.axline((0, 0), slope=1, color=FAINT, linewidth=0.7, zorder=0)
        panel.scatter(result[name], result["ridge_r"], 8, INK, linewidths=0, alpha=0.7)
        panel.set(xlim=(low, 1.05), ylim=(low, 1.05), xlabel=label, ylabel="Ridge fit's held-out r")
    names = result["model_layer"].values
    for shift, name, label, colour in (
        (-0.2, "best", "best unit", RED),
        (0.2, "ridge", "ridge fit", BLUE),
    ):
        counts = (result[f"{name}_layer"].values == names[:, None]).sum(axis=1)
        right.bar(
            np.arange(len(names)) + shift,
            counts,
            0.4,
            color=colour,
            label=label if counts.any() else None,
        )
    label_layers(right, names.tolist())
    right.set(xlabel="Best layer", ylabel="Neurons")
    right.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    style.legend(figure)
    style.title(right, "C")
    return style.stamped(figure, result, stamp)


@style.styled()
def field_map(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Where each neuron's fitted field lies, and its size against the fit.

    Args:
        result: what ``neurons.nc`` holds, for a fit to images.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    figure, (plane, sizes) = style.panels(2, 2, 3.0)
    about = provenance_of(result).about
    (height, width), scale = about["frame"], about.get("pixels_per_degree")
    left, right, top, bottom = -0.5, width - 0.5, -0.5, height - 0.5
    unit, end, labels = "pixels", "", ("Column", "Row")
    if scale:
        unit, end, labels = "degrees", "_deg", ("Right of centre", "Above centre")
        column, row = about["image_centre"]
        left, right = (left - column) / scale, (right - column) / scale
        top, bottom = (row - top) / scale, (row - bottom) / scale
    x, y, sd = (result[f"field_{name}{end}"].values for name in ("x", "y", "sd"))
    r, is_trusted = result["ridge_r"].values, result["trusted"].values
    plane.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, color=FAINT))
    for is_narrow, colour, kind in (False, BLUE, "broad"), (True, RED, "narrow"):
        some = (result["narrow"].values == is_narrow) & ~np.isnan(r)
        for n in np.flatnonzero(some & is_trusted):
            plane.add_patch(
                Circle((x[n], y[n]), sd[n], fill=False, color=colour, lw=0.5, alpha=0.4)
            )
        for kept, face, label in (
            (some & is_trusted, colour, f"{kind} readout"),
            (some & ~is_trusted, "none", f"{kind}, too poor a fit"),
        ):
            if kept.any():
                plane.plot(
                    x[kept], y[kept], "o", ms=3, color=colour, mfc=face, mew=0.6, label=label
                )
                sizes.plot(sd[kept], r[kept], "o", ms=3, color=colour, mfc=face, mew=0.6)
    margin = 0.03 * (right - left) * np.sign(top - bottom)
    plane.set(xlim=(left - abs(margin), right + abs(margin)), ylim=(bottom - margin, top + margin))
    plane.set(aspect="equal", xlabel=f"{labels[0]} ({unit})", ylabel=f"{labels[1]} ({unit})")
    sizes.set(xlabel=f"Field's SD ({unit})", ylabel="Held-out r", xlim=(0, 1.1 * np.nanmax(sd)))
    style.title(plane, "A")
    style.title(sizes, "B")
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def blur_tuning(result: xr.Dataset) -> Figure:
    """The neurons' modulation by blur, and their kinds of tuning beside V4's.

    Args:
        result: what ``neurons.nc`` holds.
    """
    figure, (plane, bars) = style.panels(2, 2, 2.4)
    measured = result.isel(neuron=result["modulation_index"].notnull().values)
    modulation.draw_plane(plane, measured)
    label = f"Recorded ({measured.sizes['neuron']:,})"
    populations = {label: measured, **subsets.each(measured)}
    recorded = {name: shares.shares(part) for name, part in populations.items()}
    modulation.draw_shares(bars, {shares.V4: shares.V4_SHARES, **recorded})
    style.title(plane, "A")
    style.title(bars, "B")
    modulation.add_legend(figure)
    return figure
