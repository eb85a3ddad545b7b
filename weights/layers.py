"""The kinds of layer, as plain data with Caffe's names and conventions.

A layer never changes. It keeps its own read-only copy of its parameters, and
``dataclasses.replace`` makes another layer from it.

Every layer takes the keyword ``inputs``: the names of the layers that it reads, where "data" is the
image. Left empty, it means the layer before it. It also takes ``held``: pairs of a unit and the
constant that it gives at every position, as ``weights.lesion`` sets them.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import math
import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import WeightsError
from .parameters import seal, sealed
from .terms import Term

#: The name by which a layer reads the image.
DATA = "data"
# A network's hash is made from its layers' reprs, so settings that Caffe's AlexNet lacks show
# only where they are set.
_SHOWN_IF_SET = {"shown if set": True}
_PRESENTATION = "resize", "blank", "size", "offset", "aperture"
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False, repr=False)
class _Layer:
    name: str
    inputs: tuple[str, ...] = field(default=(), kw_only=True, metadata=_SHOWN_IF_SET)
    held: tuple[tuple[int, float], ...] = field(default=(), kw_only=True, metadata=_SHOWN_IF_SET)

    def __post_init__(self) -> None:
        given = self.inputs
        if not isinstance(given, tuple | list) or not all(isinstance(x, str) for x in given):
            raise WeightsError(
                f"expected the inputs of {self.name!r} to be a tuple of names, got {given!r}"
            )
        object.__setattr__(self, "inputs", tuple(map(str, given)))
        object.__setattr__(self, "held", self._checked_held())

    def _checked_held(self) -> tuple[tuple[int, float], ...]:
        """The held units in order, with float32 values. A repeated unit takes its later value."""
        try:
            pairs = [(unit, value) for unit, value in self.held]
        except (TypeError, ValueError):
            raise WeightsError(
                f"expected {self.name!r} to hold pairs of a unit and a value, got {self.held!r}"
            ) from None
        held: dict[int, float] = {}
        for unit, value in pairs:
            if isinstance(unit, bool) or not isinstance(unit, numbers.Integral) or unit < 0:
                raise WeightsError(f"expected a unit of {self.name}, counted from 0, got {unit!r}")
            if not (isinstance(value, numbers.Real) and abs(float(value)) <= _LARGEST):
                raise WeightsError(f"expected a finite value for {self.name}:{unit}, got {value!r}")
            held[int(unit)] = float(np.float32(float(value))) + 0.0  # never -0
        return tuple(sorted(held.items()))

    def __repr__(self) -> str:
        shown = [
            f"{entry.name}={getattr(self, entry.name)!r}"
            for entry in sorted(dataclasses.fields(self), key=lambda entry: entry.name == "inputs")
            if entry.repr and not (entry.metadata and getattr(self, entry.name) == entry.default)
        ]
        return f"{type(self).__qualname__}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles and copies go through the constructor, which seals their arrays again.
        settings = {entry.name: getattr(self, entry.name) for entry in dataclasses.fields(self)}
        return functools.partial(type(self), **settings), ()

    def arrays(self) -> list[np.ndarray]:
        """Its parameters, in the order in which they are hashed."""
        return [value for value in self._values() if isinstance(value, np.ndarray)]

    def same_as(self, other: _Layer) -> bool:
        """Whether the two have the same kind, name, settings and parameters."""
        return type(self) is type(other) and all(
            ours is theirs or np.array_equal(ours, theirs)
            for ours, theirs in zip(self._values(), other._values(), strict=True)
        )

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, entry.name) for entry in dataclasses.fields(self))

    def _check_integers(self, **least: int) -> None:
        for setting, limit in least.items():
            value = getattr(self, setting)
            if not isinstance(value, numbers.Integral) or int(value) < limit:
                raise WeightsError(
                    f"expected the {setting} of {self.name!r} to be a whole number from {limit},"
                    f" got {value!r}"
                )
            object.__setattr__(self, setting, int(value))

    def _check_flags(self, *settings: str) -> None:
        for setting in settings:
            value = getattr(self, setting)
            if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
                raise WeightsError(
                    f"expected the {setting} of {self.name!r} to be True or False, got {value!r}"
                )
            object.__setattr__(self, setting, bool(value))


@dataclass(frozen=True, eq=False, repr=False)
class _Weighted(_Layer):
    weights: np.ndarray = field(repr=False)
    bias: np.ndarray = field(repr=False)

    def _seal_parameters(self, *axes: str) -> None:
        for kind in "weights", "bias":
            object.__setattr__(self, kind, sealed(getattr(self, kind), f"{self.name}'s {kind}"))
        shape = self.weights.shape
        square = len(set(shape[2:])) <= 1
        if len(shape) != len(axes) or 0 in shape or not square or self.bias.shape != shape[:1]:
            raise WeightsError(
                f"expected {self.name!r} to have weights ({', '.join(axes)}) and a bias (units,),"
                f" got {shape} and {self.bias.shape}"
            )


@dataclass(frozen=True, eq=False, repr=False)
class _Sliding(_Layer):
    #: Set where a file pads otherwise at other sizes: the side of the map below, modulo the stride,
    #: at which ``pad`` is right. Other maps are refused. It changes no response, and so no hash.
    remainder: int | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Convolution(_Weighted, _Sliding):
    """A bank of square filters, each slid over the maps below.

    Attributes:
        name: the layer's name, such as "conv2".
        weights: (units, input channels / groups, kernel, kernel), read-only float32.
        bias: (units,), read-only float32.
        stride: the step between neighbouring units, in cells of the map below.
        pad: the cells of zeros around the map below.
        groups: the units and their inputs are split into this many separate groups.
        remainder: if set, only maps whose side has this remainder by the stride are accepted.
        inputs, held: as for every ``Layer``.
    """

    stride: int = 1
    pad: int = 0
    groups: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._seal_parameters("units", "channels", "kernel", "kernel")
        self._check_integers(stride=1, pad=0, groups=1)

    @property
    def kernel(self) -> int:
        """The side of a filter."""
        return int(self.weights.shape[-1])


@dataclass(frozen=True, eq=False, repr=False)
class InnerProduct(_Weighted):
    """A fully connected layer.

    Attributes:
        name: the layer's name, such as "fc6".
        weights: (units, inputs), read-only float32. Inputs go by channel, then row, then column.
        bias: (units,), read-only float32.
        inputs, held: as for every ``Layer``.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._seal_parameters("units", "inputs")


