"""Ridge regression from a layer to many neurons, each with a penalty of its own.

Whatever is fitted or chosen for a fold, the intercept and the penalty too, comes from the other
folds alone. One eigendecomposition for each fold serves every penalty and every neuron.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

#: As multiples of the summed variance of the layer's units over the training stimuli.
PENALTIES = np.logspace(-4, 4, 13)
_NEURONS_AT_ONCE = 128


class Ridge(NamedTuple):
    """A layer's cross-validated fit.

    Attributes:
        predicted: (stimuli, neurons), each from the fit that left out its fold.
        error: (folds, neurons), the squared error that chose the penalty, in the training stimuli.
    """

    predicted: np.ndarray
    error: np.ndarray


class Line(NamedTuple):
    """The fit to all the stimuli. It predicts ``x @ coefficients + intercept``.

    Attributes:
        error: (neurons,), as in ``Ridge``.
    """

    coefficients: np.ndarray
    intercept: np.ndarray
    error: np.ndarray


class _Components(NamedTuple):
    """Principal components of the training stimuli.

    Attributes:
        values: their sums of squares.
        training, test: the scores of those stimuli, (stimuli, components).
        loadings, centre: any scores are ``(x - centre) @ loadings``.
    """

    values: np.ndarray
    training: np.ndarray
    test: np.ndarray
    loadings: np.ndarray
    centre: np.ndarray


class _Basis(NamedTuple):
    """The layer's principal components over the training stimuli, and last the intercept.

    Attributes:
        training, test: (stimuli, components).
        weights: (penalties, components). A fit's coefficients are ``weights * (y @ training)``.
    """

    training: np.ndarray
    test: np.ndarray
    weights: np.ndarray


def cross_validate(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, folds: np.ndarray, is_kernel: bool = False
) -> Ridge:
    """Predict each fold from the others, with the penalty that best predicts each of their groups.

    Args:
        x: (stimuli, units). The units are not rescaled.
        y: (stimuli, neurons), with NaN for a stimulus that a neuron did not see.
        groups: for each stimulus. To choose a penalty, one group at a time is left out.
        folds: for each stimulus, from 0.
        is_kernel: whether ``x`` holds the products of the stimuli, (stimuli, stimuli).
    """
    found = Ridge(np.empty(y.shape), np.empty((folds.max() + 1, y.shape[1])))
    order, sizes = _by_group(groups)
    if not is_kernel:
        x = x - x[0].astype(float)  # a shift changes no fit, and leaves a silent unit exactly 0
    # By the smaller Gram matrix, which all folds share.
    if is_kernel or x.shape[1] > len(x) - np.bincount(folds).min():
        components = functools.partial(_from_stimuli, x if is_kernel else x @ x.T)
    else:
        components = functools.partial(_from_units, x, x.T @ x)

    def fit_without(fold: int) -> None:  # a function, so that a fold's arrays go before the next's
        training, test = order[folds[order] != fold], np.flatnonzero(folds == fold)
        basis = _basis(components(training, test))
        coefficients, found.error[fold] = _fit_all(basis, sizes[training], y[training])
        found.predicted[test] = basis.test @ coefficients

    for fold in range(len(found.error)):
        fit_without(fold)
    return found


def refit(x: np.ndarray, y: np.ndarray, groups: np.ndarray, is_kernel: bool = False) -> Line:
    """The fit to all the stimuli. The arguments are those of ``cross_validate``."""
    (order, sizes), none = _by_group(groups), np.zeros(0, int)
    parts = _from_stimuli(x, order, none) if is_kernel else _from_units(x, x.T @ x, order, none)
    scaled, error = _fit_all(_basis(parts), sizes[order], y[order])
    coefficients = parts.loadings @ scaled[:-1]
    intercept = scaled[-1] - parts.centre @ coefficients
    return Line(coefficients[order.argsort()] if is_kernel else coefficients, intercept, error)


def _by_group(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order in which groups of one size make one array, and each stimulus's group's size."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return np.lexsort((group, sizes[group])), sizes[group]


def _eigen(gram: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and vectors, without those that are only the rounding of numbers of a scale."""
    values, vectors = np.linalg.eigh(gram)
    start = np.searchsorted(values, 1e-13 * scale, "right")
    return values[start:], vectors[:, start:]


