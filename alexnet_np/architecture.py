"""Checking that a chain of layers fits together, and that the kernels implement all of it."""

from __future__ import annotations

from weights import LRN, Convolution, Graph, InnerProduct, Layer, MaxPool, Softmax, WeightsError

from . import geometry
from .kernels.winograd import LARGEST_TILE

LONGEST_FILTER = max(LARGEST_TILE)  # in strides


def unit_counts(model: Graph) -> dict[str, int]:
    """The channels of each layer, in order. Raises WeightsError for what cannot be run."""
    counts: dict[str, int] = {}
    channels, side = 3, model.input_size
    for index, layer in enumerate(model.layers):
        problem = _problem(layer, channels, side, model.layers[:index])
        if problem or layer.name in counts:
            problem = problem or "shares its name with another"
            raise WeightsError(f"{model.name} cannot be used: layer {layer.name!r} {problem}")
        if isinstance(layer, Convolution | InnerProduct):
            channels = len(layer.weights)
        counts[layer.name], side = channels, geometry.output_length(layer, side)
    return counts


def _problem(layer: Layer, channels: int, side: int, below: tuple[Layer, ...]) -> str | None:
    flat = any(isinstance(other, InnerProduct) for other in below)
    if not below and not (isinstance(layer, Convolution) and layer.groups == 1):
        return "comes first, and only a convolution with group: 1 is implemented there"
    if flat and isinstance(layer, Convolution | MaxPool):
        return "follows a fully connected layer, which is not implemented"
    if isinstance(layer, Convolution | MaxPool) and layer.pad >= layer.kernel:
        return f"has pad: {layer.pad}, and only a pad below the kernel size is implemented"
    if isinstance(layer, Convolution):
        expected = layer.weights.shape[1] * layer.groups
        if expected != channels or len(layer.weights) % layer.groups:
            return f"expects {expected} channels and gets {channels}: this is another network"
        if below and layer.stride != 1:
            return f"has stride: {layer.stride}, which is implemented in the first layer only"
        if layer.kernel > LONGEST_FILTER * layer.stride:
            return (
                f"has kernel_size: {layer.kernel}; up to {LONGEST_FILTER} strides are implemented"
            )
    if isinstance(layer, MaxPool) and layer.stride > layer.kernel:
        return f"has stride: {layer.stride}, above its kernel size, which is not implemented"
    if isinstance(layer, LRN) and layer.size % 2 == 0:
        return f"has local_size: {layer.size}, which must be odd"
    if isinstance(layer, LRN) and (layer.k <= 0 or layer.alpha < 0):
        return f"has k: {layer.k:g} and alpha: {layer.alpha:g}, so its divisor can reach 0"
    if isinstance(layer, InnerProduct) and layer.weights.shape[1] != channels * side**2:
        given = f"{channels} x {side} x {side}"
        return f"expects {layer.weights.shape[1]} inputs and gets {given}: this is another network"
    if isinstance(layer, Softmax) and not flat:
        return "is a softmax over a map, which is not implemented"
    return None
