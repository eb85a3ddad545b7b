"""Snapshots that real Caffe wrote, against what it computed from an image file."""

import os

import numpy as np
import pytest
from PIL import Image

import alexnet_np
from tests.support import assert_close, need, pixels

from . import reference, verify


def layer(name, kind, bottoms, settings="", top=None):
    reads = " ".join(f'bottom: "{bottom}"' for bottom in bottoms.split())
    return f'layer {{ name: "{name}" type: "{kind}" {reads} top: "{top or name}" {settings} }}\n'


def conv(name, bottom, units, kernel, stride=1, bias="true"):
    sizes = f"num_output: {units} kernel_size: {kernel} stride: {stride} pad: {kernel // 2}"
    return layer(name, "Convolution", bottom, f"convolution_param {{ {sizes} bias_term: {bias} }}")


def normalised(name, *settings):
    return (
        conv(name, *settings, bias="false")
        + layer(f"bn_{name}", "BatchNorm", name, "batch_norm_param { eps: 0.01 }", name)
        + layer(f"scale_{name}", "Scale", name, "scale_param { bias_term: true }", name)
    )


def pool(name, bottom, settings):
    return layer(name, "Pooling", bottom, f"pooling_param {{ {settings} }}")


def classes(bottom):
    scores = layer("fc", "InnerProduct", bottom, "inner_product_param { num_output: 5 }")
    return scores + layer("prob", "Softmax", "fc")


VGG = (
    conv("conv1_1", "data", 6, 3) + layer("relu1_1", "ReLU", "conv1_1")
    + conv("conv1_2", "relu1_1", 6, 3) + layer("relu1_2", "ReLU", "conv1_2")
    + pool("pool1", "relu1_2", "pool: MAX kernel_size: 2 stride: 2")
    + conv("conv2_1", "pool1", 8, 3) + layer("relu2_1", "ReLU", "conv2_1")
    + pool("pool2", "relu2_1", "pool: MAX kernel_size: 2 stride: 2") + classes("pool2")
)  # fmt: skip
RESNET = (
    normalised("conv1", "data", 8, 7, 2) + layer("conv1_relu", "ReLU", "conv1")
    + pool("pool1", "conv1_relu", "pool: MAX kernel_size: 3 stride: 2")
    + normalised("res3a_branch1", "pool1", 12, 1, 2)
    + normalised("res3a_branch2a", "pool1", 4, 1, 2) + layer("relu", "ReLU", "res3a_branch2a")
    + normalised("res3a_branch2b", "relu", 12, 3)
    + layer("res3a", "Eltwise", "res3a_branch1 res3a_branch2b")
    + layer("res3a_relu", "ReLU", "res3a")
    + pool("pool4", "res3a_relu", "pool: AVE kernel_size: 3 stride: 2 pad: 1")
    + pool("pool5", "pool4", "pool: AVE global_pooling: true") + classes("pool5")
)  # fmt: skip
NORMALISES_ITS_INPUT = (
    layer("data_bn", "BatchNorm", "data")
    + layer("data_scale", "Scale", "data_bn", "scale_param { bias_term: true }", "data_bn")
    + conv("conv1", "data_bn", 4, 3)
)


@pytest.mark.parametrize("layers", [VGG, RESNET, NORMALISES_ITS_INPUT], ids=range(3))
@pytest.mark.slow
def test_a_snapshot_is_run_as_its_data_layer_declares(tmp_path, layers):
    need(os.environ.get("CAFFE_PYTHON"), "real Caffe: set CAFFE_PYTHON (see .ci/install-caffe)")
    image = pixels(54, 54, 3)
    Image.fromarray(image).save(tmp_path / "image.png")
    (tmp_path / "list.txt").write_text(f"{tmp_path / 'image.png'} 0\n")
    means = " ".join(f"mean_value: {level}" for level in (90, 110, 140))
    data = (
        f'top: "label" image_data_param {{ source: "{tmp_path / "list.txt"}" }}'
        f" transform_param {{ crop_size: 46 scale: 0.017 {means} }}"
    )
    prototxt, snapshot, blobs = (tmp_path / x for x in ("net.prototxt", "net.caffemodel", "b.npz"))
    prototxt.write_text(layer("data", "ImageData", "", data) + layers)
    reference.caffe("seed", prototxt, snapshot, blobs)
    net = alexnet_np.load(snapshot)
    assert (net.input_size, net.model.notes) == (46, ())
    with np.load(blobs) as theirs:
        for name, ours in net.forward(net.preprocess(image[4:50, 4:50])[None], net.layers).items():
            assert_close(ours.squeeze(), theirs[name].squeeze())
    if layers != NORMALISES_ITS_INPUT:
        errors = verify.live_errors(snapshot, (46, 46))
        assert list(errors) == list(net.layers) and max(errors.values()) <= verify.TOLERANCE
