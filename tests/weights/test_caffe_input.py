"""What a snapshot declares about its input. tests/caffe checks the values against real Caffe."""

import hashlib

import numpy as np
import pytest

import weights
from tests import caffemodels
from tests.support import small_model
from weights import Convolution, Graph, InnerProduct, MaxPool
from weights.schema import blob_message

IMAGENET = 104.00699, 116.66877, 122.67891
SHORT = Graph(small_model().layers[:5], "short")


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(net, **options):
        (tmp_path / "net.caffemodel").write_bytes(net.SerializeToString())
        return weights.load(tmp_path / "net.caffemodel", **options)

    return saved_and_loaded


def declaring(part="transform", legacy=True, **fields):
    net = caffemodels.message(SHORT, legacy)
    settings = getattr((net.layers or net.layer)[0], part)
    settings.MergeFrom(type(settings)(**fields))
    return net


def keeps_its_hash(model):
    return model.sha256 == hashlib.sha256(model.path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("net", "size", "mean", "scale"),
    [
        (declaring(crop_size=227, mean_value=[104, 117, 123]), 227, (104, 117, 123), 1),
        (declaring(legacy=False, crop_size=99, mean_value=[128]), 99, (128,) * 3, 1),
        (declaring(crop_size=227, mean_file=b"x", scale=0.25), 227, IMAGENET, 0.25),
        (declaring("data", crop_size=224, mean_file=b"x"), 224, IMAGENET, 1),
        (declaring(crop_size=227), 227, (0, 0, 0), 1),
        (declaring("input", False, shape=[{"dim": [9, 3, 64, 64]}]), 64, IMAGENET, 1),
        (declaring("memory_data", height=80, width=80), 80, IMAGENET, 1),
    ],
    ids=range(7),
)
def test_declarations_are_used_and_make_other_weights_than_the_releases(
    load, net, size, mean, scale
):
    model = load(net)
    assert (model.input_size, model.mean) == (size, mean)
    np.testing.assert_array_equal(model.layers[0].weights, SHORT.layers[0].weights * scale)
    assert not keeps_its_hash(model)
    assert weights.load(model.source).sha256 == model.sha256


def test_a_mean_file_that_is_lacking_has_a_stand_in_and_the_user_may_give_theirs(load):
    net = declaring(crop_size=227, mean_file=b"data/mean.binaryproto")
    model = load(net)
    assert model.mean == IMAGENET and keeps_its_hash(model)
    assert "'data/mean.binaryproto'" in model.notes[0] and "ImageNet" in model.notes[0]
    theirs = load(net, preprocessing="bgr:0-255:mean=90,100,110")
    assert (theirs.mean, theirs.notes) == ((90, 100, 110), ())
    assert weights.load(theirs.source).sha256 == theirs.sha256 != model.sha256


def test_the_users_mean_leaves_the_declared_scale(load):
    model = load(declaring(scale=0.5), preprocessing="bgr:0-255:mean=90")
    np.testing.assert_array_equal(model.layers[0].weights, SHORT.layers[0].weights / 2)


def test_a_mean_file_beside_the_snapshot_is_used(load, tmp_path):
    net = declaring(crop_size=227, mean_file=b"data/mean.binaryproto")
    values = np.array([[80, 100], [100, 100], [100, 120]], "<f4")
    blob = blob_message()(num=1, channels=3, height=1, width=2, data=[values.tobytes()])
    (tmp_path / "mean.binaryproto").write_bytes(blob.SerializeToString())
    model = load(net)
    assert model.mean == (90, 100, 110) and not keeps_its_hash(model)
    (tmp_path / "mean.binaryproto").write_bytes(b"junk")
    with pytest.raises(weights.WeightsError, match=r"mean\.binaryproto.*damaged"):
        load(net)


def test_a_mean_file_beside_a_link_to_the_snapshot_is_used(tmp_path):
    (tmp_path / "store").mkdir()
    net = declaring(crop_size=227, mean_file=b"mean.binaryproto")
    (tmp_path / "store" / "1").write_bytes(net.SerializeToString())
    (tmp_path / "net.caffemodel").symlink_to("store/1")
    blob = blob_message()(num=1, channels=3, height=1, width=1)
    blob.data.append(np.array([90, 100, 110], "<f4").tobytes())
    (tmp_path / "mean.binaryproto").write_bytes(blob.SerializeToString())
    model = weights.load(tmp_path / "net.caffemodel")
    assert model.mean == weights.load(model.source).mean == (90, 100, 110)


def test_a_published_file_keeps_its_values_whatever_it_declares(load, monkeypatch):
    net = declaring(crop_size=227, mean_value=[1, 2, 3])
    known = [hashlib.sha256(net.SerializeToString()).hexdigest()]
    monkeypatch.setattr("weights.caffemodel.TRAINED_CAFFENET", known)
    model = load(net)
    assert (model.mean, model.notes) == (IMAGENET, ()) and keeps_its_hash(model)


def test_python_layers_for_data_and_loss_load_and_one_that_computes_is_refused(load):
    net = caffemodels.message(SHORT)
    net.layer[0].type = "Python"
    net.layer[0].top.append("label")
    net.layer.add(name="mine", type="Python", bottom=["conv2", "label"], top=["loss"])
    model = load(net)
    assert len(model.layers) == 5 and "no mean" in model.notes[-1] and keeps_its_hash(model)
    net.layer[-1].bottom.pop()
    with pytest.raises(weights.UnsupportedLayerError, match=r"'mine'.*Python.*up to conv2"):
        load(net)
    assert len(load(net, up_to="conv2").layers) == 5


def test_an_undeclared_size_is_the_usual_one_that_fits(load):
    def pooled_to(side):
        conv = Convolution("conv1", np.ones((1, 3, 1, 1)), np.ones(1))
        scores = InnerProduct("fc", np.ones((2, side**2)), np.ones(2))
        return caffemodels.message(Graph((conv, MaxPool("pool1", 32, 32), scores), "x"))

    assert [load(pooled_to(side)).input_size for side in (8, 7)] == [227, 224]
    with pytest.raises(weights.WeightsError, match="size=256"):
        load(pooled_to(2))
    assert load(pooled_to(2), preprocessing="caffe:size=64").input_size == 64


@pytest.mark.parametrize(
    ("net", "words"),
    [
        (declaring("memory_data", height=60, width=80), "60 x 80"),
        (declaring(scale=0), "scale 0"),
        (declaring(mean_value=[1, 2]), "no colour"),
    ],
    ids=range(3),
)
def test_a_declaration_that_cannot_be_followed_is_refused(load, net, words):
    with pytest.raises(weights.WeightsError, match=words):
        load(net)


def test_values_from_before_a_folded_scale_cannot_be_read(load):
    net = caffemodels.message(SHORT)
    scale = net.layer.add(name="scale", type="Scale", bottom=["conv2"], top=["scaled"])
    scale.blobs.add(data=[np.ones(12, "<f4").tobytes()]).shape.dim.append(12)
    net.layer.add(name="sum", type="Eltwise", bottom=["conv2", "scaled"], top=["sum"])
    with pytest.raises(weights.WeightsError, match=r"'sum'.*'conv2'"):
        load(net)


def test_the_trained_sibling_loads(shared):
    model = weights.load(shared / "networks" / "alexnet-conv1-conv5-rounded.caffemodel")
    assert [layer.name for layer in model.layers] == [
        layer.name for layer in weights.untrained("alexnet", seed=1).layers[:15]
    ]
    assert model.input_size == 227 and keeps_its_hash(model)
    assert not weights.is_trained_caffenet(model.sha256)
