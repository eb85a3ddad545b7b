"""The figure of a layer's synthesised stimuli."""

from __future__ import annotations

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from ..report import style
from ..report.style import layer_title
from ..results.units import in_layer, units_in
from .pictures import field_side, pictures

if TYPE_CHECKING:
    import xarray as xr

MOST_UNITS, _COLUMNS = 24, 8
#: In pictures' sides: the pitch of the columns, and the room for a line of text.
_PITCH, _LINE = 1.06, 0.2


@style.styled()
def gallery(result: xr.Dataset, layer: str, *, stamp: bool = True) -> Figure:
    """The two stimuli of each of a layer's first 24 synthesised units, with their responses.

    Args:
        result: what ``synthesis.nc`` holds.
        layer: one of its layers.
        stamp: whether to name the model in the corner. Made-up weights are always named.
    """
    (layer,) = units_in([result], {layer: None})
    at = in_layer(result, layer)
    count, kinds = min(MOST_UNITS, at.sizes["neuroid"]), at["kind"].values
    columns, band = min(count, _COLUMNS), len(kinds) * (1 + _LINE) + 1.5 * _LINE
    width, height = columns * _PITCH + _LINE, -(-count // columns) * band
    inches = min(1.5, (style.PAGE - 0.1) / width)
    figure = style.new(height * inches + 0.5, width * inches + 0.1)
    axes = figure.subplots()
    for index in range(count):
        left, top = index % columns * _PITCH, index // columns * band
        axes.text(left + 0.5, top, f"#{int(at['unit'][index])}", ha="center", va="bottom")
        responses = at["response"].values[index]
        for kind, pixels, response in zip(kinds, pictures(at, index), responses, strict=True):
            smoothing = "antialiased" if len(pixels) > style.DPI * inches else "nearest"
            axes.imshow(pixels, extent=(left, left + 1, top + 1, top), interpolation=smoothing)
            axes.text(
                left + 0.5,
                top + 1.03,
                style.signed(response, ".4g"),
                ha="center",
                va="top",
                size=6.5,
            )
            if left == 0:
                axes.text(-0.03, top + 0.5, kind, rotation=90, ha="right", va="center", size=7)
            top += 1 + _LINE
    axes.set(xlim=(-_LINE, width - _LINE), ylim=(height - 1.5 * _LINE, -1.5 * _LINE))
    axes.set_axis_off()
    side = field_side(at)
    heading = f"{layer_title(layer)}: stimuli of {side} pixels, and their responses"
    figure.suptitle(style.wrapped(heading, figure.get_figwidth() - 0.1, 8.5))
    return style.stamped(figure, result, stamp)
