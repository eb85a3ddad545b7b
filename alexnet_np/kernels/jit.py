"""How kernels are compiled, and where the machine code is kept.

numba's own cache writes an index without a lock and watches only the caller's source file. Here
each compiled function is one file, renamed into place, whose name is a hash of all that shaped it.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, registry, serialize
from numba.core.runtime import rtsys

TRIPLE, CPU_NAME, CPU_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()

# No fastmath: the order of every sum is fixed, so that results repeat bit for bit.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial function that Python calls, without the GIL and through the cache."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It is cached as part of each caller."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)


@functools.cache
def _source_digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


@functools.cache
def _announce() -> None:
    logging.getLogger("alexnet_np").warning("Compiling for this CPU; later runs skip this.")


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Hashed at import, so that an upgrade during a run cannot file old code under a new name.
        folders = Path(__file__).parent, Path(function.__code__.co_filename).parent
        self._sources = [_source_digest(folder) for folder in folders]

    def _path(self, signature: Any) -> Path:
        tools = sys.version, numba.__version__, llvmlite.__version__
        settings = numba.config.BOUNDSCHECK, repr(numba.config.OPT)
        key = repr((self._sources, tools, settings, TRIPLE, CPU_FEATURES, signature))
        root = os.environ.get("ALEXNET_NP_CACHE") or "~/.cache/alexnet-np"
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"
        return Path(os.path.expanduser(root), "compiled", CPU_NAME, name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            payload = pickle.loads(zlib.decompress(self._path(sig).read_bytes()))
        except (OSError, zlib.error):  # zlib's checksum turns a damaged file into a miss
            _announce()
            return None
        rtsys.initialize(target_context)  # not refresh(), which spends 0.25 s to ready the compiler
        return compiler.CompileResult._rebuild(target_context, *payload)

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig)
        partial = path.with_name(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # read-only or full: run without a cache
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(zlib.compress(serialize.dumps(cres._reduce()), 1))
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
