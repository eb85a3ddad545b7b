"""Folds of stimuli, and the score of predictions that were made without them."""

from __future__ import annotations

import numpy as np

from ..running.statistics import pearson

FOLDS = 5
#: The least that a fold holds, on average.
LEAST_GROUPS, LEAST_STIMULI = 2, 4
_CONSTANT = 1e-12  # a range within this share of the values is the rounding of float64


def deal(groups: np.ndarray) -> np.ndarray | None:
    """Each stimulus's fold, from 0, with every group kept whole. None if there are too few.

    The groups are shuffled, always alike, and dealt from the largest down.
    """
    _, first, group, sizes = np.unique(groups, True, True, True)
    count = min(FOLDS, len(sizes) // LEAST_GROUPS, len(groups) // LEAST_STIMULI)
    if count < 2:
        return None
    # By order of appearance, as the groups' own numbers depend on what other neurons saw.
    shuffled = np.random.default_rng(0).permutation(len(sizes))[first.argsort().argsort()]
    return (np.lexsort((shuffled, -sizes)).argsort() % count)[group]


def correlation(predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Pearson's r down each column, where ``observed`` is not NaN; 0 if either side is constant."""
    seen = ~np.isnan(observed)
    count = seen.sum(axis=0).clip(1)
    # A value at its column's mean adds nothing to a correlation.
    a, b = (
        np.where(seen, x, np.where(seen, x, 0).sum(axis=0, dtype=float) / count)
        for x in (predicted, observed)
    )
    return pearson(a, b, flat=_CONSTANT)


def held_out_score(predicted: np.ndarray, observed: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The mean over folds of each column's correlation, weighted by the stimuli that it has there.

    One correlation over all folds would average below 0 for noise, as a fold's mean is high just
    when the mean that was fitted without it is low.
    """
    parts = [folds == fold for fold in np.unique(folds)]
    scores = [correlation(predicted[part], observed[part]) for part in parts]
    weights = [(~np.isnan(observed[part])).sum(axis=0) for part in parts]
    return np.asarray(np.average(scores, axis=0, weights=weights))
