"""The network as an experimenter sees it: show it images, and read its units."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import weights

from . import architecture, geometry
from .deconv import deconv
from .engine import Engine
from .kernels.arguments import as_array, layer_names
from .kernels.errors import InputError
from .kernels.memory import scratch
from .kernels.pooling import extremes
from .plan import Plan

Layers = str | Iterable[str] | None
#: The most pixels in one input. Its maps then take about 0.7 GB.
MOST_PIXELS = 4096 * 4096


class Extremes(NamedTuple):
    """Each (N, units). A cell is ``row * width + column``; among equal values, the first."""

    maximum: np.ndarray
    maximum_cell: np.ndarray
    minimum: np.ndarray
    minimum_cell: np.ndarray


def load(source: str | os.PathLike[str] = "caffenet") -> Network:
    """Load a network, ready to be shown stimuli.

    Args:
        source: "caffenet", the network of Entezari & Bair; "alexnet", Caffe's other AlexNet;
            "untrained", a control with seeded random weights; or the path of a ``.caffemodel``.
            The first two are downloaded on first use.

    Returns:
        The network. Its layers are compiled and packed when they are first used.

    Raises:
        weights.WeightsError: if the weights cannot be had, or cannot be run.

    >>> load("untrained").main_layers
    ('conv1', 'conv2', 'conv3', 'conv4', 'conv5', 'fc6', 'fc7', 'fc8')
    """
    return Network(weights.load(source))


class Network:
    """Caffe's AlexNet, or any shorter chain of its layers (Krizhevsky et al., NIPS 2012).

    A batch is (N, 3, H, W), or (N, H, W) or (N, 1, H, W) for grey: floats in the network's input
    space, which is BGR in 0..255 less the mean colour. A bare (3, H, W) could be either, and is
    refused. An image's result is the same, bit for bit, in any batch and on any number of threads.

    The methods raise ``InputError`` for what they cannot use, and if a response overflows.

    Args:
        model: the layers and their parameters, from ``weights.load`` or rebuilt from another
            network's ``model``.

    Attributes:
        units: the number of units (channels) in each layer.
        layers: the names of all layers, in order.
        main_layers: those with weights. They give signed values, before rectification.
        input_size: the side of the images that the network was trained on.
    """

    def __init__(self, model: weights.Graph) -> None:
        if not isinstance(model, weights.Graph):
            raise InputError(
                f"expected a weights.Graph, got {type(model).__name__}: for a name or a path, use"
                " alexnet_np.load"
            )
        self._model = model
        self.units = architecture.unit_counts(model)
        self.layers = tuple(self.units)
        weighted = weights.Convolution | weights.InnerProduct
        self.main_layers = tuple(x.name for x in model.layers if isinstance(x, weighted))
        self.input_size = model.input_size
        self._engine = Engine(self.units)
        self._plans: dict[tuple[object, ...], Plan] = {}

    def __repr__(self) -> str:
        return f"<Network {self.model.name}: {self.layers[0]} to {self.layers[-1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,)  # without the packed weights, which suit only this CPU

    @property
    def model(self) -> weights.Graph:
        """The layers and their parameters, as plain data that never changes."""
        return self._model

    def forward(self, batch: ArrayLike, layers: Layers = None) -> dict[str, np.ndarray]:
        """The whole maps of some layers.

        Args:
            batch: the images, as the class describes them.
            layers: one of Caffe's names or several; by default ``main_layers``.

        Returns:
            For each layer, float32 (N, units, rows, columns), or (N, units) from fc6 on. Maps are
            stored with the units varying fastest; ``np.ascontiguousarray`` gives C order.

        >>> load("untrained").forward(np.zeros((2, 3, 227, 227)), "conv2")["conv2"].shape
        (2, 256, 27, 27)
        """
        images, names = self._check(batch, layers)
        plan = self._plan(images.shape[2:], names, centre=False)
        sizes = {name: plan.writes[self.layers.index(name)].size for name in names}
        found = {n: np.empty((len(images), *sizes[n], self.units[n]), np.float32) for n in names}

        def keep(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
            if name in found:
                _copy(maps[..., : self.units[name]], floor, found[name][part])

        self._engine.run(images, plan, keep)
        return {
            name: maps.transpose(0, 3, 1, 2) if self.has_map(name) else maps[:, 0, 0]
            for name, maps in found.items()
        }

    def record(
        self, batch: ArrayLike, layers: Layers = None, *, position: Sequence[int] | None = None
    ) -> dict[str, np.ndarray]:
        """The responses at one place in each map, as an electrode would give them.

        Only what those units depend on is computed, so values match ``forward`` to rounding.

        Args:
            batch: the images, as the class describes them.
            layers: one of Caffe's names or several; by default ``main_layers``.
            position: (row, column), from 0, in each layer's own map. Every layer must then have
                a map. By default it is each map's centre, index n // 2.

        Returns:
            For each layer, float32 (N, units).

        >>> net, blank = load("untrained"), np.zeros((2, 227, 227))
        >>> net.record(blank, ["conv2"], position=(13, 20))["conv2"].shape
        (2, 256)
        """
        images, names = self._check(batch, layers)
        size = images.shape[2:]
        place = None if position is None else _pair(position, "position (row, column)")
        plan = self._plan(size, names, centre=True, position=place)
        found = {name: np.empty((len(images), self.units[name]), np.float32) for name in names}
        cells = {}
        for name in names:
            row, column = self._cell(name, size, place)
            top, left = plan.writes[self.layers.index(name)].corner
            cells[name] = row - top, column - left

        def keep(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
            if name in found:
                row, column = cells[name]
                _copy(maps[:, row, column, : self.units[name]], floor, found[name][part])

        self._engine.run(images, plan, keep)
        return found

    def extremes(
        self, batch: ArrayLike, layers: Layers = None, *, interior: bool = False
    ) -> dict[str, Extremes]:
        """The maximum and minimum of each of ``forward``'s maps, without keeping the maps.

        Args:
            batch: the images, as the class describes them.
            layers: one of Caffe's names or several; by default ``main_layers``.
            interior: whether to look only at units whose field lies wholly within the image.

        Returns:
            For each layer, the values and their cells, as ``Extremes``.
        """
        images, names = self._check(batch, layers)
        size = images.shape[2:]
        inner = {name: self.interior(name, size) for name in names if interior}
        found = {name: np.empty((4, len(images), self.units[name]), np.float32) for name in names}

        def reduce(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
            if name in found:
                if interior:
                    within = maps[:, inner[name][0], inner[name][1]]
                    maps = scratch("interior", within.shape)
                    maps[...] = within
                out = scratch("extremes", (len(maps), 4, maps.shape[-1]))
                extremes(maps, np.float32(floor), out)
                found[name][:, part] = out[..., : self.units[name]].swapaxes(0, 1)

        self._engine.run(images, self._plan(images.shape[2:], names, centre=False), reduce)
        for name, (rows, columns) in inner.items():
            row, column = np.divmod(found[name][1::2], columns.stop - columns.start)
            width = self.map_size(name, size)[1]
            found[name][1::2] = (row + rows.start) * width + column + columns.start
        return {
            name: Extremes(high, high_at.astype(np.int32), low, low_at.astype(np.int32))
            for name, (high, high_at, low, low_at) in found.items()
        }

    def deconv(
        self, x: ArrayLike, layer: str, unit: int, position: tuple[int, int] | None = None
    ) -> np.ndarray:
        """What in the image ``x`` (3, H, W) drives a unit (Zeiler & Fergus, ECCV 2014).

        Args:
            x: one image in the network's input space, or (H, W) for grey.
            layer: the layer's name.
            unit: its channel, from 0.
            position: (row, column) in the layer's map; by default its centre.

        Returns:
            float32 (3, H, W) in the channel order of ``x``, and 0 outside the receptive field.
        """
        image = as_array(x, "the image's rows")
        if image.ndim not in (2, 3):
            raise InputError(f"expected one image (3, H, W) or (H, W), got shape {image.shape}")
        images, _ = self._check(image[None], [layer])
        size = images.shape[2:]
        if position is None:
            position = self._cell(layer, size, None)
        if not np.isfinite(image).all():
            raise InputError("expected finite values, but the image holds NaN or infinity")
        (patch,) = self.deconv_patches(images, layer, [unit], [position])
        inside, of_patch = self.receptive_field(layer, size).overlap(position, size)
        whole = np.zeros((3, *size), np.float32)
        whole[:, *inside] = patch[:, *of_patch]
        return whole

    def deconv_patches(
        self, batch: ArrayLike, layer: str, units: ArrayLike, positions: ArrayLike
    ) -> np.ndarray:
        """``deconv`` for one unit and position in each image, cut to the receptive field.

        Args:
            batch: the images, as the class describes them.
            layer: the layer's name.
            units: (N,), a channel for each image.
            positions: (N, 2), a (row, column) in the layer's map for each image.

        Returns:
            float32 (N, 3, size, size), with 0 where the field lies beyond the image.
        """
        images, _ = self._check(batch, [layer])
        chosen, places = as_array(units, "the units"), as_array(positions, "the positions")
        if chosen.shape != (len(images),) or places.shape != (len(images), 2):
            raise InputError(
                f"expected a unit and a (row, column) for each of {len(images)} images, got shapes"
                f" {chosen.shape} and {places.shape}"
            )
        size = images.shape[2:]
        self._check_size(layer, size)
        limits = (
            ("unit", chosen, self.units[layer]),
            ("position", places, self.map_size(layer, size)),
        )
        for what, given, limit in limits:
            bad = given if given.dtype.kind not in "iu" else given[(given < 0) | (given >= limit)]
            if bad.size:
                raise InputError(
                    f"expected a {what} of {layer} from 0 and below {limit}, got {bad.flat[0]}"
                )
        field = self.receptive_field(layer, size)
        return deconv(self._engine, self.up_to(layer), field, images, chosen, places)

    def receptive_field(
        self, layer: str, image_size: Sequence[int] | None = None
    ) -> geometry.ReceptiveField:
        """The pixels that a layer's units see.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``. It matters only from fc6 on,
                where a unit sees the whole image.

        Returns:
            The fields' ``size``, ``stride`` and ``start``, in pixels.

        >>> load("untrained").receptive_field("conv2")
        ReceptiveField(size=51, stride=8, start=-16)
        """
        return geometry.receptive_field(self.up_to(layer), max(self._image_size(image_size)))

    def map_size(self, layer: str, image_size: Sequence[int] | None = None) -> tuple[int, int]:
        """The size of a layer's map.

        Args:
            layer: the layer's name.
            image_size: (height, width); by default ``input_size``.

        Returns:
            (rows, columns): (1, 1) from fc6 on, and 0 where the image is too small.
        """
        height, width = self._image_size(image_size)
        chain = self.up_to(layer)
        return geometry.lengths(chain, height)[-1], geometry.lengths(chain, width)[-1]

    def interior(self, layer: str, image_size: Sequence[int] | None = None) -> list[slice]:
        """The rows and columns of a map whose receptive fields the image's edge does not clip."""
        if not self.has_map(layer):
            return [slice(0, 1), slice(0, 1)]
        size, field = image_size or (self.input_size,) * 2, self.receptive_field(layer)
        found = []
        for length, count in zip(size, self.map_size(layer, size), strict=True):
            last = min(count - 1, (length - field.size - field.start) // field.stride)
            found.append(slice(-(field.start // field.stride), last + 1))
        if any(part.start >= part.stop for part in found):
            raise InputError(
                f"every field of {layer} reaches beyond the image, so none is interior"
            )
        return found

    def has_map(self, layer: str) -> bool:
        """Whether a layer's units have positions: False from the first fully connected layer on.

        Args:
            layer: the layer's name.
        """
        return not any(isinstance(x, weights.InnerProduct) for x in self.up_to(layer))

    def up_to(self, layer: str) -> tuple[weights.Layer, ...]:
        """The layers from the first to this one, as plain data.

        Args:
            layer: the name of the last one.
        """
        if not (isinstance(layer, str) and layer in self.units):
            self.select([layer])  # which says what is wrong
        return self.model.layers[: self.layers.index(layer) + 1]

    def select(self, layers: Layers) -> list[str]:
        """Check layer names.

        Args:
            layers: one name, several, or None for ``main_layers``.

        Returns:
            The names in the order given, without repeats.
        """
        asked = self.main_layers if layers is None else layers
        return layer_names(asked, self.units, self.model.name)

    def _image_size(self, size: Sequence[int] | None) -> tuple[int, int]:
        if size is None:
            return self.input_size, self.input_size
        return _pair(size, "size (height, width)")

    def _check(self, batch: ArrayLike, layers: Layers) -> tuple[np.ndarray, list[str]]:
        images, names = as_array(batch, "the images"), self.select(layers)
        shape = images.shape
        expected = f"expected a batch (N, 3, H, W), or (N, H, W) for grey, got shape {shape}"
        if images.ndim in (3, 4) and shape[-1] in (1, 3, 4) and shape[-2] > 4:
            raise InputError(f"{expected}, which looks channels-last: see alexnet_np.preprocess")
        if images.ndim not in (3, 4) or (images.ndim == 4 and shape[1] not in (1, 3)):
            raise InputError(expected)
        if images.dtype.kind != "f":
            raise InputError(
                f"expected floats in the network's input space (BGR, mean removed), got"
                f" {images.dtype}: use alexnet_np.preprocess for pixels"
            )
        if images.ndim == 3 and len(images) == 3:
            raise InputError(
                f"an array x of shape {shape} is ambiguous: give x[None] for one colour image, or"
                " x[:, None] for three grey ones"
            )
        if shape[-2] * shape[-1] > MOST_PIXELS:
            raise InputError(f"expected at most {MOST_PIXELS:,} pixels in an image, got {shape}")
        return images[:, None] if images.ndim == 3 else images, names

    def _check_size(self, layer: str, size: Sequence[int]) -> None:
        chain, given = self.up_to(layer), f"got {size[0]} x {size[1]}"
        if self.has_map(layer):
            if 0 in self.map_size(layer, size):
                least = next(n for n in range(1, 1 << 16) if geometry.lengths(chain, n)[-1])
                raise InputError(f"expected at least {least} x {least} pixels for {layer}, {given}")
            return
        last_map = [x.name for x in chain if self.has_map(x.name)][-1]
        if self.map_size(last_map, size) != self.map_size(last_map):
            side = self.input_size
            raise InputError(f"expected {side} x {side} pixels for {layer}, {given}")

    def _check_position(self, layer: str, size: Sequence[int], position: tuple[int, int]) -> None:
        if not self.has_map(layer):
            raise InputError(
                f"{layer} has no map, so it has no position {position}: name only layers that have"
                " one, or leave the position out"
            )
        rows, columns = self.map_size(layer, size)
        if position[0] not in range(rows) or position[1] not in range(columns):
            raise InputError(
                f"expected a position in {layer}'s map, from (0, 0) to ({rows - 1}, {columns - 1}),"
                f" got {position}"
            )

    def _cell(
        self, layer: str, size: Sequence[int], position: tuple[int, int] | None
    ) -> tuple[int, int]:
        """The place to record from: ``position``, or else the map's centre."""
        if position is not None:
            return position
        rows, columns = self.map_size(layer, size)
        return rows // 2, columns // 2

    def _plan(
        self, size: Sequence[int], names: list[str], centre: bool,
        position: tuple[int, int] | None = None,
    ) -> Plan:  # fmt: skip
        """For whole maps or, with ``centre``, for one cell of each, which ``position`` moves."""
        key = *size, *names, centre, position  # for one image, planning takes as long as a layer
        plans = self._plans if len(self._plans) < 64 else {}
        if key not in plans:
            plans[key] = self._make_plan(size, names, centre, position)
        self._plans = plans
        return plans[key]

    def _make_plan(
        self, size: Sequence[int], names: list[str], centre: bool, position: tuple[int, int] | None
    ) -> Plan:
        chain = self.up_to(max(names, key=self.layers.index))
        self._check_size(chain[-1].name, size)
        if position is not None:
            for name in names:
                self._check_position(name, size, position)
        axes = []
        for axis, length in enumerate(size):
            if centre:
                places = {name: self._cell(name, size, position)[axis] for name in names}
                wanted = {name: range(place, place + 1) for name, place in places.items()}
            else:
                lengths = geometry.lengths(chain, length)[1:]
                wanted = {layer.name: range(n) for layer, n in zip(chain, lengths, strict=True)}
            axes.append(geometry.windows(chain, length, wanted))
        return Plan(chain, *axes)


def _pair(given: Sequence[int], what: str) -> tuple[int, int]:
    try:
        first, second = given
        return operator.index(first), operator.index(second)
    except (TypeError, ValueError):
        raise InputError(f"expected a {what} of two whole numbers, got {given!r}") from None


def _copy(maps: np.ndarray, floor: float, out: np.ndarray) -> None:
    if floor == 0:
        np.maximum(maps, np.float32(0), out=out)
    else:
        out[...] = maps
