"""The stimulus that a unit likes most or least, by regularised gradient ascent on its field.

Each step shows the picture a few pixels out of place, and takes the unit's gradient. That is
smoothed, loses half of its colour, and is scaled to a fixed RMS. The picture then moves part of the
way to it, and is clipped to what a screen can show. So the picture is a running mean of gradients:
what the unit asks for wherever the picture lies builds up, and all else fades to the blank.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .backward import RoundTrip
from .kernels import threads
from .kernels.climbing import climb
from .kernels.errors import InputError
from .kernels.memory import aligned, round_up
from .kernels.vector import LANES
from .network import Network
from .operations.base import Maps, Rule

#: The RMS, in grey levels, of the first picture's noise and of each scaled gradient.
NOISE, PULL = 10.0, 100.0
#: The share of the way that the picture moves, at the first step and at the last.
RATES = 0.3, 0.005
#: What a gradient keeps of its colour.
COLOUR = 0.5
#: As shares of the field: the SD of the smoothing, and the furthest that a picture is moved.
SMOOTHING, JITTER = 1 / 100, 1 / 32


class Ascent:
    """Gradient ascent for a layer's centre units. The seed and the unit alone decide a picture.

    Args:
        net: the network.
        layer: one whose responses are signed.
        steps: how many gradients make a picture.
        seed: of the first pictures and of the moves.
        field: the side of the units' field, where that is only a part of the window that they read.

    Attributes:
        window: the field, as far as it lies in the frame.
        taps: half of the smoothing filter, from its middle.
        moves: (steps, 2), how far down and to the right the picture is shown.
        rates: (steps,).
        low, high: (3,), the whole values that each channel can reach on a screen.
        work: the multiply-adds of one picture's way up, were each convolution direct.
    """

    def __init__(
        self, net: Network, layer: str, steps: int, seed: int, field: int | None = None
    ) -> None:
        plan = net.centre_plan(layer)
        if not (plan.chain[-1].weighted or plan.chain[-1].joins):
            raise InputError(
                f"{layer} has no signed response, so a silent unit would give no gradient to climb:"
                f" name a layer such as {', '.join(net.main_layers)}"
            )
        self._trip, self._seed, self.window = RoundTrip(plan, Rule.GRADIENT), seed, plan.image
        side = field or max(self.window.size)
        self._pull = PULL * (side / max(self.window.size))  # as the RMS is over the whole window
        sd, jitter = SMOOTHING * side, math.floor(JITTER * side)
        taps = np.exp(-0.5 * (np.arange(round(2.5 * sd) + 1) / sd) ** 2)
        self.taps = (taps / (2 * taps.sum() - 1)).astype(np.float32)
        self._margin = len(taps) - 1 + jitter
        self.moves = np.random.default_rng(seed).integers(-jitter, jitter + 1, (steps, 2))
        self.rates = np.geomspace(*RATES, steps)
        mean = np.array(net.model.mean, np.float32)
        self.low, self.high = np.ceil(-mean), np.floor(255 - mean)
        self.work: int = sum(x.weight_count() * math.prod(plan.shape(x)[:2]) for x in plan.chain)

    def start(self, unit: int) -> np.ndarray:
        """A unit's first picture, (3, rows, columns)."""
        noise = np.random.default_rng([self._seed, 1, unit])
        return NOISE * noise.standard_normal((3, *self.window.size), np.float32)

    def __call__(self, units: Sequence[int], signs: Sequence[int]) -> np.ndarray:
        """Pictures (N, 3, rows, columns) in ``window``. Sign 1 excites a unit, -1 suppresses it."""
        pictures = np.empty((len(units), 3, *self.window.size), np.float32)

        def run(part: slice) -> None:
            self._climb(np.array(units[part]), np.array(signs[part], float), pictures[part])

        threads.each(run, threads.chunks(len(units), self._trip.group_size))
        return pictures

    def _climb(self, units: np.ndarray, signs: np.ndarray, shown: np.ndarray) -> None:
        (height, width), margin = self.window.size, self._margin
        x = aligned((len(units), 3, height + 2 * margin, round_up(width + 2 * margin, LANES)))

        def moved(down: int, right: int) -> np.ndarray:
            top, left = margin - down, margin - right
            return x[..., top : top + height, left : left + width]

        moved(0, 0)[...] = [self.start(unit) for unit in units.tolist()]
        pulls = self._pull * signs
        for (down, right), rate in zip(self.moves.tolist(), self.rates.tolist(), strict=True):
            shown[...] = moved(down, right)
            gradient = self._trip.run(Maps(shown, self.window), units)
            climb(gradient, down, right, self.taps, COLOUR, pulls, rate, self.low, self.high, x)
        np.rint(moved(0, 0), out=shown)
