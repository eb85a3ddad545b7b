"""A model's whole maps for a set of images, read a batch at a time, and ways to pool them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

import weights
from alexnet_np.kernels import threads
from alexnet_np.network import Network

from ..running.protocol import Model

#: The most images in a batch, and about the most bytes of their maps.
_BATCH, _BATCH_BYTES = 96, 200 << 20
#: From some layers and the numbers of some images: by name, (images, units) or whole maps.
Respond = Callable[[Sequence[str], range], Mapping[str, np.ndarray]]


@dataclass(frozen=True)
class Source:
    """One stack of maps that neurons are fitted to. It is plain data, so a merge can have it.

    Attributes:
        name: what the result calls it.
        layer: what the model is asked for. For a network, it is the ReLU of the named layer.
        output: its key among the model's answers. One layer of HMAX gives several.
        shape: its rows, columns and units. A layer without a map has one row and one column.
        first, step: the centre of the first cell's field and the distance between cells, in
            pixels, as (down, across).
        field: the side of a cell's receptive field in pixels, up to the frame.
    """

    name: str
    layer: str
    output: str
    shape: tuple[int, ...]
    first: tuple[float, ...]
    step: tuple[float, ...]
    field: float

    def __post_init__(self) -> None:  # JSON gives lists
        for name in "shape", "first", "step":
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_rectified(self) -> bool:
        """Whether it is read after a ReLU that its name does not show."""
        return self.name != self.output

    def centres(self, axis: int) -> np.ndarray:
        """The pixel on which each row's or each column's field is centred."""
        return self.first[axis] + self.step[axis] * np.arange(self.shape[axis])


def rectified(model: Model, layer: str) -> str:
    """The layer that rectifies this one, if the model is a network and has one; or else itself."""
    if isinstance(model, Network):
        for later in model.model.layers:
            if isinstance(later, weights.ReLU) and model.inputs_of(later.name) == (layer,):
                return later.name
    return layer


def sources_of(
    model: Model, layers: Sequence[str], respond: Respond, frame: Sequence[int]
) -> list[Source]:
    """The maps of some layers, from their answer to one image of ``frame`` rows and columns."""
    sources = []
    for name in layers:
        layer = rectified(model, name)
        for output, maps in respond([layer], range(1)).items():
            _, *shape = _channels_last(maps).shape
            if 0 in shape:  # the image is too small for this band of HMAX
                continue
            # Of another model we know only that its cells cover the image.
            step = [length / cells for length, cells in zip(frame, shape[:2], strict=True)]
            first, side = [(pixels - 1) / 2 for pixels in step], max(step)
            if isinstance(model, Network) and model.has_map(layer):
                field = model.receptive_field(layer)
                first, step = [field.start + (field.size - 1) / 2] * 2, [field.stride] * 2
                side = min(field.size, model.input_size)
            shown = name if output == layer else output
            sources.append(Source(shown, layer, output, (*shape,), (*first,), (*step,), side))
    return sources


def _channels_last(maps: np.ndarray) -> np.ndarray:
    return maps[:, None, None] if maps.ndim == 2 else np.moveaxis(maps, 1, -1)


@dataclass(frozen=True)
class Maps:
    """The responses to ``count`` images. None are kept: each reading runs the model again."""

    respond: Respond
    count: int

    def batches(self, sources: Sequence[Source]) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """Each batch's images, and each source's float32 (images, rows, columns, units)."""
        layers = list(dict.fromkeys(source.layer for source in sources))
        most = _BATCH_BYTES // (4 * sum(source.size for source in sources))
        most = max(threads.available(), min(_BATCH, most))
        for part in threads.split(self.count, math.ceil(self.count / most)):
            answers = self.respond(layers, range(self.count)[part])
            maps = (_channels_last(answers[source.output]) for source in sources)
            yield part, [np.ascontiguousarray(each, np.float32) for each in maps]


def in_groups(sources: Sequence[Source], sizes: Sequence[int], most: int) -> list[list[Source]]:
    """Runs of neighbouring sources whose ``sizes`` sum to no more than ``most``, or single ones."""
    groups: list[list[Source]] = []
    room = 0
    for source, size in zip(sources, sizes, strict=True):
        if size > room:
            groups.append([])
            room = most
        groups[-1].append(source)
        room -= size
    return groups


def averaging(length: int, cells: int) -> np.ndarray:
    """(cells, length): the means of equal stretches of an axis. Two may share a cell."""
    edges, places = np.linspace(0, length, min(cells, length) + 1), np.arange(length)
    overlap = np.minimum(places + 1, edges[1:, None]) - np.maximum(places, edges[:-1, None])
    return _summing_to_1(overlap.clip(0))


def gaussians(length: int, sd: float) -> np.ndarray:
    """(length, length): a Gaussian mean about each cell of an axis, cut off at 3 SD."""
    distance = abs(np.arange(length) - np.arange(length)[:, None])
    if not sd:
        return np.eye(length, dtype=np.float32)
    return _summing_to_1(np.exp(-((distance / sd) ** 2) / 2) * (distance <= 3 * sd))


def _summing_to_1(shares: np.ndarray) -> np.ndarray:
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), np.float32)


def pooled(maps: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Maps (..., H, W, units) through the matrices ``rows`` (R, H) and ``columns`` (S, W)."""
    *lead, height, width, units = maps.shape
    down = rows @ maps.reshape(*lead, height, width * units)
    return np.asarray(columns @ down.reshape(*lead, len(rows), width, units))
