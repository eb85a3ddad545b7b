"""A network as plain data: a chain of layers, with Caffe's names and conventions."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


class WeightsError(ValueError):
    """Weights that cannot be had or cannot be used. The message names the cause."""


@dataclass(frozen=True, eq=False)
class Convolution:
    name: str
    weights: np.ndarray = field(repr=False)  # (out, in / groups, rows, columns)
    bias: np.ndarray = field(repr=False)
    stride: int = 1
    pad: int = 0
    groups: int = 1

    @property
    def kernel(self) -> int:
        return int(self.weights.shape[-1])


@dataclass(frozen=True, eq=False)
class InnerProduct:
    name: str
    weights: np.ndarray = field(repr=False)  # (out, in), flattened by channel, row, column
    bias: np.ndarray = field(repr=False)


@dataclass(frozen=True)
class MaxPool:
    name: str
    kernel: int = 3
    stride: int = 2
    pad: int = 0


@dataclass(frozen=True)
class LRN:
    name: str
    size: int = 5
    alpha: float = 1e-4
    beta: float = 0.75
    k: float = 1.0


@dataclass(frozen=True)
class ReLU:
    name: str


@dataclass(frozen=True)
class Softmax:
    name: str


Layer = Convolution | InnerProduct | MaxPool | LRN | ReLU | Softmax


@dataclass(frozen=True, eq=False)
class Graph:
    """Layers in order, and where they came from. ``path`` is None for weights made in memory."""

    layers: tuple[Layer, ...]
    name: str
    path: Path | None = None
    file_sha256: str | None = None
    input_size: int = 227

    @functools.cached_property
    def sha256(self) -> str:
        """The file's hash or, for weights made in memory, a hash of the layers."""
        if self.file_sha256:
            return self.file_sha256
        digest = hashlib.sha256()
        for layer in self.layers:
            digest.update(repr(layer).encode())
            if isinstance(layer, Convolution | InnerProduct):
                digest.update(np.ascontiguousarray(layer.weights).data)
                digest.update(np.ascontiguousarray(layer.bias).data)
        return digest.hexdigest()
