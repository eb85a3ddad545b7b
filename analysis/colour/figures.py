"""The figure of the blur study in colour."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from alexnet_np.kernels.errors import InputError

from ..report import style
from ..report.arguments import check_comparable
from ..report.palette import FAINT, GREEN
from ..report.style import layer_title
from .recovery import recoveries

if TYPE_CHECKING:
    import xarray as xr


@style.styled()
def colour_recovery(grey: xr.Dataset, coloured: xr.Dataset) -> Figure:
    """The fraction of units that grey shapes only suppress, and that then respond to colour.

    Args:
        grey, coloured: what ``blur.nc`` and ``colour.nc`` hold.
    """
    check_comparable(grey, coloured)
    every = recoveries(grey, coloured)
    if not every:
        raise InputError("expected results that share a size of shape")
    sizes = list(dict.fromkeys(size for size, _ in every))
    figure, axes = style.panels(len(sizes), 2, 2.4)
    for panel, size in zip(axes, sizes, strict=True):
        found = {layer_title(layer): r for (own, layer), r in every.items() if own == size}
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