def _from_units(
    x: np.ndarray, gram: np.ndarray, training: np.ndarray, test: np.ndarray
) -> _Components:
    centre, held_out = x[training].mean(axis=0), x[test]
    scatter = gram - held_out.T @ held_out - len(training) * np.outer(centre, centre)
    values, vectors = _eigen(scatter, gram.trace())
    scores = x @ vectors - centre @ vectors
    return _Components(values, scores[training], scores[test], vectors, centre)


def _from_stimuli(gram: np.ndarray, training: np.ndarray, test: np.ndarray) -> _Components:
    within, across = gram[np.ix_(training, training)], gram[np.ix_(test, training)]
    means = within.mean(axis=0)
    for products in within, across:
        products -= means
        products -= products.mean(axis=1, keepdims=True)
    values, vectors = _eigen(within, gram.trace())
    loadings = (vectors - vectors.mean(axis=0)) / np.sqrt(values)
    vectors *= np.sqrt(values)
    return _Components(values, vectors, across @ loadings, loadings, means)


def _basis(components: _Components) -> _Basis:
    values, training, test, *_ = components
    penalties = PENALTIES[:, None] * values.sum() / len(training)
    weights = np.c_[1 / (values + penalties), np.full(len(PENALTIES), 1 / len(training))]
    return _Basis(np.c_[training, np.ones(len(training))], np.c_[test, np.ones(len(test))], weights)


def _group_inverses(basis: _Basis, sizes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For the rows in groups of each size: (penalties, groups, size, size) matrices.

    Each turns a group's residuals into those of a fit that had left the group out.
    """
    for size in np.unique(sizes):
        rows = slice(*np.searchsorted(sizes, [size, size + 1]))
        if size == 1:
            yield rows, 1 / (1 - basis.weights @ np.square(basis.training[rows]).T)[..., None, None]
            continue
        scores = basis.training[rows].reshape(-1, size, basis.training.shape[1])
        hat = np.empty((len(PENALTIES), len(scores), size, size))
        for number, own in enumerate(scores):  # a group at a time stays in the cache
            hat[:, number] = (basis.weights[:, None] * own) @ own.T
        yield rows, np.linalg.inv(np.eye(size) - hat)


def _fit_all(basis: _Basis, sizes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    inverses = list(_group_inverses(basis, sizes))
    starts = range(0, y.shape[1], _NEURONS_AT_ONCE)
    fits = [_fit(basis, inverses, y[:, start : start + _NEURONS_AT_ONCE]) for start in starts]
    coefficients, errors = map(np.hstack, zip(*fits, strict=True))
    return coefficients, errors


def _fit(
    basis: _Basis, inverses: list[tuple[slice, np.ndarray]], y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (components, neurons) at each one's best penalty, and its error."""
    seen = ~np.isnan(y)
    y = np.where(seen, y, 0)
    coefficients = basis.weights[:, :, None] * (basis.training.T @ y)
    for neuron in np.flatnonzero(~seen.all(axis=0)):
        own = coefficients[:, :, neuron]
        own += _for_gaps(basis.training[~seen[:, neuron]], basis.weights, own)
    errors = np.zeros((len(PENALTIES), y.shape[1]))
    for penalty, own in enumerate(coefficients):
        residuals = (y - basis.training @ own) * seen
        for rows, inverse in inverses:
            grouped = residuals[rows].reshape(*inverse.shape[1:3], -1)
            times = np.multiply if grouped.shape[1] == 1 else np.matmul  # the first is quicker
            left_out = times(inverse[penalty], grouped).reshape(-1, y.shape[1])
            errors[penalty] += (left_out**2 * seen[rows]).sum(axis=0)
    best = errors.argmin(axis=0)
    return coefficients[best, :, np.arange(len(best))].T, errors.min(axis=0)


def _for_gaps(gaps: np.ndarray, weights: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """What turns a fit with zeros in the gaps into the exact fit without those stimuli.

    That is the fit in which each gap holds its own prediction, as it then pulls on nothing.
    """
    weighted = weights[:, None] * gaps
    hat = (weighted.reshape(-1, gaps.shape[1]) @ gaps.T).reshape(len(weights), len(gaps), -1)
    filling = np.linalg.solve(np.eye(len(gaps)) - hat, (coefficients @ gaps.T)[..., None])
    return np.asarray((filling.swapaxes(1, 2) @ weighted)[:, 0])
