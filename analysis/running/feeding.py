"""A user's images as a batch that is read only as the network asks for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

import numpy as np

from alexnet_np.feed import Feed
from alexnet_np.footprint import spared_by_feeding
from alexnet_np.network import Network
from alexnet_np.preprocessing import Painter
from stimuli import ImageSet
from stimuli.levels import Rgb
from stimuli.readings import Reading


def feed(
    images: ImageSet, items: range, side: int, behind: Rgb, painter: Callable[[Reading], Painter]
) -> Feed:
    """The images ``items``, in a frame of ``side`` pixels.

    ``painter`` gets the readings in order, a few at a time. What it returns runs between the
    network's layers, where Python is slow, so that should do little.
    """
    groups, lock = images.readings(items, behind), threading.Lock()
    ready: dict[int, Painter] = {}
    errors: list[BaseException] = []

    def when_ready(index: int) -> Painter:
        with lock:
            while index not in ready and not errors:
                try:
                    ready.update({reading.index: painter(reading) for reading in next(groups)})
                except BaseException as error:  # for every thread that waits on these images
                    errors.append(error)
        if errors:
            raise errors[0]
        return ready.pop(index)

    def fill(numbers: slice, out: np.ndarray) -> None:
        for row, index in enumerate(items[numbers]):
            (ready.pop(index, None) or when_ready(index))(out[row])

    return Feed(len(items), (3, side, side), fill)


def memory_when_fed(net: Network, layers: Sequence[str], threads: int) -> int:
    """As ``net.memory_needed``, but for threads that only run a ``Feed`` and keep no maps."""
    spared = spared_by_feeding(net.input_size, net.input_size)
    least = net.memory_needed(layers)  # which covers the reading of the weights
    return max(least, net.memory_needed(layers, threads) - threads * spared)
