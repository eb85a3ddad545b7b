"""The paper's criteria for a unit that prefers an intermediate blur."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels.errors import InputError
from stimuli import BLURS

from ..running.statistics import TIE

if TYPE_CHECKING:
    import xarray as xr


class Selectivity(NamedTuple):
    """What ``selectivity`` finds, with one value for each unit.

    Attributes:
        b_max: the blur of the largest response.
        lax, strict: whether the unit meets each criterion.
        above_sharp: the mean at b_max less the mean at the least blur.
        above_blurriest: the mean at b_max less the mean at the most.
    """

    b_max: np.ndarray
    lax: np.ndarray
    strict: np.ndarray
    above_sharp: np.ndarray
    above_blurriest: np.ndarray


def selectivity(
    minimum: ArrayLike, mean: ArrayLike, maximum: ArrayLike, blurs: Sequence[float] = BLURS
) -> Selectivity:
    """Apply the criteria of Entezari & Bair to one layer.

    b_max is the blur of the largest response; a tie goes to the lower blur. Both criteria need it
    to be intermediate. Lax: the mean there exceeds the means at the least and at the most blur.
    Strict: it exceeds every response at those two.

    Args:
        minimum, mean, maximum: of the responses over the shapes, each (blurs, units) and finite.
        blurs: the levels, rising; by default the paper's seven.

    Returns:
        Each unit's b_max, its two verdicts, and the height of its peak over both ends.

    >>> mean = np.array([[1.0], [5.0], [2.0]])
    >>> selectivity(mean - 1, mean, mean + 1, blurs=[0, 4, 16])[:3]
    (array([4]), array([ True]), array([ True]))
    """
    minimum, mean, maximum = _checked([minimum, mean, maximum], blurs)
    tie = TIE * max(abs(minimum).max(), abs(maximum).max())
    peak = (maximum >= maximum.max(axis=0) - tie).argmax(axis=0)
    intermediate = (peak > 0) & (peak < len(blurs) - 1)
    mean_at_peak = np.take_along_axis(mean, peak[None], axis=0)[0]
    return Selectivity(
        b_max=np.array(blurs)[peak],
        lax=intermediate & (mean_at_peak > np.maximum(mean[0], mean[-1]) + tie),
        strict=intermediate & (mean_at_peak > np.maximum(maximum[0], maximum[-1]) + tie),
        above_sharp=mean_at_peak - mean[0],
        above_blurriest=mean_at_peak - mean[-1],
    )


def dynamic_range(study: xr.Dataset) -> dict[str, np.ndarray]:
    """The paper's other measure: the largest less the least response to the shapes at one blur.

    For each unit of a blur study, ``dynamic_range`` is the widest over the blurs, and ``b_range``
    is the blur at which it lies. A tie goes to the lower blur.
    """
    ranges = (study["maximum"] - study["minimum"]).transpose("blur", ...).values
    return {
        "dynamic_range": ranges.max(axis=0),
        "b_range": study["blur"].values[ranges.argmax(axis=0)],
    }


def _checked(statistics: Sequence[ArrayLike], blurs: Sequence[float]) -> list[np.ndarray]:
    arrays = [np.asarray(values) for values in statistics]
    # Spike counts may come as unsigned integers, whose differences would wrap round.
    arrays = [values if values.dtype.kind == "f" else values.astype(float) for values in arrays]
    if len(blurs) < 3 or not (np.diff(np.asarray(blurs, float)) > 0).all():
        raise InputError(f"expected three or more blurs, rising, got {list(blurs)}")
    shape, *other_shapes = {values.shape for values in arrays}
    if other_shapes or len(shape) != 2 or shape[0] != len(blurs) or not shape[1]:
        raise InputError(
            f"expected three arrays of ({len(blurs)} blurs, units), got shapes"
            f" {[values.shape for values in arrays]}: for other levels of blur, pass blurs=[...]"
        )
    if (unfit := np.flatnonzero(~np.isfinite(arrays).all(axis=(0, 1)))).size:
        raise InputError(f"expected finite responses, but unit {unfit[0]} has NaN or infinity")
    return arrays
