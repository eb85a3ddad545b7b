"""Fully connected layers, and the softmax of their scores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import weights

from ..geometry import Window
from ..kernels.calls import Calls
from ..kernels.dense import Dense
from ..kernels.memory import round_up
from ..kernels.product import WIDTH
from .base import Descent, Global, Maps, Operation, Rule, Step


class FullyConnected(Global):
    layer: weights.InnerProduct
    weighted = True

    def __init__(self, layer: weights.InnerProduct, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.units, self._inputs = layer.weights.shape
        self.channels = round_up(self.units, WIDTH)

    def problem(self) -> str | None:
        channels, side = self.source.units, self.source.side
        if self._inputs == channels * side**2:
            return None
        given = f"{channels} x {side} x {side}"
        return f"expects {self._inputs} inputs and gets {given}: this is another network"

    def accepts(self, lengths: Sequence[int]) -> bool:
        return lengths[0] == self.source.side

    def packed_bytes(self) -> int:
        up = self.source.side**2 * self.source.channels * (self.channels + WIDTH)
        down = self.units * round_up(self._inputs, WIDTH) if self._inputs % WIDTH else 0
        return 4 * (up + down)

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        def pack() -> Dense:
            matrix = self.layer.weights.reshape(self.units, self.source.units, -1)
            return Dense.pack(matrix, self.layer.bias, self.source.channels)

        dense, floor = self.packed("forward", pack), self.source.floor

        def step(calls: Calls, out: np.ndarray, _: object, x: np.ndarray) -> None:
            listing, product = dense.work(x, floor, out)
            calls.add_work(None, listing)
            calls.add_work(self.overflow, product)

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        back = self.packed("transposed", lambda: Dense.transposed(self.layer.weights))
        count, channels = len(signal.values), self.source.units
        flat = descent.room((count, 1, 1, back.channels))
        sent = np.ascontiguousarray(signal.values[..., : self.units])
        if not all(work.run() for work in back.work(sent, signal.floor, flat)):
            return None
        maps = flat[..., : self._inputs].reshape(count, channels, *descent.window.size)
        out = descent.room(self.signal_shape(count, descent.window))
        out[..., :channels], out[..., channels:] = maps.transpose(0, 2, 3, 1), 0
        return Maps(out, descent.window)


class Softmax(Operation):
    """A softmax over the units. Deconv passes a signal through it unchanged."""

    def problem(self) -> str | None:
        return "is a softmax over a map, which is not implemented" if self.has_map else None

    def _probabilities(self, x: np.ndarray) -> np.ndarray:
        scores = np.maximum(x[..., : self.units], self.source.floor).astype(np.float64)
        odds: np.ndarray = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        def step(calls: Calls, out: np.ndarray, _: object, x: np.ndarray) -> None:
            calls.run()
            out[..., : self.units], out[..., self.units :] = self._probabilities(x), 0

        return step

    def looks_back(self, rule: Rule) -> bool:
        return rule is Rule.GRADIENT

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        if descent.seen is None:
            return signal
        shares, above = self._probabilities(descent.seen.values), signal.values[..., : self.units]
        # Measured from the likeliest class, or a share near 1 would cancel against its own term.
        above = above - np.take_along_axis(above, shares.argmax(-1)[..., None], -1).astype(float)
        out = descent.room(self.signal_shape(len(above), descent.window))
        out[..., : self.units] = shares * (above - (shares * above).sum(axis=-1, keepdims=True))
        out[..., self.units :] = 0
        return Maps(out, descent.window)
