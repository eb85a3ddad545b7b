"""The passes over the images that a fit to whole maps takes. Each is an item of the job."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels import threads

from . import broad, narrow
from .maps import Maps, Source, in_groups
from .search import searched_shape
from .targets import ROWS, Targets

#: About the most memory that a pass holds, and the most neurons that one searches for.
MOST_BYTES, _MOST_NEURONS = 2400 << 20, 200


class Pass(NamedTuple):
    """The broad fits in some sources; or, if it has ``neurons``, the narrow fits of those."""

    group: list[Source]
    neurons: slice | None
    bytes_held: int


def plan(sources: Sequence[Source], stimuli: int, neurons: int) -> list[Pass]:
    """As few passes as the memory allows. They depend on nothing else, so a merge knows them."""

    def passes(sizes: list[int], some: slice | None) -> list[Pass]:
        size = dict(zip(sources, sizes, strict=True))
        groups = in_groups(sources, sizes, MOST_BYTES)
        return [Pass(group, some, sum(size[source] for source in group)) for group in groups]

    planned = passes([4 * stimuli * broad.coarse_size(s, len(sources)) for s in sources], None)
    for some in threads.split(neurons, math.ceil(neurons / _MOST_NEURONS)):
        columns = ROWS * (some.stop - some.start)
        planned += passes([4 * columns * math.prod(searched_shape(s)) for s in sources], some)
    return planned


def run(work: Pass, maps: Maps, sources: int, targets: Targets) -> memoryview:
    """What a pass finds, as an ``.npz``. ``0/error`` is the error in the group's first source."""
    if work.neurons is None:
        arrays = _broad(work.group, maps, sources, targets)
    else:
        fits = narrow.fit(maps, work.group, targets[work.neurons])
        arrays = {
            f"{number}/{name}": values
            for number, fit in enumerate(fits)
            for name, values in fit._asdict().items()
        }
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getbuffer()


def _broad(
    group: Sequence[Source], maps: Maps, sources: int, targets: Targets
) -> dict[str, np.ndarray]:
    """Each source's own fit, and all that the fit to every source together will need of it."""
    coarse, chosen = broad.coarse_maps(maps, group, sources), broad.landmarks(maps.count)
    kernels = np.zeros((len(broad.SMOOTHNESSES), maps.count, len(chosen)), np.float32)
    arrays = {"kernels": kernels}
    for number, pair in enumerate(threads.stream(broad.standardise, coarse)):
        arrays[f"{number}/mean"], arrays[f"{number}/gain"] = pair

    def fit(task: tuple[int, float]) -> tuple[np.ndarray, float, broad.Fit]:
        number, smoothness = task
        shape = [len(grid) for grid in broad.grids(group[number], sources)]
        products, scale = broad.kernel(coarse[number], broad.prior_root(shape, smoothness))
        return products, scale, broad.fit(products, targets)

    tasks = [(number, each) for number in range(len(group)) for each in broad.SMOOTHNESSES]
    scales: list[float] = []
    fits: list[broad.Fit] = []
    for (number, _), (products, scale, fitted) in zip(
        tasks, threads.stream(fit, tasks), strict=True
    ):
        kernels[len(fits)] += products
        scales.append(scale)
        fits.append(fitted)
        if len(fits) == len(kernels):
            best = broad.best(fits, targets)
            arrays[f"{number}/predicted"] = best.predicted.astype(np.float32)
            arrays[f"{number}/error"], arrays[f"{number}/scales"] = best.error, np.array(scales)
            scales, fits = [], []
    for number, values in enumerate(coarse):
        arrays[f"{number}/landmarks"] = values if len(chosen) == len(values) else values[chosen]
    return arrays
