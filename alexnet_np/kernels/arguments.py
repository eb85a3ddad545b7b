"""Checks that both models make on what a caller gives them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError


def as_array(values: ArrayLike, what: str) -> np.ndarray:
    """``np.asarray``, with a ragged list refused in our words."""
    try:
        return np.asarray(values)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise InputError(f"expected {what} to form one array, but their shapes differ") from None


def as_list(names: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def layer_names(asked: str | Iterable[str], known: Collection[str], model: str) -> list[str]:
    """One name or several, as a list without repeats. Each must be one of ``known``."""
    names = as_list(asked)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{model} has no layer {name!r}; it has {', '.join(known)}")
    if not names:
        raise InputError(f"{model} was asked for no layer; it has {', '.join(known)}")
    return list(dict.fromkeys(names))
