"""Statistics that several experiments use."""

from __future__ import annotations

import numpy as np


def ranks(values: np.ndarray, tie: float) -> np.ndarray:
    """Ranks from 0, where values that lie within ``tie`` of a neighbour share their mean rank."""
    order = np.argsort(values)
    group = np.r_[0, np.cumsum(np.diff(values[order]) > tie)]
    shared = np.bincount(group, np.arange(len(values))) / np.bincount(group)
    return shared[group][np.argsort(order)]


def spearman(a: np.ndarray, b: np.ndarray, tie: float = 0) -> float:
    """The rank correlation; NaN if either side is constant or holds NaN, as in SciPy."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    if len(a) < 2 or np.isnan(a).any() or np.isnan(b).any():
        return np.nan
    x, y = (ranks(values, tie) - (len(values) - 1) / 2 for values in (a, b))
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else np.nan
