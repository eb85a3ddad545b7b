"""The modulation index and the extremal blur, for neurons and for model units alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels.errors import InputError

#: The study's blur factors: the Gaussian's SD over the large circle's radius. The first is "sharp".
BETAS = 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.48, 0.64
#: The extremal blur factors that count as intermediate.
INTERMEDIATE = 0.1, 0.32
#: The kinds of tuning, with the number of V4's 65 cells that showed each.
V4_CELLS = {
    "intermediate peak": 11,
    "high-blur peak": 5,
    "intermediate trough": 7,
    "high-blur trough": 42,
    "other": 0,
}
V4_TOTAL = sum(V4_CELLS.values())
#: The cells in which the joint model beat shape alone.
V4_JOINT = 53
_STEP = 0.005
#: A curve that moves by less than this share of the responses is flat, to the precision of float32.
_FLAT = 1e-6


class Modulation(NamedTuple):
    """Units' measures. With a flat curve, they are NaN and "other".

    Attributes:
        modulation_index: the integral over blur of the change from the sharp response.
        extremal_beta: the blur factor at which that change is largest, up or down.
        blur_tuning: one of the kinds in ``V4_CELLS``.
        preferred: (units, blurs), the mean response to the preferred shapes.
    """

    modulation_index: np.ndarray
    extremal_beta: np.ndarray
    blur_tuning: np.ndarray
    preferred: np.ndarray


def blur_factor(blur: ArrayLike, size: float) -> np.ndarray:
    """Beta, from the Gaussian's SD and the large circle's diameter in pixels."""
    return 2 * np.asarray(blur, float) / size


def modulation(responses: ArrayLike, betas: ArrayLike = BETAS) -> Modulation:
    """Measure how blur changes the response to each unit's preferred shapes.

    Those are the shapes whose sharp response is above the mean. If all sharp shapes give the same
    response, as when a unit fires only for blurred ones, they all count. Their average goes through
    a cubic spline across blur, less its sharp value. The spline is followed up to the study's
    largest blur factor, 0.64.

    Args:
        responses: (units, shapes, blurs), all finite.
        betas: three or more blur factors, rising. The first is taken as sharp.

    Returns:
        Each unit's index, extremal blur factor, kind of tuning and curve.

    >>> found = modulation([[[4, 7, 4], [1, 1, 1]]], betas=[0, 0.3, 0.6])
    >>> found.modulation_index.round(3), found.extremal_beta, found.blur_tuning[0]
    (array([1.2]), array([0.3]), np.str_('intermediate peak'))
    """
    from scipy.interpolate import CubicSpline

    values, levels = _checked(responses, betas)
    sharp, tie = values[..., 0], _FLAT * abs(values).max(axis=(1, 2))
    is_preferred = sharp > (sharp.mean(axis=1) + tie)[:, None]
    is_preferred |= ~is_preferred.any(axis=1, keepdims=True)
    preferred = np.einsum("usb,us->ub", values, is_preferred) / is_preferred.sum(axis=1)[:, None]
    change = preferred - preferred[:, :1]
    spline, end = CubicSpline(levels, change, axis=1), min(levels[-1], BETAS[-1])
    steps = np.append(np.arange(0, end, _STEP).round(6), end).clip(levels[0])
    distance = abs(spline(steps))
    is_flat = distance.max(axis=1) <= tie
    index = np.where(is_flat, np.nan, spline.integrate(levels[0], end))
    extremal = np.where(is_flat, np.nan, steps[distance.argmax(axis=1)])
    return Modulation(index, extremal, kinds(index, extremal), preferred)


def kinds(index: np.ndarray, extremal: np.ndarray) -> np.ndarray:
    """The keys of ``V4_CELLS``, from the index's sign and the extremal blur factor."""
    low, high = INTERMEDIATE
    between, above = (low <= extremal) & (extremal <= high), extremal > high
    rules = [
        (index >= 0) & between,
        (index >= 0) & above,
        (index < 0) & between,
        (index < 0) & above,
    ]
    return np.select(rules, list(V4_CELLS)[:-1], "other")


def _checked(responses: ArrayLike, betas: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    values, levels = np.asarray(responses, float), np.asarray(betas, float)
    is_rising = levels.ndim == 1 and len(levels) >= 3 and (np.diff(levels) > 0).all()
    if not (is_rising and np.isfinite(levels).all() and 0 <= levels[0] < INTERMEDIATE[0]):
        raise InputError(
            f"expected three or more blur factors that rise from under {INTERMEDIATE[0]}, got"
            f" {levels.tolist()}"
        )
    if values.ndim != 3 or values.shape[2] != len(levels) or not values.size:
        raise InputError(f"expected responses (units, shapes, {len(levels)}), got {values.shape}")
    if not np.isfinite(values).all():
        raise InputError("expected finite responses, but they hold NaN or infinity")
    return values, levels
