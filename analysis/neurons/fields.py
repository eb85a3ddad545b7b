"""Where a readout looks: the column and row of its field's centre, and its SD, all in pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .maps import Source
from .search import Place, axis_weights

#: A field's side is this many SDs, so that a single unit's field keeps its side.
SDS_IN_SIDE = 6


class Profile(NamedTuple):
    """A broad readout in one source.

    Attributes:
        grids: the matrices that made its rows and columns coarse.
        shares: (neurons, coarse cells), each cell's covariance with the whole prediction.
    """

    source: Source
    grids: tuple[np.ndarray, np.ndarray]
    shares: np.ndarray


def _moments(source: Source, axis: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and variance along one axis, for weights (..., cells) that sum to 1."""
    pixels, weights = source.centres(axis), weights / weights.sum(-1, keepdims=True, dtype=float)
    centre = weights @ pixels
    return centre, (weights @ pixels**2 - centre**2).clip(0) + (source.field / SDS_IN_SIDE) ** 2


def of_pool(source: Source, place: Place) -> tuple[float, float, float]:
    (y, down), (x, across) = (
        _moments(source, *each) for each in enumerate(axis_weights(source, place))
    )
    return float(x), float(y), float(np.sqrt((down + across) / 2))


def of_profiles(profiles: Sequence[Profile]) -> np.ndarray:
    """(neurons, 3). Each source counts by its share of the prediction.

    The cells count by their squared shares, which stand clear of the noise in the others. That
    halves the variance of a Gaussian, so we double it.
    """
    weights, centres, variances = [], [], []
    for source, (rows, columns), shares in profiles:
        positive = shares.astype(float).clip(0) + 1e-30
        squared = positive**2 / (positive**2).sum(axis=1, keepdims=True)
        weights.append(squared * positive.sum(axis=1, keepdims=True))
        (y, down), (x, across) = _moments(source, 0, rows), _moments(source, 1, columns)
        centres.append(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))
        variances.append((down[:, None] + across).ravel() / 2)
    weight, at = np.hstack(weights), np.vstack(centres)
    weight /= weight.sum(axis=1, keepdims=True)
    centre = weight @ at
    between = (weight @ at**2 - centre**2).mean(axis=1).clip(0)
    return np.c_[centre, np.sqrt(2 * between + weight @ np.concatenate(variances))]
