"""What is particular to networks that branch, on a small ResNet with ResNet-18's geometry."""

import dataclasses

import numpy as np
import pytest

import alexnet_np
from alexnet_np import InputError
from alexnet_np.geometry import ReceptiveField
from tests import naive
from tests.support import assert_close, noise, parameters
from weights import (
    AveragePool,
    Convolution,
    GlobalAveragePool,
    Graph,
    InnerProduct,
    MaxPool,
    ReLU,
    Sum,
    WeightsError,
)

BLOCKS = [f"res{stage}{letter}" for stage in "2345" for letter in "ab"]


def convolution(name, channels, kernel, stride=1, source=None, units=6):
    values = parameters(np.random.default_rng(list(name.encode())), units, channels, kernel, kernel)
    return Convolution(name, *values, stride, kernel // 2, inputs=(source,) if source else ())


def network(*layers, size=224):
    return alexnet_np.Network(Graph(layers, "branching", input_size=size))


@pytest.fixture(scope="module")
def resnet():
    layers = [convolution("conv1", 3, 7, 2), ReLU("relu1"), MaxPool("pool1", 3, 2, 1, True)]
    for block in BLOCKS:
        below = shortcut = layers[-1].name
        stride = 2 if block in ("res3a", "res4a", "res5a") else 1
        if stride == 2:
            shortcut = f"{block}_1"
            layers.append(convolution(shortcut, 6, 1, 2))
        layers += [convolution(f"{block}_2a", 6, 3, stride, below), ReLU(f"{block}_2a_relu")]
        layers += [convolution(f"{block}_2b", 6, 3), Sum(block, inputs=(shortcut, f"{block}_2b"))]
        layers.append(ReLU(f"{block}_relu"))
    scorer = InnerProduct("fc", *parameters(np.random.default_rng(0), 10, 6))
    return network(*layers, GlobalAveragePool("pool5"), scorer)


def test_the_main_layers_are_the_blocks_sums(resnet):
    assert resnet.main_layers == ("conv1", *BLOCKS, "fc")


def test_a_layer_depends_only_on_its_ancestors(resnet):
    assert resnet.inputs_of("conv1") == ("data",)
    assert resnet.inputs_of("res3a") == ("res3a_1", "res3a_2b")
    chain = resnet.up_to("res3a_2b")
    assert [x.name for x in chain[-4:]] == ["res2b_relu", "res3a_2a", "res3a_2a_relu", "res3a_2b"]
    x, fresh = noise(1, 3, 40, 40), alexnet_np.Network(resnet.model)
    alone = network(*chain).forward(x, "res3a_2b")["res3a_2b"]
    np.testing.assert_array_equal(fresh.forward(x, "res3a_2b")["res3a_2b"], alone)
    assert fresh._graph["res3a_2b"]._packed and not fresh._graph["res3a_1"]._packed


def test_resnet_18s_geometry(resnet):
    for layer, side, field in [
        ("conv1", 112, ReceptiveField(7, 2, -3)),
        ("res2b", 56, ReceptiveField(43, 4, -21)),
        ("res3b", 28, ReceptiveField(99, 8, -49)),
        ("res4b", 14, ReceptiveField(211, 16, -105)),
        ("res5b", 7, ReceptiveField(435, 32, -217)),
        ("pool5", 1, ReceptiveField(224, 0, 0)),
    ]:
        assert (resnet.map_size(layer), resnet.receptive_field(layer)) == ((side, side), field)
        assert resnet.has_map(layer) == (side > 1)


def test_global_pooling_takes_any_size(resnet):
    x = noise(1, 3, 70, 130)
    assert_close(resnet.forward(x, "fc")["fc"][0], naive.forward(resnet.model.layers, x[0])["fc"])


def test_only_the_field_is_computed_through_sums(resnet):
    """Anything computed outside the field would overflow."""
    x = np.full((1, 3, 224, 224), 3e38, np.float32)
    rows, columns = slice(19, 62), slice(139, 182)  # 43 pixels from 4 * (10, 40) - 21
    x[:, :, rows, columns] = noise(3, 43, 43)
    chain = resnet.up_to("res2b")
    expected = naive.forward(chain, x[0])["res2b"][:, 10, 40]
    assert_close(resnet.record(x, "res2b", position=(10, 40))["res2b"][0], expected)
    slope, _ = naive.gradient(chain, x[0], 2, (10, 40))
    assert_close(resnet.gradient(x, "res2b", 2, (10, 40))[0], slope)
    with pytest.raises(InputError, match="overflow"):
        resnet.gradient(x, "res2b", 2, (10, 41))


def test_one_position_in_maps_whose_fields_lie_apart(small):
    x, layers = noise(1, 3, 227, 227), ["conv1", "pool1", "conv3"]
    maps = small.forward(x, layers)
    for layer, found in small.record(x, layers, position=(11, 9)).items():
        assert_close(found, maps[layer][:, :, 11, 9])


def test_interior_extremes_skip_fields_that_the_edge_clips(resnet):
    x = noise(2, 3, 224, 224)
    cells = slice(7, 22)  # 8 * 7 - 49 >= 0, and 8 * 21 + 49 < 224
    inner = resnet.forward(x, "res3b")["res3b"][:, :, cells, cells]
    found = resnet.extremes(x, "res3b", interior=True)["res3b"]
    np.testing.assert_array_equal(found.maximum, inner.max(axis=(2, 3)))


def test_a_field_larger_than_the_image_gives_the_whole_image_as_its_patch(resnet):
    x, positions = noise(2, 3, 224, 224), [(0, 6), (3, 3)]
    assert resnet.patch_field("res4b") == resnet.receptive_field("res4b")
    assert resnet.patch_field("res5b") == ReceptiveField(224, 0, 0)
    units = [
        resnet.record(x[i, None], "res5b", position=positions[i])["res5b"].argmax() for i in (0, 1)
    ]
    patches = resnet.deconv_patches(x, "res5b", units, positions)
    for image, unit, position, patch in zip(x, units, positions, patches, strict=True):
        umpire = {"pool1": resnet.forward(image[None], "relu1")["relu1"][0]}
        expected, _ = naive.deconv(resnet.up_to("res5b"), image, unit, position, umpire)
        assert expected.any()
        assert_close(patch, expected)


def test_guided_deconv_passes_only_the_units_that_were_active(resnet):
    x = noise(3, 224, 224)
    unit = int(resnet.record(x[None], "res3b")["res3b"].argmax())
    umpire = {"pool1": resnet.forward(x[None], "relu1")["relu1"][0]}
    expected, _ = naive.deconv(resnet.up_to("res3b"), x, unit, (14, 14), umpire, guided=True)
    assert expected.any()
    assert_close(resnet.deconv(x, "res3b", unit, guided=True), expected)
    assert abs(resnet.deconv(x, "res3b", unit) - expected).max() > 0.1 * abs(expected).max()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [3 / 3, 9 / 3, 15 / 3, 6 / 2]),
        ({"count_padding": False}, [3 / 2, 9 / 3, 15 / 3, 6]),
        ({"round_down": True}, [3 / 3, 9 / 3, 15 / 3]),
    ],
)
def test_what_an_average_divides_by(settings, expected):
    """Columns of 1 to 6 in windows of 3, every 2 from -1. The last hangs over the padding."""
    copy = Convolution("copy", np.eye(1, 3).reshape(1, 3, 1, 1), [0])
    net = network(copy, AveragePool("mean", 3, 2, 1, **settings))
    x = np.broadcast_to(np.arange(1.0, 7), (1, 3, 6, 6))
    np.testing.assert_allclose(net.forward(x, "mean")["mean"][0, 0, 1], expected, rtol=1e-6)


