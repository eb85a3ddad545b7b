"""Resizing an image with separable weights: first down its columns, then along its rows.

Each product is rounded before it is added, in the order of the taps, so every CPU gives one answer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper, kernel
from .vector import FLOATS, LANES, Emitter, Pointer, Vector, emitting, pointer, splat, store

_ROWS = 4  # at a time, so that they share each weight and the work of the loops
_RUN = 4 * LANES
_PIXEL = ir.VectorType(ir.FloatType(), 4)  # red, green, blue, and a lane that is not used


def _store_sums(
    e: Emitter, targets: list[Any], vector: Any, weights: Any, taps: Any,
    terms: Callable[[Any], list[Any]],
) -> None:  # fmt: skip
    """At each target, the sum over taps of the weight times that target's one of ``terms(tap)``."""
    b = e.builder
    sums = [cgutils.alloca_once_value(b, e.splat(0.0, vector)) for _ in targets]
    with e.loop(taps) as tap:
        weight = e.splat(b.load(e.at(weights, tap)), vector)
        for total, term in zip(sums, terms(tap), strict=True):
            b.store(b.fadd(b.load(total), b.fmul(weight, term)), total)
    for target, total in zip(targets, sums, strict=True):
        e.store(target, b.load(total))


@intrinsic
def _blend_rows(_: Any, target: Any, source: Any, pitch: Any, weights: Any, taps: Any) -> Any:
    """``_RUN`` floats, from ``taps`` rows of uint8 or float32 that lie ``pitch`` apart."""

    def levels(e: Emitter, at: Any) -> Any:
        if source.dtype == types.float32:
            return e.load(at)
        stored = e.builder.bitcast(at, ir.VectorType(ir.IntType(8), LANES).as_pointer())
        return e.builder.uitofp(e.builder.load(stored, align=1), FLOATS)

    def emit(e: Emitter, target: Any, source: Any, pitch: Any, weights: Any, taps: Any) -> None:
        starts = range(0, _RUN, LANES)

        def terms(tap: Any) -> list[Any]:
            return [levels(e, e.at(e.at(source, e.times(tap, pitch)), x)) for x in starts]

        _store_sums(e, [e.at(target, x) for x in starts], FLOATS, weights, taps, terms)

    return types.void(target, source, pitch, weights, taps), emitting(emit)


@intrinsic
def _blend_pixels(_: Any, target: Any, source: Any, pitches: Any, weights: Any, taps: Any) -> Any:
    """One pixel in each of ``_ROWS`` rows, from the ``taps`` pixels that start at ``source``.

    ``pitches`` are the floats from one row to the next, at ``target`` and at ``source``.
    """

    def emit(e: Emitter, target: Any, source: Any, pitches: Any, weights: Any, taps: Any) -> None:
        target_pitch, source_pitch = cgutils.unpack_tuple(e.builder, pitches)

        def terms(tap: Any) -> list[Any]:
            pixel = e.at(source, e.times(tap, 3))
            return [e.load(e.at(pixel, e.times(row, source_pitch)), _PIXEL) for row in range(_ROWS)]

        targets = [e.at(target, e.times(row, target_pitch)) for row in range(_ROWS)]
        _store_sums(e, targets, _PIXEL, weights, taps, terms)

    return types.void(target, source, pitches, weights, taps), emitting(emit)


@intrinsic
def _channels(_: Any, pixels: Any) -> Any:
    """The red, green and blue of ``LANES`` pixels. Left to itself, LLVM would gather them."""
    result = types.UniTuple(Vector(types.float32), 3)

    def emit(e: Emitter, pixels: Any) -> Any:
        mixed = e.load(pixels, ir.VectorType(ir.FloatType(), 4 * LANES))
        picks = (ir.VectorType(ir.IntType(32), LANES)([*range(c, 4 * LANES, 4)]) for c in range(3))
        planes = [e.builder.shuffle_vector(mixed, mixed, pick) for pick in picks]
        return cgutils.pack_array(e.builder, planes)

    return result(pixels), emitting(emit)


@helper
def _blend_line(
    line: Pointer, length: int, source: Pointer, pitch: int, weights: Pointer, taps: int
) -> None:
    if length >= _RUN:
        for start in range(0, length, _RUN):
            x = min(start, length - _RUN)  # the last run overlaps, so as not to read past the image
            _blend_rows(line + x, source + x, pitch, weights, taps)
        return
    for x in range(length):
        line[x] = 0
        for tap in range(taps):
            line[x] += weights[tap] * np.float32(source[tap * pitch + x])


@helper
def _to_planes(pixels: Pointer, count: int, mean: Pointer, blues: Pointer, plane: int) -> None:
    greens, reds, whole = blues + plane, blues + 2 * plane, count // LANES * LANES
    for j in range(0, whole, LANES):
        red, green, blue = _channels(pixels + 4 * j)
        store(blues + j, blue - splat(mean[0]))
        store(greens + j, green - splat(mean[1]))
        store(reds + j, red - splat(mean[2]))
    for j in range(whole, count):
        blues[j] = pixels[4 * j + 2] - mean[0]
        greens[j] = pixels[4 * j + 1] - mean[1]
        reds[j] = pixels[4 * j] - mean[2]


@kernel
def resample(
    image: np.ndarray,
    tops: np.ndarray,
    row_weights: np.ndarray,
    lefts: np.ndarray,
    column_weights: np.ndarray,
    mean: np.ndarray,
    out: np.ndarray,
) -> None:
    """Resize RGB (H, W, 3) to BGR (3, rows, columns), less ``mean``. All arrays are in C order.

    Row i of ``out`` takes the image's rows from ``tops[i]`` on, in the shares ``row_weights[i]``.
    Columns are alike. Neither ``tops`` nor ``lefts`` may fall.
    """
    _, rows, columns = out.shape
    row_taps, column_taps, pitch = row_weights.shape[1], column_weights.shape[1], image.shape[1] * 3
    length = 3 * (lefts[-1] + column_taps - lefts[0])  # of the part of a row that is used
    line_pitch = length + 1  # the last pixel's unused lane is read too
    lines = np.zeros((_ROWS, line_pitch), np.float32)
    pixels = np.empty((_ROWS, 4 * columns), np.float32)
    for first in range(0, rows, _ROWS):
        last = min(first + _ROWS, rows)
        for i in range(first, last):
            line = pointer(lines) + (i - first) * line_pitch
            source = pointer(image) + tops[i] * pitch + 3 * lefts[0]
            _blend_line(line, length, source, pitch, pointer(row_weights) + i * row_taps, row_taps)
        for j in range(columns):
            target, left = pointer(pixels) + 4 * j, pointer(lines) + 3 * (lefts[j] - lefts[0])
            weights = pointer(column_weights) + j * column_taps
            _blend_pixels(target, left, (4 * columns, line_pitch), weights, column_taps)
        for i in range(first, last):
            row = pointer(pixels) + (i - first) * 4 * columns
            _to_planes(row, columns, pointer(mean), pointer(out) + i * columns, rows * columns)
