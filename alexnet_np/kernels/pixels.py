"""Folding whole images for a strided first layer."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .jit import kernel
from .vector import LANES, LINE, Emitter, emitting, pointer, prefetch_cells, splat, store

#: The strides whose runs of pixels are single moves.
_USUAL = 1, 2, 4


@intrinsic
def _deal(_: Any, source: Any, runs: Any, length: Any, target: Any, pitch: Any) -> Any:
    """Copy successive runs of a _USUAL ``length`` to places that lie ``pitch`` floats apart."""

    def emit(e: Emitter, source: Any, runs: Any, length: Any, target: Any, pitch: Any) -> None:
        for size, _ in e.cases(length, e.index(0), [(size, 0) for size in _USUAL]):
            floats = ir.VectorType(ir.FloatType(), size)
            with e.loop(runs) as run:
                values = e.load(e.at(source, e.times(run, size)), floats)
                e.store(e.at(target, e.times(run, pitch)), values)

    return types.void(source, types.intp, types.intp, target, types.intp), emitting(emit)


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
    first = last = 0  # the cells between these lie wholly within the image
    if stride in _USUAL:
        first = min(columns, max(0, -(left // stride)))
        last = max(first, min(columns, (right - left) // stride))
    span = right - max(0, left) + LINE
    to_next_image = channels * height - (rows - 2) * stride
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
                    # Images wait in main memory: fetch two squares ahead, on into the next image.
                    ahead = 2 * stride if y + 2 * stride < bottom else to_next_image
                    prefetch_cells(source + ahead * width + max(0, left), (1, 1, span), (0, 0))
                    target = cells + (channel * stride + dy) * stride
                    runs = source + left + first * stride
                    _deal(runs, last - first, stride, target + first * pixel, pixel)
                    for edge in range(columns - (last - first)):
                        j = edge if edge < first else edge + last - first
                        for dx in range(stride):
                            if 0 <= left + j * stride + dx < right:
                                target[j * pixel + dx] = source[left + j * stride + dx]
