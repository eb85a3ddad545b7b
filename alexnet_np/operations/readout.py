"""A twin's readout: each term pools a map once, and multiplies that by its neurons' weights."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import weights

from ..geometry import Window
from ..kernels import threads
from ..kernels.calls import Calls, Work
from ..kernels.dense import Dense
from ..kernels.memory import read_only, round_up, scratch
from ..kernels.product import WIDTH
from ..kernels.readout import add_to_units, pool
from ..kernels.vector import LANES
from .base import NO_FLOOR, Descent, Global, Maps, Operation, Step


class Readout(Global):
    """It reads whole maps, so that a neuron's bits do not depend on the other neurons."""

    layer: weights.Readout
    weighted = True

    def __init__(self, layer: weights.Readout, sources: tuple[Operation, ...]) -> None:
        super().__init__(layer, sources)
        self.units, self.joins = len(layer.bias), len(sources) > 1
        self.channels = round_up(self.units, WIDTH)
        #: Each term, with the number of its source.
        self._terms = [(term, layer.inputs.index(term.source)) for term in layer.terms]

    def problem(self) -> str | None:
        for term, number in self._terms:
            source = self.sources[number]
            expected = term.weights.shape[1], term.rows.shape[1], term.columns.shape[1]
            if expected != (given := (source.units, source.side, source.side)):
                return f"expects {source.name} to give {expected}, and gets {given}"
        return None

    def accepts(self, lengths: Sequence[int]) -> bool:
        return list(lengths) == [source.side for source in self.sources]

    def weight_count(self) -> int:
        return sum(term.weights.size for term in self.layer.terms)

    def packed_bytes(self) -> int:
        return 4 * sum(
            term.weights[0, 0].size * self.sources[n].channels * (len(term.units) + 2 * WIDTH)
            for term, n in self._terms
        )

    def _pack(self) -> list[Dense]:
        return [
            Dense.pack(
                term.weights.reshape(*term.weights.shape[:2], -1),
                np.zeros(len(term.units), np.float32),
                self.sources[number].channels,
            )
            for term, number in self._terms
        ]

    def forward(self, below: Sequence[Window], window: Window, grey: bool) -> Step:
        matrices = self.packed("forward", self._pack)

        def step(calls: Calls, out: np.ndarray, _: object, *maps: np.ndarray) -> None:
            calls.run()  # they may read the buffer that is now filled
            count, totals = len(out), out.reshape(len(out), -1)
            totals[:, : self.units], totals[:, self.units :] = self.layer.bias, 0
            parts = threads.split(count, threads.available())
            for (term, number), dense in zip(self._terms, matrices, strict=True):
                x, floor = maps[number], np.float32(self.sources[number].floor)
                pooled = scratch("pooled", (count, *term.weights.shape[2:], x.shape[3]))
                sums = scratch("term", (count, dense.channels))
                shares = [(x[part], floor, term.rows, term.columns, pooled[part]) for part in parts]
                calls.add_work(None, Work(pool, shares))
                listing, product = dense.work(pooled, NO_FLOOR, sums)
                calls.add_work(None, listing)
                calls.add_work(self.overflow, product)
                calls.add(self.overflow, add_to_units, sums, term.units, totals)

        return step

    def backward(self, signal: Maps, descent: Descent) -> Maps | None:
        return signal

    def to_source(self, signal: Maps, source: Operation, descent: Descent) -> Maps:
        # A signal starts at one neuron, so only that neuron's weights are read.
        window = Window(range(source.side), range(source.side))
        out = descent.room((len(signal.values), *window.size, round_up(source.units, LANES)))
        out[...] = 0
        spread, no_floor = scratch("spread", out[:1].shape), np.float32(NO_FLOOR)
        for term in (term for term in self.layer.terms if term.source == source.name):
            strengths = signal.values[:, 0, 0, term.units]
            transposed = read_only(term.rows.T), read_only(term.columns.T)
            pooled = np.zeros((1, *term.weights.shape[2:], out.shape[3]), np.float32)
            for image, row in np.argwhere(strengths):
                with np.errstate(over="ignore", invalid="ignore"):  # the layers below refuse it
                    weighted = strengths[image, row] * term.weights[row]
                    pooled[0, ..., : source.units] = weighted.transpose(1, 2, 0)
                    pool(pooled, no_floor, *transposed, spread)
                    out[image] += spread[0]
        return Maps(out, window)
