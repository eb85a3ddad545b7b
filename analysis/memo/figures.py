"""The memo's Figures 1 to 3, the distribution over sets of shapes, and the controls.

Each takes what ``hmax.nc`` holds.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

import stimuli

from ..report import style
from ..report.palette import BLUE, FAINT, INK, ORANGE, RED
from .study import PUBLISHED, TRANSFORMS, in_order, over_sets, pairs, set_means

if TYPE_CHECKING:
    import xarray as xr

_COLOURS = INK, BLUE, ORANGE
# The memo's layout: rows are figure-ground; columns are contrast, then mirror.
_LAYOUT = 0, 2, 4, 6, 1, 3, 5, 7


def _state(display: int) -> str:
    reversed_ = [name for bit, name in zip((4, 2, 1), TRANSFORMS, strict=True) if display & bit]
    return " + ".join(reversed_).replace(" + figure", "\n+ figure") or "original"


def _shown_unit(result: xr.Dataset) -> int:
    return min(2, result.sizes["unit"] - 1)  # the memo shows its third


@style.styled()
def displays(result: xr.Dataset) -> Figure:
    """The memo's Figure 1: the first set's shapes, and the 8 displays of one of them."""
    tiles = result["tile"].values
    figure = style.new(2.9)
    left, right = figure.subfigures(1, 2, width_ratios=[1, 2.1], squeeze=False).flat
    side = int(np.ceil(np.sqrt(len(tiles))))
    for number, axes in enumerate(left.subplots(-(-len(tiles) // side), side, squeeze=False).flat):
        if number < len(tiles):
            style.picture(axes, tiles[number], vmin=0, vmax=1)
            axes.set_title(str(result["shape"].values[number])[-20:], fontsize=7)
        axes.spines[:].set_visible(number < len(tiles))
        axes.set(xticks=[], yticks=[])
    shown = stimuli.figure_ground_displays(tiles[:1])[:]
    for axes, display in zip(right.subplots(2, 4).flat, _LAYOUT, strict=True):
        style.picture(axes, shown[display], vmin=0, vmax=128)
        axes.spines[:].set_visible(True)
        axes.set_title(_state(display), fontsize=6.5)
    for panel, heading in (left, "a  The shapes"), (right, "b  The reversals of the first"):
        panel.suptitle(heading, x=0.02, ha="left", fontweight="bold")
    return figure


@style.styled()
def unit_responses(result: xr.Dataset) -> Figure:
    """The memo's Figure 2: one view-tuned unit's response to each shape in each display."""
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
    return figure


@style.styled()
def correlation_plots(result: xr.Dataset) -> Figure:
    """The memo's Figure 3: that unit's responses before (x) and after (y) each reversal."""
    unit = _shown_unit(result)
    figure, axes = style.panels(3, 3, 2.4, sharex=True, sharey=True)
    for panel, transform, rho in zip(
        axes, TRANSFORMS, result["rho"].values[0, 0, unit], strict=True
    ):
        panel.plot([0, 1], [0, 1], color=FAINT, linewidth=0.7, zorder=0)
        panel.scatter(*pairs(result["response"].values[0, unit], transform), s=14, color=INK)
        panel.set(title=f"{transform.capitalize()}: rho = {rho:.2f}", xlabel="Response")
    axes[0].set_ylabel("Response after the reversal")
    return figure


@style.styled()
def distribution(result: xr.Dataset) -> Figure:
    """For each reversal, the histogram over sets of the mean correlation, beside the memo's."""
    means = set_means(result)
    figure, axes = style.panels(3, 3, 2.2, sharex=True)
    for panel, transform, values, published, mean, sd in zip(
        axes, TRANSFORMS, means.T, PUBLISHED, *over_sets(means), strict=True
    ):
        panel.hist(values[np.isfinite(values)], 21, range=(-1.05, 1.05), color=INK)
        panel.axvline(published, color=RED, label=f"the memo: {published:g}")
        panel.set(title=f"{transform.capitalize()}: {mean:.2f} ± {sd:.2f}")
        panel.set(xlabel="Mean rho of a set's units", ylim=(0, 1.2 * panel.get_ylim()[1]))
        panel.legend(loc="upper left", handlelength=1)
    axes[0].set_ylabel("Sets of shapes")
    figure.suptitle(f"{in_order(means).sum()} of {len(means)} sets are in the memo's order")
    return figure


@style.styled()
def controls(result: xr.Dataset) -> Figure:
    """How the form of S1, the number of afferents and sigma bear on the result."""
    figure, (forms, afferents, sigmas) = style.panels(3, 3, 2.5)
    models = result["model"].values
    for number, (name, colour) in enumerate(zip(models, (INK, FAINT), strict=False)):
        mean, sd = over_sets(set_means(result, number))
        places = np.arange(3) + 0.38 * (number - (len(models) - 1) / 2)
        label = "1999 S1" if number else name
        forms.bar(places, mean, 0.36, yerr=sd, color=colour, ecolor="#777777", label=label)
    forms.set_xticks(range(3), ["contrast", "mirror", "figure-\nground"])
    forms.set_ylabel("Mean rho ± SD over sets")
    forms.set_ylim(top=1.35)
    forms.set_yticks([-0.5, 0, 0.5, 1])
    forms.legend(loc="upper right", handlelength=1)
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
            xlabel=axis.capitalize(),
        )
    afferents.set_ylabel("Mean rho")
    sigmas.set_ylabel("Response to the preferred\nshape, reversed")
    afferents.legend(loc="center right", bbox_to_anchor=(1, 0.72))
    first = "The form of S1" if len(models) > 1 else "The reversals"
    headings = first, "Number of afferents", "Sigma (leaves rho as it is)"
    for panel, letter, heading in zip((forms, afferents, sigmas), "ABC", headings, strict=True):
        panel.set_title(f"{letter}  {heading}", loc="left")
    return figure
