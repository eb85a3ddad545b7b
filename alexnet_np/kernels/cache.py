"""Where compiled code is kept between runs. This is the only user of numba's private cache API.

numba's own cache writes an index without a lock and watches only the caller's source file. Here
each compiled function is one file, renamed into place, whose name is a hash of all that shaped it.
A cache only saves time, so whatever goes wrong in it means compiling, and never an error.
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

_TRIPLE, _CPU_NAME, _CPU_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()
_log = logging.getLogger("alexnet_np")


def attach(dispatcher: Any) -> None:
    """Give a numba function this cache in the place of its own, which keeps nothing."""
    if isinstance(dispatcher._cache, caching.NullCache):
        dispatcher._cache = _Cache(dispatcher.py_func)


def folder() -> Path:
    """Inside ``weights.cache_folder()``, which the kernels may not import."""
    root = os.environ.get("ALEXNET_NP_CACHE") or "~/.cache/alexnet-np"
    return Path(os.path.expanduser(root), "compiled", _CPU_NAME)


@functools.cache
def _source_digest(package: Path) -> str:
    sources = (path.read_bytes() for path in sorted(package.glob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()


@functools.cache
def _announce() -> None:
    _log.warning("Compiling for this CPU; later runs skip this.")


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Hashed at import, so that an upgrade during a run cannot file old code under a new name.
        packages = Path(__file__).parent, Path(function.__code__.co_filename).parent
        self._sources = [_source_digest(package) for package in packages]

    def load_overload(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._load(*args, **kwargs)
        except Exception:  # absent, damaged (zlib has a checksum), or numba has changed
            _announce()
            return None

    def save_overload(self, *args: Any, **kwargs: Any) -> None:
        with contextlib.suppress(Exception):  # read-only, full, or numba has changed
            self._save(*args, **kwargs)

    def _path(self, signature: Any) -> Path:
        tools = sys.version, numba.__version__, llvmlite.__version__
        settings = numba.config.BOUNDSCHECK, repr(numba.config.OPT)
        key = repr((self._sources, tools, settings, _TRIPLE, _CPU_FEATURES, signature))
        return folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}"

    def _load(self, sig: Any, target_context: Any) -> Any:
        payload = pickle.loads(zlib.decompress(self._path(sig).read_bytes()))
        rtsys.initialize(target_context)  # not refresh(), which spends 0.25 s to ready the compiler
        return compiler.CompileResult._rebuild(target_context, *payload)

    def _save(self, sig: Any, cres: Any) -> None:
        path = self._path(sig)
        partial = path.with_name(f".{uuid.uuid4().hex}")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(zlib.compress(serialize.dumps(cres._reduce()), 1))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
