"""Folding whole images for a strided first layer."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, copy4, pointer, splat, store


@kernel
def space_to_depth(
    x: np.ndarray, top: int, left: int, bottom: int, right: int, stride: int, out: np.ndarray
) -> None:
    """Turn each ``stride`` x ``stride`` square of (N, C, H, W) into channels of one cell.

    The squares start at (top, left). Pixels from ``bottom`` or ``right`` on, or beyond the image,
    count as 0.
    """
    images, channels, height, width = x.shape
    _, rows, columns, pixel = out.shape
    bottom, right = min(height, bottom), min(width, right)
    # Where the stride is 4, these cells are whole moves of four floats.
    first = min(columns, max(0, -(left // 4))) if stride == 4 else 0
    last = max(first, min(columns, (right - left) // 4)) if stride == 4 else 0
    for image in range(images):
        for i in range(rows):
            cells = pointer(out) + (image * rows + i) * columns * pixel
            for offset in range(0, columns * pixel, LANES):
                store(cells + offset, splat(0))
            for channel in range(channels):
                for dy in range(stride):
                    y = top + i * stride + dy
                    if not 0 <= y < bottom:
                        continue
                    source = pointer(x) + ((image * channels + channel) * height + y) * width
                    target = cells + (channel * stride + dy) * stride
                    for j in range(first, last):
                        copy4(target + j * pixel, source + left + 4 * j)
                    for edge in range(columns - (last - first)):
                        j = edge if edge < first else edge + last - first
                        for dx in range(stride):
                            if 0 <= left + j * stride + dx < right:
                                target[j * pixel + dx] = source[left + j * stride + dx]
