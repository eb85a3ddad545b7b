"""Aligned arrays, and scratch space that each thread keeps between calls."""

from __future__ import annotations

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE = 64
#: A core reads main memory fastest from about this many places in turn, left to its own prefetcher.
STREAMS = 8
_KEPT_BYTES = 64 << 20  # one huge image should not pin its buffers for good
#: The purpose of the running kernel's main room. A thread runs one at a time, so all share it.
WORK = "work"
_thread = threading.local()
_NOTHING = (np.empty(0, np.uint8),) * 2


def round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """A zeroed array that starts on a cache line."""
    raw = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def read_only(array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """A C-ordered view that cannot be written, so a kernel compiles once wherever it came from."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def scratch(
    purpose: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32, sharers: int = 1
) -> np.ndarray:
    """An aligned array with stale contents, valid until this thread asks for ``purpose`` again.

    Fresh memory costs a page fault for each page, which is more than most layers cost. An array
    that holds the work of several threads, its ``sharers``, is kept up to that many times the size.
    """
    kept = _thread.__dict__
    buffer, latest = kept.get(purpose, _NOTHING)
    if latest.shape == shape and latest.dtype == dtype:
        return latest
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if buffer.size < size:
        if size > _KEPT_BYTES * sharers:
            return aligned(shape, dtype)
        buffer = aligned((size,), np.uint8)
    kept[purpose] = buffer, (array := np.ndarray(shape, dtype, buffer))
    return array
