"""Explicit SIMD for numba: a vector as wide as the CPU's, and pointers to load it from.

In a kernel, ``pointer(array) + n`` counts in elements, and vectors take ``+ - * /``.
Nothing here checks bounds.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import CPU_FEATURES, TRIPLE

#: float32 values in a vector, and the number of vector registers.
LANES = 16 if "+avx512f" in CPU_FEATURES else 8 if "+avx" in CPU_FEATURES else 4
REGISTERS = 32 if LANES == 16 or TRIPLE.startswith(("aarch64", "arm64")) else 16
#: float32 values in a cache line.
LINE = 16

Pointer = Any  # numba's CPointer, which exists only inside kernels
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_HALF, _DOUBLES = (ir.VectorType(kind(), LANES // 2) for kind in (ir.FloatType, ir.DoubleType))
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, LANES * 32 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class Emitter:
    """Writes vector instructions, for the intrinsics below and for the code generators."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def at(self, address: Any, offset: Any) -> Any:
        return self.builder.gep(address, [self.index(offset)])

    def index(self, value: Any) -> Any:
        return cgutils.intp_t(value) if isinstance(value, int) else value

    def times(self, a: Any, b: Any) -> Any:
        return self.builder.mul(self.index(a), self.index(b))

    def load(self, address: Any, vector: Any = FLOATS) -> Any:
        return self.builder.load(self.builder.bitcast(address, vector.as_pointer()), align=4)

    def store(self, address: Any, value: Any) -> None:
        self.builder.store(value, self.builder.bitcast(address, value.type.as_pointer()), align=4)

    def splat(self, scalar: Any, vector: Any = FLOATS) -> Any:
        if isinstance(scalar, float):
            return vector([scalar] * vector.count)
        first = self.builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))

    def call(self, name: str, *args: Any) -> Any:
        vector = args[0].type
        name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        signature = ir.FunctionType(vector, [vector] * len(args))
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def weighted_sum(self, coefficients: Sequence[Any], values: Sequence[Any]) -> Any:
        """With constant coefficients, of which 0, 1 and -1 cost no product."""
        terms = [(c, value) for c, value in zip(coefficients, values, strict=False) if c]
        (first, total), *others = sorted(terms, key=lambda term: term[0] != 1)
        if first != 1:
            total = self.builder.fmul(total, self.splat(float(first)))
        for coefficient, value in others:
            if abs(coefficient) == 1:
                total = (self.builder.fadd if coefficient > 0 else self.builder.fsub)(total, value)
            else:
                total = self.call("fmuladd", self.splat(float(coefficient)), value, total)
        return total

    def where_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), then, otherwise)

    def prefetch(self, address: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INT32] * 3])
        call = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        read, to_level_2, data = _INT32(0), _INT32(2), _INT32(1)
        address = self.builder.bitcast(address, cgutils.voidptr_t)
        self.builder.call(call, [address, read, to_level_2, data])

    @contextlib.contextmanager
    def loop(self, count: Any) -> Iterator[Any]:
        """A loop over ``range(count)`` that LLVM leaves rolled: its body is already wide."""
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index
            latch = self.builder.basic_block
        module = self.builder.module
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        node = module.add_metadata([f"loop {len(module.metadata)}", hint])
        node.operands = (node, hint)  # LLVM knows a loop's metadata by its reference to itself
        latch.terminator.set_metadata("llvm.loop", node)

    def cases(self, a: Any, b: Any, pairs: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Branch on two small run-time numbers, so that each body sees them as constants."""
        end = self.builder.append_basic_block()
        switch = self.builder.switch(self.builder.add(self.times(a, 16), b), end)
        for first, second in pairs:
            block = self.builder.append_basic_block()
            switch.add_case(self.index(first * 16 + second), block)
            self.builder.position_at_end(block)
            yield first, second
            self.builder.branch(end)
        self.builder.position_at_end(end)


def emitting(body: Callable[..., Any]) -> Callable[..., Any]:
    """An intrinsic's code generator, from a function of an Emitter and the arguments."""
    return lambda context, builder, signature, args: body(Emitter(builder), *args)


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), emit


