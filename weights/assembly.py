"""Putting a file's layers together, with batch normalisation and the input's scaling folded in."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .errors import WeightsError
from .graph import DEFAULT_RESIZE
from .layers import (
    DATA,
    AveragePool,
    BlurPool,
    Convolution,
    GlobalAveragePool,
    InnerProduct,
    Layer,
    MaxPool,
)
from .preprocessing import Preprocessing


@dataclass(frozen=True)
class Contents:
    """The network that a file holds.

    Attributes:
        layers, input_size, mean, resize, notes, aliases: as in ``Graph``.
        besides: all that decides the responses and that the file's own hash does not stand for.
        obstacle: why the layers end early, if they do.
        link: the name of the file that has its companion files beside it, if it needs any.
        name: what the network is called, if not after its file.
    """

    layers: tuple[Layer, ...]
    input_size: int
    mean: tuple[float, float, float]
    resize: str = DEFAULT_RESIZE
    notes: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    besides: str = ""
    obstacle: str | None = None
    link: Path | None = None
    name: str | None = None


class Assembly:
    """Layers as a file has them, until ``finish`` moves them into our one input space."""

    def __init__(self) -> None:
        self.layers: dict[str, Layer] = {}
        self.inputs: dict[str, tuple[str, ...]] = {}
        self.last = DATA
        # A gain and an offset for each channel, in float64, so that weights are rounded once.
        self._scalings: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def add(self, layer: Layer, *inputs: str) -> str:
        """Add a layer that reads ``inputs``, or else the last one. Returns its name."""
        inputs = inputs or (self.last,)
        if layer.name == DATA or layer.name in self.layers:
            raise WeightsError("a name that is already taken")
        if DATA in inputs and not (isinstance(layer, Convolution) and layer.groups == 1):
            raise WeightsError("the image as its input, which only a convolution in one group may")
        if DATA in inputs and isinstance(layer, Convolution) and layer.weights.shape[1] != 3:
            raise WeightsError(f"filters for {layer.weights.shape[1]} channels, and images have 3")
        self.layers[layer.name], self.inputs[layer.name] = layer, inputs
        self.last = layer.name
        return layer.name

    def channels(self, name: str) -> int:
        """How many maps a layer has."""
        while name != DATA:
            if isinstance(layer := self.layers[name], Convolution | InnerProduct):
                return len(layer.bias)
            name = self.inputs[name][0]
        return 3

    def sides(self, input_size: int) -> dict[str, int]:
        """The side of each layer's maps."""
        sides = {DATA: input_size}
        for name, layer in self.layers.items():
            sides[name] = side_after(layer, sides[self.inputs[name][0]])
        return sides

    def rescale(self, name: str, gain: ArrayLike = 1, offset: ArrayLike = 0) -> None:
        """From now on, ``name`` stands for its output times ``gain``, plus ``offset``."""
        weighted = name == DATA or isinstance(self.layers[name], Convolution | InnerProduct)
        if not weighted or any(name in inputs for inputs in self.inputs.values()):
            raise WeightsError(
                "no convolution or fully connected layer of its own just before it, to fold it into"
            )
        count = self.channels(name)
        gain, offset = (np.asarray(values, np.float64).ravel() for values in (gain, offset))
        if not {gain.size, offset.size} <= {1, count}:
            raise WeightsError(f"parameters that do not fit its {count} channels")
        if not np.isfinite([*gain, *offset]).all() or (name == DATA and not gain.all()):
            raise WeightsError("NaN or infinite parameters, or a variance that is not above 0")
        earlier_gain, earlier_offset = self._scaling(name)
        self._scalings[name] = earlier_gain * gain, earlier_offset * gain + offset

    def normalise(
        self,
        name: str,
        mean: np.ndarray,
        variance: np.ndarray,
        epsilon: float,
        gain: ArrayLike = 1,
        offset: ArrayLike = 0,
    ) -> None:
        """Batch normalisation of ``name``, with the statistics that training left."""
        sizes = {np.size(values) for values in (mean, variance, gain, offset)}
        if not sizes <= {1, mean.size} or mean.size != self.channels(name):
            raise WeightsError(f"parameters that do not fit its {self.channels(name)} channels")
        with np.errstate(all="ignore"):
            gain = np.ravel(gain) / np.sqrt(variance.ravel().astype(np.float64) + epsilon)
            self.rescale(name, gain, np.ravel(offset) - mean.ravel() * gain)

    def finish(
        self, preprocessing: Preprocessing, input_size: int, names: Mapping[str, str] | None = None
    ) -> Contents:
        """The layers for BGR in 0..255 less the mean colour, renamed if ``names`` is given."""
        gain, offset = self._scaling(DATA)
        sd = np.array(preprocessing.sd or 1.0)
        to_bgr = [2, 1, 0] if preprocessing.order == "rgb" else [0, 1, 2]
        # The mean colour is the one that the first filters see as 0, as they see their padding.
        mean = (np.array(preprocessing.mean) - offset / gain * sd) * (255 / preprocessing.white)
        per_level = gain / sd * (preprocessing.white / 255)
        names = {DATA: DATA, **(names or {name: name for name in self.layers})}
        layers, before = [], DATA
        for name, layer in self.layers.items():
            changes: dict = {"name": names[name]}
            if self.inputs[name] != (before,):
                changes["inputs"] = tuple(names[below] for below in self.inputs[name])
            first = DATA in self.inputs[name]
            if isinstance(layer, Convolution | InnerProduct) and (first or name in self._scalings):
                gain, offset = self._scaling(name)
                filters = layer.weights * gain.reshape(-1, *[1] * (layer.weights.ndim - 1))
                if first:
                    filters = (filters * per_level[:, None, None])[:, to_bgr]
                changes |= {"weights": filters, "bias": layer.bias * gain + offset}
            layers.append(dataclasses.replace(layer, **changes))
            before = name
        blue, green, red = mean[to_bgr].tolist()
        resize = "torchvision" if preprocessing.order == "rgb" else DEFAULT_RESIZE
        return Contents(tuple(layers), input_size, (blue, green, red), resize)

    def _scaling(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        count = self.channels(name)
        return self._scalings.get(name, (np.ones(count), np.zeros(count)))


def side_after(layer: Layer, side: int) -> int:
    """The side of a layer's maps, from that of the maps that it reads."""
    if isinstance(layer, InnerProduct | GlobalAveragePool):
        return 1
    if not isinstance(layer, Convolution | MaxPool | AveragePool | BlurPool):
        return side
    room = side + 2 * layer.pad - layer.kernel
    if isinstance(layer, Convolution | BlurPool) or layer.round_down:
        return room // layer.stride + 1
    steps = -(-room // layer.stride)
    return steps if steps * layer.stride >= side + layer.pad else steps + 1
