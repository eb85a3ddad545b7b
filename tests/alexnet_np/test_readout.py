"""A twin as a network: its arithmetic, its gradient, its identity and its file."""

import dataclasses
import pickle

import numpy as np
import pytest

import alexnet_np
import weights
from alexnet_np.ascent import Ascent
from alexnet_np.kernels import threads
from tests.twins import copying, readout_of

SIDE, NEURONS = 31, 70


@pytest.fixture(scope="module")
def net():
    rng = np.random.default_rng(0)

    def drawn(*shape):
        return rng.normal(size=shape) / np.sqrt(np.prod(shape[1:])), rng.normal(size=shape[0])

    layers = (
        weights.Convolution("conv1", *drawn(10, 3, 5, 5), stride=2), weights.ReLU("relu1"),
        weights.Convolution("conv2", *drawn(10, 10, 3, 3), pad=1),
        weights.Sum("sum", inputs=("relu1", "conv2")), weights.ReLU("relu2"),
        weights.MaxPool("pool"), weights.InnerProduct("fc", *drawn(20, 490)), weights.ReLU("relu3"),
        weights.InnerProduct("scores", *drawn(5, 20)),
    )  # fmt: skip
    return alexnet_np.Network(weights.Graph(layers, "small", input_size=SIDE, mean=(1, 2, 3)))


@pytest.fixture(scope="module")
def twin(net):
    rng, terms = np.random.default_rng(1), []
    wide = [("relu1", 3, 4, 69), ("relu2", 2, 2, 40), ("conv1", 1, 2, 3), ("relu3", 1, 1, 69)]
    for source, rows, columns, count in [*wide, ("relu2", 1, 1, 1), ("relu2", 1, 1, 1)]:
        side = net.map_size(source)[0]
        pools = [np.maximum(rng.normal(size=(n, side)), -(side == 1)) for n in (rows, columns)]
        values = rng.normal(size=(count, net.units[source], rows, columns))
        terms.append(weights.Term(source, *pools, rng.permutation(NEURONS - 1)[:count], values))
    scores = np.r_[np.nan, np.ones(NEURONS - 1)]
    readout = readout_of(terms, np.full((NEURONS, 3), 15), bias=rng.normal(size=70), scores=scores)
    return alexnet_np.Network(weights.twin(net.model, readout, {"size": 20}, 8))


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(2).normal(size=(110, 3, SIDE, SIDE)).astype(np.float32)


def predicted(twin, images):
    return twin.record(images)["neurons"]


def in_float64(net, readout, images):
    maps = net.forward(images, readout.inputs)
    total = np.tile(readout.bias.astype(float), (len(images), 1))
    for term in readout.terms:
        x = maps[term.source].astype(float)
        x = x.reshape(*x.shape[:2], *net.map_size(term.source))
        pooled = np.einsum("rh,sw,ichw->icrs", term.rows, term.columns, x)
        total[:, term.units] += np.einsum("ncrs,icrs->in", term.weights, pooled)
    return total


def test_a_twin_equals_its_definition_in_float64(net, twin, images):
    expected = in_float64(net, twin.model.readout, images)
    assert twin.main_layers == ("neurons",)
    assert "scores" not in twin.layers
    for given in twin.record(images), twin.forward(images):
        assert (abs(given["neurons"] - expected) <= 1e-4 * abs(expected).max(axis=0)).all()
    np.testing.assert_array_equal(twin.extremes(images)["neurons"].maximum, predicted(twin, images))


@pytest.mark.parametrize("count", [1, 3])
def test_an_image_has_the_same_bits_in_any_batch(twin, images, count, monkeypatch):
    whole = predicted(twin, images)
    monkeypatch.setattr(threads, "available", lambda: count)
    for part in slice(0, 1), slice(5, 7), slice(3, 20), slice(None):
        np.testing.assert_array_equal(predicted(twin, images[part]), whole[part])


