"""Panels with a network's layers along x."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from . import style

#: In inches: what a panel's own y axis takes, and the pitch of slanted and of upright names.
_AXIS, _SLANTED, _UPRIGHT = 0.65, 0.17, 0.095


def label_layers(axes: Axes, layers: Sequence[str]) -> None:
    """Name the places 0, 1 and so on: level if there is room, else turned, else only some."""
    width = axes.figure.bbox.width / axes.figure.dpi / style.columns_of(axes) - _AXIS
    names = [style.layer_title(layer) for layer in layers]
    margin = max(0.6, (4 - len(names)) / 2)  # so that a lone bar is no slab
    pitch = width / (len(names) - 1 + 2 * margin)
    turned: Any = {}
    if len(names) > 1 and max(map(style.text_width, names)) > pitch - 0.03:
        turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if pitch < _SLANTED:
            turned = {"rotation": 90, "fontsize": style.SMALLEST}
    step = int(np.ceil(_UPRIGHT / pitch))
    axes.set_xticks(range(0, len(names), step), names[::step], **turned)
    axes.set_xlim(-margin, len(names) - 1 + margin)


def draw_quartiles(axes: Axes, samples: Sequence[Any], shift: float = 0, **look: Any) -> None:
    """Each sample's median and quartiles, side by side. Missing values are left out."""
    known = [np.asarray(sample)[np.isfinite(np.asarray(sample))] for sample in samples]
    if places := [place for place, values in enumerate(known) if values.size]:
        low, middle, high = np.transpose([np.percentile(known[p], (25, 50, 75)) for p in places])
        bars, x = (middle - low, high - middle), np.add(places, shift)
        axes.errorbar(x, middle, bars, fmt="o", ms=3, linewidth=1, clip_on=False, **look)
