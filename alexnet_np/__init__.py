"""Caffe's AlexNet in NumPy and numba: show it stimuli, record its units, ask what drives them."""

import lazy_loader

from .shadowing import require_ours

__version__ = "0.3.0"

# The names in `__init__.pyi` are imported on first use: `run.py` must set the path first, and
# `--help` must not wait for numba.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_PACKAGES_NEEDED = {
    "ERRORS": ["stimuli", "weights"],
    "Network": ["weights"],
    "load": ["weights"],
    "preprocess": ["stimuli"],
}


def __getattr__(name: str) -> object:
    require_ours(*_PACKAGES_NEEDED.get(name, []))
    return _import(name)
