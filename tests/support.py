"""What many tests share: small networks, small images, and running the program."""

import csv
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from analysis.running.protocol import responses_to
from weights import LRN, Convolution, Graph, InnerProduct, MaxPool, ReLU, Softmax

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = sys.executable, "-m", "alexnet_np.run"


def need(present, what):
    """Skip where something is absent, except in CI, where everything must be there."""
    if not present:
        import pytest  # the benchmarks use this module, and are installed without pytest

        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def parameters(rng, *shape):
    spread = np.sqrt(2 / np.prod(shape[1:]))
    return rng.normal(0, spread, shape).astype(np.float32), rng.normal(0, 2, shape[0]).astype(
        np.float32
    )


def small_model(seed=0):
    """CaffeNet's geometry with few channels, and without conv4 and conv5."""
    rng = np.random.default_rng(seed)
    layers = (
        Convolution("conv1", *parameters(rng, 8, 3, 11, 11), stride=4),
        ReLU("relu1"),
        MaxPool("pool1"),
        LRN("norm1"),
        Convolution("conv2", *parameters(rng, 12, 4, 5, 5), pad=2, groups=2),
        ReLU("relu2"),
        MaxPool("pool2"),
        LRN("norm2"),
        Convolution("conv3", *parameters(rng, 6, 12, 3, 3), pad=1),
        ReLU("relu3"),
        MaxPool("pool5"),
        InnerProduct("fc6", *parameters(rng, 20, 6 * 36)),
        ReLU("relu6"),
        InnerProduct("fc8", *parameters(rng, 7, 20)),
        Softmax("prob"),
    )
    return Graph(layers, "small")


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 50, shape).astype(np.float32)


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def save_images(folder, names, seed=0):
    """``names`` may be a count."""
    for number, name in enumerate(
        [f"{i}.png" for i in range(names)] if isinstance(names, int) else names
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(40, 50, 3, seed=[seed, number])).save(folder / name, "PNG")
    return folder


def assert_close(ours, expected, tolerance=1e-4):
    """Within a share of the largest magnitude, as ``make verify-caffe`` measures it."""
    assert np.shape(ours) == np.shape(expected)
    assert abs(ours - expected).max() <= tolerance * abs(expected).max()


class Showing(NamedTuple):
    """What a block of a sweep shows, and to what."""

    model: object
    layers: list
    stimuli: object
    shown: range

    @classmethod
    def of(cls, block):
        return cls(*block.measure.args)

    def responses(self):
        return responses_to(*self)


def amended(command, *more):
    """A command with more words. An option among them takes the place of the command's own."""
    words, is_replaced = [], False
    for word in command:
        if str(word).startswith("--"):
            is_replaced = word in more
        if not is_replaced:
            words.append(word)
    return *words, *more


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def start(*command, cwd=None, preexec_fn=None, **environment):
    return subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        preexec_fn=preexec_fn,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | {k: str(v) for k, v in environment.items()},
    )


def finish(process, status=0):
    output, _ = process.communicate(timeout=600)
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def run(*command, status=0, **options):
    return finish(start(*command, **options), status)
