"""Random lesions that match a chosen one in size and in mean activity."""

from __future__ import annotations

import numpy as np

import weights
from alexnet_np.network import Network

_MOST_STRATA, _SMALLEST_STRATUM = 20, 8


def is_rectified(net: Network, layer: str) -> bool:
    """Whether the layers above see a layer only through a ReLU."""
    readers = [x for x in net.model.layers if layer in net.inputs_of(x.name)]
    return all(isinstance(reader, weights.ReLU) for reader in readers)


def mean_and_activity(maps: np.ndarray, rectified: bool) -> np.ndarray:
    """(2, images, units): the mean of what units pass on, and the mean of its magnitude."""
    maps = np.ascontiguousarray(maps)  # so that sums have one order, wherever the maps came from
    passed = np.maximum(maps, 0) if rectified else maps
    cells = tuple(range(2, maps.ndim))
    return np.array([x.mean(axis=cells, dtype=np.float64) for x in (passed, abs(passed))])


def matched_units(
    activity: np.ndarray, chosen: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, len(chosen)) random units, each in the stratum of activity of the one it stands for.

    The chosen units can be drawn too. If they are no different from the rest of their strata, they
    are then one more such draw, which is what makes the p-value of their rank exact.
    """
    number = np.clip(len(activity) // _SMALLEST_STRATUM, 1, _MOST_STRATA)
    matched = np.empty((count, len(chosen)), np.int64)
    for stratum in np.array_split(np.argsort(activity, kind="stable"), number):
        places = np.isin(chosen, stratum)
        shuffled = stratum[rng.random((count, len(stratum))).argsort(axis=1)]
        matched[:, places] = shuffled[:, : places.sum()]
    return matched
