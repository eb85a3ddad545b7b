"""Local response normalisation across channels."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, sqrt, store

_CELLS = 16  # squared ahead of use: a shifted load just after a store would stall


@kernel
def lrn(
    x: np.ndarray, floor: float, size: int, alpha: float, beta: float, k: float, out: np.ndarray
) -> bool:
    """x (k + alpha / size * sum of squares over ``size`` channels) ** -beta, for (cells, channels).

    Returns False on overflow: of a response, or of its divisor, which would turn it into 0.
    """
    cells, pixel = x.shape
    margin = -(-size // LANES) * LANES
    room = np.zeros((_CELLS + 1, pixel + margin), np.float32)
    least, gain, offset = splat(floor), splat(alpha / size), splat(k)
    overflow = splat(0)
    for first in range(0, cells, _CELLS):
        count = min(_CELLS, cells - first)
        for cell in range(count):
            source = pointer(x) + (first + cell) * pixel
            squares = pointer(room) + margin + cell * (pixel + margin)
            for channel in range(0, pixel, LANES):
                value = maximum(load(source + channel), least)
                store(squares + channel, value * value)
        for cell in range(count):
            source, target = (
                pointer(x) + (first + cell) * pixel,
                pointer(out) + (first + cell) * pixel,
            )
            squares = pointer(room) + margin + cell * (pixel + margin) + -(size // 2)
            for channel in range(0, pixel, LANES):
                total = load(squares + channel)
                if size == 5:  # constant bounds, so that the usual case unrolls
                    for neighbour in range(1, 5):
                        total = total + load(squares + channel + neighbour)
                else:
                    for neighbour in range(1, size):
                        total = total + load(squares + channel + neighbour)
                scale = offset + gain * total
                if beta == 0.75:
                    root = sqrt(scale)
                    power = root * sqrt(root)
                else:
                    store(target + channel, scale)
                    for lane in range(channel, channel + LANES):
                        target[lane] **= beta
                    power = load(target + channel)
                response = maximum(load(source + channel), least) / power
                store(target + channel, response)
                overflow = overflow + ((scale - scale) + (power - power) + (response - response))
    return not any_unequal(overflow, splat(0))
