"""Whether a neuron is tuned for shape or for blur, without which no kind of tuning is stated."""

from __future__ import annotations

import numpy as np

#: The level of `p_tuned` below which a neuron is tuned at all.
ALPHA = 0.05
#: That of an effect of shape or of blur. Among hundreds of neurons, 0.05 would pass many.
LEVEL = 0.001
_SHUFFLES = 40
#: With no repeats, an APC fit must beat its shuffles by so many of their SDs, in Fisher's z.
_LEAST_SDS = 4


def p_effect(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> float:
    """The F-test that the columns of a table of stimuli differ, once the rows are allowed for.

    The noise is that between trials. With no repeats it is what rows and columns leave unexplained.
    NaN if there is neither.
    """
    from scipy.special import fdtrc

    rows, columns = np.nonzero(count)
    means = mean[rows, columns]
    row, column = (np.unique(places, return_inverse=True)[1] for places in (rows, columns))
    within = means - (np.bincount(row, means) / np.bincount(row))[row]
    # The residuals are the same either way round, and the factor with fewer levels is quicker.
    many, few = (row, column) if row.max() >= column.max() else (column, row)
    residuals, parameters = _additive_fit(many, few, means)
    explained, rank = within - residuals, parameters - (row.max() + 1)
    if (repeated := count > 1).any():
        freedom = (count[repeated] - 1).sum()
        pooled = (count[repeated] - 1) @ variance[repeated] / freedom
        noise = pooled * np.mean(1 / count[rows, columns])
    else:
        freedom = len(means) - parameters
        noise = residuals @ residuals / max(freedom, 1)
    if not rank or not freedom:
        return np.nan
    rounding = 1e-20 * np.mean(means**2) or 1.0
    return float(fdtrc(rank, freedom, explained @ explained / rank / max(noise, rounding)))


def _additive_fit(first: np.ndarray, second: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
    """The residuals of a sum of two factors' effects, and the number of its free parameters."""
    # Taking out the first factor's means leaves a regression on the second alone.
    table = np.c_[np.eye(second.max() + 1)[second], y]
    sums = np.zeros((first.max() + 1, table.shape[1]))
    np.add.at(sums, first, table)
    table -= (sums / np.bincount(first)[:, None])[first]
    design, within = table[:, :-1], table[:, -1]
    effects, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ within, rcond=1e-9)
    return within - design @ effects, len(sums) + int(rank)


def standardised_models(predictions: np.ndarray) -> np.ndarray:
    """Each row with a mean of 0 and a length of 1; or all 0, if it is flat to float32."""
    models = predictions - predictions.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ms,ms->m", models, models))
    lengths[lengths <= 1e-6 * predictions.max(axis=1)] = np.inf
    models /= lengths[:, None]
    return np.asarray(models)


def shuffled_fits(responses: np.ndarray, models: np.ndarray) -> np.ndarray:
    """The best correlation with any of the ``standardised_models``, for each shuffle."""
    rng, centred = np.random.default_rng(0), responses - responses.mean()
    shuffled = rng.permuted(np.tile(centred / np.linalg.norm(centred), (_SHUFFLES, 1)), axis=1)
    return np.asarray((shuffled.astype(np.float32) @ models.T).max(axis=1), float)


def beats_shuffles(r: float, shuffled: np.ndarray) -> bool:
    fit, chance = (np.arctanh(np.clip(values, -1 + 1e-9, 1 - 1e-9)) for values in (r, shuffled))
    return bool(fit > chance.mean() + _LEAST_SDS * chance.std())
