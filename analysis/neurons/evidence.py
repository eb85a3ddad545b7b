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
    # Taking out each row's mean leaves a regression on the columns alone.
    table = np.c_[np.eye(column.max() + 1)[column], means]
    row_sums = np.zeros((row.max() + 1, table.shape[1]))
    np.add.at(row_sums, row, table)
    table -= (row_sums / np.bincount(row)[:, None])[row]
    design, within = table[:, :-1], table[:, -1]
    effects, _, rank, _ = np.linalg.lstsq(design.T @ design, design.T @ within, rcond=1e-9)
    explained = design @ effects
    if (repeated := count > 1).any():
        freedom = (count[repeated] - 1).sum()
        pooled = (count[repeated] - 1) @ variance[repeated] / freedom
        noise = pooled * np.mean(1 / count[rows, columns])
    else:
        freedom = len(means) - len(row_sums) - rank
        noise = ((within - explained) ** 2).sum() / max(freedom, 1)
    if not rank or not freedom:
        return np.nan
    rounding = 1e-20 * np.mean(means**2) or 1.0
    return float(fdtrc(rank, freedom, explained @ explained / rank / max(noise, rounding)))


def shuffled_fits(responses: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """The best correlation with any row of ``predictions``, for each shuffle of the responses."""
    rng, centred = np.random.default_rng(0), responses - responses.mean()
    shuffled = rng.permuted(np.tile(centred / np.linalg.norm(centred), (_SHUFFLES, 1)), axis=1)
    models = predictions - predictions.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ms,ms->m", models, models))
    lengths[lengths <= 1e-6 * predictions.max(axis=1)] = np.inf  # flat, to float32
    return np.asarray((shuffled.astype(np.float32) @ models.T / lengths).max(axis=1), float)


def beats_shuffles(r: float, shuffled: np.ndarray) -> bool:
    fit, chance = (np.arctanh(np.clip(values, -1 + 1e-9, 1 - 1e-9)) for values in (r, shuffled))
    return bool(fit > chance.mean() + _LEAST_SDS * chance.std())