FIRST = convolution("a", 3, 3)


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        ([ReLU("r", inputs=("later",)), ReLU("later")], "'r' reads 'later', which is not a layer"),
        ([Sum("s")], "two or more inputs, not 1"),
        ([ReLU("r", inputs=("a", "a"))], "one input, not 2"),
        ([Sum("s", inputs=("a", "data"))], "only a convolution"),
        ([convolution("b", 6, 1, units=4), Sum("s", inputs=("a", "b"))], "6 x 8 x 8 and 4 x 8 x 8"),
        ([MaxPool("p"), Sum("s", inputs=("a", "p"))], "different shapes"),
        ([GlobalAveragePool("p"), convolution("b", 6, 1)], "follows a fully connected layer or"),
        ([ReLU("data")], "shares its name"),
    ],
)
def test_a_graph_that_does_not_fit_together_is_refused(layers, words):
    with pytest.raises(WeightsError, match=words):
        network(FIRST, *layers, size=8)


def test_a_size_at_which_a_sums_maps_differ_is_refused():
    up, down = MaxPool("up", 2, 2), MaxPool("down", 2, 2, round_down=True, inputs=("a",))
    net = network(FIRST, up, down, Sum("s", inputs=("up", "down")), size=8)
    assert net.forward(noise(1, 3, 10, 12), "s")["s"].shape == (1, 6, 5, 6)
    with pytest.raises(InputError, match="maps that s adds are alike, such as 8 x 8"):
        net.forward(noise(1, 3, 10, 9), "s")


