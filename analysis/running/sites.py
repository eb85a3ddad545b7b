"""Recording one layer at a time, with stimuli that are scaled to its receptive field."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from hmax import HMAX
from stimuli import StimulusSet
from stimuli.gratings import check_field

from .arguments import Layers, chosen_layers, convolutional_layers, given_fields
from .placement import centre_field, centre_of, chosen_fields
from .protocol import Model
from .statistics import TIE

#: The most stimuli in a block. They are small, so there are many.
_BLOCK = 192
#: In this frame the centre units of C1's four bands share a centre, to a pixel and a half.
_HMAX_FRAME = 54
#: The widest field, and the centre in that frame.
_HMAX_SITES = {"s1": (29, 27), "c1": (40, 29)}


class Cropped:
    """A layer's centre units, in the part of the frame that they see, so that no more is drawn.

    Whole strides are cut from each side, so every layer below keeps its alignment. At least
    ``least`` pixels remain.

    Attributes:
        start: the part's first pixel in the network's own frame, along either axis.
        input_size: its side.
    """

    def __init__(self, net: Network, layer: str, least: int) -> None:
        pixels, stride = centre_field(net, layer), net.receptive_field(layer).stride
        spare, margin = (pixels.start, net.input_size - pixels.stop), max(0, least - len(pixels))
        before, after = (max(0, (room - margin) // stride) for room in spare)
        self.net, self.layers, self.start = net, (layer,), before * stride
        self.input_size = net.input_size - (before + after) * stride
        self._position = (net.map_size(layer)[0] // 2 - before,) * 2

    def record(self, batch: np.ndarray, layers: Sequence[str]) -> dict[str, np.ndarray]:
        return self.net.record(batch, layers, position=self._position)

    def gradients(self, batch: np.ndarray, units: Sequence[int]) -> np.ndarray:
        return self.net.gradients(batch, self.layers[0], units, self._position)


class Site(NamedTuple):
    """Where a layer is recorded: stimuli of ``frame`` pixels, on a ``field`` around ``centre``."""

    model: Model
    layer: str
    field: int
    frame: int
    centre: int

    def showing(self, stimuli: StimulusSet) -> dict[str, Any]:
        """The keywords with which a sweep shows a set here."""
        parts = math.ceil(len(stimuli) / _BLOCK)
        return {"stimuli": stimuli, "layers": [self.layer], "model": self.model, "parts": parts}

    def uniform(self, *levels: float) -> StimulusSet:
        """Frames with nothing on them."""
        values, ones = np.array(levels, np.float32), np.ones((self.frame, self.frame), np.float32)
        return StimulusSet({"level": values}, lambda indices: values[indices, None, None] * ones)


def sites(model: Model, layers: Layers, every: Sequence[str] | None = None) -> list[Site]:
    """Where to record each layer; by default the convolutional ones, or HMAX's S1 and C1.

    A field that is larger than the frame is cut to it. ``every`` is as for ``chosen_layers``.
    """
    if not isinstance(model, HMAX):
        fields = chosen_fields(model, layers, convolutional_layers, every)
        return [_site(model, layer, field) for layer, field in fields.items()]
    names = chosen_layers(model, "all" if layers is None else layers, every=list(_HMAX_SITES))
    return [_hmax_site(model, name, given_fields(model, layers).get(name)) for name in names]


def _site(model: Model, layer: str, field: int) -> Site:
    check_field(field, model.input_size)
    centre = centre_of(model, layer)
    if isinstance(model, Network) and model.has_map(layer):
        part = Cropped(model, layer, field)
        return Site(part, layer, field, part.input_size, centre - part.start)
    return Site(model, layer, field, model.input_size, centre)


def _hmax_site(model: HMAX, layer: str, field: int | None) -> Site:
    if layer not in _HMAX_SITES:
        raise InputError(f"expected HMAX's {' or '.join(_HMAX_SITES)}, got {layer}")
    widest, centre = _HMAX_SITES[layer]
    field = widest if field is None else field
    check_field(field, _HMAX_FRAME)
    return Site(model, layer, field, _HMAX_FRAME, centre)


def rounding(responses: np.ndarray) -> float:
    """The largest difference among a layer's responses that means nothing."""
    return TIE * float(max(responses.max(), -responses.min()))
