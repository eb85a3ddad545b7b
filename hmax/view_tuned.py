"""View-tuned units: the model's inferotemporal neurons."""

from __future__ import annotations

import numbers

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels.arguments import as_array
from alexnet_np.kernels.errors import InputError


class ViewTunedUnit:
    """A Gaussian around the ``afferents`` features that its preferred stimulus drives most.

    Args:
        preferred: that stimulus's feature vector, such as a row of ``hmax.c2``.
        afferents: how many features the unit reads. Equal ones are taken in the order of their
            index.
        sigma: the width of the Gaussian, in the units of the features.

    Attributes:
        afferents: the indices of the features that it reads, strongest first.
        centre: their values for the preferred stimulus.
        sigma: as given.

    >>> unit = ViewTunedUnit([0.9, 0.1, 0.8], afferents=2)
    >>> unit
    <ViewTunedUnit: 2 of 3 features, sigma 0.4>
    >>> unit([[0.9, 0.5, 0.8], [0.5, 0.1, 0.8]]).round(3)
    array([1.   , 0.607])
    """

    afferents: np.ndarray
    centre: np.ndarray
    sigma: float
    _features: int

    def __init__(self, preferred: ArrayLike, *, afferents: int = 50, sigma: float = 0.4) -> None:
        features = _real(preferred).astype(np.float64)
        if features.ndim != 1:
            raise InputError(f"expected one feature vector, got shape {features.shape}")
        if not np.isfinite(features).all():
            raise InputError("expected finite features, but they hold NaN or infinity")
        if not (isinstance(afferents, numbers.Integral) and 1 <= afferents <= len(features)):
            raise InputError(f"expected 1 to {len(features)} afferents, got {afferents!r}")
        if not (isinstance(sigma, numbers.Real) and 0 < sigma < np.inf):
            raise InputError(f"expected a sigma above 0, got {sigma!r}")
        self.afferents = np.argsort(-features, kind="stable")[:afferents]
        self.centre, self.sigma, self._features = features[self.afferents], sigma, len(features)

    def __repr__(self) -> str:
        read = f"{len(self.afferents)} of {self._features} features"
        return f"<ViewTunedUnit: {read}, sigma {self.sigma:g}>"

    def distance(self, features: ArrayLike) -> np.ndarray:
        """How far stimuli are from the preferred one. Unlike the response, it cannot underflow.

        Args:
            features: (..., features), in the order of ``preferred``.

        Returns:
            float64 (...): the Euclidean distance over the afferents.
        """
        x = _real(features)
        if x.shape[-1:] != (self._features,):
            raise InputError(f"expected (..., {self._features}) features, got shape {x.shape}")
        with np.errstate(over="ignore"):
            distances = np.sqrt(((x[..., self.afferents] - self.centre) ** 2).sum(axis=-1))
        if not np.isfinite(distances).all():
            raise InputError("expected finite features, but they hold NaN or infinity, or overflow")
        return distances

    def __call__(self, features: ArrayLike) -> np.ndarray:
        """The unit's responses, exp(-distance ** 2 / (2 sigma ** 2)).

        Args:
            features: (..., features), in the order of ``preferred``.

        Returns:
            float64 (...), from 0 to 1.
        """
        with np.errstate(over="ignore"):  # so far away that the response is 0 in any case
            return np.exp(-0.5 * (self.distance(features) / self.sigma) ** 2)


def _real(features: ArrayLike) -> np.ndarray:
    array = as_array(features, "the features")
    if array.dtype.kind not in "buif":
        raise InputError(f"expected features that are real numbers, got {array.dtype}")
    return array
