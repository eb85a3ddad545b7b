"""From a source to a network, and the one string that gives that network again."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from .assembly import Contents
from .control import untrained
from .errors import WRAP_IT, UnsupportedLayerError, WeightsError
from .files import read_file
from .graph import BUILT_IN, Graph, Origin
from .lesions import lesion
from .naming import explain_missing, layer_name
from .preprocessing import Preprocessing, PreprocessingLike, as_preprocessing
from .published import NETWORKS, fetch_with_hash
from .zoo import ZOO_FILES, read_zoo_copy

_EXPECTED = f"expected {', '.join(BUILT_IN)}, or the path of a .caffemodel, .safetensors or .onnx"
_WITH_OPTIONS = re.compile(r"(?s)(.+)\?((?:preprocessing|up_to|lesion)=[^?]*)")


def load(
    source: str | os.PathLike[str],
    preprocessing: PreprocessingLike | None = None,
    up_to: str | None = None,
) -> Graph:
    """A network as plain data. ``alexnet_np.load`` gives one that can be run.

    Args:
        source: one of NETWORKS, which are downloaded on first use; "untrained"; the path of a
            ``.caffemodel``, ``.safetensors`` or ``.onnx``; or the ``source`` of a network.
        preprocessing: what a file's network expects of its input: "torchvision", "caffe", a word
            such as "rgb:0-1:mean=0.5:sd=0.25", a ``Preprocessing``, or (mean, sd) for RGB in 0..1.
            An ``.onnx`` needs it. For other files it replaces what they declare or imply.
        up_to: the last layer to keep. Those above it need not be implemented. The hash stays
            the whole network's, as the responses do.

    Returns:
        The layers, with their name, hash and source.

    Raises:
        WeightsError: if the weights cannot be had or read. UnsupportedLayerError, if only their
            lower layers can.

    >>> load("untrained", up_to="conv2").source
    'untrained?up_to=conv2'
    """
    if not isinstance(source, str | os.PathLike):
        raise WeightsError(f"{_EXPECTED}, got {type(source).__name__}")
    stated = None if preprocessing is None else as_preprocessing(preprocessing)
    pairs: list[tuple[str, str]] = []
    parts = _WITH_OPTIONS.fullmatch(os.fspath(source))
    if parts and not os.path.exists(os.path.expanduser(source)):
        source, pairs = parts[1], parse_qsl(parts[2], keep_blank_values=True)
    options: dict[str, str] = {}
    for key, value in pairs:
        if key not in ("preprocessing", "up_to", "lesion"):
            raise WeightsError(f"expected preprocessing, up_to or lesion after '?', got {key!r}")
        if options.setdefault(key, value) != value and key != "lesion":
            raise WeightsError(f"expected one {key}, got {options[key]!r} and {value!r}")
    if "preprocessing" in options:
        in_source = as_preprocessing(options["preprocessing"])
        if stated and stated != in_source:
            raise WeightsError(f"expected one preprocessing, got {in_source} and {stated}")
        stated = in_source
    graph = _intact(source, stated, options.get("up_to") if up_to is None else up_to)
    for key, value in pairs:
        if key == "lesion":
            graph = lesion(graph, value)
    return graph


def _intact(
    source: str | os.PathLike[str], stated: Preprocessing | None, up_to: str | None
) -> Graph:
    if isinstance(source, str) and source in BUILT_IN:
        if stated:
            raise WeightsError(f"{source} brings its own preprocessing: state one only for a file")
        return _graph(_built_in(source), None, up_to)
    path = Path(os.path.expanduser(source))
    if not os.fspath(source) or not os.path.exists(path):
        raise WeightsError(f"no weights at {os.fspath(source)!r}: {_EXPECTED}")
    contents, sha256 = read_file(path, stated)
    place = path.resolve()
    name = str(place) if path.name in BUILT_IN else path.name
    origin = _origin(contents, name, str(contents.link or place), place, sha256)
    return _graph(origin, stated, up_to, contents.obstacle)


def read_caffemodel(path: str | os.PathLike[str]) -> Graph:
    """``load`` for a path, even one that is spelt like a built-in name.

    Args:
        path: a file in the legacy or the current format, deployed or a training snapshot.

    Returns:
        The network, named after the file. It no longer needs the file.
    """
    return load(Path(path))


def _built_in(name: str) -> Origin:
    if name not in NETWORKS:
        return untrained().origin
    path, sha256 = fetch_with_hash(name)
    if name in ZOO_FILES and sha256 == ZOO_FILES[name].sha256:
        return _origin(read_zoo_copy(path, name), f"{name} (ONNX zoo)", name, path, sha256)
    contents, _ = read_file(path, None, sha256)
    return _origin(contents, name, name, path.resolve(), sha256)


def _origin(contents: Contents, name: str, source: str, path: Path, sha256: str) -> Origin:
    if contents.besides:
        sha256 = hashlib.sha256(f"{sha256} {contents.besides}".encode()).hexdigest()
    return Origin(
        contents.layers, contents.input_size, contents.name or name, source, path, sha256,
        mean=contents.mean, resize=contents.resize, notes=contents.notes, aliases=contents.aliases,
    )  # fmt: skip


def _graph(
    origin: Origin, stated: Preprocessing | None, up_to: str | None, obstacle: str | None = None
) -> Graph:
    names = tuple(layer.name for layer in origin.layers)
    aliases = origin.graph().aliases
    if isinstance(up_to, str):
        up_to = layer_name(up_to, names, aliases)
        if up_to not in names and (reason := explain_missing(up_to, aliases)):
            raise WeightsError(f"{origin.name} has no layer {up_to!r}: {reason}")
    if obstacle and up_to not in names:
        way = f". The layers below it can be used: ask only for those up to {names[-1]}"
        raise UnsupportedLayerError(
            f"{origin.path} cannot be used: {obstacle}{way}. {WRAP_IT}", names, aliases
        )
    options = {"preprocessing": str(stated)} if stated else {}
    if up_to is not None and up_to not in names:
        raise WeightsError(f"expected up_to to be one of {', '.join(names)}, got {up_to!r}")
    if up_to is not None and (obstacle or up_to != names[-1]):
        options["up_to"] = up_to
        origin = dataclasses.replace(
            origin,
            layers=origin.layers[: names.index(up_to) + 1],
            name=f"{origin.name} up to {up_to}",
            file_sha256=origin.graph().sha256,
        )
    if options:
        source = f"{origin.source}?{urlencode(options, safe=':,=')}"
        origin = dataclasses.replace(origin, source=source)
    return origin.graph()
