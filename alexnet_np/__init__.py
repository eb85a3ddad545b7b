"""Caffe's AlexNet in NumPy and numba: show it stimuli, record its units, ask what drives them."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .kernels.threads import set_threads
    from .network import Network, load
    from .preprocessing import preprocess

__version__ = "0.1.0"
__all__ = ["Network", "load", "preprocess", "set_threads"]

# Imported on first use: `run.py` must mend the path first, and `--help` must not wait for numba.
_HOMES = {
    "Network": "network",
    "load": "network",
    "preprocess": "preprocessing",
    "set_threads": "kernels.threads",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
