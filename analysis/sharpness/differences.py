"""Squared differences between neighbouring pixels, summed over regions of many patches.

Running sums along an image's rows serve all its patches, so a region costs only its height.
"""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel


@kernel
def running_sums(grey: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out``, float64 (2, H, W + 1), with sums over the pixels that lie before each column.

    They are of the squared steps to the right, and of those down.
    """
    height, width = grey.shape
    for i in range(height):
        across = down = out[0, i, 0] = out[1, i, 0] = 0.0
        for j in range(width):
            across += (grey[i, min(j + 1, width - 1)] - grey[i, j]) ** 2
            down += (grey[min(i + 1, height - 1), j] - grey[i, j]) ** 2
            out[0, i, j + 1], out[1, i, j + 1] = across, down


@kernel
def mean_energy(
    sums: np.ndarray, top: int, left: int, regions: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out`` with the mean energy of a pixel in each region of a patch; NaN if it has none.

    Each squared step within the patch is shared between its two pixels, so that neither side gains.

    Args:
        sums: the image's ``running_sums``.
        top, left: where the patch starts. It is square, and may reach beyond the image.
        regions: (regions, rows of the patch, 2), where each starts and stops in each row.
        out: (regions,).
    """
    across, down, size = sums[0], sums[1], regions.shape[1]
    first_row, last_row = max(0, top), min(across.shape[0], top + size) - 1
    first, last = max(0, left), min(across.shape[1] - 1, left + size) - 1
    for region in range(len(regions)):
        total, pixels = 0.0, 0
        for i in range(first_row, last_row + 1):
            start = max(first, left + regions[region, i - top, 0])
            stop = min(last + 1, left + regions[region, i - top, 1])
            if start >= stop:
                continue
            pixels += stop - start
            total += across[i, min(stop, last)] - across[i, start]
            total += across[i, stop - 1] - across[i, max(start - 1, first)]
            if i < last_row:
                total += down[i, stop] - down[i, start]
            if i > first_row:
                total += down[i - 1, stop] - down[i - 1, start]
        out[region] = total / 2 / pixels
