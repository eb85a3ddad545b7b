"""A table of calls in machine words, and the kernel with which threads work through it.

A row has the address of a kernel's compiled code, its arguments, and a little function that passes
them. So no kernel is compiled twice, and Python need not come between two of them.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import brief_kernel, kernel
from .vector import Emitter, emitting, pointer

#: A row's words. The caller writes the first HEAD of them: the kernel's address, the answer that
#: means failure, and the number of rows that must be done first.
_KERNEL, _FAILURE, _AFTER, _UNPACKER, _ARGUMENTS = range(5)
HEAD, WORDS = _UNPACKER, 128
#: The answer of a kernel that raised an error.
RAISED = -1
#: The words that the threads share: the rows taken and those done, and what stopped them, if any.
_TAKEN, _DONE, FAILED_ROW, ANSWER = range(4)
_UNPACK = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t.as_pointer()])
#: Compiled code, by its kernel and the ``_code`` of its arguments' types.
_addresses: dict[tuple[Any, int], int] = {}


def note(table: np.ndarray, row: int, kernel: Any, arguments: tuple[Any, ...]) -> int:
    """Write a call's arrays and numbers into a row, and return the address of its kernel.

    The row does not keep the arrays alive.
    """
    code = _note(table, row, arguments)
    return _addresses.get((kernel, code)) or _address(kernel, code, arguments)


def fresh_progress() -> np.ndarray:
    return np.array([0, 0, -1, 0], np.intp)


def _code(kinds: Sequence[Any]) -> int:
    return zlib.crc32(", ".join(map(str, kinds)).encode())


def _address(kernel: Any, code: int, arguments: tuple[Any, ...]) -> int:
    """The address of a kernel's code, as numba finds it for a function passed as a value."""
    kinds = tuple(map(numba.typeof, arguments))
    assert _code(kinds) == code, kinds
    kernel.compile(kinds)
    compiled = kernel.overloads[kinds]
    address: int = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    assert address, kernel
    _addresses[kernel, code] = address
    return address


def _unpacker(context: Any, module: Any, kinds: Sequence[Any], packed: Any) -> Any:
    """A function that makes the call in a row, and returns its answer or RAISED."""
    function = ir.Function(module, _UNPACK, module.get_unique_name("unpack"))
    function.linkage = "internal"
    builder, (row,) = ir.IRBuilder(function.append_basic_block()), function.args
    arguments = builder.bitcast(cgutils.gep_inbounds(builder, row, _ARGUMENTS), packed.as_pointer())
    values = cgutils.unpack_tuple(builder, builder.load(arguments))
    # A word that starts as 0 has room for either answer: a boolean, or None's null pointer.
    form = context.call_conv.get_function_type(types.intp, kinds)
    address = builder.load(cgutils.gep_inbounds(builder, row, _KERNEL))
    callee = builder.inttoptr(address, form.as_pointer())
    status, answer = context.call_conv.call_function(builder, callee, types.intp, kinds, values)
    builder.ret(builder.select(status.is_error, cgutils.intp_t(RAISED), answer))
    return function


@intrinsic
def _pack(_: Any, row: Any, arguments: Any) -> Any:
    """Write arguments and their unpacker into a row, and return the ``_code`` of their types."""
    kinds = tuple(arguments)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row, values = args[0], cgutils.unpack_tuple(builder, args[1])
        for i, kind in enumerate(kinds):
            if isinstance(kind, types.Array):  # numba's count of its owners ends with this call
                array = context.make_array(kind)(context, builder, values[i])
                array.meminfo = cgutils.get_null_value(array.meminfo.type)
                values[i] = array._getvalue()
        packed = cgutils.make_anonymous_struct(builder, values)
        assert context.get_abi_sizeof(packed.type) <= (WORDS - _ARGUMENTS) * np.intp().itemsize
        unpacker = _unpacker(context, builder.module, kinds, packed.type)
        place, room = (cgutils.gep_inbounds(builder, row, at) for at in (_UNPACKER, _ARGUMENTS))
        builder.store(builder.ptrtoint(unpacker, cgutils.intp_t), place)
        builder.store(packed, builder.bitcast(room, packed.type.as_pointer()))
        return cgutils.intp_t(_code(kinds))

    return types.intp(row, arguments), emit


@intrinsic
def _call(_: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        unpacker = builder.load(cgutils.gep_inbounds(builder, args[0], _UNPACKER))
        return builder.call(builder.inttoptr(unpacker, _UNPACK.as_pointer()), args)

    return types.intp(row), emit


@intrinsic
def _count(_: Any, counter: Any) -> Any:
    """Add 1, and return what was there. Whoever reads that sees all that this thread wrote."""

    def emit(e: Emitter, counter: Any) -> Any:
        return e.builder.atomic_rmw("add", counter, e.index(1), "acq_rel")

    return types.intp(counter), emitting(emit)


@intrinsic
def _read(_: Any, counter: Any) -> Any:
    size = np.intp().itemsize
    return types.intp(counter), emitting(lambda e, at: e.builder.load_atomic(at, "acquire", size))


@intrinsic
def _give_way(_: Any) -> Any:
    """Let any other thread have this core."""

    def emit(e: Emitter) -> None:
        form = ir.FunctionType(cgutils.int32_t, [])
        e.builder.call(cgutils.get_or_insert_function(e.builder.module, form, "sched_yield"), [])

    return types.void(), emitting(emit)


@brief_kernel
def _note(table: np.ndarray, row: int, arguments: tuple[Any, ...]) -> int:
    return _pack(pointer(table) + row * WORDS, arguments)


@kernel
def work_through(table: np.ndarray, rows: int, progress: np.ndarray) -> None:
    """Take the next row and make its call, until none is left. After a failure, none is made.

    A thread waits only for rows that others have taken, so any number of them may come, or none.
    """
    while True:
        row = _count(pointer(progress) + _TAKEN)
        if row >= rows:
            return
        while _read(pointer(progress) + _DONE) < table[row, _AFTER]:
            _give_way()  # waking from a sleep would take as long as a lone image's layer
        if _read(pointer(progress) + FAILED_ROW) < 0:
            answer = _call(pointer(table) + row * WORDS)
            if answer == RAISED or answer == table[row, _FAILURE]:
                progress[FAILED_ROW], progress[ANSWER] = row, answer
        _count(pointer(progress) + _DONE)
