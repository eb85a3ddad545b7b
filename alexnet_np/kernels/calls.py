"""Calls of kernels that wait in a queue, and then run one after another without the GIL.

A kernel drives Python out of the CPU's cache, so that the next call holds the GIL several times as
long. Noting many calls at once is quick, and no thread need wait for the GIL between them.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import threads
from .jit import brief_kernel, kernel
from .memory import scratch
from .vector import pointer

#: Makes the error to raise if a kernel returns False. None for a kernel that returns nothing.
Failure = Callable[[], Exception] | None

_MOST_CALLS = 64  # Ctrl-C waits for them
#: A call's row of words: its kernel's address, the answer on which to stop, the address of the
#: code that unpacks its arguments, and those.
_KERNEL, _STOP_ON, _UNPACKER, _ARGUMENTS = range(4)
_WORDS = 128
_RAISED = -1
_UNPACK = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t.as_pointer()])
#: Compiled code, by its kernel and the ``_code`` of its arguments' types.
_addresses: dict[tuple[Any, int], int] = {}


class Work(NamedTuple):
    """One kernel's job, in shares. The thread that takes a share asks for its ``arguments``."""

    kernel: Any
    arguments: Callable[[Any], tuple[Any, ...]]
    shares: Sequence[Any]

    def run(self) -> bool:
        """Whether the kernel returned True for every share."""
        return threads.every(lambda share: self.kernel(*self.arguments(share)), self.shares)


class Calls:
    """One thread's queue. Arrays must not be read or changed in Python until it has ``run``."""

    def __init__(self) -> None:
        self._table = scratch("calls", (_MOST_CALLS, _WORDS), np.intp)
        #: The table has only the addresses of arrays, so this keeps them alive.
        self._waiting: list[tuple[int, Failure, tuple[Any, ...]]] = []

    def add(self, failure: Failure, kernel: Any, *arguments: Any) -> None:
        """Queue a call whose arguments are arrays and numbers."""
        code = _note(self._table, len(self._waiting), arguments)
        address = _addresses.get((kernel, code)) or _address(kernel, code, arguments)
        self._waiting.append((address, failure, arguments))
        if len(self._waiting) == _MOST_CALLS:
            self.run()

    def add_work(self, failure: Callable[[], Exception], work: Work) -> None:
        """Queue it or, if it is for several threads, do it now."""
        if len(work.shares) == 1:
            self.add(failure, work.kernel, *work.arguments(work.shares[0]))
        else:
            self.run()
            if not work.run():
                raise failure()

    def run(self) -> None:
        """Make the calls in order. The first that fails raises its error, and the rest are lost."""
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        heads = [(address, 0 if failure else _RAISED) for address, failure, _ in waiting]
        self._table[: len(waiting), :_UNPACKER] = heads
        done, answer = _run(self._table, len(waiting))
        if answer == _RAISED:
            raise MemoryError("a kernel could not allocate its own room")  # none raises otherwise
        if done < len(waiting) and (failure := waiting[done][1]):
            raise failure()


def _code(kinds: Sequence[Any]) -> int:
    return zlib.crc32(", ".join(map(str, kinds)).encode())


def _address(kernel: Any, code: int, arguments: tuple[Any, ...]) -> int:
    """That of the kernel's own code, as numba finds it for a function that is passed as a value."""
    kinds = tuple(map(numba.typeof, arguments))
    assert _code(kinds) == code, kinds
    kernel.compile(kinds)
    compiled = kernel.overloads[kinds]
    address: int = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    assert address, kernel
    _addresses[kernel, code] = address
    return address


def _unpacker(context: Any, module: Any, kinds: Sequence[Any], packed: Any) -> Any:
    """A function that makes the call in a row, and returns its answer or _RAISED."""
    function = ir.Function(module, _UNPACK, module.get_unique_name("unpack"))
    function.linkage = "internal"
    builder, (row,) = ir.IRBuilder(function.append_basic_block()), function.args
    arguments = builder.bitcast(cgutils.gep_inbounds(builder, row, _ARGUMENTS), packed.as_pointer())
    values = cgutils.unpack_tuple(builder, builder.load(arguments))
    # A word that starts as 0 has room for either answer: a boolean, or None's null pointer.
    form = context.call_conv.get_function_type(types.intp, kinds)
    callee = builder.inttoptr(builder.load(row), form.as_pointer())
    status, answer = context.call_conv.call_function(builder, callee, types.intp, kinds, values)
    builder.ret(builder.select(status.is_error, cgutils.intp_t(_RAISED), answer))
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
        assert context.get_abi_sizeof(packed.type) <= (_WORDS - _ARGUMENTS) * np.intp().itemsize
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


@brief_kernel
def _note(table: np.ndarray, number: int, arguments: tuple[Any, ...]) -> int:
    return _pack(pointer(table) + number * _WORDS, arguments)


@kernel
def _run(table: np.ndarray, count: int) -> tuple[int, int]:
    """The number of calls that succeeded, and the answer of the next."""
    for number in range(count):
        answer = _call(pointer(table) + number * _WORDS)
        if answer == _RAISED or answer == table[number, _STOP_ON]:
            return number, answer
    return count, 0
