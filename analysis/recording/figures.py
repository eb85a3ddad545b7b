"""The contact sheet of a recording: what the model saw, and where its centre units looked."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from alexnet_np.kernels.errors import InputError

from ..report import style
from ..report.palette import BLUE, GREEN, ORANGE, RED
from ..results import netcdf
from .shown import load

_COLUMNS, _LONGEST_NAME = 6, 20
_COLOURS = RED, ORANGE, GREEN, BLUE, "#8e44ad"


@style.styled()
def contact_sheet(path: str | os.PathLike[str], *, stamp: bool = True) -> Figure:
    """The stimuli that a recording kept, as the model saw them, with its receptive fields.

    Args:
        path: a ``responses.nc``, or a ``neurons.nc`` from images.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    provenance = netcdf.read_provenance(Path(path), verify=False)
    fields = provenance.about.get("fields", {})
    shown = load(Path(path))
    if not shown.pictures:
        raise InputError(f"{path} holds no pictures of its stimuli: record them again")
    count = len(shown.pictures)
    figure, panels = style.panels(count, _COLUMNS, height=1.35 if count > 2 else 2.1)
    layers: dict[tuple[int, ...], str] = {}
    for layer, (start, size) in fields.items():  # a ReLU has the field of the layer before it
        if start >= 0 or start + size <= max(shown.pictures[0].shape[:2]):  # else no edge shows
            layers.setdefault((start, size), layer)
    colours: list[Any] = list(_COLOURS[: len(layers)])
    if len(layers) > len(_COLOURS):
        colours = list(matplotlib.colormaps["turbo"](np.linspace(0.95, 0.05, len(layers))))
    for axes, name, pixels in zip(panels, shown.names, shown.pictures, strict=True):
        style.picture(axes, pixels, interpolation="antialiased")  # nearest would alias a grating
        axes.set_autoscale_on(False)
        short = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
        axes.set_title(short, fontsize=style.SMALLEST, pad=2)
        for (start, size), colour in zip(layers, colours, strict=True):
            corner = start - 0.5, start - 0.5
            axes.add_patch(Rectangle(corner, size, size, fill=False, ec=colour, lw=0.6))
    heading = f"What the model saw: {count} of {shown.total:,}"
    keys = [
        Line2D([], [], color=colour, label=f"{style.layer_title(layer)} field, {size} px")
        for ((_, size), layer), colour in zip(layers.items(), colours, strict=True)
    ]
    style.legend(figure, keys, heading)
    if not keys:
        figure.suptitle(heading)
    return style.stamped(figure, provenance, stamp)
