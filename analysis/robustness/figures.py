"""The figure of the study of robustness."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ..report import style
from ..report.palette import INK
from ..results.units import by_layer
from .study import CRITERIA, ORIGINAL, overlaps

if TYPE_CHECKING:
    import xarray as xr


@style.styled()
def units_kept(result: xr.Dataset, *, stamp: bool = True) -> Figure:
    """For each layer and variant of ``result``: the lax and strict units that remain so.

    Args:
        result: the robustness study.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    layers = {
        layer: {row["variant"]: row for row in overlaps(at)} for layer, at in by_layer(result)
    }
    measured = result["variant"].values[result["measured"].values.any(axis=1)]
    variants = [variant for variant in measured if variant != ORIGINAL]
    is_wide, joint = len(layers) > 3, "\n" if len(layers) > 8 else " "
    figure = style.new((0.25 * len(variants) + 0.9) * (1 + is_wide), 3.6 + 1.3 * len(layers))
    axes = figure.subplots(*((2, 1) if is_wide else (1, 2)), sharey=True)
    for letter, panel, name in zip("AB", axes, CRITERIA, strict=True):
        shares = np.full((len(variants), len(layers)), np.nan)
        for (y, variant), (x, rows) in itertools.product(
            enumerate(variants), enumerate(layers.values())
        ):
            if row := rows.get(variant):
                kept, before = row[f"{name}_kept"], row[f"{name}_original"]
                shares[y, x] = 100 * kept / before if before else np.nan
                colour = "white" if shares[y, x] > 55 else INK
                words = f"{kept}{joint}(+{row[name] - kept})"
                panel.text(x, y, words, ha="center", va="center", color=colour, size=style.SMALLEST)
        image = panel.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        headings = [f"{style.layer_title(x)}\n{r[ORIGINAL][name]}" for x, r in layers.items()]
        panel.set_xticks(range(len(layers)), headings, rotation=90 * (len(layers) > 10))
        panel.set_yticks(range(len(variants)), variants)
        panel.set_xlabel(f"Layer, and its {name} units at first")
        style.title(panel, letter, f"{name.capitalize()}: kept (+new)")
    figure.colorbar(image, ax=axes, label="Kept (%)", pad=0.03)
    return style.stamped(figure, result, stamp)
