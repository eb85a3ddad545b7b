"""Where a layer lies in its network, so that networks can be set side by side."""

from __future__ import annotations

from collections.abc import Sequence

import weights
from alexnet_np.network import Network

from .protocol import Model

_CAFFENET_CONVOLUTIONS = 5


def anatomy(model: Model, layers: Sequence[str]) -> dict[str, dict[str, float]]:
    """Each layer's ``field`` in pixels and relative ``depth``; empty if the model is no network.

    Depth counts the layers with weights on the longest path from the image. It is 1 at the last
    convolution, so that a file without its classifier is comparable.
    """
    if not isinstance(model, Network):
        return {}
    steps, wiring = {"data": 0}, model.model.wiring
    for layer in model.model.layers:
        has_weights = isinstance(layer, weights.Convolution | weights.InnerProduct)
        steps[layer.name] = max(steps[source] for source in wiring[layer.name]) + has_weights
    last = max((steps[layer] for layer in model.layers if model.has_map(layer)), default=0) or 1
    if weights.is_trained_caffenet(model.model.sha256):  # which may be here only in part
        last = _CAFFENET_CONVOLUTIONS
    return {
        layer: {"field": model.receptive_field(layer).size, "depth": steps[layer] / last}
        for layer in layers
    }


def has_halves(model: Model) -> bool:
    """Whether a network's convolutions are split in two groups, as those of Caffe's AlexNets are.

    In trained CaffeNet the first half learnt grey patterns, and the second half colour.
    """
    layers = model.model.layers if isinstance(model, Network) else ()
    return max((getattr(layer, "groups", 1) for layer in layers), default=1) == 2
