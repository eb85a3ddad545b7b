"""The neurons together against each layer: explained variance and representational similarity."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from alexnet_np.kernels import threads
from stimuli.sources import spread

from ..running.statistics import TIE, interval, ranks, resampled_sums
from .ceiling import varies

#: Dissimilarities grow with the square of the stimuli, so beyond this many a spread of them serves.
MOST_COMPARED = 3000
LEAST_NEURONS, LEAST_STIMULI = 3, 4


def explained_variance(r: np.ndarray, reliability: np.ndarray) -> dict[str, Any]:
    """From held-out correlations (neurons, layers). Each has a 95% bootstrap interval over neurons.

    ``explained`` is the mean of r squared, with the sign of r so that noise gives 0.
    ``explained_norm`` is its sum over the sum of the reliabilities. A mean of ratios would be ruled
    by the least reliable neurons.
    """
    explained, is_scored = r * abs(r), ~np.isnan(r[:, 0])
    variables = {}
    for name, whole in ("explained", np.ones(len(r))), ("explained_norm", reliability):
        kept = is_scored & ~np.isnan(whole)
        estimates = _ratio(explained[kept], whole[kept])
        for end, values in zip(("", "_low", "_high"), estimates, strict=True):
            variables[name + end] = "model_layer", values
    return variables


def _ratio(parts: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The ratio of sums, and its interval. NaN if the whole is not clearly above 0."""
    estimates, count = np.full((3, parts.shape[1]), np.nan), len(whole)
    if not count:
        return estimates
    sums = resampled_sums(np.c_[parts, whole])
    if interval(sums[:, -1])[0] > 0:
        estimates[0] = parts.sum(axis=0) / whole.sum()
        if count >= LEAST_NEURONS:
            ratios = sums[:, :-1] / sums[:, -1:].clip(1e-12)
            estimates[1:] = interval(ratios)
    return estimates


def similarity(
    mean: np.ndarray, sem: np.ndarray, layers: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Spearman's correlation of the neurons' dissimilarities with each layer's, with a ceiling.

    The dissimilarity of two stimuli is 1 less the correlation of their patterns: across a layer's
    units, or across the neurons that saw both. Each unit and each neuron is z-scored first. The
    stimuli are those that at least half of the neurons saw.

    Args:
        mean: (neurons, stimuli), with NaN.
        sem: the standard errors of those means; NaN without repeats.
        layers: each (stimuli, units).
    """
    is_active = np.array([varies(means) for means in mean], bool)
    viewers = (~np.isnan(mean[is_active])).sum(axis=0)
    stimuli = np.flatnonzero(viewers >= max(LEAST_NEURONS, is_active.sum() / 2))
    stimuli = stimuli[spread(len(stimuli), MOST_COMPARED)]
    rsa, ceiling = np.full((2, len(layers)), np.nan)
    if len(stimuli) >= LEAST_STIMULI:
        means, errors = (x[is_active][:, stimuli].T for x in (mean, sem))
        pairs = np.triu(~np.isnan(_pattern_correlations(_z_scored(means))), 1)

        def ranked(patterns: np.ndarray) -> np.ndarray:
            # A stimulus that gives all units the same response is like no other.
            return _standard_ranks(np.nan_to_num(_pattern_correlations(_z_scored(patterns))[pairs]))

        if pairs.any():
            halves = _halves(means, errors)
            patterns = itertools.chain([means], (x[stimuli] for x in layers.values()), halves)
            each = threads.stream(ranked, patterns)  # one stream, so that no thread waits
            neural = next(each)
            rsa[:] = [neural @ next(each) for _ in layers]
            if of_halves := list(each):
                between = max(float(of_halves[0] @ of_halves[1]), 0)
                ceiling[:] = np.sqrt(2 * between / (1 + between))  # after Spearman and Brown
    return {
        "rsa": ("model_layer", rsa),
        "rsa_ceiling": ("model_layer", ceiling),
        "rsa_stimuli": len(stimuli),
    }


def _z_scored(patterns: np.ndarray) -> np.ndarray:
    """Without the columns that never vary. NaN stays."""
    low, high = np.fmin.reduce(patterns), np.fmax.reduce(patterns)
    varying = patterns[:, high - low > TIE * np.maximum(abs(low), abs(high))].astype(float)
    if not varying.size:
        return np.zeros((len(patterns), 1))
    return np.asarray((varying - np.nanmean(varying, axis=0)) / np.nanstd(varying, axis=0))


def _halves(mean: np.ndarray, sem: np.ndarray) -> list[np.ndarray]:
    """Two sets of means with independent noise, as from half of the trials each; or none.

    The arrays are (stimuli, neurons). A mean of one trial takes its neuron's usual error.
    """
    has_error = ~np.isnan(sem)
    if not (has_error.any(axis=0) | np.isnan(mean).all(axis=0)).all():
        return []
    usual = np.sqrt(np.nansum(sem**2, axis=0) / has_error.sum(axis=0).clip(1))
    noise = np.where(has_error, sem, usual) * np.random.default_rng(0).choice([-1, 1], sem.shape)
    return [mean + noise, mean - noise]


def _standard_ranks(values: np.ndarray) -> np.ndarray:
    """With a mean of 0 and a length of 1; NaN if all tie."""
    if not len(values):
        return values
    centred = ranks(values, 0) - (len(values) - 1) / 2
    return np.asarray(centred / (np.linalg.norm(centred) or np.nan))


def _pattern_correlations(patterns: np.ndarray) -> np.ndarray:
    """Between rows, over the columns that both have; NaN with too few, or a constant row."""
    seen = ~np.isnan(patterns)
    centre = np.nansum(patterns, axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
    x = np.where(seen, patterns - centre, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        if seen.all():
            x /= np.linalg.norm(x, axis=1, keepdims=True)
            return np.asarray(x @ x.T)
        weights = seen.astype(float)
        count, sums = weights @ weights.T, x @ weights.T
        variance = x**2 @ weights.T - sums**2 / count
        variance[(count < LEAST_NEURONS) | (variance < 1e-12)] = np.nan
        return np.asarray((x @ x.T - sums * sums.T / count) / np.sqrt(variance * variance.T))
