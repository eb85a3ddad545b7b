"""The kinds of layer, as plain data with Caffe's names and conventions.

A layer never changes. It keeps its own read-only copy of its parameters, and
``dataclasses.replace`` makes another layer from it.
"""

from __future__ import annotations

import dataclasses
import math
import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import WeightsError
from .parameters import sealed


@dataclass(frozen=True, eq=False)
class _Layer:
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles and copies go through the constructor, which seals their arrays again.
        return type(self), self._values()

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


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class Convolution(_Weighted):
    """A bank of square filters, each slid over the maps below.

    Attributes:
        name: the layer's name, such as "conv2".
        weights: (units, input channels / groups, kernel, kernel), read-only float32.
        bias: (units,), read-only float32.
        stride: the step between neighbouring units, in cells of the map below.
        pad: the cells of zeros around the map below.
        groups: the units and their inputs are split into this many separate groups.
    """

    stride: int = 1
    pad: int = 0
    groups: int = 1

    def __post_init__(self) -> None:
        self._seal_parameters("units", "channels", "kernel", "kernel")
        self._check_integers(stride=1, pad=0, groups=1)

    @property
    def kernel(self) -> int:
        """The side of a filter."""
        return int(self.weights.shape[-1])


@dataclass(frozen=True, eq=False)
class InnerProduct(_Weighted):
    """A fully connected layer.

    Attributes:
        name: the layer's name, such as "fc6".
        weights: (units, inputs), read-only float32. Inputs go by channel, then row, then column.
        bias: (units,), read-only float32.
    """

    def __post_init__(self) -> None:
        self._seal_parameters("units", "inputs")


@dataclass(frozen=True)
class MaxPool(_Layer):
    """The maximum over square windows. As in Caffe, the last window may hang over the edge.

    Attributes:
        name: the layer's name, such as "pool1".
        kernel: the side of a window.
        stride: the step between windows.
        pad: how far before the map the first window starts.
    """

    kernel: int = 3
    stride: int = 2
    pad: int = 0

    def __post_init__(self) -> None:
        self._check_integers(kernel=1, stride=1, pad=0)


@dataclass(frozen=True)
class LRN(_Layer):
    """Local response normalisation: x / (k + alpha * mean of squares) ** beta.

    Attributes:
        name: the layer's name, such as "norm1".
        size: the neighbouring channels in the mean, the unit's own included.
        alpha, beta, k: the constants of the formula.
    """

    size: int = 5
    alpha: float = 1e-4
    beta: float = 0.75
    k: float = 1.0

    def __post_init__(self) -> None:
        self._check_integers(size=1)
        for setting in "alpha", "beta", "k":
            value = getattr(self, setting)
            if not (isinstance(value, numbers.Real) and math.isfinite(value)):
                raise WeightsError(
                    f"expected the {setting} of {self.name!r} to be a finite number, got {value!r}"
                )
            object.__setattr__(self, setting, float(value))


@dataclass(frozen=True)
class ReLU(_Layer):
    """Rectification: max(x, 0)."""


@dataclass(frozen=True)
class Softmax(_Layer):
    """Class probabilities from the scores of a fully connected layer."""


Layer = Convolution | InnerProduct | MaxPool | LRN | ReLU | Softmax
