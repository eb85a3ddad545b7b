"""The contact sheet of a recording: what the model saw, and where its centre units looked."""

from __future__ import annotations

import os
from pathlib import Path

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
def contact_sheet(path: str | os.PathLike[str]) -> Figure:
    """The stimuli that a recording kept, as the model saw them, with its receptive fields.

    Args:
        path: a ``responses.nc``.
    """
    fields = netcdf.read_provenance(Path(path), verify=False).about.get("fields", {})
    shown = load(Path(path))
    if not shown.pictures:
        raise InputError(f"{path} holds no pictures of its stimuli: record them again")
    count = len(shown.pictures)
    figure, panels = style.panels(count, _COLUMNS, height=1.35 if count > 2 else 2.1)
    figure.set_figheight(figure.get_figheight() + 0.5)
    layers: dict[tuple[int, ...], str] = {}
    for layer, field in fields.items():  # a ReLU has the field of the layer before it
        layers.setdefault(tuple(field), layer)
    colours = [_COLOURS[number % len(_COLOURS)] for number in range(len(layers))]
    for axes, name, pixels in zip(panels, shown.names, shown.pictures, strict=True):
        style.picture(axes, pixels, interpolation="antialiased")  # nearest would alias a grating
        axes.set_autoscale_on(False)
        short = name if len(name) <= _LONGEST_NAME else f"…{name[1 - _LONGEST_NAME :]}"
        axes.set_title(short, fontsize=6.5, pad=2)
        for (start, size), colour in zip(layers, colours, strict=True):
            corner = start - 0.5, start - 0.5
            axes.add_patch(Rectangle(corner, size, size, fill=False, ec=colour, lw=0.6))
    figure.suptitle(f"What the model saw: {count} of {shown.total:,}", fontsize=9)
    if layers:
        figure.legend(
            [Line2D([], [], color=colour) for colour in colours],
            [f"{style.layer_title(layer)} field, {size} px" for (_, size), layer in layers.items()],
            loc="outside lower left",
            ncols=min(len(layers), 4 if count > 4 else 2),
            fontsize=6.5,
            borderpad=1.6,  # room for the line that names the weights
        )
    return figure
