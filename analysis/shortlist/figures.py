"""The shortlist's figures."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stimuli.textures import field_window

from ..report import style
from ..report.palette import BLUE, FAINT, INK, RED
from ..results.provenance import provenance_of
from .options import listed
from .outcome import HELD_OUT

if TYPE_CHECKING:
    import xarray as xr

SHOWN, _COLUMNS = 24, 8
_LOOKS = {
    "shortlist": (RED, "-"), "random": (INK, "--"), "best shapes": (BLUE, "-"),
    "random shapes": (BLUE, ":"),
}  # fmt: skip


def _curves(axes: Axes, test: xr.Dataset) -> None:
    sizes = test["size"].values
    axes.axhline(100 * test["chance"].item(), color=FAINT, linewidth=0.8, label="chance")
    for choice, (colour, line) in _LOOKS.items():
        percent = 100 * test[["accuracy", "accuracy_low", "accuracy_high"]].sel(choice=choice)
        axes.plot(
            sizes,
            percent["accuracy"],
            line,
            color=colour,
            marker=".",
            lw=1.2,
            clip_on=False,
            label=choice,
        )
        if line != ":":
            ends = percent["accuracy_low"], percent["accuracy_high"]
            axes.fill_between(sizes, *ends, color=colour, alpha=0.1, linewidth=0)
    axes.set(xscale="log", xlabel="Stimuli", ylabel="Balanced accuracy (%)", ylim=(0, 100))
    # The last size may lie close to a round one.
    ticks = [size for size in sizes if size == sizes[-1] or 1.4 * size < sizes[-1]]
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()


def _confusion(axes: Axes, test: xr.Dataset) -> None:
    present = np.flatnonzero(test["units"].values)
    test = test.isel(actual=present, guess=present)
    shares, names = 100 * test["confusion"].values, test["guess"].values
    image = axes.imshow(shares, "Greys", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 55 else INK
        axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=7)
    counted = [f"{name} ({n})" for name, n in zip(names, test["units"].values, strict=True)]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right")
    axes.set_yticks(range(len(names)), counted)
    axes.set(xlabel="Named as", ylabel="Class in the assay (units)")
    axes.figure.colorbar(image, ax=axes, label="Sessions (%)", shrink=0.9)


@style.styled()
def accuracy(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """Accuracy against the number of stimuli, beside the controls, and the whole list's errors.

    Args:
        result: what ``shortlist.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    provenance, tests = provenance_of(result), result["tested"].values
    figure = style.new(2.8 * len(tests))
    rows = figure.subplots(len(tests), 2, squeeze=False, width_ratios=[1.15, 1])
    for (left, right), tested, letters in zip(rows, tests, ("AB", "CD"), strict=False):
        test = result.sel(tested=tested)
        _curves(left, test)
        _confusion(right, test)
        if tested == HELD_OUT:
            whose = f"Held-out units of {', '.join(provenance.settings['fields'])}"
        else:
            layers = ", ".join(provenance.settings["other"]["fields"])
            whose = f"{layers} of {provenance.about['other']}"
        style.title(left, letters[0], textwrap.fill(whose, 40))
        style.title(right, letters[1], f"With {result.sizes['rank']} stimuli")
    style.legend(figure)
    return style.stamped(figure, result, stamp)


@style.styled()
def first_stimuli(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The first 24 stimuli of the list, within the receptive field.

    Args:
        result: what ``shortlist.nc`` holds.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    stimuli, centre = listed(result.isel(rank=slice(SHOWN)))
    assert centre is not None
    window = field_window(next(iter(provenance_of(result).settings["fields"].values())), centre)
    figure, panels = style.panels(len(stimuli), _COLUMNS, 1.08)
    for rank, (axes, image) in enumerate(zip(panels, stimuli[:], strict=True)):
        style.picture(axes, image[window], vmin=-150, vmax=150)
        axes.set_title(f"{rank + 1}\n{stimuli.labels['kind'][rank]}", size=6.5, pad=2)
    return style.stamped(figure, result, stamp)
