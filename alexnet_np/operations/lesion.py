"""Any kind of layer, with some of its units held at a constant."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

import weights

from ..geometry import Window
from ..kernels.calls import Calls
from .base import Descent, Maps, Operation, Step


class Lesioned(Operation):
    """A mixin, put before a layer's class. Held units pass no signal down, by any rule."""

    def __init__(self, layer: weights.Layer, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self._held, values = map(list, zip(*layer.held, strict=True))
        self._values = np.array(values, np.float32)

    def problem(self) -> str | None:
        if self._held[-1] >= self.units:
            return f"has units 0 to {self.units - 1}, not {self._held[-1]}"
        return super().problem()

    def hold(self, maps: np.ndarray) -> None:
        """Put the held values into maps that were computed as if the layer were intact."""
        maps[..., self._held] = self._values

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        intact = super().forward(below, window, grey)

        def step(calls: Calls, out: np.ndarray, *arguments: object) -> None:
            intact(calls, out, *arguments)
            calls.run()
            self.hold(out)

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        passed = descent.room(signal.values.shape)  # a sum's terms share one signal
        passed[...] = signal.values
        passed[..., self._held] = 0
        return super().backward(signal._replace(values=passed), descent)


@functools.cache
def lesioned(kind: type) -> type[Operation]:
    """The class that runs a layer of this kind with held units."""
    return type(f"Lesioned{kind.__name__}", (Lesioned, kind), {})
