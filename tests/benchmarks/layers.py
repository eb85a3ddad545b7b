"""``make bench-profile``: each layer on one core at batch 64, against the core's peak.

Given ``vgg16``, ``resnet18`` or ``resnet50``, this module profiles that network at batch 8.
"""

import collections
import functools
import sys
import tempfile
import time
from pathlib import Path

import numba
import numpy as np

import alexnet_np
import weights
from alexnet_np.kernels.memory import aligned
from alexnet_np.kernels.product import ROWS, WIDTH, multiply
from alexnet_np.kernels.tiling import points_along
from alexnet_np.kernels.vector import pointer

from . import architectures
from .workloads import in_turns, jpegs, sized


@numba.njit
def _spin(a, b, c, times):
    for _ in range(times):
        multiply(pointer(a), ROWS, len(b), len(b), pointer(b), WIDTH, pointer(c), pointer(b))


def peak():
    """Multiply-adds a second of one register tile, all in L1."""
    arrays = aligned((ROWS, 128)), aligned((128, WIDTH)), aligned((ROWS, WIDTH))
    return 20_000 * ROWS * 128 * WIDTH / in_turns({0: lambda: _spin(*arrays, 20_000)}, 5, 5)[0]


def multiply_adds(net, layer, below):
    """For one image: by the definition, and as computed."""
    if isinstance(layer, weights.InnerProduct):
        inputs = below.reshape(len(below), -1)[: len(below) // ROWS * ROWS]
        live = inputs.reshape(-1, ROWS, inputs.shape[1]).any(axis=1).mean()
        return layer.weights.size, layer.weights.size * live
    side, own = net.map_size(layer.name)[0], net._graph[layer.name]
    if own.tile == 1:
        return (layer.weights.size * side**2,) * 2
    points = points_along(side, own.taps, own.tile)
    return layer.weights.size * side**2, layer.weights[..., 0, 0].size * (own.folding * points) ** 2


def main(name="untrained"):
    alexnet_np.set_threads(1)
    caffe = name == "untrained"
    net = alexnet_np.Network(architectures.caffenet() if caffe else architectures.load(name))
    with tempfile.TemporaryDirectory() as folder:
        files = sorted(jpegs(Path(folder), 64 if caffe else 8).iterdir())
        batch = np.array([alexnet_np.preprocess(f, size=net.input_size) for f in files])
    maps, runs = net.forward(batch, net.layers) | {"data": batch}, []

    def timed(name, step, calls, *arguments):
        calls.run()
        start = time.thread_time()
        step(calls, *arguments)
        calls.run()
        runs[-1][name] += (time.thread_time() - start) / len(batch)

    def timed_step(name, forward, *arguments):
        return functools.partial(timed, name, forward(*arguments))

    for own in net._graph.values():
        own.forward = functools.partial(timed_step, own.name, own.forward)
    for _ in range(sized(12, 1)):
        runs.append(collections.defaultdict(float))
        net.forward(batch, net.main_layers[-1])
    weighted = {x.name: x for x in net.model.layers if hasattr(x, "weights")}
    seconds, limit = {name: min(run[name] for run in runs) for name in runs[0]}, peak()
    print(
        "| layer | ms an image | million multiply-adds, direct | as computed | share of peak |\n"
        + "| --- " * 5
        + "|"
    )
    for name, spent in seconds.items():
        if name in weighted:
            direct, done = multiply_adds(net, weighted[name], maps[net.inputs_of(name)[0]])
            print(
                f"| {name} | {spent * 1e3:.2f} | {direct / 1e6:.0f} | {done / 1e6:.0f} |"
                f" {done / spent / limit:.0%} |"
            )
    light = sum(spent for name, spent in seconds.items() if name not in weighted)
    print(
        f"| pooling, LRN and sums | {light * 1e3:.2f} | | | |\n| all |"
        f" {sum(seconds.values()) * 1e3:.2f} | | | |"
    )
    print(f"\nPeak: {2 * limit / 1e9:.0f} GFLOP/s a core.")


if __name__ == "__main__":
    main(*sys.argv[1:])
