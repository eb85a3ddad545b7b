"""Pooling: the maximum, the mean or the blur of windows, and the mean of whole maps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import weights

from ..geometry import Window
from ..kernels.averaging import average_pool, spread
from ..kernels.blurring import blur_pool
from ..kernels.calls import Calls
from ..kernels.pooling import max_pool, unpool
from .base import Descent, Global, Maps, Operation, Rule, Sliding, Step


class _Pool(Sliding):
    layer: weights.MaxPool | weights.AveragePool

    def problem(self) -> str | None:
        if self.stride > self.kernel and not self.layer.round_down:
            return f"has stride: {self.stride}, above its kernel size, which is not implemented"
        return super().problem()

    def length(self, below: int) -> int:
        if self.layer.round_down or below < 1:
            return super().length(below)
        # Caffe's rule: round up, but the last window must start before the map ends.
        count = -(-(below + 2 * self.pad - self.kernel) // self.stride) + 1
        return max(0, count - ((count - 1) * self.stride >= below + self.pad))


class MaxPool(_Pool):
    """Max pooling. Going down, a value goes to its window's first maximum, and overlaps add."""

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        (top, left), floor = self.offsets(window, below[0]), np.float32(self.source.floor)
        windows = top, left, self.kernel, self.stride
        return lambda calls, out, marks, x: calls.add(
            None, max_pool, x, floor, *windows, marks, out
        )

    def looks_back(self, rule: Rule) -> bool:
        return True

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        x = descent.seen
        assert x is not None
        out = descent.room(self.signal_shape(len(x.values), x.window))
        out[...] = 0
        finite = unpool(
            signal.values, np.float32(signal.floor), x.values, np.float32(x.floor),
            *self.offsets(signal.window, x.window), self.kernel, self.stride, out,
        )  # fmt: skip
        return Maps(out, x.window) if finite else None


class _Mean(Operation):
    def windows(self, window: Window, below: Window) -> tuple[int, int, np.ndarray]:
        """The side of its windows, their stride, and what each one's sum is divided by."""
        raise NotImplementedError

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        (top, left), floor = self.offsets(window, below[0]), np.float32(self.source.floor)
        windows = top, left, *self.windows(window, below[0])

        def step(calls: Calls, out: np.ndarray, _: object, x: np.ndarray) -> None:
            calls.add(self.overflow, average_pool, x, floor, *windows, out)

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        out = descent.room(self.signal_shape(len(signal.values), descent.window))
        out[...] = 0
        top, left = self.offsets(signal.window, descent.window)
        size, stride, counts = self.windows(signal.window, descent.window)
        floor = np.float32(signal.floor)
        finite = spread(signal.values, floor, top, left, size, stride, 0, counts, out)
        return Maps(out, descent.window) if finite else None


class AveragePool(_Pool, _Mean):
    layer: weights.AveragePool

    def windows(self, window: Window, below: Window) -> tuple[int, int, np.ndarray]:
        counts = np.outer(*map(self._counts, window, below)).astype(np.float32)
        return self.kernel, self.stride, counts

    def _counts(self, cells: range, below: range) -> np.ndarray:
        # ``below`` holds all that the cells read, so they pass its ends only at the map's own.
        starts = np.array(cells) * self.stride - self.pad
        margin = self.pad if self.layer.count_padding else 0
        stops = np.minimum(starts + self.kernel, below.stop + margin)
        return stops - np.maximum(starts, below.start - margin)


class BlurPool(Sliding):
    layer: weights.BlurPool

    def problem(self) -> str | None:
        if self.kernel % 2 == 0:
            return f"has kernel: {self.kernel}, which must be odd"
        return super().problem()

    def length(self, below: int) -> int:
        return super().length(below) if below > self.pad else 0  # else too short to mirror

    def _cells_read(self, cells: range, below: range) -> np.ndarray:
        """The indices (cells, kernel) into ``below`` that each window reads, along one axis."""
        # ``below`` holds all that the cells read, so they pass its ends only at the map's own.
        starts = self.offset(cells, below) + self.stride * np.arange(len(cells))
        indices, last = np.abs(starts[:, None] + np.arange(self.kernel)), len(below) - 1
        return np.minimum(indices, 2 * last - indices)

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        floor = np.float32(self.source.floor)
        blur = *map(self._cells_read, window, below[0]), self.layer.taps, False
        return lambda calls, out, _, x: calls.add(self.overflow, blur_pool, x, floor, *blur, out)

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        out = descent.room(self.signal_shape(len(signal.values), descent.window))
        blur = *map(self._cells_read, signal.window, descent.window), self.layer.taps, True
        finite = blur_pool(signal.values, np.float32(signal.floor), *blur, out)
        return Maps(out, descent.window) if finite else None


class GlobalAveragePool(Global, _Mean):
    def windows(self, window: Window, below: Window) -> tuple[int, int, np.ndarray]:
        height, width = below.size
        return max(height, width), 1, np.full((1, 1), height * width, np.float32)
