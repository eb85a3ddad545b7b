import dataclasses
import hashlib

import numpy as np
import pytest

import alexnet_np
import weights
from tests import caffemodels
from tests.support import small_model


def load(tmp_path, content):
    path = tmp_path / "net.caffemodel"
    path.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
    return alexnet_np.load(path)


@pytest.mark.parametrize("legacy", [True, False])
def test_layers_and_their_order_come_from_the_file(tmp_path, legacy):
    conv, relu, pool, norm, *rest = small_model().layers
    written = weights.Graph((conv, relu, norm, pool, *rest), "normalises first")
    model = load(tmp_path, caffemodels.message(written, legacy)).model
    assert model.sha256 == hashlib.sha256(model.path.read_bytes()).hexdigest()
    for ours, theirs in zip(model.layers, written.layers, strict=True):
        assert type(ours) is type(theirs)
        for name, value in vars(theirs).items():
            assert getattr(ours, name) == pytest.approx(value)


def test_the_trained_file_is_recognised_and_is_a_shorter_network(trained):
    assert trained.model.sha256 in weights.TRAINED_CAFFENET
    assert trained.layers == (
        "conv1",
        "relu1",
        "pool1",
        "norm1",
        "conv2",
        "relu2",
        "pool2",
        "norm2",
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (caffemodels.message(small_model()).SerializeToString()[:5000], "cut off"),
        (b"\n<!DOCTYPE html><html>404</html>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b'# mine\nname: "CaffeNet"\nlayer { name: "data" }', "prototxt"),
        (b"PK\x03\x04model/data.pkl", "another framework"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"", "empty"),
        (b"\n\x03net", "no layers"),
    ],
    ids=range(8),
)
def test_a_file_that_is_not_a_model_is_named_for_what_it_is(tmp_path, content, cause):
    with pytest.raises(weights.WeightsError, match=cause):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("layer", "change", "words"),
    [
        ("relu1", lambda x: setattr(x, "type", "BatchNorm"), "BatchNorm"),
        ("relu1", lambda x: setattr(x.relu, "negative_slope", 0.1), "negative_slope"),
        ("pool1", lambda x: setattr(x.pooling, "pool", 1), "AVE"),
        ("pool1", lambda x: setattr(x.pooling, "global_pooling", True), "global_pooling"),
        ("norm1", lambda x: setattr(x.lrn, "norm_region", 1), "WITHIN_CHANNEL"),
        ("conv2", lambda x: x.convolution.dilation.append(2), "dilation"),
        ("conv2", lambda x: x.convolution.pad.append(1), "pad that differs"),
        ("conv2", lambda x: x.convolution.stride.__setitem__(0, 2), "stride: 2"),
        ("conv2", lambda x: setattr(x.convolution, "group", 1), "another network"),
        ("conv2", lambda x: x.bottom.__setitem__(0, "pool1"), "branch"),
        ("conv2", lambda x: x.ClearField("blobs"), "no trained parameters"),
        (
            "conv2",
            lambda x: x.blobs[1].data.__setitem__(0, np.full(12, np.nan, "<f4").tobytes()),
            "NaN",
        ),
        ("fc6", lambda x: setattr(x.inner_product, "transpose", True), "transpose"),
    ],
)
def test_what_we_do_not_implement_is_refused_by_name(tmp_path, layer, change, words):
    net = caffemodels.message(small_model())
    change(next(entry for entry in net.layer if entry.name == layer))
    with pytest.raises(weights.WeightsError, match=f"'{layer}'.*{words}"):
        load(tmp_path, net)


def test_a_fine_tuned_model_may_rename_its_last_layer(tmp_path):
    *layers, fc8, _ = small_model().layers
    tuned = weights.Graph((*layers, dataclasses.replace(fc8, name="fc8_flickr")), "tuned")
    assert load(tmp_path, caffemodels.message(tuned)).main_layers[-1] == "fc8_flickr"


def test_the_control_is_seeded(untrained):
    again, other = weights.untrained(), weights.untrained(seed=1)
    assert untrained.model.sha256 == again.sha256 != other.sha256
    assert again.layers[0].weights.var() == pytest.approx(2 / 363, rel=0.02)
