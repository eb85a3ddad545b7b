"""Local response normalisation across channels."""

from __future__ import annotations

from typing import Any

import numpy as np

from .jit import helper, kernel
from .vector import LANES, Pointer, any_unequal, load, maximum, pointer, splat, sqrt, store

_CELLS = 16  # squared ahead of use: a shifted load just after a store would stall


@helper
def _neighbours(first: Pointer, size: int) -> Any:
    """For each lane, the sum of ``size`` values from its own on."""
    total = load(first)
    if size == 5:  # constant bounds, so that the usual case unrolls
        for neighbour in range(1, 5):
            total = total + load(first + neighbour)
    else:
        for neighbour in range(1, size):
            total = total + load(first + neighbour)
    return total


@helper
def _power(scale: Any, beta: float, room: Pointer) -> Any:
    if beta == 0.75:
        root = sqrt(scale)
        return root * sqrt(root)
    store(room, scale)
    for lane in range(LANES):
        room[lane] **= beta
    return load(room)


@kernel
def lrn(
    x: np.ndarray, floor: float, size: int, alpha: float, beta: float, k: float, out: np.ndarray
) -> bool:
    """x (k + alpha / size * sum of squares over ``size`` channels) ** -beta, for maps.

    Returns False on overflow: of a response, or of its divisor, which would turn it into 0.
    """
    images, height, width, pixel = x.shape
    cells = images * height * width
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
                scale = offset + gain * _neighbours(squares + channel, size)
                power = _power(scale, beta, target + channel)
                response = maximum(load(source + channel), least) / power
                store(target + channel, response)
                overflow = overflow + ((scale - scale) + (power - power) + (response - response))
    return not any_unequal(overflow, splat(0))


@kernel
def lrn_gradient(
    signal: np.ndarray, x: np.ndarray, floor: float, size: int, alpha: float, beta: float, k: float,
    out: np.ndarray,
) -> bool:  # fmt: skip
    """The derivative with respect to ``lrn``'s raised input, from that with respect to its output.

    With s for the sum that ``lrn`` raises to -beta, it is signal s ** -beta, less
    2 alpha beta / size times x times the sum over ``size`` channels of signal x s ** (-beta - 1).
    Returns False on overflow.
    """
    cells, pixel = out.shape
    margin = -(-size // LANES) * LANES
    pitch, before = pixel + margin, -(size // 2)
    room = np.zeros((2, _CELLS + 1, pitch), np.float32)
    least, gain, offset = splat(floor), splat(alpha / size), splat(k)
    coupling, overflow = splat(2 * alpha * beta / size), splat(0)
    for first in range(0, cells, _CELLS):
        # Within the loop: numba frees an array after its last use, whatever points into it.
        squares, terms = pointer(room) + margin, pointer(room) + margin + (_CELLS + 1) * pitch
        count = min(_CELLS, cells - first)
        for cell in range(count):
            source = pointer(x) + (first + cell) * x.shape[1]
            for c in range(0, pixel, LANES):
                value = maximum(load(source + c), least)
                store(squares + cell * pitch + c, value * value)
        for cell in range(count):
            source = pointer(x) + (first + cell) * x.shape[1]
            above = pointer(signal) + (first + cell) * signal.shape[1]
            target = pointer(out) + (first + cell) * pixel
            for c in range(0, pixel, LANES):
                scale = offset + gain * _neighbours(squares + cell * pitch + c + before, size)
                direct = load(above + c) / _power(scale, beta, target + c)
                store(target + c, direct)
                store(terms + cell * pitch + c, direct * (maximum(load(source + c), least) / scale))
        for cell in range(count):
            source = pointer(x) + (first + cell) * x.shape[1]
            target = pointer(out) + (first + cell) * pixel
            for c in range(0, pixel, LANES):
                others = _neighbours(terms + cell * pitch + c + before, size)
                total = load(target + c) - coupling * maximum(load(source + c), least) * others
                store(target + c, total)
                overflow = overflow + (total - total)
    return not any_unequal(overflow, splat(0))
