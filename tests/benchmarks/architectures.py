"""The benchmarks' networks. Those that have not been fetched get seeded weights."""

import dataclasses

import numpy as np

import weights
from weights import Convolution, GlobalAveragePool, Graph, InnerProduct, MaxPool, ReLU, Sum, hub

from .workloads import TINY, sized

_NARROWER, _HIDDEN = sized(1, 8), sized(4096, 32)


def load(name):
    """VGG-16 or a ResNet, by our name. Products skip zeros, so speed depends on the weights."""
    if hub.cached(hub.HUB_FILES[name]) and not TINY:
        return dataclasses.replace(weights.load(name), name=f"trained `{name}`")
    return dataclasses.replace(globals()[name](), name=f"seeded `{name}`")


def caffenet():
    graph, rng = weights.untrained(), np.random.default_rng(0)
    shapes = {"fc6": (_HIDDEN, 9216), "fc7": (_HIDDEN, _HIDDEN), "fc8": (1000, _HIDDEN)}
    layers = [
        InnerProduct(x.name, *_parameters(rng, *shapes[x.name])) if TINY and x.name in shapes else x
        for x in graph.layers
    ]
    return dataclasses.replace(graph, layers=tuple(layers))


def _parameters(rng, *shape, gain=2):
    filters = rng.standard_normal(shape, np.float32)
    filters *= np.sqrt(gain / np.prod(shape[1:]))
    return filters, rng.standard_normal(shape[0], np.float32)


def vgg16():
    rng, layers, channels = np.random.default_rng(0), [], 3
    for block, (units, depth) in enumerate([(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)], 1):
        for n in range(1, depth + 1):
            filters = _parameters(rng, units // _NARROWER, channels, 3, 3)
            layers += [Convolution(f"conv{block}_{n}", *filters, pad=1), ReLU(f"relu{block}_{n}")]
            channels = units // _NARROWER
        layers.append(MaxPool(f"pool{block}", 2, 2, round_down=True))
    layers += [InnerProduct("fc6", *_parameters(rng, _HIDDEN, channels * 49)), ReLU("relu6")]
    layers += [InnerProduct("fc7", *_parameters(rng, _HIDDEN, _HIDDEN)), ReLU("relu7")]
    layers += [InnerProduct("fc8", *_parameters(rng, 1000, _HIDDEN))]
    return Graph(tuple(layers), "VGG-16", input_size=224)


def _resnet(name, depths, bottleneck):
    rng = np.random.default_rng(0)

    def convolution(name, units, channels, kernel, stride, source):
        filters = _parameters(rng, units, channels, kernel, kernel, gain=1)
        return Convolution(name, *filters, stride, kernel // 2, inputs=(source,))

    first = channels = 64 // _NARROWER
    layers = [convolution("conv1", first, 3, 7, 2, "data"), ReLU("conv1_relu")]
    layers.append(MaxPool("pool1", 3, 2, 1, round_down=True))
    for stage, depth in enumerate(depths):
        for letter in "abcdef"[:depth]:
            block, shortcut, width = f"res{stage + 2}{letter}", layers[-1].name, first << stage
            stride = 2 if stage and letter == "a" else 1
            steps = [(width, 3, stride), (width, 3, 1)]
            if bottleneck:
                steps = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            below = channels
            for part, (units, kernel, step) in zip("abc", steps, strict=False):
                if part != "a":
                    layers.append(ReLU(f"{layers[-1].name}_relu"))
                own = f"{block}_branch2{part}"
                layers.append(convolution(own, units, below, kernel, step, layers[-1].name))
                below = units
            if stride > 1 or units != channels:
                layers.append(convolution(f"{block}_branch1", units, channels, 1, stride, shortcut))
                shortcut = layers[-1].name
            layers += [Sum(block, inputs=(shortcut, own)), ReLU(f"{block}_relu")]
            channels = units
    layers += [
        GlobalAveragePool("pool5"),
        InnerProduct("fc1000", *_parameters(rng, 1000, channels)),
    ]
    return Graph(tuple(layers), name, input_size=224)


def resnet18():
    return _resnet("ResNet-18", (2, 2, 2, 2), bottleneck=False)


def resnet50():
    return _resnet("ResNet-50", (3, 4, 6, 3), bottleneck=True)