@dataclass(frozen=True, repr=False)
class MaxPool(_Sliding):
    """The maximum over square windows. As in Caffe, the last window may hang over the edge.

    Attributes:
        name: the layer's name, such as "pool1".
        kernel: the side of a window.
        stride: the step between windows.
        pad: how far before the map the first window starts.
        round_down: whether to leave out a window that hangs over the padding, as PyTorch does.
        remainder: if set, only maps whose side has this remainder by the stride are accepted.
        inputs, held: as for every ``Layer``.
    """

    kernel: int = 3
    stride: int = 2
    pad: int = 0
    round_down: bool = field(default=False, metadata=_SHOWN_IF_SET)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_integers(kernel=1, stride=1, pad=0)
        self._check_flags("round_down")


@dataclass(frozen=True, repr=False)
class AveragePool(_Sliding):
    """The mean over square windows. The defaults are those of Caffe's AVE.

    Attributes:
        name, kernel, stride, pad, round_down: as for ``MaxPool``.
        count_padding: whether the padding counts as zeros in the mean, which is ONNX's
            ``count_include_pad``. What hangs over the padding never counts.
        remainder: if set, only maps whose side has this remainder by the stride are accepted.
        inputs, held: as for every ``Layer``.
    """

    kernel: int = 3
    stride: int = 2
    pad: int = 0
    round_down: bool = False
    count_padding: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_integers(kernel=1, stride=1, pad=0)
        self._check_flags("round_down", "count_padding")


@dataclass(frozen=True, repr=False)
class BlurPool(_Sliding):
    """A binomial blur, sampled at a stride (Zhang, ICML 2019). The map is mirrored at its edges.

    Attributes:
        name: the layer's name.
        kernel: the side of the filter, which is odd. 3 gives (1, 2, 1) / 4 along each axis.
        stride: the step between windows.
        remainder: if set, only maps whose side has this remainder by the stride are accepted.
        inputs, held: as for every ``Layer``.
    """

    kernel: int = 3
    stride: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_integers(kernel=1, stride=1)

    @property
    def pad(self) -> int:
        """The mirrored cells around the map below."""
        return self.kernel // 2

    @property
    def taps(self) -> np.ndarray:
        """The filter along one axis."""
        order = self.kernel - 1
        return np.array([math.comb(order, n) / 2**order for n in range(self.kernel)], np.float32)


@dataclass(frozen=True, repr=False)
class GlobalAveragePool(_Layer):
    """The mean of each whole map, whatever its size.

    Attributes:
        name, inputs, held: as for every ``Layer``.
    """


@dataclass(frozen=True, repr=False)
class Sum(_Layer):
    """The sum of the maps that ``inputs`` names: two or more, of one shape.

    Attributes:
        name, inputs, held: as for every ``Layer``.

    >>> Sum("res2a", inputs=("pool1", "res2a_branch2b"))
    Sum(name='res2a', inputs=('pool1', 'res2a_branch2b'))
    """


@dataclass(frozen=True, repr=False)
class LRN(_Layer):
    """Local response normalisation: x / (k + alpha * mean of squares) ** beta.

    Attributes:
        name: the layer's name, such as "norm1".
        size: the neighbouring channels in the mean, the unit's own included.
        alpha, beta, k: the constants of the formula.
        inputs, held: as for every ``Layer``.
    """

    size: int = 5
    alpha: float = 1e-4
    beta: float = 0.75
    k: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_integers(size=1)
        for setting in "alpha", "beta", "k":
            value = getattr(self, setting)
            if not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise WeightsError(
                    f"expected the {setting} of {self.name!r} to be a finite number, got {value!r}"
                )
            object.__setattr__(self, setting, float(value))


