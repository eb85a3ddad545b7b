"""The joint model of shape and blur, against shape alone, on shapes that neither was fitted to.

Shape alone is baseline + gain x APC. The joint model is that, times
exp(-(log beta - mu_b)^2 / sd_b^2). A response that is NaN was not measured.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from stimuli.blur import serial_blas

from ..curvature import apc
from ..curvature.descriptors import SHAPES, from_outlines
from .measures import BETAS

#: The blur terms that are tried, as exp(mu_b) and sd_b.
PEAKS, WIDTHS = (
    values.ravel().round(6)
    for values in np.meshgrid(np.geomspace(0.0025, 2.56, 21), np.geomspace(0.35, 11.2, 11))
)
#: Among fewer shapes, some of the 65,536 APC models would fit anything.
LEAST_SHAPES = 20
#: Units that lack only a few shapes share one search, in which those stand at the unit's mean.
_NEARLY_ALL = 0.8 * SHAPES
_LEAST_VARIANCE = 1e-6


class ShapeTerms(NamedTuple):
    """Each unit's APC models. -1 stands for no model, and for no fold.

    Attributes:
        models: (units, folds + 1), chosen without each fold of shapes, and last with them all.
        folds: (units, 362), the fold of each shape.
    """

    models: np.ndarray
    folds: np.ndarray

    def of(self, units: slice) -> ShapeTerms:
        return ShapeTerms(self.models[units], self.folds[units])


class Joint(NamedTuple):
    """Each unit's joint fit of shape and blur; NaN if the unit has no APC model.

    Attributes:
        shape_error, joint_error: the root mean square errors on held-out shapes.
        beta_peak, beta_sd: exp(mu_b) and sd_b, fitted to all shapes.
        fitted: (units, shapes, blurs), the joint model's held-out predictions.
    """

    shape_error: np.ndarray
    joint_error: np.ndarray
    beta_peak: np.ndarray
    beta_sd: np.ndarray
    fitted: np.ndarray


def shape_terms(tuning: np.ndarray) -> ShapeTerms:
    """Search the APC models for each row of ``tuning`` (units, 362), a response to each shape."""
    terms = ShapeTerms(np.full((len(tuning), apc.FOLDS + 1), -1), np.full(tuning.shape, -1))
    seen = ~np.isnan(tuning)
    searched = seen | (seen.sum(axis=1, keepdims=True) >= _NEARLY_ALL)
    sharing: dict[bytes, list[int]] = {}
    for unit in np.flatnonzero(seen.sum(axis=1) >= LEAST_SHAPES).tolist():
        sharing.setdefault(searched[unit].tobytes(), []).append(unit)
    searches = []
    for units in map(np.array, sharing.values()):
        shapes = np.flatnonzero(searched[units[0]])
        folds = apc.folds_of(shapes)
        terms.folds[np.ix_(units, shapes)] = folds
        searches += [
            (units, fold, shapes[folds != fold]) for fold in (*np.unique(folds), apc.FOLDS)
        ]

    def search(task: tuple[np.ndarray, int, np.ndarray]) -> None:
        units, fold, training = task
        responses = tuning[np.ix_(units, training)].T
        filled = np.where(np.isnan(responses), np.nanmean(responses, axis=0), responses)
        terms.models[units, fold] = apc.fit(filled, from_outlines(), training, folds=0).model

    with serial_blas():
        threads.each(search, searches)
    return terms


def apc_responses(table: np.ndarray, models: np.ndarray) -> np.ndarray:
    """(models, 362) from ``apc.predictions``; 0 for no model."""
    return np.where(models[:, None] < 0, 0.0, table[models].astype(float))


def joint_fit(
    responses: np.ndarray, betas: np.ndarray, terms: ShapeTerms, table: np.ndarray
) -> Joint:
    """Fit both models without each fold of shapes, and test them on it.

    Both have the same APC term, which was chosen with no regard to blur.

    Args:
        responses: (units, 362, blurs).
        betas: the blur factors. Any below the study's sharpest counts as that.
        terms: from ``shape_terms``.
        table: ``apc.predictions`` for all the shapes.
    """
    exponent = -(
        ((np.log(np.maximum(betas, BETAS[0])) - np.log(PEAKS)[:, None]) / WIDTHS[:, None]) ** 2
    )
    blur_terms = np.exp(exponent - exponent.max(axis=1, keepdims=True))
    no_blur_term = np.ones((1, len(betas)))
    seen = ~np.isnan(responses) & (terms.folds >= 0)[..., None]
    alone, joint = np.full((2, *responses.shape), np.nan)
    for fold in range(apc.FOLDS):
        shape_term = apc_responses(table, terms.models[:, fold])
        is_held_out = (terms.folds == fold)[..., None]
        for held_out, tried in (alone, no_blur_term), (joint, blur_terms):
            _, predicted = _least_squares(responses, seen & ~is_held_out, shape_term, tried)
            np.copyto(held_out, predicted, where=seen & is_held_out)
    best, _ = _least_squares(responses, seen, apc_responses(table, terms.models[:, -1]), blur_terms)
    count = np.where(terms.models[:, -1] < 0, np.nan, seen.sum(axis=(1, 2)))
    errors = (np.sqrt(np.nansum((p - responses) ** 2, axis=(1, 2)) / count) for p in (alone, joint))
    peak, width = (np.where(np.isnan(count), np.nan, grid[best]) for grid in (PEAKS, WIDTHS))
    return Joint(next(errors), next(errors), peak, width, joint)


def _least_squares(
    responses: np.ndarray, training: np.ndarray, x: np.ndarray, blur_terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best blur term, and the predictions with it, kept within the training responses."""
    y, weight = np.where(training, responses, 0), training.astype(float)
    powers = np.stack([np.ones_like(x), x, x**2], axis=1)
    n, sum_x, sum_xx = (powers @ weight @ (blur_terms**2).T).swapaxes(0, 1)
    sum_y, sum_xy = (powers[:, :2] @ y @ blur_terms.T).swapaxes(0, 1)
    n = np.maximum(n, _LEAST_VARIANCE)
    variance, covariance = sum_xx - sum_x**2 / n, sum_xy - sum_x * sum_y / n
    gain = covariance / np.where(variance > _LEAST_VARIANCE, variance, np.inf)
    baseline = (sum_y - gain * sum_x) / n
    best = (baseline * sum_y + gain * sum_xy).argmax(axis=1)  # the sum of squares that it explains
    chosen = np.arange(len(y)), best
    by_shape = baseline[chosen][:, None] + gain[chosen][:, None] * x
    low = y.min(axis=(1, 2), where=training, initial=np.inf, keepdims=True)
    high = y.max(axis=(1, 2), where=training, initial=-np.inf, keepdims=True)
    return best, np.clip(by_shape[..., None] * blur_terms[best][:, None], low, high)
