"""Random small graphs of layers. Widths fall on and off the edges of vectors and panels."""

import dataclasses

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

import alexnet_np
from tests.support import noise, parameters
from weights import (
    LRN,
    AveragePool,
    Convolution,
    GlobalAveragePool,
    Graph,
    InnerProduct,
    MaxPool,
    ReLU,
    Softmax,
    Sum,
)


class _Builder:
    def __init__(self, draw):
        self.draw, self.rng = draw, np.random.default_rng(draw(st.integers(0, 1000)))
        self.layers, self.units, self.top = [], {"data": 3}, "data"

    def one_of(self, *options):
        return self.draw(st.sampled_from(options))

    def name(self, kind):
        return f"{kind}{len(self.layers)}" if self.layers else "first"

    def add(self, layer):
        if not layer.inputs and self.layers and self.layers[-1].name != self.top:
            layer = dataclasses.replace(layer, inputs=(self.top,))
        self.units[layer.name] = len(layer.bias) if hasattr(layer, "bias") else self.units[self.top]
        self.layers.append(layer)
        self.top = layer.name

    def convolve(self, outputs, kernel, stride, pad):
        groups = 1 if self.top == "data" else self.one_of(1, 2)
        filters = parameters(self.rng, outputs, self.units[self.top] // groups, kernel, kernel)
        self.add(Convolution(self.name("conv"), *filters, stride, pad, groups))

    def conv(self):
        kernel = self.draw(st.integers(1, 6))
        pad = self.draw(st.integers(0, kernel - 1))
        self.convolve(self.one_of(6, 70, 96, 128), kernel, self.one_of(1, 1, 2, 3), pad)

    def relu(self):
        self.add(ReLU(self.name("relu")))

    def lrn(self):
        self.add(LRN(self.name("lrn"), self.one_of(1, 3, 5, 9), 1e-3, self.one_of(0.75, 0.5), 2.0))

    def pool(self):
        kernel, round_down = self.draw(st.integers(1, 5)), self.draw(st.booleans())
        stride = self.draw(st.integers(1, kernel + round_down))
        window = (
            self.name("pool"),
            kernel,
            stride,
            self.draw(st.integers(0, kernel - 1)),
            round_down,
        )
        if self.draw(st.booleans()):
            self.add(AveragePool(*window, count_padding=self.draw(st.booleans())))
        else:
            self.add(MaxPool(*window))

    def block(self):
        """Branches from one map, which keep its size or halve it, and their sum."""
        fork, stride, ends = self.top, self.one_of(1, 2), []
        shortcut = fork != "data" and stride == 1 and self.draw(st.booleans())
        outputs = self.units[fork] if shortcut else self.one_of(6, 32, 96)
        for branch in range(self.one_of(2, 2, 3)):
            self.top = fork
            if branch or not shortcut:
                kernel = self.one_of(1, 3, 5, 7)
                self.convolve(outputs, kernel, stride, kernel // 2)
            for extra in self.draw(st.lists(st.sampled_from(["relu", "lrn", "conv"]), max_size=2)):
                if extra == "conv":
                    self.convolve(outputs, 3, 1, 1)
                else:
                    getattr(self, extra)()
            ends.append(self.top)
        self.add(Sum(self.name("sum"), inputs=tuple(self.draw(st.permutations(ends)))))

    def network(self, side):
        return alexnet_np.Network(Graph(tuple(self.layers), "random", input_size=side))


@st.composite
def networks(draw, dense=False):
    """A network and a batch for it."""
    build, stride = _Builder(draw), draw(st.integers(1, 4))
    if draw(st.integers(0, 5)) == 5:
        build.block()
    else:
        kernel = draw(st.integers(1, 6 * stride))
        build.convolve(
            build.one_of(2, 10, 32, 96), kernel, stride, draw(st.integers(0, kernel - 1))
        )
    kinds = st.sampled_from(["block", "conv", "conv", "relu", "pool", "pool", "lrn"])
    for kind in draw(st.lists(kinds, max_size=5)):
        getattr(build, kind)()
    height, width = (draw(st.integers(5, 16 * stride)) for _ in range(2))
    width = height if dense else width
    side, other = build.network(height).map_size(build.top, (height, width))
    assume(side and other)
    if dense:
        if draw(st.booleans()):
            build.add(GlobalAveragePool("mean"))
            side = 1
        inputs = build.units[build.top] * side**2
        assume(inputs < 10_000)
        build.add(InnerProduct("fc6", *parameters(build.rng, 130, inputs)))
        build.add(ReLU("fc6_relu"))
        scorer, bias = parameters(build.rng, 9, 130)
        build.add(InnerProduct("fc7", scorer / 50, bias))
        build.add(Softmax("prob"))
    batch = noise(draw(st.integers(1, 15 if dense else 4)), 3, height, width, seed=build.rng)
    return build.network(height), batch