def _operator(symbol: Any, left: Any, right: Any, body: Callable[..., Any]) -> None:
    """Lowered in place: a compiled overload's name could clash with one from another process."""

    def typer(a: Any, b: Any) -> Any:
        return (
            a
            if isinstance(a, left) and (b == a if right is left else isinstance(b, right))
            else None
        )

    type_callable(symbol)(lambda _: typer)
    lower_builtin(symbol, left, right)(emitting(body))


_operator(operator.add, types.CPointer, types.Integer, Emitter.at)
_operator(operator.add, Vector, Vector, lambda e, a, b: e.builder.fadd(a, b))
_operator(operator.sub, Vector, Vector, lambda e, a, b: e.builder.fsub(a, b))
_operator(operator.mul, Vector, Vector, lambda e, a, b: e.builder.fmul(a, b))
_operator(operator.truediv, Vector, Vector, lambda e, a, b: e.builder.fdiv(a, b))


@intrinsic
def load(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return Emitter(builder).load(args[0], context.get_value_type(signature.return_type))

    return Vector(address.dtype)(address), emit


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    return types.void(address, Vector(address.dtype)), emitting(Emitter.store)


@intrinsic
def prefetch_cells(_: Any, corner: Any, size: Any, pitches: Any) -> Any:
    """Fetch a block of (rows, columns, floats), whose rows and columns lie ``pitches`` apart."""

    def emit(e: Emitter, corner: Any, size: Any, pitches: Any) -> None:
        rows, columns, floats = cgutils.unpack_tuple(e.builder, size)
        down, across = cgutils.unpack_tuple(e.builder, pitches)
        with e.loop(rows) as i, e.loop(columns) as j:
            cell = e.at(e.at(corner, e.times(i, down)), e.times(j, across))
            with e.loop(e.builder.udiv(floats, e.index(LINE))) as line:
                e.prefetch(e.at(cell, e.times(line, LINE)))

    return types.void(corner, size, pitches), emitting(emit)


@intrinsic
def load_wide(_: Any, address: Any) -> Any:
    """Half as many float32 values as ``load`` takes, as a float64 vector."""
    return Vector(types.float64)(address), emitting(
        lambda e, at: e.builder.fpext(e.load(at, _HALF), _DOUBLES)
    )


@intrinsic
def store_narrow(_: Any, address: Any, value: Any) -> Any:
    """Store a float64 vector as float32."""
    return types.void(address, value), emitting(
        lambda e, at, v: e.store(at, e.builder.fptrunc(v, _HALF))
    )


@intrinsic
def splat_wide(_: Any, scalar: Any) -> Any:
    return Vector(types.float64)(types.float64), emitting(lambda e, value: e.splat(value, _DOUBLES))


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """A float32 vector with ``scalar`` in every lane."""
    return Vector(types.float32)(types.float32), emitting(Emitter.splat)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return a(a, a, a, a), emitting(Emitter.where_greater)


def _any_lane(comparison: str) -> Any:
    """Whether a comparison holds in any lane. It holds for NaN."""

    def emit(e: Emitter, a: Any, b: Any) -> Any:
        lanes = e.builder.fcmp_unordered(comparison, a, b)
        mask = e.builder.bitcast(lanes, ir.IntType(a.type.count))
        return e.builder.icmp_unsigned("!=", mask, mask.type(0))

    return intrinsic(lambda _, a, b: (types.boolean(a, a), emitting(emit)))


def _unary(name: str) -> Any:
    return intrinsic(lambda _, a: (a(a), emitting(lambda e, value: e.call(name, value))))


def _binary(body: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (a(a, a), emitting(body)))


sqrt, absolute = _unary("sqrt"), _unary("fabs")
any_greater, any_unequal = _any_lane(">"), _any_lane("!=")
maximum = _binary(lambda e, a, b: e.where_greater(a, b, a, b))
minimum = _binary(lambda e, a, b: e.where_greater(b, a, a, b))
