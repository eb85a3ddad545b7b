import dataclasses
import importlib.util

import numpy as np
import pytest

import alexnet_np
from tests.caffe.verify import TOLERANCE
from tests.support import assert_close, need

from . import seeded, verify


def load(name, folder):
    return alexnet_np.load(**seeded.write(name, seeded.stored_state_dict(name), folder))


def failures(net, name):
    errors = verify.stored_errors(net, name, seeded.SIZES[0])
    return [label for label, error in errors.items() if not error <= TOLERANCE]


@pytest.mark.parametrize("name", seeded.NETWORKS)
def test_every_layer_and_the_gradients_match_the_stored_outputs(name, tmp_path):
    net = load(name, tmp_path)
    for size in seeded.SIZES:
        errors = verify.stored_errors(net, name, size)
        assert max(errors.values()) <= TOLERANCE, errors
        assert sum(label.startswith("gradient") for label in errors) >= 3
    assert set(net.layers) <= {
        net.model.aliases.get(label, label)
        for label in verify.stored_errors(net, name, seeded.SIZES[0])
    }


@pytest.mark.parametrize(
    ("layer", "wrong"),
    [("norm1", {"alpha": 0.505}), ("pool2", {"count_padding": True}), ("conv3", {"pad": 1})],
)
def test_it_fails_for_a_wrong_setting(tmp_path, layer, wrong):
    model = load("mixed", tmp_path).model
    layers = [dataclasses.replace(x, **wrong) if x.name == layer else x for x in model.layers]
    found = failures(alexnet_np.Network(dataclasses.replace(model, layers=layers)), "mixed")
    assert found[0] == layer and found[-1].startswith("gradient")


def test_it_fails_for_the_wrong_channel_order(tmp_path):
    path = load("vgg16", tmp_path).model.path
    net = alexnet_np.load(path, preprocessing="bgr:0-1:mean=0.406,0.456,0.485:sd=0.225,0.224,0.229")
    assert failures(net, "vgg16")[0] == "conv1_1"


@pytest.mark.slow
def test_the_stored_outputs_are_what_pytorch_gives():
    need(importlib.util.find_spec("torchvision"), "PyTorch: pip install '.[torch]'")
    from . import torch_side

    with np.load(seeded.OUTPUTS) as stored:
        for name in seeded.NETWORKS:
            outputs = torch_side.outputs_of(torch_side.seeded_model(name)[0], (67, 77))
            assert list(outputs) == stored[f"{name}/67x77/layers"].tolist()
            for found, kept in zip(outputs.values(), stored[f"{name}/67x77/values"], strict=False):
                assert_close(seeded.sample(found), kept, 1e-6)


def test_torchvisions_trained_alexnet_gives_a_third_partys_activations(shared):
    net = alexnet_np.load(shared / "networks" / "torchvision-alexnet-features.safetensors")
    with np.load(shared / "networks" / "torchvision-alexnet-activations.npz") as file:
        theirs = dict(file)
    rgb = theirs.pop("data").reshape(3, 227, 227) * np.reshape([0.229, 0.224, 0.225], (3, 1, 1))
    found = net.forward((255 * rgb[None, ::-1]).astype(np.float32), list(theirs))
    assert {"relu1", "pool5"} <= set(theirs)
    for layer, values in theirs.items():
        assert_close(found[layer][0], values.reshape(values.shape[-3:]))
