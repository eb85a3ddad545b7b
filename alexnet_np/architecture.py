"""A network's layers as a graph of operations, checked to fit together and to be implemented."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from weights import Graph, Layer, Readout, WeightsError
from weights.layers import DATA

from .operations import Image, Operation, operation


def operations(model: Graph) -> dict[str, Operation]:
    """Each layer's operation, in order. Raises WeightsError for what cannot be run."""
    graph: dict[str, Operation] = {DATA: Image(model.input_size)}
    wiring = model.wiring
    names = [DATA, *(layer.name for layer in model.layers)]
    for layer in model.layers:
        if names.count(layer.name) > 1:
            raise _refusal(model, layer, "shares its name with another, or with the image")
        if unknown := [name for name in wiring[layer.name] if name not in graph]:
            raise _refusal(model, layer, f"reads {unknown[0]!r}, which is not a layer before it")
        graph[layer.name] = added = operation(layer, tuple(graph[x] for x in wiring[layer.name]))
        if problem := _miswired(added) or added.problem():
            raise _refusal(model, layer, problem)
    del graph[DATA]
    return graph


def _refusal(model: Graph, layer: Layer, problem: str) -> WeightsError:
    return WeightsError(f"{model.name} cannot be used: layer {layer.name!r} {problem}")


def _miswired(layer: Operation) -> str | None:
    if layer.joins != (len(layer.sources) > 1):
        expected = "two or more inputs" if layer.joins else "one input"
        return f"takes {expected}, not {len(layer.sources)}"
    if not layer.reads_images and any(source.name == DATA for source in layer.sources):
        return "comes first, and only a convolution with group: 1 is implemented there"
    return None


def ancestry(graph: dict[str, Operation], names: Iterable[str]) -> tuple[Operation, ...]:
    """These layers and all that they depend on, in order."""
    needed = set(names)
    for layer in reversed(graph.values()):
        if layer.name in needed:
            needed.update(source.name for source in layer.sources)
    return tuple(layer for layer in graph.values() if layer.name in needed)


def descendants(graph: Mapping[str, Operation], names: Collection[str]) -> list[str]:
    """The layers that depend on any of these, in order."""
    dependent: list[str] = []
    for layer in graph.values():
        if any(source.name in names or source.name in dependent for source in layer.sources):
            dependent.append(layer.name)
    return dependent


def main_layers(graph: dict[str, Operation]) -> tuple[str, ...]:
    """The sums, and the layers with weights that no path to a sum goes round; or a readout."""
    if readouts := tuple(name for name, x in graph.items() if isinstance(x.layer, Readout)):
        return readouts
    on_some_path: dict[str, set[str]] = {DATA: set()}
    on_every_path: dict[str, set[str]] = {DATA: set()}
    inside_blocks: set[str] = set()
    for name, layer in graph.items():
        on_some_path[name] = {name}.union(*(on_some_path[x.name] for x in layer.sources))
        shared = set.intersection(*(on_every_path[x.name] for x in layer.sources))
        on_every_path[name] = {name} | shared
        inside_blocks |= on_some_path[name] - on_every_path[name]
    return tuple(
        name for name, x in graph.items() if x.joins or (x.weighted and name not in inside_blocks)
    )


def lengths(chain: Sequence[Operation], length: int) -> dict[str, int]:
    """The length of the image and of each map along one axis. 0 where the image is too short."""
    by_name = {DATA: length}
    for layer in chain:
        by_name[layer.name] = layer.length(min(by_name[source.name] for source in layer.sources))
    return by_name


def misfit(chain: Sequence[Operation], length: int) -> Operation | None:
    """The first layer that an image of this length leaves without a map, or that refuses it."""
    sides = lengths(chain, length)
    for layer in chain:
        if not (sides[layer.name] and layer.accepts([sides[x.name] for x in layer.sources])):
            return layer
    return None
