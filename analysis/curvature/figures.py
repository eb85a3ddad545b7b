"""The figures of the curvature study. Each takes what ``curvature.nc`` holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from stimuli.pasupathy import centroid, contour

from ..report import style
from ..report.palette import FAINT, INK, RED
from ..results.units import by_layer
from .apc import GRID
from .claims import GOOD_R, V4_BEST_R, V4_BEST_TI, V4_MEDIAN_R
from .invariance import V4_KURTOSIS

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS, _PITCH, _RING = 11, 5.8, 2.25  # lengths are in the units of the control points
_CURVATURE = "Curvature (convex is positive)"


@style.styled()
def elements(result: xr.Dataset) -> Figure:
    """The upright shapes, each with the angles and curvatures of the elements that were fitted.

    Args:
        result: the curvature study.
    """
    figure = style.new(3.0)
    axes = figure.subplots()
    for place, index in enumerate(np.flatnonzero(result["rotation"].values == 0).tolist()):
        row, column = divmod(place, _COLUMNS)
        x, y = _PITCH * column, -_PITCH * row
        axes.fill(*(contour(index, 20) - centroid(index) + (x, y)).T, color=FAINT, linewidth=0)
        axes.add_patch(Circle((x, y), _RING, fill=False, color=FAINT, linewidth=0.4))
        axes.text(
            x - _RING - 0.25,
            y + _RING + 0.35,
            str(place + 1),
            fontsize=style.SMALLEST,
            ha="center",
            va="center",
        )
        parts = result.isel(element=result["element_shape"].values == index)
        angles = np.radians(parts["element_angle_deg"].values)
        dots = axes.scatter(
            x + _RING * np.cos(angles), y + _RING * np.sin(angles), 9, parts["element_curvature"],
            cmap="RdBu_r", vmin=-1, vmax=1, edgecolors=INK, linewidths=0.3, zorder=3,
        )  # fmt: skip
    axes.set(aspect="equal", xmargin=0.02, ymargin=0.04)
    axes.set_axis_off()
    figure.colorbar(dots, label=_CURVATURE, shrink=0.8, pad=0.01)
    return figure


def _cumulative(axes: Axes, values: xr.DataArray, **look: Any) -> None:
    if (known := values.dropna("neuroid")).size:
        axes.ecdf(known.values, linewidth=1, **look)
    axes.set(ylabel="Cumulative fraction of units", ylim=(-0.02, 1.02))


def _preferences(axes: Axes, result: xr.Dataset) -> None:
    good = result.isel(neuroid=result["apc_r"].values > GOOD_R)
    grids = GRID["mu_a_deg"], GRID["mu_c"]
    edges = [np.append(grid, 2 * grid[-1] - grid[-2]) - (grid[1] - grid[0]) / 2 for grid in grids]
    counts, *_ = np.histogram2d(good["mu_a_deg"].values, good["mu_c"].values, edges)
    mesh = axes.pcolormesh(*edges, counts.T, cmap="Greys", vmin=0, vmax=max(1, counts.max()))
    axes.set(xlabel="Angular position (degrees)", ylabel="Curvature", xticks=range(0, 360, 90))
    axes.figure.colorbar(mesh, label="Units", ticks=MaxNLocator(5, integer=True))


@style.styled()
def population(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The fits, the invariance and the sparseness of each layer of ``result``, beside V4's.

    Args:
        result: the curvature study.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = dict(by_layer(result))
    figure = style.new(4.5)
    fits, held_out, preferred, invariant, joint, sparse = figure.subplots(2, 3).flat
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(layers)))
    for depth, ((layer, at), colour) in enumerate(zip(layers.items(), colours, strict=True)):
        _cumulative(fits, at["apc_r"], color=colour, label=style.layer_title(layer))
        _cumulative(invariant, at["ti"], color=colour)
        _cumulative(sparse, at["kurtosis"], color=colour)
        # The early layers have the fewest units, so they go on top.
        dots = {
            "s": 2,
            "color": colour,
            "linewidths": 0,
            "rasterized": True,
            "clip_on": False,
            "zorder": -depth,
        }
        held_out.scatter(at["apc_r"], at["apc_cv_r"], **dots)
        joint.scatter(at["ti"], at["apc_r"], **dots)
    fits.plot(V4_MEDIAN_R, 0.5, "+", color=RED, label="V4's median")
    fits.set(xlabel="APC r", xlim=(0, 1))
    held_out.axline((0, 0), slope=1, color=INK, linewidth=0.5)
    held_out.set(xlabel="APC r", ylabel="Cross-validated r", xlim=(0, 1))
    held_out.set_ylim(top=1)
    _preferences(preferred, result)
    least = min(0, result["ti"].fillna(0).min().item()) - 0.03
    invariant.set(xlabel="Translation invariance (TI)", xlim=(least, 1.03))
    joint.plot(V4_BEST_TI, V4_BEST_R, "x", color=RED, clip_on=False, label="V4's best")
    joint.set(xlabel="Translation invariance (TI)", ylabel="APC r", xlim=(least, 1.03), ylim=(0, 1))
    if result["ti"].isnull().all():
        for axes in invariant, joint:
            axes.text(0.5, 0.5, "No unit has a TI", ha="center", transform=axes.transAxes)
    sparse.axvspan(*V4_KURTOSIS, color=RED, alpha=0.1, linewidth=0, label="V4's range")
    sparse.set(xlabel="Kurtosis", xscale="log", xlim=(1, 400))
    sparse.set_xticks([1, 10, 100], ["1", "10", "100"])
    titles = (
        "Fit",
        "Held-out fit",
        f"Tuning, if r > {GOOD_R}",
        "Invariance",
        "Fit and invariance",
        "Sparseness",
    )
    every = fits, held_out, preferred, invariant, joint, sparse
    for letter, axes, text in zip("ABCDEF", every, titles, strict=True):
        style.title(axes, letter, text)
    style.legend(figure)
    return style.stamped(figure, result, stamp)
