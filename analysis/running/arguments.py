"""Layers, units and images, in the forms that every experiment and command takes."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

import stimuli
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from hmax import HMAX
from stimuli import ImageSet, StimulusSet
from stimuli.sources import Paths
from weights.naming import layer_name
from weights.units import Units

from ..results.pictures import our_pictures
from ..results.units import unit_numbers
from . import protocol
from .image_options import ReadingOptions
from .protocol import Model

#: One name, several, names between commas, or "all". A mapping gives each layer's receptive field
#: in pixels too. None stands for the experiment's usual layers.
Layers = str | Iterable[str] | Mapping[str, int] | None
#: Whatever ``stimuli.open_images`` takes or gives.
Images = ImageSet | Paths | np.ndarray
#: A function that chooses some of a network's layers.
LayerRule = Callable[[Network], Sequence[str]]


def main_layers(net: Network) -> Sequence[str]:
    return net.main_layers


def later_layers(net: Network) -> Sequence[str]:
    """The main layers after the first, which is only linear, if there are any."""
    return net.main_layers[1:] or net.main_layers


def convolutional_layers(net: Network) -> list[str]:
    """The main layers that have a map."""
    return list(filter(net.has_map, net.main_layers))


def later_convolutions(net: Network) -> list[str]:
    """The convolutional layers after the first, if there are any."""
    mapped = convolutional_layers(net)
    return mapped[1:] or mapped or list(net.main_layers)


def chosen_layers(
    model: Model,
    layers: Layers,
    usual: LayerRule = main_layers,
    every: Sequence[str] | None = None,
) -> list[str]:
    """Our names for some layers, in the model's order, so that one choice is always one setting.

    Args:
        model: it is checked against the protocol.
        layers: as the user gave them.
        usual: gives a network's layers if the user gave none. HMAX's are then its C2, and another
            model's are all that it has.
        every: the layers that "all" stands for; by default all of the model's.
    """
    protocol.check_parts(model)
    if layers is None and isinstance(model, Network):
        layers = usual(model)
    elif layers is None:
        layers = model.select(None) if isinstance(model, HMAX) else model.layers
    if isinstance(layers, Mapping):
        for layer, field in layers.items():
            if not isinstance(field, numbers.Real):
                raise InputError(f"expected the field of {layer} in pixels, got {field!r}")
    names = _names(model, layers)
    if names == ["all"] and "all" not in model.layers:
        names = list(every or model.layers)
    if isinstance(model, Network):
        names = model.select(names)
    chosen = protocol.check_layers(model, [layer_name(name, model.layers) for name in names])
    return sorted(chosen, key=list(model.layers).index)


def given_fields(model: Model, layers: Layers) -> dict[str, int]:
    """By our name for each layer, the receptive field that the user gave for it, if any."""
    if not isinstance(layers, Mapping):
        return {}
    return {name: field for key, field in layers.items() for name in chosen_layers(model, key)}


def _names(model: Model, layers: str | Iterable[str]) -> list[str]:
    words = (
        list(layers) if isinstance(layers, Iterable) and not isinstance(layers, str) else [layers]
    )
    if not all(isinstance(word, str) for word in words):
        raise InputError(f"expected the names of layers, such as 'conv2', got {layers!r}")
    parts = ([word] if word in model.layers else word.split(",") for word in words)
    return [str(name).strip() for names in parts for name in names if name.strip()]


def chosen_units(net: Network, units: Units) -> dict[str, list[int]]:
    """By layer, in the network's order, the units that a user means. "all" is the main layers."""
    return unit_numbers(units, net.units, net.model.aliases, net.main_layers)


def chosen_images(images: Images, reading: ReadingOptions) -> ImageSet:
    """Open a user's images. Our own figures are passed over, unless their very folder is named."""
    if isinstance(images, StimulusSet):
        raise InputError(
            "expected images, and got a stimulus set: `analysis.record` takes it as it is, and"
            " `stimuli.export` writes it as files"
        )
    if isinstance(images, ImageSet):
        reading.refuse([*reading.keywords()], "to images that are open: give it to open_images")
        return images
    paths = images if isinstance(images, list | tuple) else [images]
    named = {
        os.path.realpath(os.path.expanduser(path))
        for path in paths
        if isinstance(path, str | os.PathLike)
    }

    def skip(folder: Path) -> set[str]:
        return set() if str(folder) in named else our_pictures(folder)

    return stimuli.open_images(images, **reading.keywords(), skip=skip)


def require_network(model: object, need: str) -> Network:
    """The model, if it is a network. ``need`` says what it is needed for."""
    if not isinstance(model, Network):
        given = repr(model) if isinstance(model, str) else type(model).__name__
        raise InputError(f"{need} needs a network, as alexnet_np.load gives, and got {given}")
    return model
