import dataclasses
import hashlib
import itertools
import os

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
    assert weights.is_trained_caffenet(trained.model.sha256)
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
        (b"PK\x03\x04model/data.pkl", "is a pickle"),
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
        ("pool1", lambda x: setattr(x.pooling, "pool", 2), "STOCHASTIC"),
        ("pool1", lambda x: setattr(x.pooling, "global_pooling", True), "global_pooling"),
        ("norm1", lambda x: setattr(x.lrn, "norm_region", 1), "WITHIN_CHANNEL"),
        ("conv2", lambda x: x.convolution.dilation.append(2), "dilation"),
        ("conv2", lambda x: x.convolution.pad.append(1), "pad that differs"),
        ("conv2", lambda x: setattr(x.convolution, "group", 1), "another network"),
        ("conv2", lambda x: x.bottom.__setitem__(0, "nowhere"), "nowhere"),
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
    again = weights.untrained()
    assert untrained.model.sha256 == again.sha256
    assert again.layers[0].weights.var() == pytest.approx(2 / 363, rel=0.02)


def test_a_damaged_file_loads_or_is_refused_in_our_words(tmp_path):
    conv = weights.Convolution("conv1", np.ones((2, 3, 1, 1)), np.ones(2), stride=4)
    tiny = weights.Graph((conv, *small_model().layers[1:4]), "tiny")
    refused = 0
    for legacy in True, False:
        content = caffemodels.message(tiny, legacy).SerializeToString()
        for place, value in itertools.product(range(len(content)), (0, 0xFF)):
            try:
                load(tmp_path, content[:place] + bytes([value]) + content[place + 1 :])
            except weights.WeightsError:
                refused += 1
    assert refused > 500


@pytest.mark.parametrize("source", [None, 3, b"caffenet", "", "no\0file", "~nobody-here/x", "."])
def test_a_source_that_is_no_file_is_refused(source):
    with pytest.raises(weights.WeightsError):
        weights.load(source)


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    path, digest = caffemodels.write(small_model(), tmp_path / "net"), hashlib.sha256

    def hash_during_a_write(*arguments):
        os.utime(path, (0, 0))
        return digest(*arguments)

    monkeypatch.setattr(hashlib, "sha256", hash_during_a_write)
    with pytest.raises(weights.WeightsError, match="changed while"):
        weights.load(path)
