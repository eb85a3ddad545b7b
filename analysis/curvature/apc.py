"""The angular position and curvature (APC) model, fitted by trying a grid of 65,536.

A model's response to a shape is the maximum, over the shape's boundary elements (a, c), of
exp((cos(a - mu_a) - 1) / sd_a - (c - mu_c)^2 / (2 sd_c^2)), with sd_a in radians and not squared.
That is the form in the code of Pospisil, Pasupathy & Bair (eLife 7:e38242, 2018).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli.blur import serial_blas
from stimuli.pasupathy import rotated_shapes

from ..running.statistics import is_flat, pearson, standardised
from . import table
from .descriptors import SHAPES, Descriptors

#: The values of each parameter. Models are numbered through them, with the last varying fastest.
GRID = {
    "mu_c": np.linspace(-0.5, 1, 16).round(9),
    "sd_c": np.geomspace(0.01, 0.98, 16),
    "mu_a_deg": np.arange(16) * 22.5,
    "sd_a_deg": np.geomspace(23, 171, 16),
}
MODELS = 16**4
FOLDS = 5
#: Values whose range is within this share of their size are flat: float32 cannot tell them apart.
_FLAT = 1e-6
#: A model with less of its variance among a fold's training shapes has nothing to be fitted on.
_LEAST_VARIANCE = 1e-4
_NEGLIGIBLE = 1e-20  # of a model's peak; smaller numbers would make float32 slow
_MODELS_AT_ONCE, _UNITS_AT_ONCE = 256, 256


class Fit(NamedTuple):
    """The best APC model of each unit, in arrays (units,). A flat unit has NaN, and model -1.

    Attributes:
        r: Pearson's correlation with the best model.
        model: that model's number, for ``parameters`` and as a row of ``predictions``.
        cv_r: the correlation with held-out predictions; NaN if there was no cross-validation.
    """

    r: np.ndarray
    model: np.ndarray
    cv_r: np.ndarray


def parameters(models: ArrayLike) -> dict[str, np.ndarray]:
    """The ``mu_c``, ``sd_c``, ``mu_a_deg`` and ``sd_a_deg`` of models, and NaN for model -1.

    Args:
        models: the models' numbers, as ``fit`` gives them.

    >>> parameters([0, -1])["sd_a_deg"].tolist()
    [23.0, nan]
    """
    numbers = np.asarray(models)
    places = np.unravel_index(np.maximum(numbers, 0), [len(values) for values in GRID.values()])
    return {
        name: np.where(numbers < 0, np.nan, values[place])
        for (name, values), place in zip(GRID.items(), places, strict=True)
    }


def predictions(descriptors: Descriptors, shapes: ArrayLike | None = None) -> np.ndarray:
    """What every model predicts.

    Args:
        descriptors: the shapes' boundary elements.
        shapes: indices in ``stimuli.shapes``, in any order and perhaps repeated; by default all.

    Returns:
        float32 (65536, shapes). Each model is scaled to a peak of 1 among these shapes.
    """
    rows = descriptors.rows(_checked(shapes)).T
    mu_c, sd_c, mu_a, sd_a = (values[:, None, None] for values in GRID.values())
    offset = np.radians(descriptors.angle_deg[rows] - mu_a[:, None])
    angular = np.exp((np.cos(offset) - 1) / np.radians(sd_a)).reshape(-1, *rows.shape)
    exponent = -((descriptors.curvature[rows] - mu_c[:, None]) ** 2) / (2 * sd_c**2)
    exponent = exponent.reshape(-1, *rows.shape)
    curving = np.exp(exponent - exponent.max(axis=(1, 2), keepdims=True))  # against underflow
    curving[curving < _NEGLIGIBLE] = 0
    angular, curving = angular.astype(np.float32), curving.astype(np.float32)
    predicted = np.empty((len(curving), len(angular), rows.shape[1]), np.float32)
    table.fill(np.ascontiguousarray(angular), np.ascontiguousarray(curving), predicted)
    return predicted.reshape(MODELS, -1)


def folds_of(shapes: ArrayLike | None = None, folds: int = FOLDS) -> np.ndarray:
    """The fold of each shape, from 0. The 51 outlines take turns, so rotations stay together.

    Args:
        shapes: as for ``fit``.
        folds: the number of folds.

    >>> folds_of([0, 2, 3, 10, 361], folds=3).tolist()
    [0, 1, 1, 2, 0]
    """
    outlines = [rotated_shapes()[index][0] for index in _checked(shapes)]
    return np.unique(outlines, return_inverse=True)[1] % folds


def fit(
    responses: ArrayLike, descriptors: Descriptors, shapes: ArrayLike | None = None,
    folds: int = FOLDS,
) -> Fit:  # fmt: skip
    """Find the model that correlates best with each unit, and cross-validate that choice.

    For each of ``folds_of``, a model, a gain and a baseline are fitted to the other folds. They
    predict its responses, within the range of those that they were fitted to.

    Args:
        responses: (shapes, units).
        descriptors: the shapes' boundary elements.
        shapes: for each row of the responses, its index in ``stimuli.shapes``; by default all 362.
        folds: the most folds; 0 for no cross-validation.

    Returns:
        Each unit's correlation, model and cross-validated correlation.

    >>> from analysis.curvature.descriptors import from_outlines
    >>> unit = 5 + 20 * predictions(from_outlines())[60_000]
    >>> found = fit(unit[:, None], from_outlines())
    >>> int(found.model[0]), round(float(found.r[0]), 3), round(float(found.cv_r[0]), 3)
    (60000, 1.0, 1.0)
    """
    shapes, observed = _checked(shapes), np.asarray(responses, float)
    if observed.ndim != 2 or len(observed) != len(shapes):
        raise InputError(f"expected responses ({len(shapes)}, units), got shape {observed.shape}")
    if not np.isfinite(observed).all():
        raise InputError("expected finite responses, but they hold NaN or infinity")
    fold = folds_of(shapes, max(1, folds))
    order = np.argsort(fold, kind="stable")
    edges = np.searchsorted(fold[order], range(fold.max() + 2))
    parts = list(map(slice, edges[:-1], edges[1:]))
    varied = np.flatnonzero(~is_flat(observed, _FLAT))
    units = observed.shape[1]
    fits = Fit(np.full(units, np.nan), np.full(units, -1), np.full(units, np.nan))
    search = _Search(predictions(descriptors, shapes[order]), parts)

    def fit_some(chosen: np.ndarray) -> None:
        y = standardised(observed[order[:, None], chosen], _FLAT)
        best, *without = search.best(y)
        fits.r[chosen] = correlation(search.models[best].T, y)
        fits.model[chosen] = np.where(np.isnan(fits.r[chosen]), -1, best)
        if without:
            pairs = zip(without, parts, strict=True)
            held_out = [_held_out(search.models[models].T, y, part) for models, part in pairs]
            fits.cv_r[chosen] = correlation(np.concatenate(held_out), y)

    starts = range(0, len(varied), _UNITS_AT_ONCE)
    with serial_blas():
        threads.each(fit_some, [varied[start : start + _UNITS_AT_ONCE] for start in starts])
    return fits


def fitted(
    responses: np.ndarray, descriptors: Descriptors, models: np.ndarray,
    shapes: ArrayLike | None = None,
) -> np.ndarray:  # fmt: skip
    """What each unit's model predicts, with the gain and the baseline that suit it best.

    Args:
        responses, descriptors, shapes: as for ``fit``.
        models: (units,), from ``fit``.

    Returns:
        (shapes, units), with NaN for model -1.
    """
    x = standardised(predictions(descriptors, shapes)[models].T.astype(float), _FLAT)
    return np.where(models < 0, np.nan, responses.mean(axis=0) + x * (x * responses).sum(axis=0))


def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pearson's r of each column of ``a`` with that of ``b``; NaN where either is flat."""
    return np.where(is_flat(a, _FLAT) | is_flat(b, _FLAT), np.nan, pearson(a, b, _FLAT))


