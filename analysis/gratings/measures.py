"""What V1 physiologists read from tuning curves. Curves are (points, units), and none is below 0.

A measure that a curve does not define is NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np

#: Bandwidths are taken at this share of the peak.
HEIGHT = 0.707
#: A curve that stays above this share of its peak has no preference. The choice of 8 phases alone
#: moves a linear unit's F0 by 8%.
FLAT = 0.9
_SMOOTHING = 2 / 9, 5 / 9, 2 / 9  # over neighbouring orientations, as in Brain-Score
_FINE = 150  # points of a spline in each step


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def is_tuned(curves: np.ndarray) -> np.ndarray:
    return curves.min(axis=0) < FLAT * curves.max(axis=0)


def harmonic(curves: np.ndarray, number: int) -> np.ndarray:
    """Over one whole cycle: a harmonic's amplitude over the mean, with the angle of its peak."""
    turns = np.exp(2j * np.pi * number * np.arange(len(curves)) / len(curves))
    return 2 * (turns[:, None] * _ratio(curves, curves.sum(axis=0))).sum(axis=0)


def circular_variance(curves: np.ndarray) -> np.ndarray:
    """1 - |sum R exp(2 i theta)| / sum R: 0 for one orientation alone, and 1 for no bias."""
    return 1 - abs(harmonic(curves, 1)) / 2


def _spline(curves: np.ndarray, ends: str) -> np.ndarray:
    from scipy.interpolate import CubicSpline

    steps = len(curves) - 1
    return CubicSpline(range(steps + 1), curves, bc_type=ends)(np.arange(steps * _FINE + 1) / _FINE)


def _around(curves: np.ndarray) -> np.ndarray:
    """Orientation curves, finely, from 0 to just below 180 degrees."""
    return _spline(np.concatenate([curves, curves[:1]]), "periodic")[:-1]


def _flanks(curves: np.ndarray, peak: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last point before the peak, and the first after it, below HEIGHT of it."""
    points = np.arange(len(curves))[:, None]
    is_low = curves < HEIGHT * curves.max(axis=0)
    before, after = is_low & (points < peak), is_low & (points > peak)
    return (
        np.where(before.any(axis=0), len(curves) - 1 - before[::-1].argmax(axis=0), np.nan),
        np.where(after.any(axis=0), after.argmax(axis=0), np.nan),
    )


def preferred_orientation(curves: np.ndarray) -> np.ndarray:
    """In degrees: the peak of a spline through the curve."""
    fine = _around(curves)
    return np.where(is_tuned(curves), 180 * fine.argmax(axis=0) / len(fine), np.nan)


def orientation_bandwidth(curves: np.ndarray) -> np.ndarray:
    """In degrees: half the width of the smoothed curve at HEIGHT, if it falls that far."""
    smoothed = sum(weight * np.roll(curves, n - 1, axis=0) for n, weight in enumerate(_SMOOTHING))
    fine = _around(np.asarray(smoothed))
    low, high = _flanks(np.tile(fine, (3, 1)), fine.argmax(axis=0) + len(fine))
    return 180 * (high - low - 1) / len(fine) / 2


def frequency_tuning(curves: np.ndarray, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spline's peak, and 100 x the low over the high frequency at which it falls to HEIGHT."""
    fine = _spline(curves, "natural")
    step = (frequencies[1] / frequencies[0]) ** (1 / _FINE)
    peak = fine.argmax(axis=0)
    low, high = _flanks(fine, peak)
    preferred = np.minimum(frequencies[0] * step**peak, frequencies[-1])
    return np.where(is_tuned(curves), preferred, np.nan), 100 * step ** (low + 1 - high)


def in_octaves(bandwidth: Any) -> Any:
    """A frequency bandwidth in octaves, from 100 x the low over the high frequency."""
    return np.log2(100 / bandwidth)


def suppression(curves: np.ndarray) -> np.ndarray:
    """(The peak - the response to the largest disc) / the peak."""
    peak = curves.max(axis=0)
    return _ratio(peak - curves[-1], peak)


def saturating_diameter(curves: np.ndarray, diameters: np.ndarray) -> np.ndarray:
    """The smallest disc that gives 95% of the peak."""
    peak = curves.max(axis=0)
    return np.where(peak > 0, diameters[(curves >= 0.95 * peak).argmax(axis=0)], np.nan)


def half_contrast(curves: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """Where the curve first reaches half its peak, unless it starts above that."""
    half, units = curves.max(axis=0) / 2, np.arange(curves.shape[1])
    after = (curves >= half).argmax(axis=0)
    low, high = curves[after - 1, units], curves[after, units]
    step = contrasts[after] - contrasts[after - 1]
    return np.where(after > 0, contrasts[after - 1] + step * _ratio(half - low, high - low), np.nan)
