"""A network as plain data, and its identity: a name, a hash and a source that follow its layers."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import math
import numbers
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import numpy as np

from .errors import WeightsError
from .layers import DATA, Convolution, InnerProduct, Layer, Readout

#: What ``load`` takes in the place of a path.
BUILT_IN = "caffenet", "alexnet", "untrained", "resnet18", "resnet50", "vgg16"
_FILE_ENDINGS = ".caffemodel", ".safetensors", ".onnx"
CAFFE_INPUT_SIZE = 227
#: ImageNet's mean colour as Caffe has it: blue, green and red in 0..255.
CAFFE_MEAN = 104.00699, 116.66877, 122.67891
DEFAULT_RESIZE = "lab"


@dataclass(frozen=True, eq=False)
class Origin:
    """The layers that a name, and perhaps a source and a file, were given to.

    ``intact`` is the network that a lesion was made in.
    """

    layers: tuple[Layer, ...]
    input_size: int
    name: str
    source: str | None = None
    path: Path | None = None
    file_sha256: str | None = None
    _: KW_ONLY
    mean: tuple[float, float, float] = CAFFE_MEAN
    resize: str = DEFAULT_RESIZE
    notes: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    intact: Graph | None = None

    def graph(self) -> Graph:
        """The network that this describes."""
        return Graph(
            self.layers, self.name, input_size=self.input_size, mean=self.mean, resize=self.resize,
            notes=self.notes, origin=self,
        )  # fmt: skip

    def describes(self, graph: Graph) -> bool:
        """Whether ``graph`` still computes with exactly these layers."""
        return (
            graph.input_size == self.input_size
            and graph.mean == tuple(self.mean)
            and graph.resize == self.resize
            and len(graph.layers) == len(self.layers)
            and all(a.same_as(b) for a, b in zip(graph.layers, self.layers, strict=True))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A network as plain data. It never changes, and its identity follows its layers.

    To study other weights, build another with ``dataclasses.replace``. That one has its own hash
    and no source, and "(rebuilt)" is added to a name that it has no right to.

    Attributes:
        layers: the layers in order. Each reads the one before it, or the earlier ones that its
            ``inputs`` name.
        name: what results and figures call the network.
        input_size: the side of the images that it was trained on, in pixels.
        mean: the colour that is removed from its images: blue, green and red in 0..255.
        resize: the name of the rule by which its makers resized images to validate it.
        notes: sentences that a summary of its results should show.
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
    mean: tuple[float, float, float] = CAFFE_MEAN
    resize: str = DEFAULT_RESIZE
    notes: tuple[str, ...] = ()
    origin: Origin = field(default=Origin((), 0, ""))

    def __post_init__(self) -> None:
        self._check()
        unchanged = self.origin.describes(self)
        inherited = self.name == self.origin.name
        # These names say that a loader made the network.
        reserved = self.name in BUILT_IN or self.name.endswith(_FILE_ENDINGS)
        name = self.name
        if (inherited or reserved) and not (inherited and unchanged):
            name += " (rebuilt)"
        if unchanged:
            origin = dataclasses.replace(
                self.origin, layers=self.layers, name=name, notes=self.notes
            )
        else:
            origin = Origin(
                self.layers,
                self.input_size,
                name,
                mean=self.mean,
                resize=self.resize,
                notes=self.notes,
                aliases=self.origin.aliases,
            )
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
        mean = tuple(self.mean) if np.iterable(self.mean) else ()
        if len(mean) != 3 or not all(
            isinstance(x, numbers.Real) and math.isfinite(x) for x in mean
        ):
            raise WeightsError(f"expected a mean of three numbers (BGR), got {self.mean!r}")
        if not isinstance(self.resize, str):
            raise WeightsError(f"expected the name of a rule for resize, got {self.resize!r}")
        notes = self.notes
        if not isinstance(notes, tuple | list) or not all(isinstance(x, str) for x in notes):
            raise WeightsError(f"expected the notes to be a tuple of sentences, got {notes!r}")
        if any(isinstance(layer, Readout) for layer in layers[:-1]):
            raise WeightsError("expected a readout to be the last layer")
        object.__setattr__(self, "layers", layers)
        object.__setattr__(self, "mean", tuple(map(float, mean)))
        object.__setattr__(self, "notes", tuple(notes))
        object.__setattr__(self, "input_size", int(self.input_size))

    def __repr__(self) -> str:
        weighted = [x for x in self.layers if isinstance(x, Convolution | InnerProduct)]
        count = sum(layer.weights.size + layer.bias.size for layer in weighted)
        if readout := self.readout:
            count += readout.bias.size + sum(term.weights.size for term in readout.terms)
        return (
            f"<Graph {self.name}: {self.layers[0].name} to {self.layers[-1].name},"
            f" {count:,} parameters, {self.input_size} x {self.input_size} pixels>"
        )

    @property
    def wiring(self) -> dict[str, tuple[str, ...]]:
        """For each layer, the names of the layers that it reads. "data" is the image."""
        before = [DATA, *(layer.name for layer in self.layers)]
        return {x.name: x.inputs or (last,) for x, last in zip(self.layers, before, strict=False)}

    @property
    def aliases(self) -> dict[str, str]:
        """Our name for each other name that a layer has, such as PyTorch's "layer3.0"."""
        ours = {layer.name for layer in self.layers}
        pairs = self.origin.aliases.items()
        return {other: name for other, name in pairs if name in ours and other not in ours}

    @property
    def readout(self) -> Readout | None:
        """The fitted neurons, if the network is a twin."""
        last = self.layers[-1]
        return last if isinstance(last, Readout) else None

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

    @property
    def intact(self) -> Graph:
        """The network that ``lesion`` made this one from, or else itself."""
        return self.origin.intact or self

    @functools.cached_property
    def sha256(self) -> str:
        """The hash of the file that it was read from or, without one, of its layers.

        A lesioned network's is made from the intact network's and from the lesion. A twin's is
        always that of its layers.
        """
        return self.origin.file_sha256 or self.hash_of_layers()

    def hash_of_layers(self) -> str:
        """The hash of the layers and of what they expect of an image, wherever they came from."""
        # Stored results hold this hash, so the layers' reprs must stay as they are.
        digest = hashlib.sha256()
        for layer in self.layers:
            digest.update(repr(layer).encode())
            for array in layer.arrays():
                digest.update(np.ascontiguousarray(array).data)
        if self.input_size != CAFFE_INPUT_SIZE:
            digest.update(f"input_size={self.input_size}".encode())
        if self.mean != CAFFE_MEAN:
            digest.update(f"mean={self.mean}".encode())
        if self.resize != DEFAULT_RESIZE:
            digest.update(f"resize={self.resize}".encode())
        return digest.hexdigest()
