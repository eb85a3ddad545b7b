"""View-tuned units: the model's inferotemporal neurons."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


class ViewTunedUnit:
    """A Gaussian around the ``afferents`` features that its preferred stimulus drives most.

    ``preferred`` is that stimulus's feature vector, such as a row of ``hmax.c2``. Equal features
    are taken in the order of their index.

    >>> unit = ViewTunedUnit([0.9, 0.1, 0.8], afferents=2)
    >>> unit([[0.9, 0.5, 0.8], [0.5, 0.1, 0.8]]).round(3)
    array([1.   , 0.607])
    """

    def __init__(self, preferred: ArrayLike, *, afferents: int = 50, sigma: float = 0.4) -> None:
        features = np.asarray(preferred, np.float64)
        if features.ndim != 1:
            raise ValueError(f"expected one feature vector, got shape {features.shape}")
        if not 1 <= afferents <= len(features):
            raise ValueError(f"expected 1 to {len(features)} afferents, got {afferents}")
        if not 0 < sigma < np.inf:
            raise ValueError(f"expected a sigma above 0, got {sigma}")
        self.afferents = np.argsort(-features, kind="stable")[:afferents]
        self.centre, self.sigma, self._features = features[self.afferents], sigma, len(features)

    def distance(self, features: ArrayLike) -> np.ndarray:
        """From the preferred stimulus, for (..., features). It cannot underflow."""
        x = np.asarray(features)
        if x.shape[-1:] != (self._features,):
            raise ValueError(f"expected (..., {self._features}) features, got shape {x.shape}")
        return np.sqrt(((x[..., self.afferents] - self.centre) ** 2).sum(axis=-1))

    def __call__(self, features: ArrayLike) -> np.ndarray:
        return np.exp(-0.5 * (self.distance(features) / self.sigma) ** 2)
