"""Which units grey shapes only suppress, and which of those respond to colour."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..results.units import in_layer, layers_of
from ..running.statistics import TIE

if TYPE_CHECKING:
    import xarray as xr

#: Of the deepest suppression by grey shapes: the most excitation that still counts as none, and
#: the least that counts as a response.
NONE, RESPONSE = 0.1, 0.5


def recovery(grey: xr.Dataset, colour: xr.Dataset, layer: str, size: int) -> dict[str, np.ndarray]:
    """Each unit's responses to grey and coloured shapes, relative to a blank field.

    ``suppressed``: no grey shape excites it by a tenth of the deepest suppression.
    ``responds``: it is such a unit, and a coloured shape excites it by half of that, to above 0.
    """
    plain, coloured = (in_layer(result, layer).sel(size=size) for result in (grey, colour))
    blank, low, high = (plain[name].values for name in ("blank", "minimum", "maximum"))
    suppression, tie = blank - low.min(axis=0), TIE * max(abs(low).max(), abs(high).max())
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
    """Which units grey shapes only suppress, and which of those respond to colour.

    Args:
        grey: the result of a ``BlurStudy``.
        colour: that of a ``ColourStudy`` of the same model.

    Returns:
        For each (size, layer) that both hold, a value for each unit under ``suppressed``,
        ``responds``, ``best_colour``, ``colour_maximum``, ``grey_maximum`` and ``suppression``.
    """
    return {
        (size, layer): recovery(grey, colour, layer, size)
        for size in colour["size"].values.tolist()
        for layer in layers_of(colour)
        if size in grey["size"] and layer in layers_of(grey)
    }