class _Search:
    """The best model for all shapes and, if there are several ``parts``, for all but each part.

    The sums of products over all but one part are the whole's less that part's, so all the folds
    together cost one more product than the whole.
    """

    def __init__(self, models: np.ndarray, parts: list[slice]) -> None:
        self.models = models
        self.left_out = parts if len(parts) > 1 else []
        #: For each part and model: 1 over its length among the other shapes.
        self.scales = np.zeros((len(self.left_out), MODELS), np.float32)
        self.blocks = threads.split(MODELS, MODELS // _MODELS_AT_ONCE)
        edges = np.array([0, *(part.stop for part in self.left_out)])
        table.standardise(models, _FLAT, edges, _LEAST_VARIANCE, self.scales)

    def best(self, y: np.ndarray) -> np.ndarray:
        """(1 + parts left out, units): the models' numbers, for standardised responses."""
        units, searches = y.shape[1], 1 + len(self.left_out)
        responses = np.ascontiguousarray(y.T, np.float32)
        # Centring the other shapes on their own mean is the same as adding to the part's responses.
        shifts = [y[part].sum(axis=0) / (len(y) - len(y[part])) for part in self.left_out]
        shifted = [
            (y[part] + shift).T.astype(np.float32)
            for part, shift in zip(self.left_out, shifts, strict=True)
        ]
        scores = np.empty((searches, units, _MODELS_AT_ONCE), np.float32)
        highest, best = np.full((searches, units), -np.inf), np.zeros((searches, units), int)
        for block in self.blocks:
            x = self.models[block].T
            np.matmul(responses, x, out=scores[0])
            for number, part in enumerate(self.left_out):
                score = np.matmul(shifted[number], x[part], out=scores[1 + number])
                np.subtract(scores[0], score, out=score)
                score *= self.scales[number, block]
            here = scores.argmax(axis=-1)
            score = np.take_along_axis(scores, here[..., None], -1)[..., 0]
            better = score > highest
            highest[better], best[better] = score[better], block.start + here[better]
        return best


def _held_out(x: np.ndarray, y: np.ndarray, part: slice) -> np.ndarray:
    """For one part of the shapes: each column's line from x to y, fitted to the other shapes."""
    x_fitted, y_fitted = (np.delete(values, part, axis=0).astype(float) for values in (x, y))
    centred = x_fitted - x_fitted.mean(axis=0)
    variance = (centred**2).sum(axis=0)
    gain = (centred * y_fitted).sum(axis=0) / np.where(variance > _LEAST_VARIANCE, variance, np.inf)
    line = y_fitted.mean(axis=0) + gain * (x[part] - x_fitted.mean(axis=0))
    return np.clip(line, y_fitted.min(axis=0), y_fitted.max(axis=0))


def _checked(shapes: ArrayLike | None) -> np.ndarray:
    indices = np.arange(SHAPES) if shapes is None else np.asarray(shapes)
    is_list = indices.ndim == 1 and indices.size and indices.dtype.kind in "iu"
    if not (is_list and indices.min() >= 0 and indices.max() < SHAPES):
        raise InputError(f"expected a list of shapes' indices from 0 to {SHAPES - 1}: {shapes!r}")
    return indices
