"""Map sizes and receptive fields, derived from the layers. Each axis is treated alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from weights import Convolution, InnerProduct, Layer, MaxPool


@dataclass(frozen=True)
class ReceptiveField:
    """The unit at index i of a map sees ``size`` pixels from ``start + i * stride``."""

    size: int
    stride: int
    start: int

    def pixels(self, index: int) -> range:
        """The pixels along one axis, including any that lie beyond the image."""
        return range(self.start + index * self.stride, self.start + index * self.stride + self.size)

    def overlap(
        self, position: Sequence[int], image_size: Sequence[int]
    ) -> tuple[list[slice], list[slice]]:
        """What a unit's field and the image share: as slices of the image, and of the field."""
        of_image, of_field = [], []
        for index, length in zip(position, image_size, strict=True):
            pixels = self.pixels(index)
            start, stop = max(0, pixels.start), min(length, pixels.stop)
            of_image.append(slice(start, stop))
            of_field.append(slice(start - pixels.start, stop - pixels.start))
        return of_image, of_field


def output_length(layer: Layer, length: int) -> int:
    """Caffe's rule: convolution rounds down and pooling rounds up. 0 if the input is too short."""
    if length < 1:
        return 0
    if isinstance(layer, Convolution):
        return max(0, (length + 2 * layer.pad - layer.kernel) // layer.stride + 1)
    if isinstance(layer, MaxPool):
        count = -(-(length + 2 * layer.pad - layer.kernel) // layer.stride) + 1
        return max(0, count - ((count - 1) * layer.stride >= length + layer.pad))
    return 1 if isinstance(layer, InnerProduct) else length


def lengths(layers: Sequence[Layer], length: int) -> list[int]:
    """The length of the input, then of each layer's map."""
    found = [length]
    for layer in layers:
        found.append(output_length(layer, found[-1]))
    return found


def receptive_field(layers: Sequence[Layer], input_size: int) -> ReceptiveField:
    """The field of the last layer. A fully connected unit sees the whole image."""
    size, stride, start = 1, 1, 0
    for layer in layers:
        if isinstance(layer, InnerProduct):
            return ReceptiveField(input_size, 0, 0)
        if isinstance(layer, Convolution | MaxPool):
            size, start = size + (layer.kernel - 1) * stride, start - layer.pad * stride
            stride *= layer.stride
    return ReceptiveField(size, stride, start)


def windows(layers: Sequence[Layer], length: int, wanted: Mapping[str, range]) -> tuple[range, ...]:
    """The part of the input, then of each map, that the ``wanted`` parts of maps depend on."""
    sizes = lengths(layers, length)
    found = [wanted[layers[-1].name]]
    for index in reversed(range(len(layers))):
        layer, needed = layers[index], found[-1]
        if isinstance(layer, InnerProduct):
            needed = range(sizes[index])
        elif isinstance(layer, Convolution | MaxPool):
            start = needed.start * layer.stride - layer.pad
            stop = (needed.stop - 1) * layer.stride - layer.pad + layer.kernel
            needed = range(max(0, start), min(sizes[index], stop))
        own = wanted.get(layers[index - 1].name, needed) if index else needed
        found.append(range(min(own.start, needed.start), max(own.stop, needed.stop)))
    return tuple(reversed(found))


def offset(layer: Convolution | MaxPool, source: range, target: range) -> int:
    """Where the window ``target`` starts to read, within the window ``source``."""
    return target.start * layer.stride - layer.pad - source.start
