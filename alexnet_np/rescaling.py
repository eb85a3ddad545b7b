"""Giving shuffled channels their trained mean and SD back, so that the signal stays alive.

A plain shuffle keeps biases and folded batch norms that no longer fit its weights, and most deep
units then fall silent. The statistics are those of the central third of each map, on dead leaves.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from stimuli.leaves import SCENES, dead_leaves
from weights import Convolution, Graph, InnerProduct

from . import architecture
from .engine import Schedule
from .feed import Feed
from .kernels.calls import Calls
from .kernels.memory import aligned
from .kernels.moments import add_moments
from .operations import Operation
from .plan import Plan, spans
from .stages import Reader, copying

#: The most that is kept of the maps below a layer, to save running the lower layers again.
KEPT_BYTES = 320 * 10**6
#: A channel is constant if its SD is under this share of its mean: the rest is rounding.
_CONSTANT = 1e-6


class Moments(NamedTuple):
    """Each channel's mean and SD."""

    mean: np.ndarray
    sd: np.ndarray


def leaves(side: int) -> Feed:
    """One view of each of the 128 scenes of dead leaves."""
    views = dead_leaves(frame=side)
    shown = views.subset(np.flatnonzero(views.labels["view"] == 0))
    return Feed(SCENES, (3, side, side), lambda part, out: np.copyto(out, shown[part]))


def moments(graph: Graph, layers: Collection[str]) -> dict[str, Moments]:
    """The statistics of some layers with weights."""
    return _LeafRuns(graph).moments(layers)


def rescaled(control: Graph, wanted: Mapping[str, Moments]) -> Graph:
    """The network with the ``wanted`` statistics in some layers with weights.

    The layers are set from the image upwards, since each changes what those above it see.
    """
    runs, pending, name = _LeafRuns(control), set(wanted), control.name
    while pending:
        waiting = set(architecture.descendants(runs.operations, pending))
        ready = pending - waiting
        found = runs.moments(ready, unsettled=pending | waiting if pending != ready else ())
        layers = [
            _matched(layer, found[layer.name], wanted[layer.name])
            if isinstance(layer, Convolution | InnerProduct) and layer.name in ready
            else layer
            for layer in control.layers
        ]
        control = dataclasses.replace(control, layers=tuple(layers))
        runs.change(control)
        pending -= ready
    return dataclasses.replace(control, name=f"{name}, rescaled")


def _matched(
    layer: Convolution | InnerProduct, found: Moments, wanted: Moments
) -> Convolution | InnerProduct:
    varies = found.sd > _CONSTANT * abs(found.mean)
    gain = np.divide(wanted.sd, found.sd, out=np.ones(len(varies)), where=varies)
    by_unit = gain.astype(np.float32).reshape(-1, *[1] * (layer.weights.ndim - 1))
    bias = (layer.bias - found.mean) * gain + wanted.mean
    return dataclasses.replace(layer, weights=layer.weights * by_unit, bias=bias)


class _LeafRuns:
    """Runs of the leaves through a network whose upper layers change from one run to the next."""

    def __init__(self, graph: Graph) -> None:
        self.operations, self._side = architecture.operations(graph), graph.input_size
        self._images = leaves(self._side)
        #: The layers that a run may have to compute, and the maps that they read of the others.
        self._upper: Collection[str] = self.operations.keys()
        self._kept: dict[str, np.ndarray] = {}

    def change(self, graph: Graph) -> None:
        earlier, self.operations = self.operations, architecture.operations(graph)
        for name, operation in self.operations.items():
            if operation.layer is earlier[name].layer:
                operation.share_packed(earlier[name])

    def moments(
        self, layers: Collection[str], unsettled: Collection[str] = ()
    ) -> dict[str, Moments]:
        """Measure some layers. Only the ``unsettled`` layers may change before the next run."""
        cut = self._read_by(unsettled)
        if 4 * SCENES * sum(x.side**2 * x.channels for x in cut) > KEPT_BYTES:
            cut = []
        fresh = {
            x.name: aligned((SCENES, x.side, x.side, x.channels))
            for x in cut
            if x.name not in self._kept
        }
        chain = architecture.ancestry(self.operations, [*layers, *fresh])
        central = {name: _central(self.operations[name].side) for name in layers}
        whole = {x.name: range(x.side) for x in chain if x.name in fresh or x.name in self._kept}
        axis = spans(chain, self._side, central | whole)
        plan = Plan(chain, (self._side, self._side), axis, axis)
        sums = {name: np.zeros((SCENES, 2, self.operations[name].units)) for name in layers}
        readers: dict[str, Reader] = {name: copying(maps) for name, maps in fresh.items()}
        for name, cells in central.items():
            corner = cells.start - axis[name].start
            readers[name] = functools.partial(_summing, corner, len(cells), sums[name])
        upper = plan.of([x for x in chain if x.name in self._upper])
        Schedule(upper).run(self._images, readers, self._kept)
        if cut:
            self._kept = {x.name: (self._kept | fresh)[x.name] for x in cut}
            self._upper = unsettled
        return {name: _moments_of(sums[name], len(central[name]) ** 2) for name in layers}

    def _read_by(self, layers: Collection[str]) -> list[Operation]:
        """The other layers whose maps these read."""
        read = {source.holder.name for name in layers for source in self.operations[name].sources}
        return [x for name, x in self.operations.items() if name in read and name not in layers]


def _central(side: int) -> range:
    return range(side // 3, side - side // 3)


def _summing(
    corner: int, side: int, sums: np.ndarray, calls: Calls, part: slice, maps: np.ndarray, _: float
) -> None:
    calls.add(None, add_moments, maps, corner, corner, side, sums[part])


def _moments_of(sums: np.ndarray, cells: int) -> Moments:
    mean, mean_square = sums.mean(axis=0) / cells
    return Moments(mean, np.sqrt(np.maximum(mean_square - mean**2, 0)))
