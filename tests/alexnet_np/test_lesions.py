"""Lesioned networks against the naive twin, their identity, and the layers computed once."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import alexnet_np
import weights
from alexnet_np import InputError
from alexnet_np.operations import Convolution
from tests import naive
from tests.support import assert_close, noise, parameters, small_model

from .graphs import networks


def lesions_of(net, sites):
    values = st.sampled_from([0, 0, -3.5, 20.0])
    units = {x: st.integers(0, net.units[x] - 1) for x in sites}
    return st.fixed_dictionaries(
        {x: st.dictionaries(units[x], values, min_size=1, max_size=4) for x in sites}
    )


def sites_of(layers):
    return st.lists(st.sampled_from(layers), min_size=1, max_size=3, unique=True)


@given(networks() | networks(dense=True), st.data())
def test_maps_gradients_and_deconv_match_the_naive_twin(case, data):
    net, batch = case
    before = net.forward(batch, net.layers)
    cut = net.lesion(data.draw(lesions_of(net, data.draw(sites_of(net.layers)))))
    expected, found = naive.forward(cut.model.layers, batch[-1]), cut.forward(batch, cut.layers)
    for layer, maps in found.items():
        assert_close(maps[-1], expected[layer], 1e-3)
    for layer, maps in net.forward(batch, net.layers).items():
        np.testing.assert_array_equal(maps, before[layer])
    top = [layer for layer in net.layers if layer != "prob"][-1]
    unit = data.draw(st.integers(0, net.units[top] - 1))
    place = [length // 2 for length in net.map_size(top, batch.shape[2:])]
    chain, x = cut.up_to(top), batch[-1]
    for ours, (theirs, margin) in (
        (cut.gradient(x[None], top, unit)[0], naive.gradient(chain, x, unit, place)),
        (cut.deconv(x, top, unit), naive.deconv(chain, x, unit, place)),
    ):
        if margin > naive.NEAR_TIE:
            assert_close(ours, theirs, 2e-3)


@pytest.fixture(scope="module")
def forked():
    """A sum reads the signed map, its ReLU, and a wider window of it through a convolution."""
    rng = np.random.default_rng(0)
    layers = (
        weights.Convolution("conv1", *parameters(rng, 6, 3, 3, 3)),
        weights.ReLU("relu1"),
        weights.Convolution("side", *parameters(rng, 6, 6, 3, 3), pad=1, inputs=("conv1",)),
        weights.Sum("sum", inputs=("conv1", "relu1", "side")),
        weights.Convolution("top", *parameters(rng, 4, 6, 1, 1)),
    )
    return alexnet_np.Network(weights.Graph(layers, "forked", input_size=12))


@pytest.mark.parametrize("site", ["conv1", "relu1", "side", "sum"])
def test_a_lesion_in_one_branch_leaves_the_others(forked, site):
    x, units = noise(2, 3, 12, 12), {site: {1: -2.0, 4: 0}}
    cut = forked.lesion(units)
    expected = naive.forward(cut.model.layers, x[1])["top"]
    assert_close(cut.record(x, "top")["top"][1], expected[:, 5, 5])
    assert_close(
        forked.baseline(x, site, "top").effects(units)["top"].response[1], expected[:, 5, 5]
    )
    assert_close(cut.gradient(x, "top", 2)[1], naive.gradient(cut.model.layers, x[1], 2, (5, 5))[0])
    guided, _ = naive.deconv(cut.model.layers, x[1], 2, (5, 5), guided=True)
    assert_close(cut.deconv(x[1], "top", 2, guided=True), guided)
    assert not cut.gradient(x, site, 4).any() and not cut.deconv(x[0], site, 1).any()


def check_effects(net, batch, sites, layers, lesions):
    baseline, intact = net.baseline(batch, sites, layers), net.forward(batch, layers)
    for units in lesions:
        effects = baseline.effects(units)
        for layer, maps in net.lesion(units).forward(batch, layers).items():
            change = (maps.astype(float) - intact[layer]).reshape(*maps.shape[:2], -1)
            centre = maps[:, :, *(n // 2 for n in maps.shape[2:])]
            np.testing.assert_array_equal(effects[layer].response, centre)
            assert_close(effects[layer].squared_change, (change**2).mean(axis=2))


@settings(max_examples=60)
@given(networks() | networks(dense=True), st.data())
def test_a_baseline_gives_the_bits_of_each_lesioned_network(case, data):
    net, batch = case
    sites = data.draw(sites_of(net.layers))
    assume(net.above(sites))
    layers = data.draw(sites_of(net.above(sites)))
    check_effects(net, batch, sites, layers, [data.draw(lesions_of(net, sites)) for _ in "ab"])


def test_a_baseline_runs_nothing_below_the_lesion_again(small, monkeypatch):
    batch, units = noise(2, 3, 227, 227), {"conv2": {3: -1.0, 5: 2.0}}
    check_effects(small, batch, "conv2", ["conv3", "fc8"], [units])
    baseline, run, forward = small.baseline(batch, "conv2", "fc8"), [], Convolution.forward
    monkeypatch.setattr(Convolution, "forward", lambda x, *a: run.append(x.name) or forward(x, *a))
    baseline.effects(units)
    assert set(run) == {"conv3"}
    with pytest.raises(InputError, match="expected units of conv2"):
        baseline.effects({"conv1": [0]})
    with pytest.raises(InputError, match="conv1 does not lie above conv2"):
        small.baseline(batch, "conv2", "conv1")


def test_it_shares_the_weights_and_their_packed_forms():
    net = alexnet_np.Network(small_model())
    cut = net.lesion({"conv2": [6], "fc6": [1]})
    cut.forward(noise(1, 3, 227, 227), "fc8")
    for ours, theirs in zip(cut._graph.values(), net._graph.values(), strict=True):
        if ours.weighted:
            assert ours.layer.weights is theirs.layer.weights
            assert ours._packed["forward"] is theirs._packed["forward"]


def test_its_identity_follows_the_held_units_alone(small):
    cut = small.lesion({"conv2": [6, 2], "conv1": {1: 0.1}}).model
    assert cut.name == "small.caffemodel, lesioned at conv1:1=0.1,conv2:2,6"
    for same in (
        small.lesion("Conv2:2, 6,conv1:1=0.1"),
        small.lesion({"conv2": np.array([6, 6])}).lesion({"conv2": {2: -0.0}, "conv1": {1: 0.1}}),
        alexnet_np.load(cut.source),
        pickle.loads(pickle.dumps(alexnet_np.Network(cut))),
    ):
        assert (same.model.sha256, same.model.source) == (cut.sha256, cut.source)
        assert same.model.intact.sha256 == small.model.sha256
    others = [small, *map(small.lesion, ["conv2:2,6", "conv2:2,6=1e+20", "relu2:2,6", "conv2:2"])]
    assert len({cut.sha256, *(net.model.sha256 for net in others)}) == 6
    assert all(alexnet_np.load(net.model.source).model.sha256 == net.model.sha256 for net in others)
    assert alexnet_np.Network(small_model()).lesion("conv2:2").model.source is None


def test_a_source_keeps_its_other_options(small_file):
    cut = alexnet_np.load(small_file, preprocessing="caffe", up_to="conv2").lesion("conv1:3")
    again = alexnet_np.load(cut.model.source)
    assert (again.model.sha256, again.layers[-1]) == (cut.model.sha256, "conv2")


def test_a_lesion_of_the_papers_network_is_not_the_papers_network(trained):
    assert not weights.is_trained_caffenet(trained.lesion("conv1:0").model.sha256)


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ({"conv2": [12]}, "conv2 has units 0 to 11, not 12"),
        ({"conv2": [-1]}, "units 0 to 11, not -1"),
        ({"conv2": [1.0]}, "counted from 0"),
        ({"conv2": np.arange(12) > 5}, "counted from 0"),
        ({"conv2": [False, True]}, "counted from 0"),
        ({"conv2": "3"}, "counted from 0"),
        ({"conv2": []}, "got none"),
        ({"conv2": {1: np.nan}}, "finite value for conv2:1"),
        ({"conv2": {1: 1e39}}, "finite value"),
        ({"conv9": [1]}, "no layer 'conv9'"),
        ({}, "at least one unit"),
        ([6], "expected units such as"),
        *((text, "such as conv2:118") for text in ("", "6", "conv2:", "conv2,6")),
        ("conv2:1=x", "a number after the ="),
        ("conv2:3-1", "the lower unit first"),
        ("conv2:0-999999999999", "units 0 to 11, not 999999999999"),
        ("conv2:1=2,1=3", "two values"),
    ],
)
def test_a_bad_lesion_says_what_was_expected(small, units, words):
    with pytest.raises(InputError, match=words):
        small.lesion(units)
