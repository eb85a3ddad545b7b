"""Kernels on whole images: checking, resizing, and folding them for a strided first layer."""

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


#: For each output pixel along an axis: its first source pixel, and the weights from there on.
Taps = tuple[np.ndarray, np.ndarray]


@kernel
def resample(image: np.ndarray, down: Taps, across: Taps, out: np.ndarray) -> None:
    """Resize (H, W, 3) to (3, rows, columns) with separable weights, reversing the channels."""
    (tops, row_weights), (lefts, column_weights) = down, across
    length = image.shape[1] * 3
    line = np.empty(length, np.float32)
    for i in range(out.shape[1]):
        for x in range(length):
            line[x] = 0
        for tap in range(row_weights.shape[1]):
            weight, source = row_weights[i, tap], pointer(image) + (tops[i] + tap) * length
            for x in range(length):
                line[x] += weight * np.float32(source[x])
        for j in range(out.shape[2]):
            red = green = blue = np.float32(0)
            for tap in range(column_weights.shape[1]):
                weight, cell = column_weights[j, tap], pointer(line) + 3 * (lefts[j] + tap)
                red += weight * cell[0]
                green += weight * cell[1]
                blue += weight * cell[2]
            out[0, i, j], out[1, i, j], out[2, i, j] = blue, green, red
