"""Many controls as branches of one network, so that they share their stimuli and lower layers.

A branch has its own copy of each layer that its control changes, and of the layers from there up to
the recorded ones. It reads the rest from the network. Branch 3's copy of conv2 is "conv2~3".
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from typing import NamedTuple

import weights
from alexnet_np import rescaling
from alexnet_np.network import Network
from weights.control import last_weighted

MARK = "~"
#: The most weights in one network of branches, and the most recorded units.
_MOST_WEIGHTS, _MOST_UNITS = 16 * 10**6, 16_000
#: Each weight is held plain and packed, and again while it is rescaled.
MOST_BYTES = 6 * 4 * _MOST_WEIGHTS


class Branched(NamedTuple):
    """A network of branches, with the original of each recorded copy. They go seed by seed."""

    net: Network
    copies: dict[str, str]


class Branching:
    """Makes the networks of branches for the controls of one network."""

    def __init__(self, net: Network) -> None:
        self.net = net
        self._trained: dict[str, rescaling.Moments] = {}

    def _changed(self, kind: str, layers: Sequence[str]) -> list[tuple[Sequence[str], list[str]]]:
        """The branches of one seed: the layers that each records, and those that it changes."""
        graph = self.net.model
        if kind == "layer":
            return [([layer], last_weighted(graph, layer)) for layer in layers]
        below = self._at_or_below(layers)
        return [(layers, [x.name for x in graph.layers if x.name in below and x.arrays()])]

    def _at_or_below(self, layers: Collection[str]) -> set[str]:
        return {x.name for layer in layers for x in self.net.up_to(layer)}

    def seeds_at_once(self, kind: str, layers: Sequence[str]) -> int:
        """How many seeds fit in one network."""
        sizes = {x.name: sum(array.size for array in x.arrays()) for x in self.net.model.layers}
        count = sum(sizes[name] for _, changed in self._changed(kind, layers) for name in changed)
        units = sum(self.net.units[layer] for layer in layers)
        return max(1, min(_MOST_WEIGHTS // count, _MOST_UNITS // units))

    def network(self, kind: str, seeds: range, layers: Sequence[str]) -> Branched:
        """The controls that ``net.control`` would give for these seeds, in the recorded layers."""
        graph, wiring = self.net.model, self.net.model.wiring
        added: list[weights.Layer] = []
        copies: dict[str, str] = {}
        shuffled: dict[str, str] = {}
        branches = [
            (recorded, changed, self._at_or_below(recorded) & {*changed, *self.net.above(changed)})
            for recorded, changed in self._changed(kind, layers)
        ]
        for number, seed in enumerate(seed for seed in seeds for _ in branches):
            recorded, changed, copied = branches[number % len(branches)]
            names = {name: f"{name}{MARK}{number}" for name in copied}
            drawn = "untrained" if kind == "untrained" else "shuffled"
            for layer in weights.control_of(graph, drawn, seed, changed).layers:
                if layer.name in copied:
                    inputs = tuple(names.get(source, source) for source in wiring[layer.name])
                    added.append(dataclasses.replace(layer, name=names[layer.name], inputs=inputs))
            copies |= {names[name]: name for name in recorded}
            shuffled |= {names[name]: name for name in changed if drawn == "shuffled"}
        shared = self._at_or_below({source for x in added for source in x.inputs} & set(wiring))
        trunk = [
            dataclasses.replace(x, inputs=wiring[x.name]) for x in graph.layers if x.name in shared
        ]
        name = f"{kind.upper()} controls of {graph.name}"
        joined = dataclasses.replace(graph, layers=(*trunk, *added), name=name)
        if unmeasured := set(shuffled.values()) - set(self._trained):
            self._trained |= rescaling.moments(graph, unmeasured)
        if shuffled:
            wanted = {copy: self._trained[original] for copy, original in shuffled.items()}
            joined = rescaling.rescaled(joined, wanted)
        return Branched(Network(joined), copies)
