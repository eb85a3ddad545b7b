"""Writing ``responses.nc`` from a recording's shards, a chunk of rows at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from stimuli.stacks import Numbered
from weights import Readout

from ..results.errors import Refusal
from ..running.images import add_checks
from ..running.shards import Shard, spans
from . import labels, remarks, shown

_NAMES_AT_ONCE = 4096
#: The axis of a twin's neurons.
NEURON = "neuron"


def row_bytes(shapes: Mapping[str, Sequence[int]]) -> int:
    """A stimulus's row is each layer's responses in turn, as little-endian float32."""
    return 4 * sum(map(math.prod, shapes.values()))


def layers_in(rows: np.ndarray, shapes: Mapping[str, Sequence[int]]) -> dict[str, np.ndarray]:
    """Views of ``rows`` (stimuli, floats), each (stimuli, *shape)."""
    layers, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        layers[name], start = rows[:, start:stop].reshape(len(rows), *shape), stop
    return layers


def write(
    file: Any, first: Shard, parts: Iterable[Shard], check: Callable[[], None] = lambda: None
) -> None:
    """``check`` is called after each chunk, to raise a write error that HDF5 must not see."""
    import h5netcdf
    import h5py

    about: dict[str, Any] = first.provenance.about | {"csv": False}
    shapes, cells, seen = about["shapes"], [], []
    versions: dict[str, list[int]] = {}  # of the labels, with the shards that have each
    with h5netcdf.File(file, "w") as result:
        result.dimensions["stimulus"] = first.length
        variables = [_variable(result, name, shape, about) for name, shape in shapes.items()]
        names = result.create_variable("stimulus", ("stimulus",), h5py.string_dtype())
        for part in parts:
            for items, data in part.rows:
                layers = layers_in(np.frombuffer(data, "<f4").reshape(len(items), -1), shapes)
                for variable, values in zip(variables, layers.values(), strict=True):
                    variable[items.start : items.stop] = values
                check()
            add_checks(about, part.notes)
            _write_names(names, part)
            shown.store(result, part.arrays)
            about["csv"] |= part.notes.get("csv", False)
            seen.append(remarks.noted(part.notes))
            if part.done:
                cells.append(part.notes["labels"])
            if part.done and "labels_digest" in part.notes:
                versions.setdefault(part.notes["labels_digest"], []).append(part.index)
        if len(versions) > 1:
            raise Refusal(
                f"the labels changed between shards {' and '.join(map(spans, versions.values()))}:"
                " run those with the old labels again, which computes nothing, and then merge"
            )
        about |= remarks.gathered(seen)
        columns = labels.coordinates(labels.joined(cells), variable_names(shapes))
        for name, values in columns.items():
            dtype = h5py.string_dtype() if values.dtype == object else values.dtype
            result.create_variable(name, ("stimulus",), dtype, data=values)
        if columns:
            for variable in variables:
                variable.attrs["coordinates"] = " ".join(columns)
        result.attrs.update(first.provenance.describing(about).attributes())


def _write_names(variable: Any, part: Shard) -> None:
    if "names" in part.notes:
        names, first = part.notes["names"], part.items.start
    else:
        names, first = Numbered(part.notes["stem"], part.length), 0
    for start in part.items[::_NAMES_AT_ONCE]:
        stop = min(part.items.stop, start + _NAMES_AT_ONCE)
        variable[start:stop] = np.array(names[start - first : stop - first], object)


def variable_names(layers: Iterable[str]) -> set[str]:
    named = [axes_of(layer, 3) for layer in layers]
    named += [(name, [NEURON]) for name, _ in named if name == Readout.name]
    return {"stimulus", shown.GROUP, *(each for name, axes in named for each in (name, *axes))}


def axes_of(layer: str, count: int, about: Mapping[str, Any] = {}) -> tuple[str, list[str]]:
    """The name of a layer's variable, and of its ``count`` axes after the stimuli's."""
    name = layer.replace("/", "_")
    if layer == about.get("neurons", {}).get("layer"):
        return name, [NEURON]
    return name, [f"{name}_{axis}" for axis in ("unit", "row", "col")[:count]]


def _variable(result: Any, layer: str, shape: Sequence[int], about: dict[str, Any]) -> Any:
    import h5py

    name, axes = axes_of(layer, len(shape), about)
    for axis, length in zip(axes, shape, strict=True):
        result.dimensions[axis] = length
        values = np.arange(length, dtype=np.int32)
        if axis == NEURON:
            values = np.array(about["neurons"]["names"], h5py.string_dtype())
        result.create_variable(axis, (axis,), data=values)
    return result.create_variable(name, ("stimulus", *axes), "<f4")
