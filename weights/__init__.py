"""Networks as plain data: published, read from a file, or seeded and untrained."""

from __future__ import annotations

import dataclasses
import os

from .caffemodel import read_caffemodel
from .control import untrained
from .download import FILES, DownloadError, class_names, fetch
from .model import (
    LRN,
    Convolution,
    Graph,
    InnerProduct,
    Layer,
    MaxPool,
    ReLU,
    Softmax,
    WeightsError,
)

__all__ = [
    "FILES",
    "LRN",
    "TRAINED_CAFFENET",
    "Convolution",
    "DownloadError",
    "Graph",
    "InnerProduct",
    "Layer",
    "MaxPool",
    "ReLU",
    "Softmax",
    "WeightsError",
    "class_names",
    "fetch",
    "load",
    "read_caffemodel",
    "untrained",
]  # fmt: skip

#: Hashes of the files that hold the blur paper's network: the whole, and its conv1 and conv2.
TRAINED_CAFFENET = (
    FILES["caffenet"][1],
    "149bdf1340c2e06bf0b7ec5e17e831381664969e3c5128d9b9ee67ae56c9da96",
)


def load(source: str | os.PathLike[str]) -> Graph:
    """ "caffenet", "alexnet", "untrained", or the path of a ``.caffemodel``."""
    if source == "untrained":
        return untrained()
    if source in ("caffenet", "alexnet"):
        return dataclasses.replace(read_caffemodel(fetch(str(source))), name=str(source))
    if not os.path.exists(os.path.expanduser(source)):
        raise WeightsError(
            f"no weights at {os.fspath(source)!r}: expected caffenet, alexnet, untrained, or the"
            " path of a .caffemodel"
        )
    return read_caffemodel(source)
