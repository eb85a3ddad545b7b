"""Circuits in the atlas."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..report.panels import Icons, Maps, Panel, Row, Strip, Texts
from .measures import channel_names, filter_picture

if TYPE_CHECKING:
    import xarray as xr

_STIMULI = "best boundary", "its opposite"


def _sum(response: float, leading: float, bias: float) -> str:
    rest = response - leading - bias
    return f"{response:.4g} = {leading:.3g} from these + {rest:.3g} from the rest + bias {bias:.3g}"


def _to_like_places(sums: np.ndarray) -> np.ndarray:
    """As text, with four digits of each unit's largest: a tiny sum would not fit its column."""
    largest = abs(sums).max(axis=(1, 2), keepdims=True)
    step = 10.0 ** (np.floor(np.log10(np.where(largest > 0, largest, 1))) - 3)
    return np.char.mod("%.4g", np.rint(sums / step) * step + 0.0)  # adding 0 turns -0 into 0


def panel(layer: xr.Dataset) -> Panel:
    for padded in "order", "row", "col":  # to the size of the largest layer's
        layer = layer.dropna(padded, how="all", subset=["where"])
    below, leading, where = layer["below"].values[0], layer["leading"].values, layer["where"].values
    sums, limits = where.sum(axis=(3, 4)), abs(where).max(axis=(1, 2, 3, 4))
    rows: list[Row] = [Texts("input channel", channel_names(layer)[leading], links=True)]
    if below == layer.attrs["first_layer"]:
        filters, frequencies = layer["first_filter"].values, layer["first_frequency"].values
        rows.append(Icons("its filter", leading, lambda channel: filter_picture(filters[channel])))
        rows.append(Texts("cycles a pixel", np.char.mod("%.2f", frequencies[leading])))
    for number, stimulus in enumerate(_STIMULI):
        rows.append(Maps(stimulus, where[:, number], limits))
        rows.append(Texts("map's sum", _to_like_places(sums)[:, number]))
    units = zip(layer["response"].values, sums.sum(axis=2), layer["bias"].values, strict=True)
    notes = [
        "Each column is an input channel. Its maps show where in the receptive field it adds to the"
        " response (red) and takes from it (blue), for the unit's best boundary and for that"
        " boundary with its sides swapped."
        f" The best boundary: {_sum(responses[0], parts[0], bias)}."
        f" Its opposite: {_sum(responses[1], parts[1], bias)}."
        for responses, parts, bias in units
    ]
    return Panel(f"Circuit: the leading channels of {below}", [Strip(rows)], notes)
