"""A network as plain data, and its identity: a name, a hash and a source that follow its layers."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import numbers
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import numpy as np

from .errors import WeightsError
from .layers import Convolution, InnerProduct, Layer

#: What ``load`` takes in the place of a path.
BUILT_IN = "caffenet", "alexnet", "untrained"
CAFFE_INPUT_SIZE = 227


@dataclass(frozen=True, eq=False)
class Origin:
    """The layers that a name, and perhaps a source and a file, were given to."""

    layers: tuple[Layer, ...]
    input_size: int
    name: str
    source: str | None = None
    path: Path | None = None
    file_sha256: str | None = None

    def graph(self) -> Graph:
        """The network that this describes."""
        return Graph(self.layers, self.name, input_size=self.input_size, origin=self)

    def describes(self, graph: Graph) -> bool:
        """Whether ``graph`` still computes with exactly these layers."""
        return (
            graph.input_size == self.input_size
            and len(graph.layers) == len(self.layers)
            and all(a.same_as(b) for a, b in zip(graph.layers, self.layers, strict=True))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A network as plain data. It never changes, and its identity follows its layers.

    To study other weights, build another with ``dataclasses.replace``. That one has its own hash
    and no source, and "(rebuilt)" is added to a name that it has no right to.

    Attributes:
        layers: the layers in order, each feeding the next.
        name: what results and figures call the network.
        input_size: the side of the images that it was trained on, in pixels.
        origin: set by the loaders. It counts only while it describes these very layers.

    >>> import weights
    >>> whole = weights.untrained()
    >>> short = dataclasses.replace(whole, layers=whole.layers[:5])
    >>> short
    <Graph untrained (rebuilt): conv1 to conv2, 342,400 parameters, 227 x 227 pixels>
    >>> whole.source, short.source
    ('untrained', None)
    """

    layers: tuple[Layer, ...]
    name: str
    _: KW_ONLY
    input_size: int = CAFFE_INPUT_SIZE
    origin: Origin = field(default=Origin((), 0, ""))

    def __post_init__(self) -> None:
        self._check()
        unchanged = self.origin.describes(self)
        inherited = self.name == self.origin.name
        # These names say that a loader made the network.
        reserved = self.name in BUILT_IN or self.name.endswith(".caffemodel")
        name = self.name
        if (inherited or reserved) and not (inherited and unchanged):
            name += " (rebuilt)"
        if unchanged:
            origin = dataclasses.replace(self.origin, layers=self.layers, name=name)
        else:
            origin = Origin(self.layers, self.input_size, name)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "origin", origin)

    def _check(self) -> None:
        layers = tuple(self.layers) if np.iterable(self.layers) else ()
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise WeightsError("expected one or more layers, such as weights.Convolution")
        if not all(isinstance(named.name, str) for named in (self, *layers)):
            raise WeightsError("expected a name for the network and for each of its layers")
        if not isinstance(self.input_size, numbers.Integral) or self.input_size < 1:
            raise WeightsError(f"expected an input size of 1 or more, got {self.input_size!r}")
        object.__setattr__(self, "layers", layers)
        object.__setattr__(self, "input_size", int(self.input_size))

    def __repr__(self) -> str:
        weighted = [x for x in self.layers if isinstance(x, Convolution | InnerProduct)]
        count = sum(layer.weights.size + layer.bias.size for layer in weighted)
        return (
            f"<Graph {self.name}: {self.layers[0].name} to {self.layers[-1].name},"
            f" {count:,} parameters, {self.input_size} x {self.input_size} pixels>"
        )

    @property
    def source(self) -> str | None:
        """What ``load`` takes to give this network again: a built-in name or an absolute path.

        None for a network that exists only in memory.
        """
        return self.origin.source

    @property
    def path(self) -> Path | None:
        """The file that these layers were read from, if any."""
        return self.origin.path

    @functools.cached_property
    def sha256(self) -> str:
        """The hash of the file that it was read from or, without one, of its layers."""
        if self.origin.file_sha256:
            return self.origin.file_sha256
        # Stored results hold this hash, so the layers' reprs must stay as they are.
        digest = hashlib.sha256()
        for layer in self.layers:
            digest.update(repr(layer).encode())
            if isinstance(layer, Convolution | InnerProduct):
                digest.update(np.ascontiguousarray(layer.weights).data)
                digest.update(np.ascontiguousarray(layer.bias).data)
        if self.input_size != CAFFE_INPUT_SIZE:
            digest.update(f"input_size={self.input_size}".encode())
        return digest.hexdigest()
