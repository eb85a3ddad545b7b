"""The second source of Caffe's two networks: the ONNX model zoo's conversions of them."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .assembly import Contents
from .control import caffe_layers
from .graph import CAFFE_INPUT_SIZE, CAFFE_MEAN
from .hub import HubFile
from .layers import Convolution, Layer

# No revision is known, so the hash alone pins them.
ZOO_FILES = {
    "caffenet": HubFile(
        "onnxmodelzoo/caffenet-12", "main", "caffenet-12.onnx",
        "ea563e5c47d1f58e1717cf1a2d8bf288b8adc07af0ad228b622096cd243aeecb",
    ),
    "alexnet": HubFile(
        "onnxmodelzoo/bvlcalexnet-12", "main", "bvlcalexnet-12.onnx",
        "6b0da9510f27f234ee96a85dc3809dd210150fdefad87f6850f9788513216945",
    ),
}  # fmt: skip
#: ``fingerprint`` of the paper's network. Its known conv2 was rounded to 10 decimals.
_PAPERS = (-2.155999, -6.966713, 0.664109, 0.719588, -5.961708, -2.657148, 9.162524, -0.821615)
_TOLERANCE = 1e-4


def read_zoo_copy(path: Path, name: str) -> Contents:
    """The copy's parameters in Caffe's own architecture. The copy itself pools for 224 pixels."""
    import onnx

    graph = onnx.load(path, "protobuf", load_external_data=False).graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    weighted = (node for node in graph.node if node.op_type in ("Conv", "Gemm"))

    def parameters(*_: int) -> tuple[np.ndarray, np.ndarray]:
        weights, bias = (onnx.numpy_helper.to_array(tensors[x]) for x in next(weighted).input[1:])
        return weights, bias

    layers = caffe_layers(name, parameters)
    note, besides = "The weights are the ONNX model zoo's copy.", ""
    if name == "caffenet" and abs(fingerprint(layers) - _PAPERS).max() > _TOLERANCE:
        besides = "Its conv1 and conv2 differ from the blur paper's, so it is not that network."
    notes = (f"{note} {besides}".strip(),)
    return Contents(layers, CAFFE_INPUT_SIZE, CAFFE_MEAN, notes=notes, besides=besides)


def fingerprint(layers: tuple[Layer, ...]) -> np.ndarray:
    """Seeded random projections of the weights and biases of the first two convolutions."""
    first, second, *_ = (layer for layer in layers if isinstance(layer, Convolution))
    bits = np.random.PCG64(0)
    return np.concatenate(
        [
            (bits.random_raw((2, values.size)) / 2**63 - 1) @ values.ravel()
            for values in (first.weights, first.bias, second.weights, second.bias)
        ]
    )
