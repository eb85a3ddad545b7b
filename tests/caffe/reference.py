"""Outputs of real Caffe 1.0 for seeded weights. To remake the committed file:

    CAFFE_PYTHON=.caffe/bin/python python -m tests.caffe.reference

The definitions of both networks are written out here, apart from the code under test.
"""

import dataclasses
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import weights
from tests import caffemodels

OUTPUTS = Path(__file__).with_name("outputs.npz")
ARCHITECTURES = "caffenet", "alexnet"
#: At the second size every pooling layer rounds up on one axis or both.
SIZES = (227, 227), (151, 203)
SAMPLES = 1500  # values kept of each layer


def seeded(architecture):
    """Its scores are a few units apart. Hundreds apart, any softmax would give one class all."""
    model = caffemodels.with_biases(weights.untrained(architecture, seed=7))
    *below, scores, softmax = model.layers
    scores = dataclasses.replace(scores, weights=scores.weights / 64, bias=scores.bias / 64)
    return dataclasses.replace(model, layers=(*below, scores, softmax))


def image(size):
    """Noise over a ramp, so that both fine and coarse filters are driven."""
    noise = np.random.PCG64(3).random_raw(3 * size[0] * size[1]) % 160
    ramp = np.arange(size[0])[:, None] // 4 - np.arange(size[1]) // 4
    return (noise.reshape(1, 3, *size).astype(np.int64) - 80 + ramp).astype(np.float32)


def sample(values):
    """A fixed choice of values, with the last so that the far corner is always checked."""
    picks = np.random.PCG64(5).random_raw(SAMPLES - 1) % values.size
    return values.ravel()[np.r_[picks.astype(np.int64), -1]]


def definition(architecture):
    lines, names = [], ["data"]

    def add(name, kind, settings=""):
        lines.append(
            f'layer {{ name: "{name}" type: "{kind}" bottom: "{names[-1]}" top: "{name}"'
            f" {settings} }}"
        )
        names.append(name)

    pool = "Pooling", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }"
    norm = "LRN", "lrn_param { local_size: 5 alpha: 0.0001 beta: 0.75 }"
    shapes = [
        (96, 11, 4, 0, 1),
        (256, 5, 1, 2, 2),
        (384, 3, 1, 1, 1),
        (384, 3, 1, 1, 2),
        (256, 3, 1, 1, 2),
    ]
    for n, shape in enumerate(shapes, 1):
        settings = "num_output: {} kernel_size: {} stride: {} pad: {} group: {}".format(*shape)
        add(f"conv{n}", "Convolution", f"convolution_param {{ {settings} }}")
        add(f"relu{n}", "ReLU")
        after = [(f"pool{n}", *pool)] * (n in (1, 2, 5)) + [(f"norm{n}", *norm)] * (n < 3)
        for layer in after if architecture == "caffenet" else after[::-1]:
            add(*layer)
    for n, outputs in (6, 4096), (7, 4096), (8, 1000):
        add(f"fc{n}", "InnerProduct", f"inner_product_param {{ num_output: {outputs} }}")
        add(*((f"relu{n}", "ReLU") if n < 8 else ("prob", "Softmax")))
    shape = "input_param { shape { dim: 1 dim: 3 dim: 227 dim: 227 } }"
    return "\n".join([f'layer {{ name: "data" type: "Input" top: "data" {shape} }}', *lines])


def caffe(*arguments):
    script = Path(__file__).with_name("caffe_side.py")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([os.environ["CAFFE_PYTHON"], script, *arguments], check=True, env=environment)


def caffe_forward(prototxt, caffemodel, batch, command="forward", size=227):
    """Fully connected layers fit one size only, so at any other the network stops before them."""
    layers = prototxt.split("layer {")
    if batch.shape[2:] != (size, size):
        layers = layers[: next((i for i, x in enumerate(layers) if "InnerProduct" in x), None)]
    with tempfile.TemporaryDirectory() as folder:
        net, given, found = (Path(folder, name) for name in ("net.prototxt", "in.npy", "out.npz"))
        net.write_text("layer {".join(layers).replace("dim: 227", f"dim: {size}"))
        np.save(given, batch)
        caffe(command, net, caffemodel, given, found)
        with np.load(found) as blobs:
            return dict(blobs)


def remake():
    kept = {}
    for architecture in ARCHITECTURES:
        with tempfile.TemporaryDirectory() as folder:
            file = caffemodels.write(
                seeded(architecture), Path(folder, "w.caffemodel"), legacy=True
            )
            for size in SIZES:
                for layer, blob in caffe_forward(
                    definition(architecture), file, image(size)
                ).items():
                    key = f"{architecture}/{size[0]}x{size[1]}/{layer}"
                    kept |= {
                        key: sample(blob),
                        f"{key}/shape": blob.shape,
                        f"{key}/largest": abs(blob).max(),
                    }
    return kept


if __name__ == "__main__":
    np.savez_compressed(OUTPUTS, **remake())
