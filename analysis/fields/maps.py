"""Maps of a receptive field, from bars and from gradients. All have the same cells."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from alexnet_np.kernels import threads
from stimuli import StimulusSet
from stimuli.gratings import AMPLITUDE

from ..running.sites import Cropped, Site

#: The cells across a field, whatever its size. The shortest bar spans three.
CELLS = 33
#: Each column's place to the right of the centre, as a share of the field. Rows run downward.
PLACES = (np.arange(CELLS) - CELLS // 2) / CELLS
KINDS = "excitatory", "suppressive", "gradient"
#: For drawing, where blue is below 0.
SIGNS = {"excitatory": 1, "suppressive": -1, "gradient": 1}
NOISE_IMAGES, NOISE_SD = 16, 50
_MASKS, _UNITS, _PIXELS = 2048, 8, 4 * 227**2  # at a time


def bar_maps(evoked: np.ndarray, largest: np.ndarray, bars: StimulusSet) -> np.ndarray:
    """Sum the bars that give over half a unit's largest response, each weighted by its own.

    Args:
        evoked: (bars, units), less the response to the bare ground.
        largest: (2, units), each unit's largest rise and largest fall.
        bars: the same bars, drawn on a field and a frame of CELLS pixels.

    Returns:
        (2, units, CELLS, CELLS): from the rises in response, and likewise from the falls.
    """
    half = len(bars) // 2  # the dark bars repeat the bright ones' places
    maps = np.zeros((2, evoked.shape[1], CELLS * CELLS))
    for part in threads.split(half, -(-half // _MASKS)):
        masks = (bars[part].reshape(-1, CELLS * CELLS) / AMPLITUDE + 1) / 2
        both = evoked.reshape(2, half, -1)[:, part]
        for total, change, most in zip(maps, (both, -both), largest, strict=True):
            total += np.where(change > most / 2, change, 0).sum(axis=0).T @ masks
    return maps.reshape(2, -1, CELLS, CELLS)


def gradient_parts(site: Site, units: int) -> list[Callable[[], list[np.ndarray]]]:
    """For a few units at a time, what measures their gradient maps, all on the same white noise."""
    shape = NOISE_IMAGES, site.frame, site.frame
    noise = NOISE_SD * np.random.default_rng(0).standard_normal(shape, np.float32)
    parts = threads.split(units, -(-units // _UNITS))
    return [functools.partial(_gradient_maps, site, range(units)[part], noise) for part in parts]


def _gradient_maps(site: Site, units: range, noise: np.ndarray) -> list[np.ndarray]:
    """One array (units, CELLS, CELLS): the root of the mean squared gradient in each cell."""
    assert isinstance(site.model, Cropped)
    binning, cells = _binning(site), np.empty((len(noise), len(units), CELLS, CELLS), np.float32)
    for part in threads.split(len(noise), -(-noise.size // _PIXELS)):
        for place, gradient in enumerate(site.model.gradients(noise[part], units)):
            squares = np.einsum("ncij,ncij->nij", gradient, gradient)
            cells[part, place] = binning @ squares @ binning.T
    return [np.sqrt(cells.mean(axis=0))]


def _binning(site: Site) -> np.ndarray:
    """(CELLS, frame): along either axis, the share of each cell that each pixel fills."""
    width = site.field / CELLS
    pixels = np.arange(site.frame) - site.centre - site.field * PLACES[:, None]
    shared = np.minimum(pixels + 0.5, width / 2) - np.maximum(pixels - 0.5, -width / 2)
    return (shared.clip(0) / width).astype(np.float32)
