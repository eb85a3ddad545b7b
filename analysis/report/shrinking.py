"""Shrinking pictures for the atlas: Pillow's Hamming filter, on a batch and without the GIL."""

from __future__ import annotations

import functools
import math

import numpy as np

from alexnet_np.kernels.jit import kernel
from alexnet_np.kernels.memory import read_only


def resized(pictures: np.ndarray, side: int) -> np.ndarray:
    """uint8 RGB (N, H, W, 3) as (N, side, side, 4), with the spare byte that Pillow likes."""
    # Pictures of a network's input already lie in memory as planes of blue, green and red.
    planes = read_only(np.moveaxis(pictures[..., ::-1], -1, 1), np.uint8)
    out = np.empty((len(planes), side, side, 4), np.uint8)
    _resize(planes, *_taps(planes.shape[2], side), *_taps(planes.shape[3], side), out)
    return out


@functools.cache
def _taps(length: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel along an axis, its first old pixel and the weights from there on."""
    radius, centres = max(1, length / side), (np.arange(side) + 0.5) * length / side - 0.5
    count = 1 if length == side else min(length, math.ceil(2 * radius))
    first = np.clip(np.ceil(centres - count / 2), 0, length - count).astype(np.int64)
    x = (first[:, None] + np.arange(count) - centres[:, None]) / radius
    weights = np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x)) * (abs(x) < 1)
    return first.astype(np.uint32), (weights / weights.sum(1, keepdims=True)).astype(np.float32)


@kernel
def _resize(
    planes: np.ndarray, tops: np.ndarray, row_weights: np.ndarray, lefts: np.ndarray,
    column_weights: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """The weights are positive and sum to 1, so no level leaves 0..255."""
    width = planes.shape[3]
    line = np.empty((3, width), np.float32)
    for n in range(len(planes)):
        for i in range(out.shape[1]):
            for colour in range(3):
                for x in range(width):
                    line[colour, x] = 0
                for tap in range(row_weights.shape[1]):
                    weight, row = row_weights[i, tap], np.uintp(tops[i] + tap)
                    for x in range(width):
                        line[colour, x] += weight * np.float32(planes[n, colour, row, x])
            for j in range(out.shape[2]):
                blue = green = red = np.float32(0.5)
                for tap in range(column_weights.shape[1]):
                    weight, column = column_weights[j, tap], np.uintp(lefts[j] + tap)
                    blue += weight * line[0, column]
                    green += weight * line[1, column]
                    red += weight * line[2, column]
                out[n, i, j, 0] = np.uint8(red)
                out[n, i, j, 1] = np.uint8(green)
                out[n, i, j, 2] = np.uint8(blue)
