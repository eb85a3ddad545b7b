"""The matrix product that every layer shares: one generator of register tiles.

A tile keeps ``rows`` x ``vectors`` sums in registers and walks down a panel of packed weights.
Each sum is one chain of multiply-adds in the order of the inputs, whatever the tile's shape.
That is why results do not depend on the batch or on the threads.
"""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper
from .vector import FLOATS, LANES, LINE, REGISTERS, Emitter, Pointer, Vector, emitting

#: Sums held in registers; the remaining registers hold one row of weights and one input.
SUMS = REGISTERS * 3 // 4
#: Panel widths in vectors, best first.
PANEL_VECTORS = (4, 3) if REGISTERS == 32 else (2,)
#: The first width, in floats, and the rows of its tile.
WIDTH, ROWS = PANEL_VECTORS[0] * LANES, SUMS // PANEL_VECTORS[0]
#: The inputs that ``live_tile`` takes at a time.
BITS = 64
#: Its panel widths in floats, best first, and their rows. Eight sums hide a multiply-add's delay.
LIVE_ROWS = {128: 1, 64: 2} if LANES == 16 else {64: 1} if LANES == 8 else {8 * LANES: 1}
#: Fixed-point one, for the pace of prefetching.
PACE = 1 << 16
_intp = types.intp


def _addresses(e: Emitter, start: Any, rows: int, vectors: int, pitch: Any = None) -> list[Any]:
    """The addresses of a tile's vectors. Rows lie ``pitch`` floats apart, or else end to end."""
    if pitch is None:
        return [e.at(start, i * LANES) for i in range(rows * vectors)]
    lines = [e.at(start, e.times(r, pitch)) for r in range(rows)]
    return [e.at(line, v * LANES) for line in lines for v in range(vectors)]


def _dense_step(
    e: Emitter, vectors: int, a: Any, stride: Any, b: Any, ahead: Any, pace: Any
) -> Any:
    def step(k: Any) -> Any:
        e.prefetch(e.at(ahead, e.times(k, pace)))
        column, weights = e.at(a, k), e.at(b, e.times(k, vectors * LANES))
        return lambda r: e.at(column, e.times(r, stride)), weights

    return step


def _emit_tile(
    e: Emitter, rows: int, vectors: int, depth: Any, step: Any, targets: list[Any],
    starts: list[Any] | None = None,
) -> list[Any]:  # fmt: skip
    """C = S + A B, where ``step(k)`` gives the addresses of A's column k and of B's row k.

    ``targets`` and ``starts`` are the addresses of C and S; without S it is 0. Returns C's values.
    """
    firsts = [e.load(start) for start in starts] if starts else [e.splat(0.0)] * len(targets)
    sums = [cgutils.alloca_once_value(e.builder, first) for first in firsts]
    with e.loop(depth) as k:
        inputs, weights = step(k)
        row = [e.load(e.at(weights, v * LANES)) for v in range(vectors)]
        for r in range(rows):
            value = e.splat(e.builder.load(inputs(r)))
            for weight, total in zip(row, sums[r * vectors :], strict=False):
                e.builder.store(e.call("fmuladd", value, weight, e.builder.load(total)), total)
    totals = [e.builder.load(total, typ=FLOATS) for total in sums]
    for target, total in zip(targets, totals, strict=True):
        e.store(target, total)
    return totals


