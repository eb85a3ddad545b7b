"""A batch's intact responses, kept so that each lesion costs only the layers above it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from weights.units import Units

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
    """What a lesion does to a layer. Each field is float32 (N, units).

    Attributes:
        response: the lesioned response at the centre of the map, as ``forward`` would give it.
        squared_change: the square of lesioned less intact, averaged over the whole map.
    """

    response: np.ndarray
    squared_change: np.ndarray


class Baseline:
    """A batch's intact maps, from ``Network.baseline``. Only one thread may use it at a time.

    Attributes:
        maps: for each layer that is compared, the intact (N, rows, columns, units).
        sites: the same for each layer in which lesions will lie, if those depend on it.
    """

    def __init__(
        self, schedule: Schedule, images: np.ndarray, site_names: Mapping[str, str],
        layer_names: Mapping[str, str], lesion: Callable[[Units], Graph],
    ) -> None:  # fmt: skip
        self._plan, self._images, self._lesion = schedule.plan, images, lesion
        # Both map the names that the caller gave to ours.
        self._site_names, self._layer_names = site_names, layer_names
        sites, layers = list(site_names.values()), list(layer_names.values())
        graph = {operation.name: operation for operation in self._plan.chain}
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
            {
                given: self._kept[name][..., : graph[name].units]
                for given, name in names.items()
                if name in graph
            }
            for names in (layer_names, site_names)
        )

    def effects(self, units: Units) -> dict[str, Effect]:
        """What one lesion does to each layer of ``maps``.

        Args:
            units: by layer, as for ``Network.lesion``: some in each site, and none elsewhere.
        """
        graph = self._carried(units)
        effects = {
            name: Effect(*np.empty((2, len(self._images), graph[name].units), np.float32))
            for name in self._layer_names.values()
        }

        def compare(name: str, calls: Calls, part: slice, maps: np.ndarray, floor: float) -> None:
            calls.run()
            (_, rows, columns, _), count = self._kept[name].shape, graph[name].units
            change = scratch("change", maps.shape)
            if floor == 0:
                maps = np.maximum(maps, np.float32(0), out=change)
            effects[name].response[part] = maps[:, rows // 2, columns // 2, :count]
            np.subtract(maps, self._kept[name][part], out=change)
            squares = np.einsum("nijk,nijk->nk", change, change)
            effects[name].squared_change[part] = squares[:, :count] / (rows * columns)

        upper = self._plan.of([graph[name] for name in self._above])
        readers = {name: functools.partial(compare, name) for name in effects}
        Schedule(upper).run(self._images, readers, self._given(graph))
        return {given: effects[name] for given, name in self._layer_names.items()}

    def _carried(self, units: Units) -> Graph:
        """The lesioned network, with each site's constants held at the last of its carriers."""
        by_layer = units if isinstance(units, Mapping) else {}
        by_site = {self._site_names.get(name, name): chosen for name, chosen in by_layer.items()}
        if by_site.keys() != self._carriers.keys() or len(by_site) < len(by_layer):
            raise InputError(f"expected units of {' and '.join(self._carriers)}, by layer")
        graph, held = self._lesion(by_site), {}
        for site, path in self._carriers.items():
            floor = max((carrier.floor for carrier in path), default=-np.inf)
            values = {unit: max(value, floor) for unit, value in graph[site].layer.held}
            held[path[-1].name if path else site] = values
        return self._lesion(held)

    def _given(self, graph: Graph) -> dict[str, np.ndarray]:
        """The maps of the cut, under the names of the layers whose buffers would hold them."""
        given: dict[str, np.ndarray] = {}
        for name in self._cut:
            operation, maps = graph[name], self._kept[name]
            if name in self._lesioned:
                assert isinstance(operation, Lesioned)
                maps = self._lesioned[name]
                maps[...] = self._kept[name]
                operation.hold(maps)
            # Signed maps come first, and serve their ReLU.
            given.setdefault(operation.holder.name, maps)
        return given


def _carriers(graph: Graph, site: str, needed: Collection[str]) -> list[Operation]:
    """The ReLUs and maxima through which alone a site is read, short of any that are ``needed``.

    A constant stays one through them, so the lesion can be made in the last, which is smallest.
    """
    readers = [reader for reader in graph.values() if site in (x.name for x in reader.sources)]
    if len(readers) != 1 or type(readers[0]) not in (ReLU, MaxPool) or readers[0].name in needed:
        return []
    return [readers[0], *_carriers(graph, readers[0].name, needed)]
