"""Statistics that several experiments use."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

#: Differences below this share of a layer's largest response are rounding, and count as ties.
TIE = 1e-5
#: The number of resamples in a bootstrap.
RESAMPLES = 2000


def ranks(values: np.ndarray, tie: float) -> np.ndarray:
    """Ranks from 0, where values that lie within ``tie`` of a neighbour share their mean rank."""
    order = np.argsort(values)
    group = np.r_[0, np.cumsum(np.diff(values[order]) > tie)]
    shared = np.bincount(group, np.arange(len(values))) / np.bincount(group)
    ranked = np.empty(len(values))
    ranked[order] = shared[group]
    return ranked


def spearman(a: np.ndarray, b: np.ndarray, tie: float = 0) -> float:
    """The rank correlation; NaN if either side is constant or holds NaN, as in SciPy."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    if len(a) < 2 or np.isnan(a).any() or np.isnan(b).any():
        return np.nan
    x, y = (ranks(values, tie) - (len(values) - 1) / 2 for values in (a, b))
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else np.nan


def is_flat(values: np.ndarray, share: float) -> np.ndarray:
    """Whether each column's range is within this share of its size."""
    return np.asarray(np.ptp(values, axis=0) <= share * abs(values).max(axis=0))


def standardised(values: np.ndarray, flat: float) -> np.ndarray:
    """Each column with a mean of 0 and a length of 1; or all 0, if it ``is_flat``."""
    centred = values - values.mean(axis=0)
    return centred / np.where(is_flat(values, flat), np.inf, np.linalg.norm(centred, axis=0))


def pearson(a: np.ndarray, b: np.ndarray, flat: float) -> np.ndarray:
    """The correlation of each column of ``a`` with that of ``b``; 0 where either ``is_flat``."""
    x, y = (standardised(values.astype(float), flat) for values in (a, b))
    return np.asarray((x * y).sum(axis=0).clip(-1, 1))


def rank_p(value: ArrayLike, controls: ArrayLike) -> np.ndarray:
    """The exact one-sided p-value that a value exceeds its controls, which lie along the last axis.

    It is the value's rank from the top, over the number ranked. A tie counts against the value, and
    a control that is NaN is left out. A value that is NaN, or has no control, gets NaN.

    >>> float(rank_p(6, [0, 3, 1, 6]))
    0.4
    """
    values, others = np.asarray(value, float), np.asarray(controls, float)
    count = (~np.isnan(others)).sum(axis=-1)
    p = (1 + (others >= values[..., None]).sum(axis=-1)) / (1 + count)
    return np.where(np.isnan(values) | (count == 0), np.nan, p)


def holm(p: ArrayLike) -> np.ndarray:
    """A family of p-values after Holm's correction. NaN is no member of the family.

    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    values = np.array(p, float)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values[order] = np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return values


def interval(resampled: np.ndarray, axis: int = 0) -> np.ndarray:
    """The two ends of the 95% interval of a statistic, from its values in many resamples."""
    return np.asarray(np.quantile(resampled, [0.025, 0.975], axis=axis))


def resampled_sums(values: np.ndarray) -> np.ndarray:
    """The sums (resamples, columns) of rows that are drawn with replacement, from a fixed seed.

    It holds one resample at a time, so it suits many rows.
    """
    rng, count = np.random.default_rng(0), len(values)
    return np.array([values[rng.integers(count, size=count)].sum(axis=0) for _ in range(RESAMPLES)])


def resampled_counts(rng: np.random.Generator, size: int, resamples: int = RESAMPLES) -> np.ndarray:
    """How often each item is drawn (resamples, size), for a statistic that takes weights."""
    return rng.multinomial(size, np.full(size, 1 / size), resamples)
