"""Writing .caffemodel files for tests. tests/caffe checks that real Caffe reads them alike."""

import dataclasses
from pathlib import Path

import numpy as np

import weights
from weights.schema import LEGACY_TYPES, net_message

SHARED = Path(__file__).resolve().parents[2] / "shared"
TRAINED = SHARED / "caffenet" / "caffenet-conv1-conv2.caffemodel"


def with_biases(model, seed=1):
    """The control's biases are 0, which would hide a fault in adding them."""
    bits = np.random.PCG64(seed)

    def biased(layer):
        if not hasattr(layer, "bias"):
            return layer
        values = (bits.random_raw(len(layer.bias)) % 2001).astype(np.float32) / 100 - 10
        return dataclasses.replace(layer, bias=values)

    return dataclasses.replace(model, layers=tuple(map(biased, model.layers)), name="seeded")


def message(model, legacy=False):
    """The legacy form is a training snapshot, as the published files are."""
    net = net_message()(name=b"net")

    def add(name, kind, bottom, top):
        entry = net.layers.add() if legacy else net.layer.add()
        entry.name, entry.type = name, LEGACY_TYPES.index(kind) if legacy else kind
        entry.bottom.extend(bottom)
        entry.top.extend(top)
        return entry

    add("data", "Data" if legacy else "Input", [], ["data", "label"] if legacy else ["data"])
    blob = "data"
    for layer in model.layers:
        kind = type(layer).__name__.replace("MaxPool", "Pooling")
        if kind == "Softmax" and legacy:
            add("split", "Split", [blob], [f"{blob}_0", f"{blob}_1"])
            add("accuracy", "Accuracy", [f"{blob}_0", "label"], ["accuracy"])
            add("loss", "SoftmaxWithLoss", [f"{blob}_1", "label"], [])
            continue
        top = blob if kind == "ReLU" else layer.name
        _fill(add(layer.name, kind, [blob], [top]), layer, legacy)
        if layer.name in ("relu6", "relu7"):
            add(f"drop{layer.name[-1]}", "Dropout", [top], [top])
        blob = top
    return net


def _fill(entry, layer, legacy):
    if isinstance(layer, weights.Convolution | weights.MaxPool):
        settings = entry.pooling if isinstance(layer, weights.MaxPool) else entry.convolution
        settings.kernel_size.append(layer.kernel)
        settings.stride.append(layer.stride)
        settings.pad.append(layer.pad)
    if isinstance(layer, weights.Convolution):
        entry.convolution.num_output, entry.convolution.group = len(layer.bias), layer.groups
    if isinstance(layer, weights.InnerProduct):
        entry.inner_product.num_output = len(layer.bias)
    if isinstance(layer, weights.LRN):
        lrn = entry.lrn
        lrn.local_size, lrn.alpha, lrn.beta, lrn.k = layer.size, layer.alpha, layer.beta, layer.k
    for values in (layer.weights, layer.bias) if hasattr(layer, "bias") else ():
        blob = entry.blobs.add(data=[values.astype("<f4").tobytes()])
        if legacy:
            blob.num, blob.channels, blob.height, blob.width = (1, 1, 1, *values.shape)[-4:]
        else:
            blob.shape.dim.extend(values.shape)


def write(model, path, legacy=False):
    Path(path).write_bytes(message(model, legacy).SerializeToString())
    return path
