"""A batch's intact responses, kept so that each lesion costs only the layers above it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from weights.lesions import Units

from . import architecture
from .engine import Schedule
from .kernels.calls import Calls
from .kernels.errors import InputError
from .kernels.memory import aligned, scratch
from .operations import MaxPool, Operation, ReLU
from .operations.lesion import Lesioned
from .stages import copying

Graph = Mapping[str, Operation]


class Effect(NamedTuple):
    """What a lesion does to a layer. Each is float32 (N, units).

    Attributes:
        response: the lesioned response at the centre of the map, as ``forward`` would give it.
        squared_change: the square of lesioned less intact, averaged over the whole map.
    """

    response: np.ndarray
    squared_change: np.ndarray


class Baseline:
    """``Network.baseline`` makes one. It serves one thread at a time.

    Attributes:
        maps: for each layer that is compared, the intact (N, rows, columns, units).
        sites: the same for each layer in which lesions will lie, if those depend on it.
    """

    def __init__(
        self, schedule: Schedule, images: np.ndarray, sites: Collection[str], layers: Sequence[str],
        lesion: Callable[[Units], Graph],
    ) -> None:  # fmt: skip
        self._plan, self._images, self._lesion = schedule.plan, images, lesion
        graph = {own.name: own for own in self._plan.chain}
        above = architecture.descendants(graph, sites)
        if beside := [name for name in layers if name not in above]:
            raise InputError(f"{beside[0]} does not lie above {' or '.join(sites)}")
        self._carriers = {site: _carriers(graph, site, {*sites, *layers}) for site in sites}
        starts = {path[-1].name if path else site for site, path in self._carriers.items()}
        self._above = architecture.descendants(graph, starts)
        read = {source.name for name in self._above for source in graph[name].sources}
        #: What the layers above read of the others: the lowest lesions, and any way round them.
        self._cut = [name for name in graph if name in read and name not in self._above]
        sites = [site for site in sites if site in graph]
        self._kept = {
            name: aligned((len(images), *self._plan.shape(graph[name])))
            for name in {*self._cut, *sites, *layers}
        }
        self._lesioned = {name: aligned(self._kept[name].shape) for name in starts & {*self._cut}}
        schedule.run(images, {name: copying(maps) for name, maps in self._kept.items()})
        self.maps, self.sites = (
            {name: self._kept[name][..., : graph[name].units] for name in names}
            for names in (layers, sites)
        )

    def effects(self, units: Units) -> dict[str, Effect]:
        """What one lesion does to each layer of ``maps``.

        Args:
            units: by layer, as for ``Network.lesion``: some in each site, and none elsewhere.
        """
        graph = self._carried(units)
        found = {
            name: Effect(*np.empty((2, len(maps), maps.shape[-1]), np.float32))
            for name, maps in self.maps.items()
        }

        def compare(name: str, calls: Calls, part: slice, maps: np.ndarray, floor: float) -> None:
            calls.run()
            _, rows, columns, count = self.maps[name].shape
            change = scratch("change", maps.shape)
            if floor == 0:
                maps = np.maximum(maps, np.float32(0), out=change)
            found[name].response[part] = maps[:, rows // 2, columns // 2, :count]
            np.subtract(maps, self._kept[name][part], out=change)
            squares = np.einsum("nijk,nijk->nk", change, change)
            found[name].squared_change[part] = squares[:, :count] / (rows * columns)

        upper = self._plan.of([graph[name] for name in self._above])
        readers = {name: functools.partial(compare, name) for name in found}
        Schedule(upper).run(self._images, readers, self._given(graph))
        return found

    def _carried(self, units: Units) -> Graph:
        """The lesioned network, with each site's constants held at the last of its carriers."""
        if not isinstance(units, Mapping) or units.keys() != self._carriers.keys():
            raise InputError(f"expected units of {' and '.join(self._carriers)}, by layer")
        graph, held = self._lesion(units), {}
        for site, path in self._carriers.items():
            floor = max((own.floor for own in path), default=-np.inf)
            values = {unit: max(value, floor) for unit, value in graph[site].layer.held}
            held[path[-1].name if path else site] = values
        return self._lesion(held)

    def _given(self, graph: Graph) -> dict[str, np.ndarray]:
        """The maps of the cut, under the names of the layers whose buffers would hold them."""
        given: dict[str, np.ndarray] = {}
        for name in self._cut:
            own, maps = graph[name], self._kept[name]
            if name in self._lesioned:
                assert isinstance(own, Lesioned)
                maps = self._lesioned[name]
                maps[...] = self._kept[name]
                own.hold(maps)
            given.setdefault(own.holder.name, maps)  # signed maps come first, and serve their ReLU
        return given


def _carriers(graph: Graph, site: str, needed: Collection[str]) -> list[Operation]:
    """The ReLUs and maxima through which alone a site is read, short of any that are ``needed``.

    A constant stays one through them, so the lesion can be made in the last, which is smallest.
    """
    readers = [own for own in graph.values() if site in (x.name for x in own.sources)]
    if len(readers) != 1 or type(readers[0]) not in (ReLU, MaxPool) or readers[0].name in needed:
        return []
    return [readers[0], *_carriers(graph, readers[0].name, needed)]
