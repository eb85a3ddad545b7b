import numpy as np
import pytest

import alexnet_np
import weights
from tests.support import noise, parameters
from weights import Convolution, Graph, ReLU, Sum


def weighted(net):
    return [layer for layer in net.model.layers if hasattr(layer, "weights")]


def test_a_shuffle_permutes_each_units_own_weights_and_keeps_its_bias(small):
    shuffled = alexnet_np.Network(weights.control_of(small.model, "shuffled", 1))
    for before, after in zip(weighted(small), weighted(shuffled), strict=True):
        old, new = (layer.weights.reshape(len(layer.bias), -1) for layer in (before, after))
        np.testing.assert_array_equal(np.sort(old), np.sort(new))
        np.testing.assert_array_equal(before.bias, after.bias)
        assert (old == new).mean() < 0.1
        moves = np.take_along_axis(old.argsort(), new.argsort().argsort(), axis=1)
        assert len(np.unique(moves, axis=0)) == len(moves)  # no two units share a permutation


def test_an_untrained_control_of_caffenet_is_the_released_one(trained, untrained):
    for ours, released in zip(
        weighted(trained.control("untrained")), weighted(untrained)[:2], strict=True
    ):
        assert ours.same_as(released)


def test_each_control_has_its_own_identity_and_repeats(small):
    controls = [small.control(kind, seed) for kind in ("untrained", "shuffled") for seed in (0, 1)]
    assert len({net.model.sha256 for net in (small, *controls)}) == 5
    assert controls[3].model.sha256 == small.control("shuffled", seed=1).model.sha256
    assert controls[1].model.name == "UNTRAINED control of small.caffemodel, seed 1"
    assert all(net.model.source is None and net.layers == small.layers for net in controls)


@pytest.mark.parametrize("kind", ["untrained", "shuffled"])
def test_a_network_cut_short_has_the_same_control(small, kind):
    short = weights.control_of(Graph(small.up_to("conv2"), "short"), kind, 4)
    whole = weights.control_of(small.model, kind, 4).layers
    assert all(a.same_as(b) for a, b in zip(short.layers, whole, strict=False))


def test_only_the_layers_asked_for_change(small):
    control = small.control("shuffled", layers="conv2")
    pairs = zip(small.model.layers, control.model.layers, strict=True)
    assert [a.name for a, b in pairs if not a.same_as(b)] == ["conv2"]
    assert "in conv2" in control.model.name


def deep(residual, blocks=16, width=63):
    rng = np.random.default_rng(0)
    layers = [Convolution("stem", *parameters(rng, width, 3, 3, 3)), ReLU("out0")]
    for n in range(1, blocks + 1):
        layers += [Convolution(f"a{n}", *parameters(rng, width, width, 1, 1)), ReLU(f"r{n}")]
        layers.append(Convolution(f"b{n}", *parameters(rng, width, width, 1, 1)))
        if residual:
            layers.append(Sum(f"sum{n}", inputs=(f"out{n - 1}", f"b{n}")))
        layers.append(ReLU(f"out{n}"))
    return alexnet_np.Network(Graph(tuple(layers), "deep", input_size=16, mean=(1, 2, 3)))


@pytest.mark.parametrize("residual", [False, True])
def test_untrained_responses_neither_die_nor_explode(residual):
    """He's scale alone would double the variance in each residual block: 256 times in SD."""
    control = deep(residual).control("untrained", 2)
    spreads = [maps.std() for maps in control.forward(noise(4, 3, 16, 16)).values()]
    # Each branch should add the image's variance, to the stem's double share.
    expected = 50 * np.sqrt(2 + residual * np.arange(len(spreads)))
    assert abs(np.log2(spreads / expected)).max() < 1
    assert (control.input_size, control.model.mean) == (16, (1, 2, 3))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("random",), "'untrained', 'shuffled' or 'layer'"),
        (("shuffled", -1), "seed"),
        (("shuffled", 0.5), "seed"),
        (("shuffled", 0, ["relu1"]), "layers with weights"),
    ],
)
def test_impossible_controls_are_refused(small, arguments, words):
    with pytest.raises(alexnet_np.ERRORS, match=words):
        small.control(*arguments)
