"""``make bench-profile``: each layer on one core at batch 64, against the core's peak."""

import collections
import tempfile
import time
from pathlib import Path

import numba
import numpy as np

import alexnet_np
import weights
from alexnet_np import engine
from alexnet_np.kernels.memory import aligned
from alexnet_np.kernels.product import ROWS, WIDTH, multiply
from alexnet_np.kernels.vector import pointer
from alexnet_np.kernels.winograd import LARGEST_TILE

from .workloads import in_turns, jpegs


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
    side, folded = net.map_size(layer.name)[0], engine.fold(layer.weights, layer.stride)
    taps = folded.shape[-1]
    points = side + (taps - 1) * -(-side // LARGEST_TILE[taps])
    return layer.weights.size * side**2, folded[..., 0, 0].size * points**2


def main():
    alexnet_np.set_threads(1)
    net = alexnet_np.load("untrained")
    with tempfile.TemporaryDirectory() as folder:
        batch = np.array(
            [alexnet_np.preprocess(f) for f in sorted(jpegs(Path(folder), 64).iterdir())]
        )
    maps, compute, runs = net.forward(batch, net.layers), engine._Stage._compute, []

    def timed(stage, index, *arguments):
        start = time.perf_counter()
        finite = compute(stage, index, *arguments)
        runs[-1][stage.plan.layers[index].name] += (time.perf_counter() - start) / len(batch)
        return finite

    engine._Stage._compute = timed
    for _ in range(12):
        runs.append(collections.defaultdict(float))
        net.forward(batch, "fc8")
    seconds, limit = {name: min(run[name] for run in runs) for name in runs[0]}, peak()
    print(
        "| layer | ms an image | million multiply-adds, direct | as computed | share of peak |\n"
        + "| --- " * 5
        + "|"
    )
    for name, spent in seconds.items():
        if name in net.main_layers:
            index = net.layers.index(name)
            direct, done = multiply_adds(net, net.model.layers[index], maps[net.layers[index - 1]])
            print(
                f"| {name} | {spent * 1e3:.2f} | {direct / 1e6:.0f} | {done / 1e6:.0f} |"
                f" {done / spent / limit:.0%} |"
            )
    light = sum(spent for name, spent in seconds.items() if name not in net.main_layers)
    print(
        f"| pooling and LRN | {light * 1e3:.2f} | | | |\n| all |"
        f" {sum(seconds.values()) * 1e3:.2f} | | | |"
    )
    print(f"\nPeak: {2 * limit / 1e9:.0f} GFLOP/s a core.")


if __name__ == "__main__":
    main()
