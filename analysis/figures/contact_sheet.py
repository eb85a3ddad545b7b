"""The contact sheet of a recording: what the model saw, and where its centre units looked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ..shown import Shown
from . import style

_COLUMNS, _LONGEST_NAME = 6, 20
_COLOURS = style.RED, style.ORANGE, style.GREEN, style.BLUE, "#8e44ad"


def contact_sheet(shown: Shown, fields: Mapping[str, Sequence[int]]) -> Figure:
    """Draw the stimuli that a recording kept.

    Args:
        shown: the pictures.
        fields: for each layer, the first pixel and the side of its centre unit's receptive field.

    Returns:
        A figure with one panel for each picture.
    """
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
