"""Winograd's minimal filtering F(m, r): one generator for all of its transforms.

m outputs of an r-tap filter take n = m + r - 1 products (Lavin & Gray, CVPR 2016). A filter is
evaluated at the first n of POINTS, and all scaling is left to the input transform. So the same
transformed filters serve tiles of every size, and a map is covered exactly: 13 = 5 + 4 + 4.
"""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .vector import FLOATS, LANES, Emitter, Pointer, Vector, emitting

#: None is the point at infinity. Each prefix is a set that keeps rounding errors small.
POINTS = (None, *map(Fraction, ("0", "1", "-1", "2", "-1/2", "1/2", "-2")))
MOST_POINTS = len(POINTS)  # one more would cost a digit of accuracy
#: The largest tile for each filter length.
LARGEST_TILE = {taps: MOST_POINTS + 1 - taps for taps in (3, 4, 5)}

#: One output of a transform: a scale, and coefficients that are exact in float32.
Row = tuple[Fraction, list[Fraction]]


class Shape(NamedTuple):
    """The size of one pass of a transform, along one axis of a tile."""

    inputs: int  # along the axis; with ``outputs``, it chooses the matrix
    outputs: int
    lines: int  # across the axis
    channels: int


class View(NamedTuple):
    """Where a tile lies in memory. Strides count floats, and channels lie side by side."""

    start: Pointer
    along: int  # the stride on the transformed axis
    across: int  # the stride between lines


class Padding(NamedTuple):
    """Along the axis, only the inputs from ``first`` and below ``stop`` exist."""

    first: int
    stop: int
    zeros: Pointer  # read in the place of the others


class FromMaps(NamedTuple):
    """For a pass that reads a layer's maps."""

    floor: np.float32  # to which the inputs are raised
    ahead: int  # floats from this tile to the next, whose inputs are fetched meanwhile


def evaluation(points: int, terms: int) -> list[list[Fraction]]:
    """The matrix that evaluates a polynomial of ``terms`` coefficients at the first points."""
    return [
        [Fraction(k == terms - 1) if p is None else p**k for k in range(terms)]
        for p in POINTS[:points]
    ]


def _input_rows(points: int) -> list[Row]:
    """Lagrange's basis polynomials."""
    rows = []
    for point in POINTS[:points]:
        roots = [p for p in POINTS[:points] if p is not None and p != point]
        terms = [Fraction(1)]
        for root in roots:
            terms = [
                a - root * b
                for a, b in zip([Fraction(), *terms], [*terms, Fraction()], strict=True)
            ]
        value = 1 if point is None else math.prod(point - root for root in roots)
        rows.append((1 / Fraction(value), terms))
    return rows


def _output_rows(points: int, outputs: int) -> list[Row]:
    return [(Fraction(1), list(row)) for row in zip(*evaluation(points, outputs), strict=True)]


def _combine(e: Emitter, row: Row, values: list[Any]) -> Any:
    scale, coefficients = row
    total = e.weighted_sum(coefficients, values)
    return total if scale == 1 else e.builder.fmul(total, e.splat(float(scale)))


def _transform(matrices: dict[tuple[int, int], list[Row]]) -> Any:
    """An intrinsic that applies one of ``matrices`` along an axis of a tile.

    It takes a Shape, the Views of the source and the target, and three options that may be None:
    a Padding, a FromMaps, and a pointer to a bias for each channel. With a bias the outputs are
    final, and it returns a vector that is 0 unless one of them has overflowed.
    """

    @intrinsic
    def transform(
        _: Any, shape: Any, source: Any, target: Any, padding: Any, maps: Any, bias: Any
    ) -> Any:
        padded, from_maps, biased = (arg != types.none for arg in (padding, maps, bias))

        def emit(e: Emitter, *args: Any) -> Any:
            shape, source, target, padding, maps, bias = args
            builder = e.builder
            overflow = cgutils.alloca_once_value(builder, e.splat(0.0))
            unpack = functools.partial(cgutils.unpack_tuple, builder)

            def addresses(view: Any, count: int, line: Any) -> list[Any]:
                start, stride, line_stride = unpack(view)
                start = e.at(start, e.times(line, line_stride))
                return [e.at(start, e.times(i, stride)) for i in range(count)]

            def pad(i: int, address: Any) -> Any:
                first, last, zeros = unpack(padding)
                after, before = (builder.icmp_signed(">=", e.index(i), x) for x in (first, last))
                return builder.select(builder.and_(after, builder.not_(before)), address, zeros)

            inputs, outputs, lines, channels = unpack(shape)
            for n, m in e.cases(inputs, outputs, list(matrices)):
                with e.loop(lines) as line:
                    sources, targets = addresses(source, n, line), addresses(target, m, line)
                    if padded:
                        sources = [pad(i, address) for i, address in enumerate(sources)]
                    with e.loop(builder.udiv(channels, e.index(LANES))) as vector:
                        channel = e.times(vector, LANES)
                        values = [e.load(e.at(address, channel)) for address in sources]
                        if from_maps:
                            floor, ahead = unpack(maps)
                            for address in sources:
                                e.prefetch(e.at(e.at(address, channel), ahead))
                            least = e.splat(floor)
                            values = [e.where_greater(v, least, v, least) for v in values]
                        offset = e.load(e.at(bias, channel)) if biased else None
                        totals = []
                        for row, address in zip(matrices[n, m], targets, strict=True):
                            total = _combine(e, row, values)
                            totals.append(builder.fadd(total, offset) if biased else total)
                            e.store(e.at(address, channel), totals[-1])
                        if biased:  # 0 times a sum is NaN if a term is NaN or infinite
                            terms = functools.reduce(builder.fadd, totals), e.splat(0.0)
                            so_far = builder.load(overflow, typ=FLOATS)
                            builder.store(e.call("fmuladd", *terms, so_far), overflow)
            return builder.load(overflow, typ=FLOATS)

        return Vector(types.float32)(shape, source, target, padding, maps, bias), emitting(emit)

    return transform


_SHAPES = [(m + r - 1, m) for r, largest in LARGEST_TILE.items() for m in range(1, largest + 1)]
to_points = _transform({(n, n): _input_rows(n) for n, _ in _SHAPES})
from_points = _transform({(n, m): _output_rows(n, m) for n, m in _SHAPES})
