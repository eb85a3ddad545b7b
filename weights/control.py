"""The untrained control: the same architecture with seeded random weights."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable

import numpy as np

from .errors import WeightsError
from .graph import CAFFE_INPUT_SIZE, Graph, Origin
from .layers import LRN, Convolution, InnerProduct, Layer, MaxPool, ReLU, Softmax
from .parameters import seal


def untrained(architecture: str = "caffenet", *, seed: int = 0) -> Graph:
    """A whole network with seeded random weights.

    Weights are uniform with variance 2 / fan-in (He et al., ICCV 2015), which keeps every layer
    active, and biases are 0. They come from PCG64's raw bits, which NumPy promises never to change.

    Args:
        architecture: "caffenet" (pool, then normalise) or "alexnet" (normalise, then pool).
        seed: a whole number from 0.

    Returns:
        With the defaults, the control that ``load("untrained")`` gives. Any other says its
        architecture and seed in its name, and has no source.
    """
    if architecture not in ("caffenet", "alexnet"):
        raise WeightsError(f"expected 'caffenet' or 'alexnet', got {architecture!r}")
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise WeightsError(f"expected a seed that is a whole number from 0, got {seed!r}")
    bits = np.random.PCG64(seed)

    def draw(*shape: int) -> tuple[np.ndarray, np.ndarray]:
        values = bits.random_raw(math.prod(shape) // 4).view("<i2").astype(np.float32)
        values += 0.5
        values *= np.float32(math.sqrt(6 / math.prod(shape[1:])) / 2**15)
        return seal(values.reshape(shape)), np.zeros(shape[0], np.float32)

    layers = caffe_layers(architecture, draw)
    if (architecture, seed) == ("caffenet", 0):
        return Origin(layers, CAFFE_INPUT_SIZE, "untrained", source="untrained").graph()
    return Graph(layers, f"untrained {architecture}, seed {seed}")


def caffe_layers(
    architecture: str, draw: Callable[..., tuple[np.ndarray, np.ndarray]]
) -> tuple[Layer, ...]:
    """Caffe's "caffenet" or "alexnet", with weights and biases from ``draw(*shape)``, in order."""

    def shrink(n: int) -> list[Layer]:
        pool, norm = MaxPool(f"pool{n}"), LRN(f"norm{n}")
        return [ReLU(f"relu{n}"), *((pool, norm) if architecture == "caffenet" else (norm, pool))]

    return (
        Convolution("conv1", *draw(96, 3, 11, 11), stride=4), *shrink(1),
        Convolution("conv2", *draw(256, 48, 5, 5), pad=2, groups=2), *shrink(2),
        Convolution("conv3", *draw(384, 256, 3, 3), pad=1), ReLU("relu3"),
        Convolution("conv4", *draw(384, 192, 3, 3), pad=1, groups=2), ReLU("relu4"),
        Convolution("conv5", *draw(256, 192, 3, 3), pad=1, groups=2), ReLU("relu5"),
        MaxPool("pool5"),
        InnerProduct("fc6", *draw(4096, 9216)), ReLU("relu6"),
        InnerProduct("fc7", *draw(4096, 4096)), ReLU("relu7"),
        InnerProduct("fc8", *draw(1000, 4096)), Softmax("prob"),
    )  # fmt: skip
