"""PyTorch's names for layers mean what PyTorch's modules give."""

import importlib.util

import numpy as np
import pytest

import alexnet_np
import weights
from tests.support import assert_close, need

from . import seeded

FAMILIES = "alexnet", "vgg16", "vgg11_bn", "resnet", "resnext"
IMAGE = seeded.image((224, 224))


def load(name, folder, **options):
    return alexnet_np.load(**seeded.write(name, seeded.stored_state_dict(name), folder), **options)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return load("resnet", tmp_path_factory.mktemp("resnet"))


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_every_name_gives_what_pytorch_does(name, tmp_path):
    need(importlib.util.find_spec("torchvision"), "PyTorch: pip install '.[torch]'")
    import torch
    from torchvision.models.feature_extraction import create_feature_extractor, get_graph_node_names

    from . import torch_side

    net, (model, _) = load(name, tmp_path), torch_side.seeded_model(name)
    aliases = net.model.aliases
    for dynamo in True, False:
        path = torch_side.export(model, tmp_path / "net.onnx", dynamo)
        assert weights.load(path, "torchvision").aliases == aliases
    for module in model.modules():
        module.inplace = False
    x = torch.tensor(IMAGE).flip(1) / 255 / torch.tensor(torch_side.SD)[:, None, None]
    names = [alias for alias in aliases if alias != "fc1000"]
    ours = net.forward(IMAGE, names)
    for alias in names:
        with torch.no_grad():
            (theirs,) = create_feature_extractor(model, [alias])(x).values()
        assert_close(ours[alias].squeeze(), theirs.numpy().squeeze())
    for node in set(get_graph_node_names(model)[1]) - {"x", "flatten", *aliases, *net.layers}:
        if (name, node) != ("alexnet", "classifier.0"):  # pool5, flattened
            with pytest.raises(alexnet_np.InputError, match="Ask for"):
                net.select(node)


def test_the_names_that_people_use(resnet, tmp_path):
    asked = ["layer3.0", "layer3.0.add", "layer1", "avgpool", "conv1", "Res3A", "res4a"]
    assert resnet.select(asked) == ["res4a_relu", "res4a", "res2b_relu", "pool5", "conv1", "res3a"]
    assert load("alexnet", tmp_path).select(["features.7", "classifier.1"]) == ["relu3", "fc6"]
    assert weights.untrained().aliases == {}


@pytest.mark.parametrize(
    ("name", "asked", "advice"),
    [
        ("resnet", "layer1.0.conv2", "layer1.0.bn2, which is res2a_branch2b"),
        ("resnet", "layer2.0.downsample.0", "layer2.0.downsample.1, which is res3a_branch1"),
        ("resnet", "layer1.0.relu", "res2a_branch2a_relu, its first output, or layer1.0,"),
        ("vgg11_bn", "features.4", "features.5, which is conv2_1"),
    ],
)
def test_a_module_without_a_layer_is_refused_with_the_name_to_use(tmp_path, name, asked, advice):
    with pytest.raises(alexnet_np.InputError, match=advice):
        load(name, tmp_path).record(IMAGE, asked)
    with pytest.raises(weights.WeightsError, match=advice):
        load(name, tmp_path, up_to=asked)


def test_responses_have_the_names_that_were_asked_for(resnet):
    asked = ["layer2.0.add", "res3a", "bn1"]
    for method in resnet.forward, resnet.record, resnet.extremes:
        responses = method(IMAGE, iter(asked))
        assert list(responses) == asked
        np.testing.assert_equal(responses["layer2.0.add"], method(IMAGE, "res3a")["res3a"])
    effects = resnet.baseline(IMAGE, "bn1", "layer1").effects({"bn1": [3]})
    expected = resnet.baseline(IMAGE, "conv1", "res2b_relu").effects({"conv1": [3]})
    np.testing.assert_equal(effects, {"layer1": expected["res2b_relu"]})


@pytest.mark.parametrize(
    "call",
    [
        lambda net, layer: net.gradient(IMAGE, layer, 3),
        lambda net, layer: net.deconv(IMAGE[0], layer, 3),
        lambda net, layer: net.deconv_patches(IMAGE, layer, [3], [(2, 5)]),
        lambda net, layer: net.control("shuffled", layers=layer).model.sha256,
        lambda net, layer: net.centre_plan(layer).image,
        *(
            getattr(alexnet_np.Network, method)
            for method in (
                "above", "patch_field", "receptive_field", "map_size", "interior", "has_map",
                "up_to", "inputs_of", "memory_needed",
            )
        ),
    ],
)  # fmt: skip
def test_every_method_takes_them(resnet, call):
    np.testing.assert_equal(call(resnet, "layer1.0.bn2"), call(resnet, "res2a_branch2b"))


def test_a_network_that_is_made_from_another_keeps_the_names_that_still_hold(resnet):
    for derived in resnet.control("untrained"), resnet.lesion({"conv1": [0]}):
        assert derived.model.aliases == resnet.model.aliases
    path = resnet.model.path
    assert weights.load(path, up_to="layer1").aliases["layer1"] == "res2b_relu"
    half = weights.load(path, up_to="layer1.0")
    assert half.source.endswith("?up_to=res2a_relu") and "layer1" not in half.aliases


def test_a_head_of_ten_classes_is_fc_and_still_answers_to_fc1000(resnet, tmp_path):
    assert resnet.main_layers[-1] == "fc"
    assert resnet.record(IMAGE, ["fc1000"])["fc1000"].shape == (1, 10)
    assert weights.load(f"{resnet.model.source}?up_to=fc1000").layers[-1].name == "fc"
    head = seeded.state_dict({"fc.weight": (1000, 512), "fc.bias": (1000,)})
    file = seeded.write("resnet", seeded.stored_state_dict("resnet") | head, tmp_path)
    assert alexnet_np.load(**file).select("fc") == ["fc1000"]
