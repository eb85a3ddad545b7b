"""The units at the centre of each map, from only the part of S1 that they depend on.

Each function takes images that ``stages.check`` has passed, and gives (N, units).
"""

from __future__ import annotations

import math

import numpy as np

from alexnet_np.kernels import threads

from . import stages
from .filters import BANDS, SIZES, Band

_S2_SPAN = 3  # C1 cells under one S2 unit, along each axis


def s1(images: np.ndarray, form: str, *, border: str) -> np.ndarray:
    """By size, then orientation."""
    count, height, width = images.shape
    out = np.empty((count, len(SIZES), 4, 1, 1), np.float32)

    def run(n: int) -> None:
        stages.s1_window(images[n], form, border, stages.BY_SIZE, height // 2, width // 2, out[n])

    threads.each(run, range(count))
    return out.reshape(count, len(SIZES) * 4)


def c1(images: np.ndarray, form: str, *, border: str) -> np.ndarray:
    """By band, then orientation."""
    return np.hstack([band[:, :, 0, 0] for band in _middle_of_c1(images, form, border, 1)])


def s2(images: np.ndarray, form: str, *, border: str) -> np.ndarray:
    """By band, then feature."""
    bands = _middle_of_c1(images, form, border, _S2_SPAN)
    return np.hstack([stages.s2_of_band(band)[:, :, 0, 0] for band in bands])


def _middle_of_c1(images: np.ndarray, form: str, border: str, span: int) -> list[np.ndarray]:
    """For each band, (N, 4, span, span): the cells under the centre of a map of such squares."""
    count, height, width = images.shape
    rows, columns = ([_windows(band, n, span) for band in BANDS] for n in (height, width))
    top, left = (min(band[0].start for band in axis) for axis in (rows, columns))
    bottom, right = (max(band[-1].stop for band in axis) for axis in (rows, columns))
    out = np.empty((len(BANDS), count, 4, span, span), np.float32)

    def run(n: int) -> None:
        maps = np.empty((len(BANDS), 4, bottom - top, right - left), np.float32)
        stages.s1_window(images[n], form, border, stages.BY_BAND, top, left, maps)
        for band, i, j in np.ndindex(len(BANDS), span, span):
            r, c = rows[band][i], columns[band][j]
            window = maps[band, :, r.start - top : r.stop - top, c.start - left : c.stop - left]
            out[band, n, :, i, j] = window.max(axis=(1, 2))

    threads.each(run, range(count))
    return list(out)


def _windows(band: Band, length: int, span: int) -> list[range]:
    """Along one axis, the pixels that each of those cells pools."""
    first = (math.ceil(length / band.stride) - span + 1) // 2
    starts = (cell * band.stride for cell in range(first, first + span))
    return [range(start, min(length, start + band.window)) for start in starts]
