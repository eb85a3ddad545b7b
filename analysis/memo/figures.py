"""The memo's Figures 1 to 3, the distribution over sets of shapes, and the controls.

Each takes what ``hmax.nc`` holds.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

import stimuli

from ..report import style
from ..report.palette import BLUE, FAINT, GREEN, INK, ORANGE, RED
from ..results.provenance import provenance_of
from .study import PUBLISHED, TRANSFORMS, in_order, over_sets, pairs, set_means

if TYPE_CHECKING:
    import xarray as xr

_COLOURS = GREEN, BLUE, ORANGE
# The memo's layout: rows are figure-ground; columns are contrast, then mirror.
_LAYOUT = 0, 2, 4, 6, 1, 3, 5, 7


def _state(display: int) -> str:
    reversed_ = [name for bit, name in zip((4, 2, 1), TRANSFORMS, strict=True) if display & bit]
    return " + ".join(reversed_).replace(" + figure", "\n+ figure") or "original"


def _shown_unit(result: xr.Dataset) -> int:
    return min(2, result.sizes["unit"] - 1)  # the memo shows its third


@style.styled()
def displays(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The memo's Figure 1: the first set's shapes, and the 8 displays of one of them.

    Args:
        result: the memo's experiment.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    tiles = result["tile"].values
    figure = style.new(2.9)
    left, right = figure.subfigures(1, 2, width_ratios=[1, 2.1], squeeze=False).flat
    side = int(np.ceil(np.sqrt(len(tiles))))
    for number, axes in enumerate(left.subplots(-(-len(tiles) // side), side, squeeze=False).flat):
        if number < len(tiles):
            style.picture(axes, tiles[number], vmin=0, vmax=1)
            name = style.shortened(str(result["shape"].values[number]), max(5, 36 // side))
            axes.set_title(name, fontsize=style.SMALL if side < 3 else style.SMALLEST)
        axes.spines[:].set_visible(number < len(tiles))
        axes.set(xticks=[], yticks=[])
    shown = stimuli.figure_ground_displays(tiles[:1])[:]
    if "figure_ground" not in provenance_of(result).settings:  # format 2 inverted the tile
        shown = shown[[0, 5, 2, 7, 4, 1, 6, 3]]
    for axes, display in zip(right.subplots(2, 4).flat, _LAYOUT, strict=True):
        style.picture(axes, shown[display], vmin=0, vmax=128)
        axes.spines[:].set_visible(True)
        axes.set_title(_state(display), fontsize=6.5)
    style.heading(left, "A", "The shapes")
    style.heading(right, "B", "The reversals of the first")
    return style.stamped(figure, result, stamp)


@style.styled()
def unit_responses(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The memo's Figure 2: one view-tuned unit's response to each shape in each display.

    Args:
        result: the memo's experiment.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    unit = _shown_unit(result)
    responses = result["response"].values[0, unit].reshape(-1, 8)
    figure, axes = style.panels(8, 4, 1.6, sharex=True, sharey=True)
    shapes = np.arange(1, len(responses) + 1)
    for panel, display in zip(axes, _LAYOUT, strict=True):
        panel.bar(shapes, responses[:, display], color=INK)
        panel.set(title=_state(display), ylim=(0, 1.05), xticks=shapes[:: len(shapes) // 9 + 1])
    for panel in axes[4:]:
        panel.set_xlabel("Shape")
    for panel in axes[::4]:
        panel.set_ylabel(f"Response of the unit\ntuned to shape {unit + 1}")
    return style.stamped(figure, result, stamp)


@style.styled()
def correlation_plots(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The memo's Figure 3: that unit's responses before (x) and after (y) each reversal.

    Args:
        result: the memo's experiment.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    unit = _shown_unit(result)
    figure, axes = style.panels(3, 3, 2.4, sharex=True, sharey=True)
    for panel, letter, transform, rho in zip(
        axes, "ABC", TRANSFORMS, result["rho"].values[0, 0, unit], strict=True
    ):
        panel.plot([0, 1], [0, 1], color=FAINT, linewidth=0.7, zorder=0)
        panel.scatter(*pairs(result["response"].values[0, unit], transform), s=14, color=INK)
        style.title(panel, letter, f"{transform.capitalize()}: {style.correlation(rho)}")
    style.label_edges(axes, "Response", "Response after the reversal")
    return style.stamped(figure, result, stamp)


@style.styled()
def distribution(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each reversal, the histogram over sets of the mean correlation, beside the memo's.

    Args:
        result: the memo's experiment.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    means = set_means(result)
    figure, axes = style.panels(3, 3, 2.2, sharex=True)
    for panel, letter, transform, values, published, mean, sd in zip(
        axes, "ABC", TRANSFORMS, means.T, PUBLISHED, *over_sets(means), strict=True
    ):
        panel.hist(values[np.isfinite(values)], 21, range=(-1.05, 1.05), color=INK)
        panel.axvline(published, color=RED, linewidth=1, label="the memo's value")
        panel.locator_params("y", integer=True)
        measured = f"{style.signed(mean, '.2f')} ± {sd:.2f}" if np.isfinite(mean) else "no ρ"
        style.title(panel, letter, f"{transform.capitalize()}\n{measured} (memo: {published:g})")
    style.label_edges(axes, "Mean ρ of a set's units", "Sets of shapes")
    order = f"{in_order(means).sum()} of {len(means)} sets are in the memo's order"
    style.legend(figure, heading=order)
    return style.stamped(figure, result, stamp)


@style.styled()
def controls(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """How the form of S1, the number of afferents and sigma bear on the result.

    Args:
        result: the memo's experiment.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    figure, (forms, afferents, sigmas) = style.panels(3, 3, 2.5)
    models = result["model"].values
    for number, (name, colour) in enumerate(zip(models, (INK, FAINT), strict=False)):
        mean, sd = over_sets(set_means(result, number))
        places = np.arange(3) + 0.38 * (number - (len(models) - 1) / 2)
        label = "1999 S1" if number else name
        forms.bar(places, mean, 0.36, yerr=sd, color=colour, ecolor="#777777", label=label)
    forms.set_xticks(range(3), ["contrast", "mirror", "figure-\nground"])
    forms.set_ylabel("Mean ρ ± SD over sets")
    forms.axhline(0, color=INK, linewidth=0.5)
    for panel, variable, axis in (
        (afferents, "sweep_rho", "afferents"),
        (sigmas, "sweep_response", "sigma"),
    ):
        for transform, colour in zip(TRANSFORMS, _COLOURS, strict=True):
            values = result[variable].sel(transform=transform).mean(["set", "unit"])
            panel.plot(values, color=colour, marker="o", markersize=3, label=transform)
        panel.set(
            xticks=range(result.sizes[axis]),
            xticklabels=result[axis].values,
            xlabel="Afferents" if axis == "afferents" else "Tuning width, σ",
        )
    afferents.set_ylabel("Mean ρ")
    sigmas.set_ylabel("Response to the preferred\nshape, reversed")
    first = "The form of S1" if len(models) > 1 else "The reversals"
    headings = first, "Number of afferents", "σ, which leaves ρ as it is"
    for panel, letter, heading in zip((forms, afferents, sigmas), "ABC", headings, strict=True):
        style.title(panel, letter, heading)
    style.legend(figure)
    return style.stamped(figure, result, stamp)