@intrinsic
def dense_tile(
    _: Any, rows: Any, vectors: Any, depth: Any, a: Any, stride: Any, b: Any, c: Any, ahead: Any,
    pace: Any,
) -> Any:  # fmt: skip
    """One tile of ``multiply``. Step k also fetches the line at ``ahead + k * pace``."""

    def emit(e: Emitter, *args: Any) -> None:
        rows, vectors, depth, a, stride, b, c, ahead, pace = args
        shapes = [(r, v) for v in PANEL_VECTORS for r in range(1, SUMS // v + 1)]
        for height, width in e.cases(rows, vectors, shapes):
            step = _dense_step(e, width, a, stride, b, ahead, pace)
            _emit_tile(e, height, width, depth, step, _addresses(e, c, height, width))

    return types.void(_intp, _intp, _intp, a, _intp, b, c, ahead, _intp), emitting(emit)


@helper
def multiply(
    a: Pointer, rows: int, stride: int, depth: int, b: Pointer, width: int, c: Pointer,
    ahead: Pointer,
) -> None:  # fmt: skip
    """C (rows x width) = A (rows x depth, ``stride`` apart) B (depth x width).

    Meanwhile the tiles share the fetching of the panel at ``ahead``, which is needed next.
    """
    vectors = width // LANES
    tiles = -(-rows // (SUMS // vectors))
    pace = -(-width // tiles)
    height, taller = divmod(rows, tiles)
    for tile in range(tiles):
        count = height + (tile < taller)
        dense_tile(count, vectors, depth, a, stride, b, c, ahead, pace)
        a, c, ahead = a + count * stride, c + count * width, ahead + depth * pace


@intrinsic
def live_bits(_: Any, values: Any) -> Any:
    """A word with a bit for each of BITS values, which is set unless the value is 0."""

    def emit(e: Emitter, values: Any) -> Any:
        all_of_them = ir.VectorType(ir.FloatType(), BITS)
        loaded = e.load(values, all_of_them)
        live = e.builder.fcmp_unordered("!=", loaded, e.splat(0.0, all_of_them))
        return e.builder.bitcast(live, ir.IntType(BITS))

    return types.uint64(values), emitting(emit)


@intrinsic
def live_tile(
    _: Any, width: Any, live: Any, a: Any, stride: Any, b: Any, s: Any, s_pitch: Any, c: Any,
    c_pitch: Any,
) -> Any:  # fmt: skip
    """C = S + A B, for a ``width`` in LIVE_ROWS and that many rows.

    Of BITS inputs, only those whose bit is set in ``live`` are used. S and C are parts of wider
    matrices. Returns a vector that is 0 unless a sum has overflowed.
    """

    def emit(e: Emitter, *args: Any) -> Any:
        width, live, a, stride, b, s, s_pitch, c, c_pitch = args
        builder, zero = e.builder, e.splat(0.0)
        overflow = cgutils.alloca_once_value(builder, zero)
        left = cgutils.alloca_once_value(builder, live)

        def step(vectors: int, _: Any) -> Any:
            bits = builder.load(left)
            k = builder.cttz(bits, cgutils.true_bit)
            builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), left)
            column, weights = e.at(a, k), e.at(b, e.times(k, vectors * LANES))
            return lambda r: e.at(column, e.times(r, stride)), weights

        for floats, _ in e.cases(width, e.index(0), [(floats, 0) for floats in LIVE_ROWS]):
            rows, vectors = LIVE_ROWS[floats], floats // LANES
            targets = _addresses(e, c, rows, vectors, c_pitch)
            starts = _addresses(e, s, rows, vectors, s_pitch)
            steps = builder.ctpop(live), functools.partial(step, vectors)
            totals = _emit_tile(e, rows, vectors, *steps, targets, starts)
            checks = [zero, zero]  # 0 times a value is NaN if that is NaN or infinite
            for i, total in enumerate(totals):
                checks[i % 2] = e.call("fmuladd", total, zero, checks[i % 2])
            builder.store(builder.fadd(*checks), overflow)
        return builder.load(overflow, typ=FLOATS)

    arguments = _intp, types.uint64, a, _intp, b, s, _intp, c, _intp
    return Vector(types.float32)(*arguments), emitting(emit)


@intrinsic
def sparse_tile(
    _: Any, rows: Any, depth: Any, a: Any, live: Any, b: Any, c: Any, coming: Any
) -> Any:
    """C (rows x WIDTH) += A' B[live], where A' is ``depth`` x ROWS and ``live`` lists offsets.

    ``coming`` is None or (ahead, wanted, pace). Step k then also fetches the row of ``ahead`` at
    offset ``wanted[k * pace / PACE]``.
    """
    fetches = coming != types.none

    def emit(e: Emitter, *args: Any) -> None:
        rows, depth, a, live, b, c, coming = args

        def step(k: Any) -> Any:
            if fetches:
                ahead, wanted, pace = cgutils.unpack_tuple(e.builder, coming)
                turn = e.builder.udiv(e.times(k, pace), e.index(PACE))
                row = e.at(ahead, e.builder.load(e.at(wanted, turn)))
                for line in range(0, WIDTH, LINE):
                    e.prefetch(e.at(row, line))
            column = e.at(a, e.times(k, ROWS))
            return lambda r: e.at(column, r), e.at(b, e.builder.load(e.at(live, k)))

        for height, _ in e.cases(rows, e.index(0), [(r, 0) for r in range(1, ROWS + 1)]):
            sums = _addresses(e, c, height, WIDTH // LANES)
            _emit_tile(e, height, WIDTH // LANES, depth, step, sums, sums)

    return types.void(_intp, _intp, a, live, b, c, coming), emitting(emit)
