"""A twin's file: one ``.safetensors`` with every array, and a description of the layers as JSON."""

from __future__ import annotations

import dataclasses
import json
import typing
from pathlib import Path
from typing import Any

import numpy as np

from .assembly import Contents
from .errors import WeightsError
from .graph import Graph
from .layers import Layer, Readout
from .terms import Term

#: The key of the description, in the file's metadata.
KEY = "alexnet_np_twin"
FORMAT_VERSION = 1
_KINDS = {kind.__name__: kind for kind in (*typing.get_args(Layer), Term)}


def twin_bytes(graph: Graph) -> bytes:
    """The content of a twin's ``.safetensors`` file, from which alone ``load`` gives it again.

    Args:
        graph: a twin, as ``twin`` makes it.
    """
    from safetensors.numpy import save

    if not graph.readout:
        raise WeightsError(f"{graph.name} is not a twin: it has no readout")
    arrays: dict[str, np.ndarray] = {}
    description = {
        "format_version": FORMAT_VERSION,
        "sha256": graph.hash_of_layers(),
        "name": graph.name,
        "input_size": graph.input_size,
        "mean": graph.mean,
        "resize": graph.resize,
        "notes": graph.notes,
        "aliases": graph.aliases,
        "layers": _described(graph.layers, "layers", arrays),
    }
    return save(arrays, {KEY: json.dumps(description)})


def _described(value: Any, key: str, arrays: dict[str, np.ndarray]) -> Any:
    """``value`` as JSON. Its arrays go into ``arrays``, under names that start with ``key``."""
    if isinstance(value, np.ndarray):
        arrays[key] = np.ascontiguousarray(value)
        return {"array": key}
    if isinstance(value, tuple):
        return [_described(item, f"{key}.{n}", arrays) for n, item in enumerate(value)]
    if not dataclasses.is_dataclass(value):
        return value
    names = [entry.name for entry in dataclasses.fields(value)]
    parts = {name: _described(getattr(value, name), f"{key}.{name}", arrays) for name in names}
    return {"kind": type(value).__name__, **parts}


def _rebuilt(value: Any, file: Any) -> Any:
    """The reverse of ``_described``, with the arrays of an open file."""
    if isinstance(value, list):
        return tuple(_rebuilt(item, file) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return file.get_tensor(value["array"])
    parts = {name: _rebuilt(part, file) for name, part in value.items() if name != "kind"}
    return _KINDS[value["kind"]](**parts)


def read_twin(path: Path) -> tuple[Contents, str]:
    """The twin in a file, and its hash. Errors continue a sentence that starts with the file."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np", backend="pread") as file:
            stored = json.loads(file.metadata()[KEY])
            if (version := stored["format_version"]) == FORMAT_VERSION:
                return _contents(stored, _rebuilt(stored["layers"], file)), stored["sha256"]
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"is a twin that is cut off or damaged ({error})") from None
    raise WeightsError(
        f"is a twin of format version {version}, and this release reads version {FORMAT_VERSION}:"
        " upgrade alexnet-np"
    )


def _contents(stored: dict[str, Any], layers: tuple[Layer, ...]) -> Contents:
    settings = {name: stored[name] for name in ("input_size", "mean", "resize", "notes")}
    graph = Graph(layers, stored["name"], **settings)
    if not isinstance(layers[-1], Readout) or graph.hash_of_layers() != stored["sha256"]:
        raise WeightsError("its content does not match its checksum")
    aliases = {str(other): str(name) for other, name in stored["aliases"].items()}
    return Contents(
        layers, graph.input_size, graph.mean, graph.resize, graph.notes, aliases,
        name=stored["name"],
    )  # fmt: skip
