"""Lesions: networks in which some units are held at a constant, and the text that spells them."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from collections.abc import Collection, Iterable
from urllib.parse import quote

import numpy as np

from .graph import Graph
from .layers import DATA, Convolution, InnerProduct, Layer, Readout
from .units import Units, parse_units

_LONGEST_NAME = 40  # of a lesion that a network's name spells out


def lesion(graph: Graph, units: Units) -> Graph:
    """A network in which some units give a constant at every position, whatever they are shown.

    Args:
        graph: the network, which may have lesions already. It is left as it is.
        units: by layer, the units that give 0, or a mapping from each unit to its value. Text such
            as "conv2:6,58=1.5,fc6:0-7" says the same.

    Returns:
        A network that shares the parameters. Its name, hash and source follow from the intact
        network and the units that are held, in whatever order they were given.

    Raises:
        WeightsError: for an unknown layer or unit, or no units.

    >>> import weights
    >>> cut = lesion(weights.untrained(), {"conv2": [58, 6]})
    >>> cut.name, cut.source
    ('untrained, lesioned at conv2:6,58', 'untrained?lesion=conv2:6,58')
    """
    layers = {layer.name: layer for layer in graph.layers}
    for name, values in parse_units(units, _unit_counts(graph), graph.aliases).items():
        held = ((unit, 0 if value is None else value) for unit, value in values.items())
        layers[name] = dataclasses.replace(layers[name], held=(*layers[name].held, *held))
    intact, changed = graph.intact, tuple(layers.values())
    text, source = spell(changed), intact.source
    if source is not None:
        joint = "&" if re.search(r"\?(preprocessing|up_to)=", source) else "?"
        source += f"{joint}lesion={quote(text, safe=':,=')}"
    origin = dataclasses.replace(
        intact.origin,
        layers=changed,
        name=f"{intact.name}, lesioned at {_in_brief(changed)}",
        source=source,
        file_sha256=hashlib.sha256(f"{intact.sha256} lesion={text}".encode()).hexdigest(),
        intact=intact,
    )
    return origin.graph()


def _unit_counts(graph: Graph) -> dict[str, int]:
    counts, wiring = {DATA: 3}, graph.wiring
    for layer in graph.layers:
        if isinstance(layer, Convolution | InnerProduct | Readout):
            counts[layer.name] = len(layer.bias)
        else:
            counts[layer.name] = counts[wiring[layer.name][0]]
    del counts[DATA]
    return counts


def spell(layers: Iterable[Layer]) -> str:
    """The units that these layers hold, as ``parse_units`` reads them."""

    def item(unit: int, value: float) -> str:
        return f"{unit}={np.float32(value)!s}" if value else str(unit)

    held = [layer for layer in layers if layer.held]
    return ",".join(f"{x.name}:{','.join(item(*pair) for pair in x.held)}" for x in held)


def _in_brief(layers: Collection[Layer]) -> str:
    if len(text := spell(layers)) <= _LONGEST_NAME:
        return text
    return " and ".join(f"{x.name} ({len(x.held)} of its units)" for x in layers if x.held)
