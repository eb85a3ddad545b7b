"""Arrays of parameters that nobody can edit, so that a network's hash stays true."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .errors import WeightsError


class _Seal:
    """Owns an array, and lends it for reading only. A flag could just be set back."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values
        address, read_only = values.ctypes.data, True
        self.__array_interface__ = values.__array_interface__ | {"data": (address, read_only)}


def seal(values: np.ndarray) -> np.ndarray:
    """Make finite float32 values read-only without a copy. The caller must keep no other view."""
    return np.asarray(_Seal(values))


def sealed(values: ArrayLike, what: str) -> np.ndarray:
    """``values`` as read-only float32: a copy, unless they are sealed already."""
    if isinstance(values, np.ndarray) and values.dtype == np.float32:
        owner = values.base
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, _Seal):
            return values
    try:
        with np.errstate(over="ignore"):
            copy = np.asarray(values).astype(np.float32, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise WeightsError(f"expected {what} to be an array of real numbers") from None
    if not all_finite(copy):
        raise WeightsError(f"expected {what} to be finite in float32, but got NaN or infinity")
    return seal(copy)


def all_finite(values: np.ndarray) -> bool:
    """Whether there is no NaN or infinity, found without an array of flags."""
    return bool(np.isfinite([values.min(initial=0), values.max(initial=0)]).all())
