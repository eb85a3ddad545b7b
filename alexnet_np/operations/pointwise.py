"""Layers that work cell by cell: rectification, sums and local response normalisation."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

import weights

from ..geometry import ReceptiveField, Window
from ..kernels.calls import Calls
from ..kernels.changes import EVERY
from ..kernels.memory import scratch
from ..kernels.normalisation import lrn, lrn_gradient
from ..kernels.pointwise import add, copy, gate
from .base import NO_FLOOR, Descent, Maps, Operation, Rule, Step


def _cropping(below: Window, window: Window) -> Callable[[Calls | None, np.ndarray], np.ndarray]:
    """A function that gives the part ``window`` of maps that hold ``below``, in scratch space.

    It queues the copy in the Calls that it is given. Without any, it copies at once.
    """
    if below == window:
        return lambda _, maps: maps
    rows, columns = window.within(below)

    def crop(calls: Calls | None, maps: np.ndarray) -> np.ndarray:
        out = scratch("cropped", (len(maps), *window.size, maps.shape[-1]))
        if calls is None:
            copy(maps, NO_FLOOR, rows.start, columns.start, out)
        else:
            calls.add(None, copy, maps, NO_FLOOR, rows.start, columns.start, out)
        return out

    return crop


def _cropped(maps: Maps, window: Window) -> Maps:
    return Maps(_cropping(maps.window, window)(None, maps.values), window, maps.floor)


class ReLU(Operation):
    """A ReLU that computes nothing: the layers that read it raise its source's values to 0.

    In deconv it clips the signal at 0, whatever it saw on the way up. Guided deconv also stops it
    where the unit was silent, as the gradient does.
    """

    floor = 0.0

    def __init__(self, layer: weights.ReLU, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.holder = self.source.holder

    def looks_back(self, rule: Rule) -> bool:
        return rule is not Rule.DECONV

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        if descent.seen is None:
            return signal._replace(floor=0.0)
        out = descent.room(self.signal_shape(len(signal.values), signal.window))
        gate(signal.values, descent.seen.values, out)
        sent = Maps(out, signal.window)
        return sent._replace(floor=0.0) if descent.rule is Rule.GUIDED else sent


class StoredReLU(ReLU):
    """A ReLU with a map of its own, which a lesion can change without touching its source's."""

    floor = NO_FLOOR

    def __init__(self, layer: weights.ReLU, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.holder = self

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        top, left = self.offsets(window, below[0])
        return lambda calls, out, _, x: calls.add(None, copy, x, 0.0, top, left, out)

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        if descent.seen is not None:
            descent = descent._replace(seen=_cropped(descent.seen, signal.window))
        return super().backward(signal, descent)


def add_maps(a: Maps, b: Maps, out: np.ndarray) -> bool:
    """Fill ``out`` with the sum of maps in one window. Returns False if it has overflowed."""
    terms = a.values, np.float32(a.floor), 0, 0, b.values, np.float32(b.floor), 0, 0
    return bool(add(*terms, EVERY, out))


class Sum(Operation):
    """The sum of several maps. Going down, each source gets the whole signal."""

    joins = True

    def __init__(self, layer: weights.Sum, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.channels = min(source.channels for source in sources)
        start = min(source.field.start for source in sources)
        stop = max(source.field.start + source.field.size for source in sources)
        self.field = ReceptiveField(stop - start, self.source.field.stride, start)

    def problem(self) -> str | None:
        shapes = [f"{source.units} x {source.side} x {source.side}" for source in self.sources]
        if len(set(shapes)) > 1:
            return f"adds maps of different shapes: {' and '.join(shapes)}"
        if len({source.field.stride for source in self.sources}) > 1:
            return "adds maps of different strides, which is not implemented"
        return None

    def accepts(self, lengths: Sequence[int]) -> bool:
        return len(set(lengths)) == 1

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        first, *others = (
            (np.float32(source.floor), *self.offsets(window, held))
            for held, source in zip(below, self.sources, strict=True)
        )
        so_far = np.float32(NO_FLOOR), 0, 0

        def step(
            calls: Calls, out: np.ndarray, marks: np.ndarray, x: np.ndarray, *terms: np.ndarray
        ) -> None:
            total = x, *first
            for term, reading in zip(terms, others, strict=True):
                calls.add(self.overflow, add, *total, term, *reading, marks, out)
                total = out, *so_far

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        return signal


class LRN(Operation):
    """Local response normalisation. Deconv passes a signal through it unchanged."""

    layer: weights.LRN

    def problem(self) -> str | None:
        layer = self.layer
        if layer.size % 2 == 0:
            return f"has local_size: {layer.size}, which must be odd"
        if layer.k <= 0 or layer.alpha < 0:
            return f"has k: {layer.k:g} and alpha: {layer.alpha:g}, so its divisor can reach 0"
        return None

    @property
    def _constants(self) -> tuple[int, float, float, float]:
        return self.layer.size, self.layer.alpha, self.layer.beta, self.layer.k

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        cropped, floor = _cropping(below[0], window), np.float32(self.source.floor)
        constants = self._constants

        def step(calls: Calls, out: np.ndarray, _: object, x: np.ndarray) -> None:
            calls.add(self.overflow, lrn, cropped(calls, x), floor, *constants, out)

        return step

    def looks_back(self, rule: Rule) -> bool:
        return rule is Rule.GRADIENT

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        if descent.seen is None:
            return signal
        x = _cropped(descent.seen, signal.window)
        out = descent.room(self.signal_shape(len(x.values), signal.window))
        finite = lrn_gradient(
            _cells(signal.values), _cells(x.values), np.float32(x.floor), *self._constants,
            _cells(out),
        )  # fmt: skip
        return Maps(out, signal.window) if finite else None


def _cells(maps: np.ndarray) -> np.ndarray:
    return maps.reshape(-1, maps.shape[-1])
