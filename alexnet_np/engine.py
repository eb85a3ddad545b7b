"""Scheduling the kernels: which images go through which layers, in which buffers and threads.

A stage is a layer with weights and the light layers after it. A slab of images goes through one
stage at a time, in parts small enough for the stage's maps to stay in the cache. With too few
parts for the threads, the kernels share out the work of a single part instead.
"""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import weights
from weights import Layer

from . import geometry
from .kernels import threads
from .kernels.convolution import Convolution
from .kernels.dense import Dense
from .kernels.memory import read_only, round_up, scratch
from .kernels.normalisation import lrn
from .kernels.pixels import space_to_depth
from .kernels.pooling import max_pool
from .kernels.tiling import BLOCK
from .kernels.vector import LANES
from .kernels.winograd import LARGEST_TILE

#: Called with a layer's name, some images of the batch, their maps (N, H, W, padded channels) and
#: the floor still to be applied. It runs on any thread, and the maps last only until it returns.
Visit = Callable[[str, slice, np.ndarray, float], None]

_SLAB_PIXELS = 96 * 227 * 227  # of input, for each thread
_PART_FLOATS = 300_000  # of a stage's largest map
_DENSE_ROWS = 256
_FEWEST_ROWS = 48  # for each thread; with fewer, it pays more to share out the weights

_packing = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_packing.acquire, after_in_parent=_packing.release, after_in_child=_packing.release
    )


@dataclass(frozen=True)
class Plan:
    """The layers to run, and along each axis the window of the input and of each layer's map."""

    layers: Sequence[Layer]
    rows: tuple[range, ...]
    columns: tuple[range, ...]

    def size(self, index: int) -> tuple[int, int]:
        """The size of the window computed for a layer; -1 is the input."""
        return len(self.rows[index + 1]), len(self.columns[index + 1])

    def offsets(self, index: int) -> tuple[int, int]:
        """Where a layer starts to read, within the window of the layer below."""
        layer = self.layers[index]
        assert isinstance(layer, weights.Convolution | weights.MaxPool)
        return (
            geometry.offset(layer, *self.rows[index : index + 2]),
            geometry.offset(layer, *self.columns[index : index + 2]),
        )


def fold(filters: np.ndarray, stride: int) -> np.ndarray:
    """The stride-1 filters that act on ``space_to_depth`` as these act on the image."""
    outputs, channels, kernel, _ = filters.shape
    taps = min(taps for taps in LARGEST_TILE if taps * stride >= kernel)
    padded = np.pad(filters, [(0, 0)] * 2 + [(0, taps * stride - kernel)] * 2)
    squares = padded.reshape(outputs, channels, taps, stride, taps, stride)
    return squares.transpose(0, 1, 3, 5, 2, 4).reshape(outputs, -1, taps, taps)


