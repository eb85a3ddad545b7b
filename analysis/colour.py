"""The blur study in colour: do units that grey shapes only suppress respond to coloured ones?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import ImageColor

import stimuli
from stimuli.images import MEAN_RGB
from stimuli.pasupathy import LEVEL, Colour

from . import blur
from .protocol import Model
from .results import Provenance, in_layer, layers_of

if TYPE_CHECKING:
    import xarray as xr

#: (foreground, background): the corners of the RGB cube on the mean, and two opponent pairs.
STANDARD = (
    *((name, "mean") for name in ("red", "lime", "blue", "yellow", "cyan", "magenta", "black")),
    ("red", "lime"), ("lime", "red"), ("blue", "yellow"), ("yellow", "blue"),
)  # fmt: skip
#: Of the deepest suppression by grey shapes: the most excitation that still counts as none, and
#: the least that counts as a response.
NONE, RESPONSE = 0.1, 0.5


def parse(name: str) -> Colour:
    """ "mean", "shape" (the paper's 128 above the mean), a CSS colour, or "R,G,B" in 0..255."""
    if name in ("mean", "shape"):
        return (0.0, 0.0, 0.0) if name == "mean" else (LEVEL, LEVEL, LEVEL)
    try:
        rgb = ImageColor.getrgb(f"rgb({name})" if name[:1].isdigit() else name)
    except ValueError:
        rgb = ()  # type: ignore[assignment]
    if len(rgb) != 3 or max(rgb) > 255:
        raise ValueError(
            f"expected a colour such as red, '#ff8000', 255,128,0 or mean, got {name!r}"
        )
    red, green, blue = (value - mean for value, mean in zip(rgb, MEAN_RGB, strict=True))
    return red, green, blue


class ColourStudy(blur.BlurStudy):
    name = "colour"

    def __init__(
        self,
        model: Model,
        layers: Sequence[str],
        sizes: Sequence[int] = blur.SIZES,
        colours: Sequence[tuple[str, str]] = STANDARD,
    ) -> None:
        super().__init__(model, layers, sizes)
        sizes, names = self.factors["size"], [" on ".join(pair) for pair in colours]
        self.provenance = Provenance.of(model, layers=self.layers, sizes=sizes, colours=names)
        self.factors = {"colour": names, "size": sizes}
        self.sets = [
            stimuli.shape_set(size, foreground=parse(figure), background=parse(ground))
            for figure, ground in colours
            for size in sizes
        ]


def recovery(grey: xr.Dataset, colour: xr.Dataset, layer: str, size: int) -> dict[str, np.ndarray]:
    """For each unit, relative to its response to a blank field.

    ``suppressed``: no grey shape excites it by a tenth of the deepest suppression.
    ``responds``: it is such a unit, and a coloured shape excites it by half of that, to above 0.
    """
    plain, coloured = (in_layer(result, layer).sel(size=size) for result in (grey, colour))
    blank, low, high = (plain[name].values for name in ("blank", "minimum", "maximum"))
    suppression, tie = blank - low.min(axis=0), blur.TIE * max(abs(low).max(), abs(high).max())
    suppressed = (suppression > tie) & (high.max(axis=0) - blank < NONE * suppression)
    peaks = coloured["maximum"].max("blur").values
    best = peaks.max(axis=0)
    return {
        "suppressed": suppressed,
        "responds": suppressed & (best - blank > RESPONSE * suppression) & (best > 0),
        "best_colour": coloured["colour"].values[peaks.argmax(axis=0)],
        "colour_maximum": best,
        "grey_maximum": high.max(axis=0),
        "suppression": suppression,
    }


def recoveries(
    grey: xr.Dataset, colour: xr.Dataset
) -> dict[tuple[int, str], dict[str, np.ndarray]]:
    """``recovery`` for each size and layer that both results hold."""
    return {
        (size, layer): recovery(grey, colour, layer, size)
        for size in colour["size"].values.tolist()
        for layer in layers_of(colour)
        if size in grey["size"] and layer in layers_of(grey)
    }


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    for name in result["colour"].values:
        for block in blur.unit_table(result.sel(colour=name)):
            yield {"colour": name} | block
