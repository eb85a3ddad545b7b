"""Broad readouts: ridge regression on coarse whole maps, with weights that vary smoothly in space.

A fit is made from the products of pairs of images, its kernel. So the layers can be read one after
another, and their kernels added for the fit that combines them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from stimuli.sources import spread

from . import ridge
from .maps import Maps, Source, averaging, pooled
from .targets import ROWS, Targets

#: The SD of the prior's correlation between positions, as a share of the map's width.
SMOOTHNESSES = 0.0, 0.15, 0.3
#: The most cells along a side of a coarse map, and the most weights for a neuron in all layers.
GRID, MOST_WEIGHTS = 7, 240_000
#: With more images, the weights are combinations of this many: Nystroem's approximation.
MOST_LANDMARKS = 1600
_NEGLIGIBLE = 1e-3  # of the prior's largest variance
_BLOCK = 256


class Fit(NamedTuple):
    """The best of some kernels for each neuron.

    Attributes:
        predicted: (images, neurons), each from the fit that left out its fold.
        error: (ROWS, neurons), the squared error that chose among the fits.
        smoothness: (neurons,), the number of the kernel that was chosen with all the images.
        coefficients: (landmarks, neurons), of that fit.
        intercept: (neurons,), likewise.
    """

    predicted: np.ndarray
    error: np.ndarray
    smoothness: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray


def landmarks(count: int) -> list[int]:
    return spread(count, MOST_LANDMARKS)


def grids(source: Source, sources: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that make a source's rows and columns coarse, if it is one of ``sources``."""
    height, width, units = source.shape
    cells = min(GRID, max(1, math.isqrt(MOST_WEIGHTS // (sources * units))))
    return averaging(height, cells), averaging(width, cells)


def coarse_size(source: Source, sources: int) -> int:
    return source.shape[2] * math.prod(map(len, grids(source, sources)))


def coarse_maps(maps: Maps, group: Sequence[Source], sources: int) -> list[np.ndarray]:
    """For each source of a group, (images, cells, units)."""
    matrices = [grids(source, sources) for source in group]
    coarse = [
        np.empty((maps.count, len(rows) * len(columns), source.shape[2]), np.float32)
        for source, (rows, columns) in zip(group, matrices, strict=True)
    ]
    for part, batch in maps.batches(group):

        def pool(image: int, part: slice = part, batch: list[np.ndarray] = batch) -> None:
            for out, whole, grid in zip(coarse, batch, matrices, strict=True):
                out[part.start + image] = pooled(whole[image], *grid).reshape(out.shape[1:])

        threads.each(pool, range(len(batch[0])))
    return coarse


def standardise(coarse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place, remove each cell's mean and give each unit an SD of 1. No response is used.

    Returns:
        The means (cells, units), and each unit's gain. That is 0 for a unit that never varies.
    """
    mean = coarse.mean(axis=0, dtype=np.float64).astype(np.float32)
    coarse -= mean
    power = np.zeros(coarse.shape[2])
    for start in range(0, len(coarse), _BLOCK):
        power += np.square(coarse[start : start + _BLOCK]).sum(axis=(0, 1), dtype=np.float64)
    sd = np.sqrt(power / (coarse.shape[0] * coarse.shape[1]))
    gain = (1 / np.where(sd > 1e-6 * abs(mean).max(axis=0), sd, np.inf)).astype(np.float32)
    coarse *= gain
    return mean, gain


def prior_root(shape: Sequence[int], smoothness: float) -> np.ndarray:
    """(components, cells), whose product with itself is the prior's covariance between cells."""
    if not smoothness:
        return np.eye(math.prod(shape), dtype=np.float32)
    places = ((np.arange(length) + 0.5) / length for length in shape)
    down, across = (np.exp(-(((x - x[:, None]) / smoothness) ** 2) / 2) for x in places)
    variances, vectors = np.linalg.eigh(np.kron(down, across))
    kept = variances > _NEGLIGIBLE * variances[-1]
    return np.asarray((vectors[:, kept] * np.sqrt(variances[kept])).T, np.float32)


def kernel(coarse: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, float]:
    """The products (images, landmarks) under a prior, and the scale that gave them a mean of 1.

    The mean is that of the landmarks' products with themselves, so all layers weigh alike.
    """
    chosen = landmarks(len(coarse))
    across = (root @ (coarse if len(chosen) == len(coarse) else coarse[chosen])).reshape(
        len(chosen), -1
    )
    scale = len(chosen) / (float(np.einsum("ij,ij->i", across, across).sum(dtype=float)) or np.inf)
    if len(chosen) == len(coarse):
        return across @ across.T * np.float32(scale), scale
    blocks = (coarse[start : start + _BLOCK] for start in range(0, len(coarse), _BLOCK))
    products = [(root @ block).reshape(len(block), -1) @ across.T for block in blocks]
    return np.concatenate(products) * np.float32(scale), scale


def fit(products: np.ndarray, targets: Targets, refit: bool = False) -> Fit:
    """The fit with one kernel. Only with ``refit`` is there a fit to all the images."""
    (count, basis), neurons = products.shape, len(targets)
    result = Fit(
        np.full((count, neurons), np.nan, np.float32), np.full((ROWS, neurons), np.inf),
        np.zeros(neurons, int), np.zeros((basis, neurons)), np.zeros(neurons),
    )  # fmt: skip
    if not (is_whole := basis == count):
        values, vectors = np.linalg.eigh(products[landmarks(count)].astype(float))
        kept = values > 1e-6 * values[-1]
        back = vectors[:, kept] / np.sqrt(values[kept])
        features = products @ back
    for cohort in targets.cohorts:
        shown, y = cohort.stimuli, targets.mean[cohort.cells]
        x = products[np.ix_(shown, shown)].astype(float) if is_whole else features[shown]
        fitted = ridge.cross_validate(x, y, targets.groups[shown], cohort.folds, is_whole)
        result.predicted[cohort.cells] = fitted.predicted
        result.error[np.ix_(cohort.rows[:-1], cohort.neurons)] = fitted.error
        if not refit:
            continue
        line = ridge.refit(x, y, targets.groups[shown], is_whole)
        result.error[-1, cohort.neurons], result.intercept[cohort.neurons] = (
            line.error,
            line.intercept,
        )
        if is_whole:
            result.coefficients[cohort.cells] = line.coefficients
        else:
            result.coefficients[:, cohort.neurons] = back @ line.coefficients
    return result


def best(fits: Sequence[Fit], targets: Targets) -> Fit:
    """For each neuron and fold, the fit with the least error among the other folds."""
    choice = np.argmin([each.error for each in fits], axis=0)
    final = choice[-1]
    return Fit(
        targets.chosen([each.predicted for each in fits], choice),
        np.min([each.error for each in fits], axis=0),
        final,
        np.choose(final, [each.coefficients for each in fits]),
        np.choose(final, [each.intercept for each in fits]),
    )


def sums_over_landmarks(factors: np.ndarray, at_landmarks: np.ndarray) -> np.ndarray:
    """(neurons, cells, units), from (landmarks, neurons) and (landmarks, cells, units)."""
    flat = at_landmarks.reshape(len(at_landmarks), -1)

    def summed(columns: slice) -> np.ndarray:  # in float64, since the terms nearly cancel
        return np.asarray(factors.T @ flat[:, columns].astype(float), np.float32)

    sums = np.hstack(list(threads.stream(summed, threads.chunks(flat.shape[1], 4096))))
    return sums.reshape(-1, *at_landmarks.shape[1:])


def weights_of(
    fitted: Fit, at_landmarks: np.ndarray, scales: np.ndarray, shape: Sequence[int]
) -> np.ndarray:
    """(neurons, cells, units): one source's weights on its standardised coarse maps.

    Args:
        fitted: on a kernel that this source has a part in.
        at_landmarks: its standardised coarse maps, (landmarks, cells, units).
        scales: what ``kernel`` gave for it, at each smoothness.
        shape: the rows and columns of its coarse maps.
    """
    weights = sums_over_landmarks(fitted.coefficients, at_landmarks)
    for number, smoothness in enumerate(SMOOTHNESSES):
        root, chosen = prior_root(shape, smoothness), fitted.smoothness == number
        weights[chosen] = np.float32(scales[number]) * (root.T @ root) @ weights[chosen]
    return weights
