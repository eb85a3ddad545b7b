"""How kernels are compiled, and for which CPU."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding

# No fastmath: the order of every sum is fixed, so that results repeat bit for bit.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cpu_features() -> list[str]:
    """What numba compiles for, by its documented settings: "+avx2", "-avx512f" and so on."""
    if numba.config.CPU_FEATURES is not None:
        return numba.config.CPU_FEATURES.split(",")
    try:
        features = binding.get_host_cpu_features().flatten().split(",")
    except RuntimeError:  # LLVM cannot tell on this system
        return []
    return [name for name in features if numba.config.ENABLE_AVX or not name.startswith("+avx")]


TRIPLE, CPU_FEATURES = binding.get_process_triple(), _cpu_features()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that Python calls, without the GIL and through the cache."""
    return _cached(numba.njit(**_OPTIONS)(function))


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that keeps the GIL, as handing it over would take longer than the work."""
    return _cached(numba.njit(**_OPTIONS | {"nogil": False})(function))


def _cached(dispatcher: Any) -> Any:
    try:
        from . import cache

        cache.attach(dispatcher)
    except Exception:  # it rests on numba's private API, which any release may change
        _warn_of_no_cache()
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It is cached as part of each caller."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)


@functools.cache
def _warn_of_no_cache() -> None:
    logging.getLogger("alexnet_np").warning(
        f"Compiled code cannot be kept with numba {numba.__version__}, so every run compiles."
    )
