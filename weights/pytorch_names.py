"""PyTorch's names for the layers of torchvision's AlexNet, VGG and ResNet families.

Each function maps the name of a module to our layer that holds the module's output. It gives no
names for a network of another family.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from .layers import Convolution, GlobalAveragePool, InnerProduct, Layer, MaxPool, ReLU, Sum

_ALEXNET_FEATURES = [
    "conv1", "relu1", "pool1", "conv2", "relu2", "pool2", "conv3", "relu3", "conv4", "relu4",
    "conv5", "relu5", "pool5",
]  # fmt: skip
_CLASSIFIER = ["fc6", "relu6", "fc7", "relu7", "fc8", "prob"]
# A Dropout gives its input again. AlexNet's first one gives pool5 flattened, which we lack.
_ALEXNET_MODULES = dict(enumerate(["fc6", "relu6", "relu6", "fc7", "relu7", "fc8"], 1))
_VGG_MODULES = dict(enumerate(["fc6", "relu6", "relu6", "fc7", "relu7", "relu7", "fc8"]))


def chain_names(layers: Sequence[Layer], batch_norm: bool) -> dict[str, str]:
    """The names in AlexNet or VGG. A ``batch_norm`` after each convolution takes a number too."""
    features = list(
        itertools.takewhile(lambda x: not isinstance(x, InnerProduct | GlobalAveragePool), layers)
    )
    first, head = layers[0], [layer.name for layer in layers[len(features) :]]
    if not isinstance(first, Convolution):
        return {}
    as_alexnet = [layer.name for layer in features] == _ALEXNET_FEATURES[: len(features)]
    if as_alexnet and (first.kernel, first.stride, first.pad) == (11, 4, 2):
        classifier = _ALEXNET_MODULES
    elif first.name == "conv1_1" and all(
        isinstance(layer, Convolution | ReLU | MaxPool) for layer in features
    ):
        classifier = _VGG_MODULES
    else:
        return {}
    names, index = {}, 0
    for layer in features:
        if batch_norm and isinstance(layer, Convolution):
            index += 1
        names[f"features.{index}"] = layer.name
        index += 1
    if features[-1].name == "pool5":
        names["features"] = "pool5"
    if len(head) > 2 and head == _CLASSIFIER[: len(head)]:
        names |= {f"classifier.{index}": name for index, name in classifier.items()}
        names |= {"avgpool": "pool5", "classifier": "fc8"}
    return names


def resnet_names(layers: Sequence[Layer], complete: bool = True) -> dict[str, str]:
    """The names in a ResNet. Unless it is ``complete``, its last stage may lack some blocks.

    ``add`` and ``relu_1`` are what torchvision's ``create_feature_extractor`` calls a block's sum
    and the second use of its ReLU.
    """
    ours = [layer.name for layer in layers]
    blocks = [layer.name for layer in layers if isinstance(layer, Sum)]
    first = layers[0]
    if not (
        isinstance(first, Convolution)
        and (first.kernel, first.stride) == (7, 2)
        and ours[:3] == ["conv1", "conv1_relu", "pool1"]
        and all({f"{x}_branch2a_relu", f"{x}_branch2b", f"{x}_relu"} <= set(ours) for x in blocks)
    ):
        return {}
    *_, last_pooling = itertools.takewhile(lambda name: name.startswith("pool1"), ours[2:])
    names = {"bn1": "conv1", "relu": "conv1_relu", "maxpool": last_pooling}
    stage = index = 0
    for block in blocks:
        starts_stage = not stage or f"{block}_branch1" in ours
        stage, index = (stage + 1, 0) if starts_stage else (stage, index + 1)
        module = f"layer{stage}.{index}"
        bottleneck = f"{block}_branch2c" in ours
        parts = {
            "": "_relu", ".add": "", ".bn1": "_branch2a", ".bn2": "_branch2b", ".bn3": "_branch2c",
            ".downsample": "_branch1", ".relu_1": "_branch2b_relu" if bottleneck else "_relu",
        }  # fmt: skip
        if bottleneck:
            parts[".relu_2"] = "_relu"
        if f"{block}_branch1_pool" not in ours:  # which would be downsample.0
            parts[".downsample.1"] = "_branch1"
        names |= {module + part: block + ending for part, ending in parts.items()}
        names[f"layer{stage}"] = f"{block}_relu"
    head = [x.name for x in layers if isinstance(x, GlobalAveragePool | InnerProduct)]
    if not (complete or head):
        names.pop(f"layer{stage}", None)
    if head[:1] == ["pool5"]:
        names |= {"avgpool": "pool5", "flatten": "pool5"}
    if head == ["pool5", "fc1000"]:
        names["fc"] = "fc1000"
    return names if stage <= 4 else {}
