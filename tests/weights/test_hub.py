"""The hub's networks, and the ONNX zoo's copies of Caffe's, from a stand-in on loopback."""

import hashlib
import json
import socket
import sys

import numpy as np
import pytest
from huggingface_hub import constants

import alexnet_np
import weights
from tests import onnxfiles
from tests.onnxfiles import node
from tests.support import noise, parameters, run
from tests.torch_check import seeded
from weights import download, published
from weights.hub import HUB_FILES
from weights.zoo import ZOO_FILES


@pytest.fixture
def sha256(hub, tmp_path):
    """Of a small network that is published as vgg16."""
    path = seeded.write("vgg16", seeded.stored_state_dict("vgg16"), tmp_path)["source"]
    names = json.dumps({"id2label": {"1": "goldfish", "0": "tench, Tinca tinca"}})
    hub.publish(HUB_FILES, "hub-labels", names.encode())
    return hub.publish(HUB_FILES, "vgg16", path.read_bytes())


def left_in(hub):
    return [*hub.cache.glob("*/blobs/*"), *hub.cache.glob("*/snapshots/*/*")]


def test_it_downloads_once_and_then_works_offline(hub, sha256, monkeypatch):
    monkeypatch.setenv("ALEXNET_NP_OFFLINE", "1")
    with pytest.raises(weights.DownloadError, match=r"ALEXNET_NP_OFFLINE.*fetch vgg16"):
        weights.load("vgg16")
    assert hub.requests == 0
    monkeypatch.delenv("ALEXNET_NP_OFFLINE")
    path, asked = weights.fetch("vgg16"), hub.requests
    model = weights.load("vgg16")
    assert (model.name, model.source, model.sha256) == ("vgg16", "vgg16", sha256)
    assert (model.input_size, model.resize, hub.requests) == (224, "torchvision", asked)
    monkeypatch.setenv("ALEXNET_NP_OFFLINE", "1")
    assert weights.load(weights.load(path).source).sha256 == weights.load("vgg16").sha256 == sha256


def test_loading_hashes_the_file_once(sha256, monkeypatch):
    hashed, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *x: hashed.append(x) or digest(*x))
    for loads in 1, 2:  # downloaded, and then cached
        weights.load("vgg16")
        assert len(hashed) == loads


@pytest.mark.parametrize("fault", ["cut", "hash"])
def test_one_fault_is_retried(hub, sha256, fault):
    hub.faults = [fault]
    assert (weights.load("vgg16").sha256, hub.downloads) == (sha256, 2)


def test_other_bytes_are_refused_and_not_kept(hub, sha256):
    hub.faults = ["hash"] * 9
    with pytest.raises(weights.DownloadError, match="wrong hash"):
        weights.fetch("vgg16")
    assert left_in(hub) == []


def test_a_damaged_copy_is_named_offline_and_fetched_again(sha256, monkeypatch):
    weights.fetch("vgg16").write_bytes(b"junk")
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(weights.DownloadError, match=r"HF_HUB_OFFLINE.*wrong hash"):
            weights.load("vgg16")
    assert hashlib.sha256(weights.fetch("vgg16").read_bytes()).hexdigest() == sha256


@pytest.mark.parametrize(("listens", "words"), [(False, "refused"), (True, "no answer")])
def test_an_unreachable_hub_is_not_waited_for(hub, monkeypatch, listens, words):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**6)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        hub.move_to(f"http://127.0.0.1:{port.getsockname()[1]}")
        if listens:
            port.listen()
            monkeypatch.setattr(download, "_ANSWER", 0.2)
        with pytest.raises(weights.DownloadError, match=words):
            weights.fetch("resnet18")


def test_a_missing_file_is_explained(hub):
    with pytest.raises(weights.DownloadError, match=r"404.*--weights FILE"):
        weights.fetch("resnet50")


def test_class_names_go_with_the_published_hashes_only(sha256, small):
    assert weights.class_names_for(sha256) == ["tench, Tinca tinca", "goldfish"]
    for other in small.model.sha256, weights.TRAINED_CAFFENET[1], None:
        assert weights.class_names_for(other) is None


def test_a_caffe_user_imports_none_of_the_other_formats(small_file):
    code = f"import sys, weights; weights.load({str(small_file)!r}); print(*sys.modules)"
    modules = set(run(sys.executable, "-c", code).split())
    assert "weights" in modules and not modules & {"onnx", "safetensors", "huggingface_hub"}


def zoo_copy(folder, conv1, conv2):
    """The zoo's nodes that hold parameters, with few units above conv2."""
    rng = np.random.default_rng(0)
    shapes = (4, 256, 3, 3), (4, 2, 3, 3), (2, 2, 3, 3), (5, 72), (5, 5), (2, 5)
    pairs = [conv1, conv2, *(parameters(rng, *shape) for shape in shapes)]
    nodes = [
        node("Conv" if n < 5 else "Gemm", f"{f'y{n - 1}' if n else 'x'} w{n} b{n}", f"y{n}")
        for n in range(8)
    ]
    tensors = {
        f"{k}{n}": x for n, pair in enumerate(pairs) for k, x in zip("wb", pair, strict=True)
    }
    return onnxfiles.write(folder / "zoo.onnx", nodes, tensors, (1, 3, 224, 224)).read_bytes()


@pytest.mark.parametrize("change", ["none", "rounding", "channel order", "one weight"])
def test_the_zoos_copy_is_the_papers_only_if_it_agrees(hub, trained, tmp_path, monkeypatch, change):
    conv1, conv2 = trained.model.layers[0], trained.model.layers[4]
    first = conv1.weights[:, ::-1] if change == "channel order" else conv1.weights
    second = np.nextafter(conv2.weights, 1) if change == "rounding" else conv2.weights.copy()
    second[0, 0, 0, 0] += 0.01 if change == "one weight" else 0
    content = zoo_copy(tmp_path, (first, conv1.bias), (second, conv2.bias))
    assert weights.is_trained_caffenet(ZOO_FILES["caffenet"].sha256)
    monkeypatch.setattr(
        published, "TRAINED_CAFFENET", [hub.publish(ZOO_FILES, "caffenet", content)]
    )
    net, agrees = alexnet_np.load("caffenet"), change in ("none", "rounding")
    assert weights.is_trained_caffenet(net.model.sha256) == agrees
    assert ("differ" in net.model.notes[0]) != agrees
    assert (net.input_size, net.layers[2:4], net.units["prob"]) == (227, ("pool1", "norm1"), 2)
    if change == "none":
        batch = noise(1, 3, 227, 227)
        np.testing.assert_array_equal(*(x.forward(batch, "norm2")["norm2"] for x in (net, trained)))
    asked = hub.requests  # which counts those to Caffe's host too
    assert weights.load(net.model.source).sha256 == net.model.sha256
    assert hub.requests == asked


def test_the_zoos_alexnet_normalises_first_and_is_not_the_papers(hub, trained, tmp_path):
    pairs = ((x.weights, x.bias) for x in trained.model.layers[0:5:4])
    hub.publish(ZOO_FILES, "alexnet", zoo_copy(tmp_path, *pairs))
    model = weights.load("alexnet")
    assert [layer.name for layer in model.layers[2:4]] == ["norm1", "pool1"]
    assert not weights.is_trained_caffenet(model.sha256)
