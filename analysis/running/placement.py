"""Where a layer's recorded unit looks, which is where our stimuli go."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.sets import FRAME, centre_in

from .arguments import LayerRule, Layers, chosen_layers, given_fields
from .protocol import Model


def centre_field(net: Network, layer: str) -> range:
    """The pixels, along either axis, that a layer's centre unit sees."""
    return net.receptive_field(layer).pixels(net.map_size(layer)[0] // 2)


def field_in_frame(net: Network, layer: str) -> int:
    """The side of a layer's receptive field, up to the frame's. Stimuli are scaled to it."""
    return min(net.receptive_field(layer).size, net.input_size)


def chosen_fields(
    model: Model, layers: Layers, usual: LayerRule, every: Sequence[str] | None = None
) -> dict[str, int]:
    """The ``chosen_layers``, each with its field: the one that was given, or else the network's."""
    names, fields = chosen_layers(model, layers, usual, every), given_fields(model, layers)
    if isinstance(model, Network):
        return {name: fields.get(name, field_in_frame(model, name)) for name in names}
    if not fields:
        raise InputError(
            f"{type(model).__name__} does not tell of its receptive fields: give each"
            f" layer's field in pixels, as in {{{names[0]!r}: 51}}"
        )
    return {name: fields[name] for name in names}


def centre_of(model: Model, layer: str) -> int:
    """The middle of a layer's recorded field, rounded down; or the frame's, if that is unknown."""
    if not isinstance(model, Network):
        return centre_in(model.input_size)
    pixels = centre_field(model, layer)
    return pixels[(len(pixels) - 1) // 2]


def by_centre(model: Model, layers: Sequence[str]) -> list[tuple[int, list[str]]]:
    """Runs of neighbouring layers that share a centre, and so can be recorded together."""
    runs = itertools.groupby(layers, lambda layer: centre_of(model, layer))
    return [(centre, list(run)) for centre, run in runs]


def placement(model: Model, layers: Sequence[str]) -> dict[str, Any]:
    """The frame and each layer's centre, as settings. CaffeNet's usual ones go without saying."""
    centres = {layer: centre_of(model, layer) for layer in layers}
    if model.input_size == FRAME and set(centres.values()) == {centre_in(FRAME)}:
        return {}
    return {"frame": model.input_size, "centres": centres}


def place_of(settings: dict[str, Any], layer: str) -> dict[str, Any]:
    """The ``frame`` and ``centre`` of one layer's stimuli, from a result's settings."""
    frame = settings.get("frame", FRAME)
    return {"frame": frame, "centre": settings.get("centres", {}).get(layer, centre_in(frame))}
