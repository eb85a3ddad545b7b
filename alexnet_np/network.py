"""The network as an experimenter sees it: show it images, and read its units."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import weights

from . import architecture, geometry
from .deconv import deconv
from .engine import Engine, Plan
from .kernels.errors import InputError
from .kernels.memory import scratch
from .kernels.pooling import extremes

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
    """Load "caffenet", "alexnet", "untrained", or the path of a ``.caffemodel``.

    "caffenet" is the network of Entezari & Bair. It and "alexnet" are downloaded on first use.

    >>> load("untrained").main_layers
    ('conv1', 'conv2', 'conv3', 'conv4', 'conv5', 'fc6', 'fc7', 'fc8')
    """
    return Network(weights.load(source))


class Network:
    """Caffe's AlexNet, or any shorter chain of its layers (Krizhevsky et al., NIPS 2012).

    A batch is (N, 3, H, W), or (N, H, W) for grey: floats in the network's input space, which is
    BGR in 0..255 less the mean colour. ``layers`` are Caffe's names, by default ``main_layers``.
    An image's result is the same, bit for bit, in any batch and on any number of threads.

    Attributes:
        model: the layers and their parameters, as plain data.
        units: the number of units (channels) in each layer.
        layers: the names of all layers, in order.
        main_layers: those with weights. They give signed values, before rectification.
        input_size: the side of the images that the network was trained on.
    """

    def __init__(self, model: weights.Model) -> None:
        self.model = model
        self.units = architecture.unit_counts(model)
        self.layers = tuple(self.units)
        weighted = weights.Convolution | weights.InnerProduct
        self.main_layers = tuple(x.name for x in model.layers if isinstance(x, weighted))
        self.input_size = model.input_size
        self._engine = Engine(self.units)
        self._plans: dict[tuple[object, ...], Plan] = {}

    def __repr__(self) -> str:
        return f"<Network {self.model.name}: {self.layers[0]} to {self.layers[-1]}>"

    def forward(self, batch: ArrayLike, layers: Layers = None) -> dict[str, np.ndarray]:
        """Whole maps: (N, units, rows, columns), or (N, units) from fc6 on.

        Maps are stored with the units varying fastest; ``np.ascontiguousarray`` gives C order.
        """
        images, names = self._check(batch, layers)
        plan = self._plan(images.shape[2:], names, centre=False)
        sizes = {name: plan.size(self.layers.index(name)) for name in names}
        found = {n: np.empty((len(images), *sizes[n], self.units[n]), np.float32) for n in names}

        def keep(name: str, part: slice, maps: np.ndarray, floor: float) -> None:
            if name in found:
                _copy(maps[..., : self.units[name]], floor, found[name][part])

        self._engine.run(images, plan, keep)
        return {
            name: maps.transpose(0, 3, 1, 2) if self.has_map(name) else maps[:, 0, 0]
            for name, maps in found.items()
        }

    def record(self, batch: ArrayLike, layers: Layers = None) -> dict[str, np.ndarray]:
        """The unit at the centre (index n // 2) of each map: (N, units).

        Only what those units depend on is computed, so values match ``forward`` to rounding.
        """
        images, names = self._check(batch, layers)
        plan = self._plan(images.shape[2:], names, centre=True)
        found = {name: np.empty((len(images), self.units[name]), np.float32) for name in names}
        cells = {}
        for name in names:
            rows, columns = self.map_size(name, images.shape[2:])
            window = self.layers.index(name) + 1
            cells[name] = (
                rows // 2 - plan.rows[window].start,
                columns // 2 - plan.columns[window].start,
            )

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

        With ``interior``, only among units whose receptive field lies wholly within the image.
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

        ``position`` is (row, column) in the layer's map, by default its centre. Returns (3, H, W)
        in the channel order of ``x``, and 0 outside the unit's receptive field.
        """
        image = np.asarray(x)
        if image.ndim not in (2, 3):
            raise ValueError(f"expected one image (3, H, W) or (H, W), got shape {image.shape}")
        images, _ = self._check(image[None], layer)
        if position is None:
            rows, columns = self.map_size(layer, images.shape[2:])
            position = rows // 2, columns // 2
        if not np.isfinite(image).all():
            raise ValueError("expected finite values, but the image holds NaN or infinity")
        (patch,) = self.deconv_patches(image[None], layer, [unit], [position])
        field = self.receptive_field(layer, images.shape[2:])
        inside, of_patch = field.overlap(position, images.shape[2:])
        whole = np.zeros((3, *images.shape[2:]), np.float32)
        whole[:, *inside] = patch[:, *of_patch]
        return whole

    def deconv_patches(
        self, batch: ArrayLike, layer: str, units: ArrayLike, positions: ArrayLike
    ) -> np.ndarray:
        """``deconv`` for one unit and position in each image, cut to the receptive field.

        Returns (N, 3, size, size), with 0 where the field lies beyond the image.
        """
        images, _ = self._check(batch, layer)
        chosen, places = np.asarray(units), np.asarray(positions)
        if chosen.shape != (len(images),) or places.shape != (len(images), 2):
            raise ValueError(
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
                raise ValueError(
                    f"expected a {what} of {layer} from 0 and below {limit}, got {bad.flat[0]}"
                )
        field = self.receptive_field(layer, size)
        return deconv(self._engine, self.up_to(layer), field, images, chosen, places)

    def receptive_field(
        self, layer: str, image_size: Sequence[int] | None = None
    ) -> geometry.ReceptiveField:
        """The size, stride and start of a layer's receptive fields, in pixels."""
        whole = max(image_size) if image_size else self.input_size
        return geometry.receptive_field(self.up_to(layer), whole)

    def map_size(self, layer: str, image_size: Sequence[int] | None = None) -> tuple[int, int]:
        """The rows and columns of a layer's map; (1, 1) from fc6 on."""
        height, width = image_size or (self.input_size, self.input_size)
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
        """False from the first fully connected layer on."""
        return not any(isinstance(x, weights.InnerProduct) for x in self.up_to(layer))

    def up_to(self, layer: str) -> tuple[weights.Layer, ...]:
        """The layers from the first to this one, as plain data."""
        return self.model.layers[: self.layers.index(self.select(layer)[0]) + 1]

    def select(self, layers: Layers) -> list[str]:
        """Check layer names, and drop repeats."""
        layers = self.main_layers if layers is None else layers
        names = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers))
        unknown = [name for name in names if name not in self.units]
        if unknown or not names:
            asked = f"has no layer {unknown[0]!r}" if unknown else "was asked for no layer"
            raise ValueError(f"{self.model.name} {asked}; it has {', '.join(self.layers)}")
        return names

    def _check(self, batch: ArrayLike, layers: Layers) -> tuple[np.ndarray, list[str]]:
        images, names = np.asarray(batch), self.select(layers)
        shape = images.shape
        expected = f"expected a batch (N, 3, H, W), or (N, H, W) for grey, got shape {shape}"
        if images.ndim in (3, 4) and shape[-1] in (1, 3, 4) and shape[-2] > 4:
            raise ValueError(f"{expected}, which looks channels-last: see alexnet_np.preprocess")
        if images.ndim not in (3, 4) or (images.ndim == 4 and shape[1] != 3):
            raise ValueError(expected)
        if images.dtype.kind != "f":
            raise ValueError(
                f"expected floats in the network's input space (BGR, mean removed), got"
                f" {images.dtype}: use alexnet_np.preprocess for pixels"
            )
        if shape[-2] * shape[-1] > MOST_PIXELS:
            raise ValueError(f"expected at most {MOST_PIXELS:,} pixels in an image, got {shape}")
        return images[:, None] if images.ndim == 3 else images, names

    def _check_size(self, layer: str, size: Sequence[int]) -> None:
        chain, given = self.up_to(layer), f"got {size[0]} x {size[1]}"
        if self.has_map(layer):
            if 0 in self.map_size(layer, size):
                least = next(n for n in range(1, 1 << 16) if geometry.lengths(chain, n)[-1])
                raise ValueError(f"expected at least {least} x {least} pixels for {layer}, {given}")
            return
        last_map = [x.name for x in chain if self.has_map(x.name)][-1]
        if self.map_size(last_map, size) != self.map_size(last_map):
            side = self.input_size
            raise ValueError(f"expected {side} x {side} pixels for {layer}, {given}")

    def _plan(self, size: Sequence[int], names: list[str], centre: bool) -> Plan:
        key = *size, *names, centre  # for one image, planning takes as long as a layer
        plans = self._plans if len(self._plans) < 64 else {}
        if key not in plans:
            plans[key] = self._make_plan(size, names, centre)
        self._plans = plans
        return plans[key]

    def _make_plan(self, size: Sequence[int], names: list[str], centre: bool) -> Plan:
        chain = self.up_to(max(names, key=self.layers.index))
        self._check_size(chain[-1].name, size)
        axes = []
        for length in size:
            sizes = dict(zip(self.layers, geometry.lengths(chain, length)[1:], strict=False))
            wanted = {
                name: range(n // 2, n // 2 + 1) if centre else range(n)
                for name, n in sizes.items()
                if name in names or not centre
            }
            axes.append(geometry.windows(chain, length, wanted))
        return Plan(chain, *axes)


def _copy(maps: np.ndarray, floor: float, out: np.ndarray) -> None:
    if floor == 0:
        np.maximum(maps, np.float32(0), out=out)
    else:
        out[...] = maps
