"""Scheduling the kernels: which images go through which layers, in which buffers and threads.

A stage is a layer with weights and the light layers after it. A slab of images goes through one
stage at a time, in parts small enough for the stage's maps to stay in the cache. With too few
parts for the threads, the kernels share out the work of a single part instead.
"""

from __future__ import annotations

import collections
import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import weights
from weights import Layer

from .kernels import threads
from .kernels.convolution import Convolution
from .kernels.dense import Dense
from .kernels.errors import InputError
from .kernels.memory import read_only, round_up, scratch
from .kernels.normalisation import lrn
from .kernels.pixels import space_to_depth
from .kernels.pooling import max_pool
from .kernels.tiling import BLOCK
from .kernels.vector import LANES
from .kernels.winograd import LARGEST_TILE
from .plan import Plan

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


def overflow_error(what: str) -> InputError:
    return InputError(
        f"{what} overflowed float32: the input or the weights are far too large (an image's"
        " values lie within about +/-255)"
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

    def run(self, batch: np.ndarray, plan: Plan, visit: Visit, *, cropped: bool = False) -> None:
        """Show ``visit`` every layer's maps for a batch (N, 3 or 1, H, W).

        The images are whole or, if ``cropped``, already cut to ``plan.image``.
        """
        stages = self._stages(plan, (0, 0) if cropped else plan.image.corner, batch.shape[1] == 1)
        count = threads.available()
        pixels = math.prod(plan.image.size)
        # Large images leave room for fewer; the kernels then share out each one.
        size = max(1, min(_SLAB_PIXELS * count // pixels, 512 * count))
        for slab in threads.split(len(batch), math.ceil(len(batch) / size)):
            x, floor = batch[slab], -math.inf
            for number, stage in enumerate(stages):
                shape = len(x), *plan.writes[stage.indices[-1]].size, stage.weighted.channels
                out = scratch(f"stage {number % 2}", shape)
                stage.run(x, floor, out, slab.start, visit)
                x, floor = out, stage.floor

    def _stages(self, plan: Plan, corner: tuple[int, int], grey: bool) -> list[_Stage]:
        stages: list[_Stage] = []
        for index, layer in enumerate(plan.layers):
            if isinstance(layer, weights.Convolution):
                convolution = self._convolution(layer, grey and index == 0)
                stages.append(_Stage(plan, corner, index, convolution))
            elif isinstance(layer, weights.InnerProduct):
                below = self.units[plan.layers[index - 1].name], stages[-1].weighted.channels
                stages.append(_Stage(plan, corner, index, self._dense(layer, *below)))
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


@dataclass
class _LastPart:
    """The part that one thread last put through a stage's convolution.

    Stimuli often share their background, so the next part need only redo what differs.
    """

    x: np.ndarray | None = None
    answer: np.ndarray | None = None
    #: Which of two buffers is free for the next folded images, so that ``x`` survives them.
    free_buffer: int = 0

    def input_behind(self, out: np.ndarray) -> np.ndarray | None:
        """The input whose answer ``out`` still holds, if it does."""
        if self.answer is None or self.answer.shape != out.shape:
            return None
        return self.x if np.may_share_memory(self.answer, out) else None

    def remember(self, x: np.ndarray, answer: np.ndarray) -> None:
        self.x, self.answer, self.free_buffer = x, answer, 1 - self.free_buffer


class _Stage:
    """``corner`` is where ``plan.image`` starts in the images that the first stage is given."""

    def __init__(
        self, plan: Plan, corner: tuple[int, int], index: int, weighted: Convolution | Dense
    ) -> None:
        self.plan, self.corner, self.indices, self.weighted = plan, corner, [index], weighted
        self.last_written, self.floor = index, -math.inf

    def append(self, index: int) -> None:
        self.indices.append(index)
        if isinstance(self.plan.layers[index], weights.ReLU):
            self.floor = 0.0
        else:
            self.last_written, self.floor = index, -math.inf

    def run(self, x: np.ndarray, floor: float, out: np.ndarray, start: int, visit: Visit) -> None:
        last_by_thread: dict[int, _LastPart] = collections.defaultdict(_LastPart)

        def run_part(part: slice) -> None:
            last = last_by_thread[threading.get_ident()]
            images = slice(start + part.start, start + part.stop)
            maps, least = x[part], floor
            for index in self.indices:
                layer = self.plan.layers[index]
                if isinstance(layer, weights.ReLU):
                    least = 0.0
                else:
                    shape = len(maps), *self.plan.writes[index].size, self.weighted.channels
                    final = index == self.last_written
                    target = out[part] if final else scratch(f"layer {index}", shape)
                    if not self._compute(index, maps, least, target, last):
                        raise overflow_error(layer.name)
                    maps, least = target, -math.inf
                visit(layer.name, images, maps, least)

        threads.each(run_part, self._parts(len(x)))

    def _parts(self, images: int) -> list[slice]:
        rows, most = 1, _DENSE_ROWS
        if isinstance(self.weighted, Convolution):
            height, width = self.plan.writes[self.indices[0]].size
            rows = self.weighted.tiles(height, width)
            floats = height * width * self.weighted.channels
            most = max(1, _PART_FLOATS // floats, BLOCK // rows)
        count = threads.available()
        if images < count or images * rows < count * _FEWEST_ROWS:
            return [slice(0, images)]
        return threads.chunks(images, most)

    def _compute(
        self, index: int, x: np.ndarray, floor: float, out: np.ndarray, last: _LastPart
    ) -> bool:
        """Fill ``out`` with one layer's maps. Returns False if they have overflowed."""
        layer = self.plan.layers[index]
        if isinstance(layer, weights.MaxPool):
            top, left = self.plan.offsets(index)
            max_pool(x, np.float32(floor), top, left, layer.kernel, layer.stride, out)
            return True
        if isinstance(layer, weights.LRN):
            x, out = x.reshape(-1, x.shape[-1]), out.reshape(-1, x.shape[-1])
            return lrn(x, np.float32(floor), layer.size, layer.alpha, layer.beta, layer.k, out)
        if isinstance(layer, weights.Softmax):
            self._softmax(index, np.maximum(x, floor), out)
            return True
        if isinstance(self.weighted, Dense):
            return self.weighted(x, floor, out)
        if index == 0:
            x = self._folded_input(x, self.weighted.taps, f"input {last.free_buffer}")
            top = left = 0
        else:
            top, left = self.plan.offsets(index)
        finite = self.weighted(x, floor, top, left, out, last.input_behind(out))
        last.remember(x, out)
        return finite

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
        height, width = self.plan.writes[0].size
        channels = round_up(x.shape[1] * layer.stride**2, LANES)
        out = scratch(purpose, (len(x), height + taps - 1, width + taps - 1, channels))
        top, left = self.plan.offsets(0)
        top, left = top + self.corner[0], left + self.corner[1]
        bottom = top + (height - 1) * layer.stride + layer.kernel
        right = left + (width - 1) * layer.stride + layer.kernel
        if space_to_depth(x, top, left, bottom, right, layer.stride, out):
            return out
        raise InputError(
            "expected finite values, but the batch holds NaN or infinity, or overflows float32"
        )
