"""The figure of the blur study in colour."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from alexnet_np.kernels.errors import InputError

from ..report import style
from ..report.arguments import check_comparable
from ..report.layers import label_layers
from ..report.palette import FAINT, GREEN
from .recovery import recoveries

if TYPE_CHECKING:
    import xarray as xr


@style.styled()
def colour_recovery(grey: xr.Dataset, coloured: xr.Dataset, *, stamp: bool = True) -> Figure:
    """The fraction of units that grey shapes only suppress, and that then respond to colour.

    Args:
        grey, coloured: what ``blur.nc`` and ``colour.nc`` hold.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    check_comparable(grey, coloured)
    every = recoveries(grey, coloured)
    if not every:
        raise InputError("expected results that share a size of shape")
    sizes = list(dict.fromkeys(size for size, _ in every))
    layers = list(dict.fromkeys(layer for _, layer in every))
    figure, axes = style.panels(len(sizes), 2 if len(layers) > 2 else 4, 2.2, sharey=True)
    for panel, letter, size in zip(axes, style.letters(len(sizes)), sizes, strict=True):
        by_layer = [every[size, layer] for layer in layers]
        for key, colour, label in (
            ("suppressed", FAINT, "only suppressed by grey"),
            ("responds", GREEN, "of those, excited by colour"),
        ):
            shares = [r[key].mean() for r in by_layer]
            panel.bar(
                range(len(by_layer)), shares, color=colour, label=label if any(shares) else None
            )
        counts = [f"{r['responds'].sum()}/{r['suppressed'].sum()}" for r in by_layer]
        look: Any = {"fontsize": style.SMALLEST, "padding": 2, "rotation": 90 * (len(by_layer) > 5)}
        panel.bar_label(panel.containers[0], counts, **look)  # type: ignore[arg-type]
        label_layers(panel, layers)
        style.title(panel, letter, f"Size {size}")
    top = max(0.01, *(panel.dataLim.y1 for panel in axes))
    axes[0].set_ylim(0, top * (1.45 if len(layers) > 5 else 1.12))
    style.label_edges(axes, "", "Fraction of units")
    style.legend(figure)
    return style.stamped(figure, coloured, stamp)
