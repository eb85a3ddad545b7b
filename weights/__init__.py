"""Networks as plain data: published, read from a file, or seeded and untrained."""

from __future__ import annotations

import dataclasses
import os

from .caffemodel import read_caffemodel
from .control import untrained
from .download import FILES, cache_folder, class_names, fetch
from .errors import DownloadError, WeightsError
from .graph import Graph
from .layers import LRN, Convolution, InnerProduct, Layer, MaxPool, ReLU, Softmax

__all__ = [
    "FILES", "LRN", "TRAINED_CAFFENET", "Convolution", "DownloadError", "Graph", "InnerProduct",
    "Layer", "MaxPool", "ReLU", "Softmax", "WeightsError", "cache_folder", "class_names", "fetch",
    "is_trained_caffenet", "load", "read_caffemodel", "untrained",
]  # fmt: skip

#: Hashes of the files that hold the blur paper's network: the whole, and its conv1 and conv2.
TRAINED_CAFFENET = (
    FILES["caffenet"][1],
    "149bdf1340c2e06bf0b7ec5e17e831381664969e3c5128d9b9ee67ae56c9da96",
)


def is_trained_caffenet(sha256: str | None) -> bool:
    """Whether a hash is that of the blur paper's network, whole or up to conv2.

    Args:
        sha256: a network's ``sha256``, or a stored result's ``weights_sha256``.

    >>> is_trained_caffenet(FILES["caffenet"][1]), is_trained_caffenet(FILES["alexnet"][1])
    (True, False)
    """
    return sha256 in TRAINED_CAFFENET


def load(source: str | os.PathLike[str]) -> Graph:
    """A network as plain data. ``alexnet_np.load`` gives one that can be run.

    Args:
        source: "caffenet" or "alexnet", which are downloaded on first use; "untrained"; or the
            path of a ``.caffemodel``.

    Returns:
        The layers, with their name, hash and source.

    Raises:
        WeightsError: if the weights cannot be had or read.
    """
    expected = "expected caffenet, alexnet, untrained, or the path of a .caffemodel"
    if not isinstance(source, str | os.PathLike):
        raise WeightsError(f"{expected}, got {type(source).__name__}")
    if source == "untrained":
        return untrained()
    if source in ("caffenet", "alexnet"):
        name = str(source)
        origin = read_caffemodel(fetch(name)).origin
        return dataclasses.replace(origin, name=name, source=name).graph()
    if not os.path.exists(os.path.expanduser(source)):
        raise WeightsError(f"no weights at {os.fspath(source)!r}: {expected}")
    return read_caffemodel(source)