@pytest.mark.parametrize("unit", [0, 33, 69])
def test_the_gradient_matches_finite_differences(twin, images, unit):
    # Few switches flip in so small a step, and the median leaves those out.
    steps = 1e-3 * images[1:41]
    slope = twin.gradient(images[:1], "neurons", unit)[0]
    change = (predicted(twin, images[0] + steps) - predicted(twin, images[0] - steps))[:, unit] / 2
    expected = (slope * steps).sum(axis=(1, 2, 3))
    assert np.median(abs(change - expected)) <= 0.01 * expected.std()
    np.testing.assert_array_equal(twin.gradient(images[:9], "neurons", unit)[0], slope)


def test_a_copy_of_a_unit_has_its_gradient_and_deconv(net, images):
    twin = copying(net, [("conv1", 1, 2, 3), ("sum", 4, 3, 9)])
    expected = net.gradient(images[:2], "sum", 4, (3, 9))
    np.testing.assert_allclose(twin.gradient(images[:2], "neurons", 1), expected, atol=1e-5)
    expected = net.deconv(images[0], "sum", 4, (3, 9))
    np.testing.assert_allclose(twin.deconv(images[0], "neurons", 1), expected, atol=1e-4)


def test_ascent_excites_a_neuron(twin, images):
    best = Ascent(twin, "neurons", 20, 0)([3], [1])
    assert predicted(twin, best)[0, 3] > predicted(twin, 50 * images)[:, 3].max()


def test_lesions_act_below_the_readout_and_in_it(net, twin, images):
    cut = net.lesion("relu1:2=1.5")
    expected = in_float64(cut, twin.model.readout, images[:4])
    kept = alexnet_np.Network(weights.twin(cut.model, twin.model.readout, {}, None))
    for lesioned in kept, twin.lesion("relu1:2=1.5"):
        np.testing.assert_allclose(predicted(lesioned, images[:4]), expected, atol=1e-2)
    assert predicted(twin.lesion("neurons:1=7"), images[:1])[0, 1] == 7


def test_the_file_stands_alone_and_keeps_the_identity(twin, images, tmp_path):
    path = tmp_path / "twin.safetensors"
    path.write_bytes(weights.twin_bytes(twin.model))
    for again in alexnet_np.load(path), pickle.loads(pickle.dumps(twin)):
        model = again.model
        assert (model.name, model.sha256) == ("twin of small", twin.model.sha256)
        assert (model.mean, model.readout.presentation) == ((1, 2, 3), {"size": 20})
        assert model.readout.image_degrees == 8
        np.testing.assert_array_equal(predicted(again, images), predicted(twin, images))
    assert alexnet_np.load(path).model.source == str(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-9], "cut off or damaged"),
        (lambda data: data[:-900] + bytes([data[-900] ^ 1]) + data[-899:], "checksum"),
        (lambda data: data.replace(b"MaxPool", b"MaxPoor"), "cut off or damaged"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 2'), "version 2.*upgrade"),
    ],
)
def test_a_damaged_file_is_refused(twin, tmp_path, damage, message):
    path = tmp_path / "twin.safetensors"
    path.write_bytes(damage(weights.twin_bytes(twin.model)))
    with pytest.raises(weights.WeightsError, match=message):
        alexnet_np.load(path)


def test_what_does_not_fit_is_refused(net, twin, images):
    readout = twin.model.readout
    term = readout.terms[0]
    misfit = dataclasses.replace(readout, terms=[dataclasses.replace(term, source="pool")])
    refused = {
        "distinct": lambda: dataclasses.replace(term, units=np.zeros(69, int)),
        "rows .R, H.": lambda: dataclasses.replace(term, rows=term.rows[:1]),
        "each of 2 names": lambda: dataclasses.replace(readout, names=("a", "b")),
        "expects pool": lambda: alexnet_np.Network(weights.twin(net.model, misfit, {}, None)),
        "a twin already": lambda: weights.twin(twin.model, readout, {}, None),
        "got 'colour'": lambda: weights.twin(net.model, readout, {"colour": 1}, None),
        "is a refit": lambda: twin.control("shuffled"),
        "31 x 31 pixels": lambda: twin.record(images[..., :29]),
        "overflowed": lambda: twin.record(images * np.float32(1e37)),
    }
    for message, call in refused.items():
        with pytest.raises(alexnet_np.ERRORS, match=message):
            call()