class Engine:
    """Runs plans. Each layer's weights are packed when it is first needed."""

    def __init__(self, units: dict[str, int]) -> None:
        self.units = units
        self._packed: dict[tuple[str, str], Any] = {}

    def packed(self, layer: Layer, use: str, pack: Callable[[], Any]) -> Any:
        if (layer.name, use) not in self._packed:
            with _packing:
                if (layer.name, use) not in self._packed:
                    self._packed[layer.name, use] = pack()
        return self._packed[layer.name, use]

    def run(self, batch: np.ndarray, plan: Plan, visit: Visit) -> None:
        """Show ``visit`` every layer's maps for a batch (N, 3 or 1, H, W).

        The images are whole, or already cut to the plan's window of the input.
        """
        stages = self._stages(plan, grey=batch.shape[1] == 1)
        count = threads.available()
        pixels = math.prod(plan.size(-1))
        # Large images leave room for fewer; the kernels then share out each one.
        size = max(1, min(_SLAB_PIXELS * count // pixels, 512 * count))
        for slab in threads.split(len(batch), math.ceil(len(batch) / size)):
            x, floor = batch[slab], -math.inf
            for number, stage in enumerate(stages):
                shape = len(x), *plan.size(stage.indices[-1]), stage.weighted.channels
                out = scratch(f"stage {number % 2}", shape)
                stage.run(x, floor, out, slab.start, visit)
                x, floor = out, stage.floor

    def _stages(self, plan: Plan, grey: bool) -> list[_Stage]:
        stages: list[_Stage] = []
        for index, layer in enumerate(plan.layers):
            if isinstance(layer, weights.Convolution):
                stages.append(_Stage(plan, index, self._convolution(layer, grey and index == 0)))
            elif isinstance(layer, weights.InnerProduct):
                below = self.units[plan.layers[index - 1].name], stages[-1].weighted.channels
                stages.append(_Stage(plan, index, self._dense(layer, *below)))
            else:
                stages[-1].append(index)
        return stages

    def _convolution(self, layer: weights.Convolution, grey: bool) -> Convolution:
        def pack() -> Convolution:
            filters = layer.weights.sum(1, np.float64, keepdims=True) if grey else layer.weights
            return Convolution(fold(filters, layer.stride), layer.bias, layer.groups)

        return self.packed(layer, "grey" if grey else "forward", pack)

    def _dense(self, layer: weights.InnerProduct, channels: int, pixel: int) -> Dense:
        matrix = layer.weights.reshape(len(layer.weights), channels, -1)
        return self.packed(layer, "forward", lambda: Dense(matrix, layer.bias, pixel))


class _Stage:
    def __init__(self, plan: Plan, index: int, weighted: Convolution | Dense) -> None:
        self.plan, self.indices, self.weighted = plan, [index], weighted
        self.last_written, self.floor = index, -math.inf

    def append(self, index: int) -> None:
        self.indices.append(index)
        if isinstance(self.plan.layers[index], weights.ReLU):
            self.floor = 0.0
        else:
            self.last_written, self.floor = index, -math.inf

    def run(self, x: np.ndarray, floor: float, out: np.ndarray, start: int, visit: Visit) -> None:
        # Stimuli often share their background, so each thread keeps its last input and answer.
        last = threading.local()

        def run_part(part: slice) -> None:
            images = slice(start + part.start, start + part.stop)
            maps, least = x[part], floor
            for index in self.indices:
                layer = self.plan.layers[index]
                if isinstance(layer, weights.ReLU):
                    least = 0.0
                else:
                    shape = len(maps), *self.plan.size(index), self.weighted.channels
                    final = index == self.last_written
                    target = out[part] if final else scratch(f"layer {index}", shape)
                    self._compute(index, maps, least, target, last)
                    maps, least = target, -math.inf
                visit(layer.name, images, maps, least)

        threads.each(run_part, self._parts(len(x)))

    def _parts(self, images: int) -> list[slice]:
        rows, most = 1, _DENSE_ROWS
        if isinstance(self.weighted, Convolution):
            height, width = self.plan.size(self.indices[0])
            rows = self.weighted.tiles(height, width)
            floats = height * width * self.weighted.channels
            most = max(1, _PART_FLOATS // floats, BLOCK // rows)
        count = threads.available()
        if images < count or images * rows < count * _FEWEST_ROWS:
            return [slice(0, images)]
        return threads.chunks(images, most)

    def _compute(
        self, index: int, x: np.ndarray, floor: float, out: np.ndarray, last: threading.local
    ) -> None:
        layer = self.plan.layers[index]
        if isinstance(layer, weights.MaxPool):
            windows = *self.plan.offsets(index), layer.kernel, layer.stride
            max_pool(x, np.float32(floor), windows, out)
        elif isinstance(layer, weights.LRN):
            constants = float(layer.alpha), float(layer.beta), float(layer.k)
            cells = -1, x.shape[-1]
            lrn(x.reshape(cells), np.float32(floor), layer.size, constants, out.reshape(cells))
        elif isinstance(layer, weights.Softmax):
            self._softmax(index, np.maximum(x, floor), out)
        elif isinstance(self.weighted, Dense):
            self.weighted(x, floor, out)
        else:
            turn, before, answer = getattr(last, "part", (0, None, out[:0]))
            if index == 0:  # two buffers take turns, so that the last input survives
                x = self._folded_input(x, self.weighted.taps, f"input {turn}")
            in_place = answer.shape == out.shape and np.may_share_memory(answer, out)
            top, left = self.plan.offsets(index) if index else (0, 0)
            self.weighted(x, floor, top, left, out, before if in_place else None)
            last.part = 1 - turn, x, out

    def _softmax(self, index: int, x: np.ndarray, out: np.ndarray) -> None:
        scorer = self.plan.layers[self.indices[0]]
        assert isinstance(scorer, weights.InnerProduct)
        scores = x[..., : len(scorer.weights)].astype(np.float64)
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        out[...] = 0
        out[..., : len(scorer.weights)] = odds / odds.sum(axis=-1, keepdims=True)

    def _folded_input(self, images: np.ndarray, taps: int, purpose: str) -> np.ndarray:
        layer = self.plan.layers[0]
        assert isinstance(layer, weights.Convolution)
        with np.errstate(over="ignore"):
            x = read_only(images, np.float32)
        height, width = self.plan.size(0)
        channels = round_up(x.shape[1] * layer.stride**2, LANES)
        out = scratch(purpose, (len(x), height + taps - 1, width + taps - 1, channels))
        top, left = self.plan.offsets(0)
        if x.shape[2:] != self.plan.size(-1):
            top, left = top + self.plan.rows[0].start, left + self.plan.columns[0].start
        extent = (
            (height - 1) * layer.stride + layer.kernel,
            (width - 1) * layer.stride + layer.kernel,
        )
        if not space_to_depth(x, (top, left), extent, layer.stride, out):
            raise ValueError("expected finite values, but the batch holds NaN or infinity")
        return out
