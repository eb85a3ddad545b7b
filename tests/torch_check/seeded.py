"""The seeded networks, image and units that both sides of the comparison use. No PyTorch."""

import math
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from tests import onnxfiles
from tests.caffe import reference
from tests.onnxfiles import node

OUTPUTS = Path(__file__).with_name("outputs.npz")
#: Narrow or shallow members of torchvision's families, and one with LRN and average pooling.
NETWORKS = "alexnet", "vgg16", "vgg11_bn", "resnet", "resnext", "mixed"
#: At the second size, pooling and strides leave a remainder on one axis or both.
SIZES = (224, 224), (67, 77)
SAMPLES = 300  # values kept of each layer
UNIT = 3  # whose gradient is taken, at the centre of its map

image = reference.image


def sample(values):
    """A fixed choice of values, with the last so that the far corner is always checked."""
    picks = np.random.PCG64(5).random_raw(SAMPLES - 1) % values.size
    return values.ravel()[np.r_[picks.astype(np.int64), -1]]


def state_dict(shapes):
    """Values for each key, from PCG64's raw bits. Every layer stays active."""
    state = {}
    for key, shape in shapes.items():
        bits = np.random.PCG64(zlib.crc32(key.encode())).random_raw(math.prod(shape))
        values = (bits / 2**63 - 1).reshape(shape)
        if len(shape) > 1:
            values *= math.sqrt(6 / math.prod(shape[1:]))
        elif key.endswith(("weight", "running_var")):
            values = 1 + values / 2
        else:
            values /= 4
        state[key] = np.asarray(values, np.int64 if "num_batches" in key else np.float32)
    return state


def stored_state_dict(name):
    """With the keys and shapes that PyTorch's own module had."""
    with np.load(OUTPUTS) as stored:
        keys, shapes = stored[f"{name}/keys"].tolist(), stored[f"{name}/key shapes"].tolist()
    return state_dict({k: [n for n in shape if n] for k, shape in zip(keys, shapes, strict=True)})


def write(name, state, folder):
    """The arguments with which to load it."""
    if name != "mixed":
        save_file(state, path := Path(folder, f"{name}.safetensors"))
        return {"source": path}
    norm = " ".join(f"bn.{kind}" for kind in ("weight", "bias", "running_mean", "running_var"))
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    nodes = [
        node("Conv", "x conv1.weight conv1.bias", "a", strides=[2, 2], pads=[2] * 4),
        node("Relu", "a", "b"),
        node("LRN", "b", "c", size=5, alpha=0.5, beta=0.75, bias=2.0),
        node("MaxPool", "c", "d", ceil_mode=1, **window),
        node("Conv", "d conv2.weight", "e", pads=[1] * 4, group=2),
        node("BatchNormalization", f"e {norm}", "f"),
        node("Relu", "f", "g"),
        node("AveragePool", "g", "h", pads=[1] * 4, count_include_pad=0, **window),
        node("Conv", "h conv3.weight conv3.bias", "i", strides=[2, 2]),
        node("Relu", "i", "j"),
        node("GlobalAveragePool", "j", "k"),
        node("Flatten", "k", "l"),
        node("Gemm", "l fc.weight fc.bias", "m", transB=1),
    ]
    path = onnxfiles.write(Path(folder, "mixed.onnx"), nodes, state, ("N", 3, 224, 224))
    return {"source": path, "preprocessing": "torchvision"}
