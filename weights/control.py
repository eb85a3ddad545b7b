"""Controls: the same architecture with seeded random weights, or with its own shuffled."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Callable, Collection

import numpy as np

from .errors import WeightsError
from .graph import CAFFE_INPUT_SIZE, Graph, Origin
from .layers import DATA, LRN, Convolution, InnerProduct, Layer, MaxPool, ReLU, Softmax
from .parameters import seal

KINDS = "untrained", "shuffled", "layer"
#: The mean square of a layer's signed responses, where the image's is 1. Rectified, they have 1.
_POWER = 2


def control_of(
    graph: Graph, kind: str, seed: int = 0, layers: Collection[str] | None = None
) -> Graph:
    """A network of the same architecture, which has not learnt what this one has.

    A layer's weights depend only on the seed and on the layers before it, so a network that is cut
    short has the same control as far as it goes.

    Args:
        graph: any network.
        kind: "untrained" draws uniform weights, with biases of 0, at the scale that keeps each
            convolution's responses as large as the first's. Residual sums then grow only as the
            root of their number. "shuffled" permutes each unit's own weights, and keeps its bias.
            "layer" shuffles only the last weights at or below one layer. ``Network.control`` also
            rescales these two kinds, without which a deep network falls silent.
        seed: a whole number from 0.
        layers: those whose weights to change; by default all that have any. For "layer", the one
            layer that is to be recorded.
    """
    refuse_control(graph)
    if not isinstance(kind, str) or kind not in KINDS:
        raise WeightsError(
            f"expected a control that is 'untrained', 'shuffled' or 'layer', got {kind!r}"
        )
    if kind == "layer":
        if layers is None or len(layers) != 1 or not set(layers) <= set(graph.wiring):
            raise WeightsError(f"expected one layer for the control 'layer', got {layers!r}")
        kind, layers = "shuffled", last_weighted(graph, *layers)
    weighted = [x.name for x in graph.layers if isinstance(x, Convolution | InnerProduct)]
    chosen = weighted if layers is None else list(layers)
    if not chosen or not set(chosen) <= set(weighted):
        raise WeightsError(f"expected layers with weights ({', '.join(weighted)}), got {chosen}")
    bits, powers, changed = _bits(seed), _input_powers(graph), []
    for layer in graph.layers:
        if isinstance(layer, Convolution | InnerProduct) and layer.name in chosen:
            if kind == "untrained":
                weights, bias = _drawn(bits, layer.weights.shape, _POWER / powers[layer.name])
            else:
                weights, bias = _shuffled(bits, layer.weights), layer.bias
            layer = dataclasses.replace(layer, weights=weights, bias=bias)
        changed.append(layer)
    where = "" if layers is None else f" in {', '.join(chosen)}"
    name = f"{kind.upper()} control of {graph.name}{where}, seed {seed}"
    return dataclasses.replace(graph, layers=tuple(changed), name=name)


def last_weighted(graph: Graph, layer: str) -> list[str]:
    """The last layer with weights at or below this one. For a sum, those that feed it."""
    weighted = {x.name for x in graph.layers if isinstance(x, Convolution | InnerProduct)}
    wiring, names = graph.wiring, [layer]
    while weighted.isdisjoint(names):
        names = list(dict.fromkeys(source for name in names for source in wiring[name]))
    return [name for name in names if name in weighted]


def refuse_control(graph: Graph) -> None:
    """A readout means nothing on other weights than those that it was fitted to."""
    if graph.readout:
        raise WeightsError(
            "a twin's control is a refit: fit the same neurons to a control network, or fit"
            " shuffled responses, and run the experiment on that twin"
        )


def _bits(seed: int) -> np.random.PCG64:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise WeightsError(f"expected a seed that is a whole number from 0, got {seed!r}")
    return np.random.PCG64(seed)


def _input_powers(graph: Graph) -> dict[str, float]:
    """The expected mean square of what each layer reads, in an untrained network.

    A residual sum adds a signed branch to what is already rectified, and only the branch loses half
    at the next ReLU. Along a plain chain this gives the scale of He et al. (ICCV 2015).
    """
    signed, rectified, powers = {DATA: 1.0}, {DATA: 0.0}, {}
    for layer, sources in zip(graph.layers, graph.wiring.values(), strict=True):
        both_ways, positive = (sum(part[name] for name in sources) for part in (signed, rectified))
        powers[layer.name] = both_ways + positive
        if isinstance(layer, Convolution | InnerProduct):
            both_ways, positive = _POWER, 0
        elif isinstance(layer, ReLU):
            both_ways, positive = 0, positive + both_ways / 2
        signed[layer.name], rectified[layer.name] = both_ways, positive
    return powers


def _drawn(
    bits: np.random.PCG64, shape: tuple[int, ...], gain: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights of variance gain / fan-in, from raw bits that NumPy promises never to change."""
    count = math.prod(shape)
    values = bits.random_raw(-(-count // 4)).view("<i2")[:count].astype(np.float32)
    values += 0.5
    values *= np.float32(math.sqrt(3 * gain / math.prod(shape[1:])) / 2**15)
    return seal(values.reshape(shape)), np.zeros(shape[0], np.float32)


def _shuffled(bits: np.random.PCG64, weights: np.ndarray) -> np.ndarray:
    shuffle = np.random.RandomState(bits).shuffle  # unlike Generator's, it will never change
    values = weights.copy()
    for unit in values.reshape(len(values), -1):
        shuffle(unit)
    return seal(values)


def untrained(architecture: str = "caffenet", *, seed: int = 0) -> Graph:
    """A whole network with seeded random weights.

    Weights are uniform with variance 2 / fan-in (He et al., ICCV 2015), which keeps every layer
    active, and biases are 0.

    Args:
        architecture: "caffenet" (pool, then normalise) or "alexnet" (normalise, then pool).
        seed: a whole number from 0.

    Returns:
        With the defaults, the control that ``load("untrained")`` gives. Any other says its
        architecture and seed in its name, and has no source.
    """
    if architecture not in ("caffenet", "alexnet"):
        raise WeightsError(f"expected 'caffenet' or 'alexnet', got {architecture!r}")
    bits = _bits(seed)
    layers = caffe_layers(architecture, lambda *shape: _drawn(bits, shape, _POWER))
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
