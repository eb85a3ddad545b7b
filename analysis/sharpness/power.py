"""The power of a patch at low spatial frequencies, over its power at high ones.

A binomial filter of nine taps parts the two bands. It passes half the amplitude at 0.13 cycles a
pixel, which is a period of about 8 pixels.
"""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel
from alexnet_np.kernels.memory import scratch

TAPS = np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256
#: Added to each band's power, in squared grey levels, so that a blank patch has a ratio of 1.
NOISE = 1.0


def log_power_ratio(grey: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """log2 of the low band's variance over the high band's mean square, for each patch.

    Args:
        grey: the image's luminance.
        patches: (patches, 3), each one's top, left and side. Only the part within the image counts.
    """
    height, width = grey.shape
    sums = scratch("band sums", (3, height + 1, width + 1), np.float64)
    _band_sums(np.pad(grey.astype(np.float64), len(TAPS) // 2, "symmetric"), TAPS, sums)
    row, column, side = patches.T
    top, bottom = row.clip(0, height), (row + side).clip(0, height)
    left, right = column.clip(0, width), (column + side).clip(0, width)
    totals = (
        sums[:, bottom, right] - sums[:, top, right] - sums[:, bottom, left] + sums[:, top, left]
    )
    low, low_square, high_square = totals / np.maximum((bottom - top) * (right - left), 1)
    return np.asarray(np.log2((low_square - low**2 + NOISE) / (high_square + NOISE)))


@kernel
def _band_sums(padded: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out`` with the sums above and left of each pixel: of low, low^2 and high^2."""
    _, height, width = out.shape
    reach, down, low = len(taps) // 2, np.empty(padded.shape[1]), np.empty(width - 1)
    for j in range(width):
        out[0, 0, j] = out[1, 0, j] = out[2, 0, j] = 0.0
    for i in range(height - 1):
        down[:], low[:] = 0.0, 0.0
        for k in range(len(taps)):
            for j in range(len(down)):
                down[j] += taps[k] * padded[i + k, j]
        for k in range(len(taps)):
            for j in range(len(low)):
                low[j] += taps[k] * down[j + k]
        total = squares = high_squares = 0.0
        out[0, i + 1, 0] = out[1, i + 1, 0] = out[2, i + 1, 0] = 0.0
        for j in range(len(low)):
            total += low[j]
            squares += low[j] ** 2
            high_squares += (padded[i + reach, j + reach] - low[j]) ** 2
            out[0, i + 1, j + 1] = out[0, i, j + 1] + total
            out[1, i + 1, j + 1] = out[1, i, j + 1] + squares
            out[2, i + 1, j + 1] = out[2, i, j + 1] + high_squares
