"""Kernels on whole images: checking them, and folding them for a strided first layer."""

from __future__ import annotations

import numpy as np

from .jit import helper, kernel
from .memory import STREAMS
from .vector import LANES, Pointer, copy4, load, pointer, splat, store

_RUN = 64  # floats from one stream at a time


@helper
def _all_finite(x: Pointer, length: int, lanes: Pointer) -> bool:
    """x - x is 0 for all but NaN and infinity."""
    share, total = length // (STREAMS * _RUN) * _RUN, splat(0)
    whole = share * STREAMS
    for i in range(0, share, _RUN):
        for stream in range(STREAMS):
            run, part = x + stream * share + i, splat(0)
            for lane in range(0, _RUN, LANES):
                part = part + (load(run + lane) - load(run + lane))
            total = total + part
    store(lanes, total)
    rest = 0.0
    for i in range(LANES):
        rest += lanes[i]
    for i in range(whole, length):
        rest += x[i] - x[i]
    return rest == 0


@kernel
def space_to_depth(
    x: np.ndarray, top: int, left: int, bottom: int, right: int, stride: int, out: np.ndarray
) -> bool:
    """Turn each ``stride`` x ``stride`` square of (N, C, H, W) into channels of one cell.

    The squares start at (top, left). Pixels from ``bottom`` or ``right`` on, or beyond the image,
    count as 0. Returns False at the first image that is not finite throughout: checking it here
    also brings it into the cache.
    """
    images, channels, height, width = x.shape
    _, rows, columns, pixel = out.shape
    bottom, right = min(height, bottom), min(width, right)
    # Where the stride is 4, these cells are whole moves of four floats.
    first = min(columns, max(0, -(left // 4))) if stride == 4 else 0
    last = max(first, min(columns, (right - left) // 4)) if stride == 4 else 0
    for image in range(images):
        size, unwritten = channels * height * width, pointer(out) + image * rows * columns * pixel
        if not _all_finite(pointer(x) + image * size, size, unwritten):
            return False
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
    return True