def test_an_image_whose_maps_would_not_fit_is_refused_at_once():
    net = network(convolution("wide", 3, 1, units=512))
    with pytest.raises(InputError, match=r"fit in 4 GB.*8\.2 GB"):
        net.extremes(np.broadcast_to(np.float32(0), (1, 2000, 2000)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("res2a", 6), "a unit of res2a from 0 and below 6"),
        (("res2a", -1), "a unit"),
        (("res2a", 1.0), "a unit"),
        (("res2a", 0, (56, 0)), "res2a's map"),
        (("pool5", 0, (0, 0)), "pool5 has no map"),
        ((["res2a"], 0), "no layer"),
    ],
)
def test_the_gradient_refuses_a_unit_that_is_not_there(resnet, arguments, words):
    with pytest.raises(InputError, match=words):
        resnet.gradient(noise(1, 3, 224, 224), *arguments)


def test_the_gradient_of_grey_of_nothing_and_of_nan(resnet):
    x = noise(2, 1, 60, 60)
    assert_close(resnet.gradient(x, "res2a", 1), resnet.gradient(x[:, [0, 0, 0]], "res2a", 1))
    assert resnet.gradient(x[:0], "res2a", 1).shape == (0, 3, 60, 60)
    x[1, 0, 30, 30] = np.nan
    with pytest.raises(InputError, match="NaN"):
        resnet.gradient(x, "res2a", 1)


def test_memory_needed_follows_the_layers_and_the_threads(untrained):
    fc6 = untrained.up_to("fc6")[-1].weights.nbytes
    assert untrained.memory_needed("fc6", 8) > untrained.memory_needed("pool5", 8) + fc6
    batch = 48 * 3 * 227 * 227 * 4
    assert untrained.memory_needed(None, 9) > untrained.memory_needed(None, 8) + batch
    with pytest.raises(InputError, match="at least 1 thread"):
        untrained.memory_needed(None, 0)


def test_preprocess_uses_the_networks_own_size_and_mean(resnet):
    net = alexnet_np.Network(dataclasses.replace(resnet.model, mean=(10, 20, 30)))
    found = net.preprocess(np.full((8, 8, 3), (200, 100, 50), np.uint8))
    assert found.shape == (3, 224, 224)
    np.testing.assert_allclose(found[:, 5, 5], [40, 80, 170], atol=1e-3)
