"""Map sizes and receptive fields, derived from the layers. Each axis is treated alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from weights import Convolution, InnerProduct, Layer, MaxPool


@dataclass(frozen=True)
class ReceptiveField:
    """The pixels that a layer's units see. Rows and columns are alike.

    Attributes:
        size: the side of one unit's field.
        stride: the step between the fields of neighbouring units; 0 if the layer has no map.
        start: where the first unit's field starts. It is negative if the layer sees padding.

    >>> field = ReceptiveField(size=51, stride=8, start=-16)
    >>> field
    ReceptiveField(size=51, stride=8, start=-16)
    >>> print(field)
    51 x 51 pixels, every 8 from -16
    >>> field.pixels(13)
    range(88, 139)
    """

    size: int
    stride: int
    start: int

    def __str__(self) -> str:
        places = f"every {self.stride} from {self.start}" if self.stride else "the whole image"
        return f"{self.size} x {self.size} pixels, {places}"

    def pixels(self, index: int) -> range:
        """The pixels that a unit sees along one axis, including any beyond the image.

        Args:
            index: the unit's row or column in its map.
        """
        first = self.start + int(index) * self.stride
        return range(first, first + self.size)

    def overlap(
        self, position: Sequence[int], image_size: Sequence[int]
    ) -> tuple[list[slice], list[slice]]:
        """What a unit's field and the image share.

        Args:
            position: the unit's (row, column) in its map.
            image_size: the image's (height, width).

        Returns:
            The shared rows and columns as slices of the image, and as slices of the field.
        """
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
