"""An elliptical Gaussian with an offset, fitted to a map by least squares."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .maps import CELLS, PLACES

#: A fit counts if it explains more than this share of the map's variance.
ACCEPTED = 0.8
_X, _Y = (axis.ravel() for axis in np.meshgrid(PLACES, -PLACES))
_FLAT = 1e-4  # a map's range, as a share of its peak
_MOST_STEPS = 100


class Gaussian(NamedTuple):
    """Lengths are shares of the field. A fit that does not count has only ``explained``.

    Attributes:
        explained: the share of the map's variance.
        x, y: the centre, right and up from the map's.
        sd_major, sd_minor: along the long and the short axis.
        angle_deg: of the long axis, anticlockwise from horizontal as seen, from 0 to 180.
    """

    explained: float = math.nan
    x: float = math.nan
    y: float = math.nan
    sd_major: float = math.nan
    sd_minor: float = math.nan
    angle_deg: float = math.nan


def fit(cells: np.ndarray) -> Gaussian:
    """Fit a map (CELLS, CELLS) whose peak is 1. One that is missing or flat has no fit."""
    from scipy.optimize import leastsq

    values = cells.ravel().astype(float)
    if not np.ptp(values) > _FLAT:
        return Gaussian()
    solution, _, report, *_ = leastsq(
        _residuals, _first_guess(values), (values,), _slopes, full_output=True, col_deriv=True,
        ftol=1e-6, maxfev=_MOST_STEPS,
    )  # fmt: skip
    explained = max(0.0, float(1 - np.mean(report["fvec"] ** 2) / values.var()))
    height, _, x, y, a, b, c = solution
    _, (steepest, gentlest), (_, long_axis) = np.linalg.svd([[a, b], [0, c]])
    # A pit, a ramp or a ridge can fit well too, but tells neither a field's place nor its size.
    is_hill = height > 0 and max(abs(x), abs(y)) <= 0.5 and gentlest >= 1
    if not (explained > ACCEPTED and is_hill):
        return Gaussian(explained)
    angle = round(math.degrees(math.atan2(long_axis[1], long_axis[0])), 3) % 180
    return Gaussian(explained, round(x, 7), round(y, 7), 1 / gentlest, 1 / steepest, angle)


def _first_guess(values: np.ndarray) -> list[float]:
    """Starting parameters for the fit, from the moments of the map's upper part."""
    floor = values.min()
    weights = (values - floor) ** 2
    x, y = np.average([_X, _Y], axis=1, weights=weights)
    # Squaring a Gaussian halves its variance.
    spread = 2 * np.cov([_X, _Y], aweights=weights, bias=True) + np.eye(2) / (2 * CELLS) ** 2
    (a, _), (b, c) = np.linalg.cholesky(np.linalg.inv(spread))
    return [values.max() - floor, floor, x, y, a, b, c]


def _hill(parameters: np.ndarray) -> tuple[np.ndarray, ...]:
    """exp(-(u^2 + v^2) / 2), where u = a dx + b dy and v = c dy; then u, v, dx and dy."""
    _, _, x, y, a, b, c = parameters
    dx, dy = _X - x, _Y - y
    u, v = a * dx + b * dy, c * dy
    return np.exp(-0.5 * (u * u + v * v)), u, v, dx, dy


def _residuals(parameters: np.ndarray, values: np.ndarray) -> np.ndarray:
    height, offset, *_ = parameters
    return height * _hill(parameters)[0] + offset - values


def _slopes(parameters: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The residuals' derivatives by each parameter."""
    height, _, _, _, a, b, c = parameters
    hill, u, v, dx, dy = _hill(parameters)
    by_u, by_v = height * hill * u, height * hill * v
    place, shape = [a * by_u, b * by_u + c * by_v], [-dx * by_u, -dy * by_u, -dy * by_v]
    return np.array([hill, np.ones_like(hill), *place, *shape])
