"""What feeds a unit: one weighted branch or, for a residual sum, several."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import weights
from alexnet_np.geometry import ReceptiveField
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network

IMAGE = "data"
_WEIGHTED = weights.Convolution | weights.InnerProduct


class Branch(NamedTuple):
    """A map, and the weights that a unit gives it. A shortcut has none: it adds one channel."""

    source: str
    layer: weights.Convolution | weights.InnerProduct | None

    def within_reach(self, maps: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The mean (channels, rows, columns) of what units at these positions read of ``maps``."""
        if isinstance(self.layer, weights.InnerProduct):
            whole = maps if maps.ndim == 4 else maps[..., None, None]
            return np.asarray(whole.mean(axis=0, dtype=np.float64))
        kernel, stride, pad = 1, 1, 0
        if self.layer is not None:
            kernel, stride, pad = self.layer.kernel, self.layer.stride, self.layer.pad
        reach = np.zeros((len(maps), maps.shape[1], kernel, kernel), maps.dtype)
        field = ReceptiveField(kernel, stride, -pad)
        for window, image_maps, position in zip(reach, maps, positions.tolist(), strict=True):
            inside, of_window = field.overlap(position, image_maps.shape[1:])
            window[:, *of_window] = image_maps[:, *inside]
        return np.asarray(reach.mean(axis=0, dtype=np.float64))

    def parts(self, unit: int, seen: np.ndarray) -> np.ndarray:
        """Weight times input, (channels, rows, columns); 0 for a channel that is not read."""
        if self.layer is not None and unit in dict(self.layer.held):
            return np.zeros_like(seen)
        if isinstance(self.layer, weights.InnerProduct):
            return np.asarray(self.layer.weights[unit].reshape(seen.shape) * seen)
        terms = np.zeros_like(seen)
        if self.layer is None:
            terms[unit] = seen[unit]
            return terms
        depth = self.layer.weights.shape[1]
        first = unit // (len(self.layer.weights) // self.layer.groups) * depth
        terms[first : first + depth] = self.layer.weights[unit] * seen[first : first + depth]
        return terms


def _layer(net: Network, name: str) -> weights.Layer | None:
    return None if name == IMAGE else net.up_to(name)[-1]


def branches(net: Network, name: str) -> list[Branch]:
    """The branches whose parts, with their biases, add up to a layer's response."""
    target = _layer(net, name)
    if not isinstance(target, _WEIGHTED | weights.Sum):
        raise InputError(f"{name} has no weights: choose one of {', '.join(net.main_layers)}")
    feeding = []
    for term in net.inputs_of(name) if isinstance(target, weights.Sum) else [name]:
        layer = _layer(net, term)
        if isinstance(layer, _WEIGHTED):
            feeding.append(Branch(net.inputs_of(term)[0], layer))
        else:
            feeding.append(Branch(term, None))
    return feeding


def held_at(bias: np.ndarray, layer: weights.Layer) -> np.ndarray:
    """A lesioned unit has no parts, so its constant stands as its bias."""
    biases = bias.copy()
    for unit, value in layer.held:
        biases[unit] = value
    return biases


def channel_owner(net: Network, name: str) -> str:
    """The layer whose units a map's channels are: rectifying and pooling keep them."""
    while not (name == IMAGE or isinstance(_layer(net, name), _WEIGHTED | weights.Sum)):
        (name,) = net.inputs_of(name)
    return name