@dataclass(frozen=True, repr=False)
class ReLU(_Layer):
    """Rectification: max(x, 0).

    Attributes:
        name, inputs, held: as for every ``Layer``.
    """


@dataclass(frozen=True, repr=False)
class Softmax(_Layer):
    """Class probabilities from the scores of a fully connected layer.

    Attributes:
        name, inputs, held: as for every ``Layer``.
    """


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Readout(_Layer):
    """Fitted neurons, each a linear function of some layers' maps. It is a twin's last layer.

    Attributes:
        name: the layer's name.
        terms: what the neurons take from the layers. A neuron may be in several terms, or in none.
        bias: (neurons,), read-only float32. The responses are in the units of the recordings.
        names: the neurons' names.
        fields: (neurons, 3), each field's column, row and side, in pixels of the network's input.
        scores: (neurons,), each one's held-out correlation, which may be NaN.
        trusted: (neurons,), False where the fit is too poor to be believed.
        presentation_json: how the fit showed its images. ``twin`` sets it.
        image_degrees: the width of such an image in degrees, or None. ``twin`` sets it.
        inputs: the terms' sources, whatever is given.
        held: as for every ``Layer``.
    """

    name: str = field(default="neurons", kw_only=False)
    terms: tuple[Term, ...]
    bias: np.ndarray = field(repr=False)
    names: tuple[str, ...]
    fields: np.ndarray = field(repr=False)
    scores: np.ndarray = field(repr=False)
    trusted: np.ndarray = field(repr=False)
    presentation_json: str = "{}"
    image_degrees: float | None = None

    def __post_init__(self) -> None:
        terms = tuple(self.terms) if np.iterable(self.terms) else ()
        if not terms or not all(isinstance(term, Term) for term in terms):
            raise WeightsError(f"expected {self.name!r} to have one or more weights.Term")
        object.__setattr__(self, "terms", terms)
        object.__setattr__(self, "inputs", tuple(dict.fromkeys(term.source for term in terms)))
        super().__post_init__()
        self._seal_neurons()
        if (last := max(term.units.max() for term in terms)) >= len(self.names):
            raise WeightsError(f"{self.name} has neurons 0 to {len(self.names) - 1}, not {last}")
        if unknown := [key for key in self.presentation if key not in _PRESENTATION]:
            raise WeightsError(f"expected any of {', '.join(_PRESENTATION)}, got {unknown[0]!r}")
        if (degrees := self.image_degrees) is not None:
            if not (isinstance(degrees, numbers.Real) and 0 < degrees < math.inf):
                raise WeightsError(f"expected a width in degrees above 0, got {degrees!r}")
            object.__setattr__(self, "image_degrees", float(degrees))

    def _seal_neurons(self) -> None:
        object.__setattr__(self, "names", tuple(map(str, self.names)))
        object.__setattr__(self, "bias", sealed(self.bias, f"{self.name}'s bias"))
        count = len(self.names)
        for part, dtype in ("fields", float), ("scores", float), ("trusted", bool):
            try:
                values = np.array(getattr(self, part), dtype, order="C")
            except (TypeError, ValueError):
                raise WeightsError(f"expected {self.name}'s {part} to be numbers") from None
            object.__setattr__(self, part, seal(values))
        shapes = [part.shape for part in (self.bias, self.fields, self.scores, self.trusted)]
        if shapes != [(count,), (count, 3), (count,), (count,)]:
            raise WeightsError(
                f"expected a bias, a field (column, row, side), a score and a flag for each of"
                f" {count} names, got the shapes {', '.join(map(str, shapes))}"
            )
        if not np.isfinite(self.fields).all() or self.fields[:, 2].min(initial=1) <= 0:
            raise WeightsError(f"expected {self.name}'s fields to be finite, with sides above 0")

    @property
    def presentation(self) -> dict[str, Any]:
        """The keywords of ``analysis.record`` with which the fit showed its images."""
        return dict(json.loads(self.presentation_json))

    def arrays(self) -> list[np.ndarray]:
        """Its parameters, in the order in which they are hashed."""
        return [*super().arrays(), *(x for term in self.terms for x in term.arrays().values())]

    def same_as(self, other: _Layer) -> bool:
        """Whether the two have the same kind, name, settings and parameters.

        Args:
            other: any layer.
        """
        return repr(self) == repr(other) and all(
            ours is theirs or np.array_equal(ours, theirs, equal_nan=True)
            for ours, theirs in zip(self.arrays(), other.arrays(), strict=True)
        )


#: Any kind of layer. Each has a ``name``, and two keywords. ``inputs`` names the layers that it
#: reads: "data" is the image, and none means the layer before. ``held`` has pairs of a unit and the
#: constant that it gives at every position, as ``lesion`` sets them.
Layer = (
    Convolution | InnerProduct | MaxPool | AveragePool | BlurPool | GlobalAveragePool | Sum | LRN
    | ReLU | Softmax | Readout
)  # fmt: skip
