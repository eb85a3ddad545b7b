import itertools
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alexnet_np
import stimuli
from tests import naive
from tests.support import assert_close, noise, small_model
from weights import LRN, Convolution, Graph, MaxPool, WeightsError


def test_matches_the_real_networks_activations(trained, shared):
    cat = np.load(shared / "caffenet" / "cat-activations.npz")
    layers = "relu1", "pool1", "norm1", "relu2", "pool2", "norm2"
    for layer, maps in trained.forward(cat["data"][None], layers).items():
        assert_close(maps[0], cat[layer])


def test_receptive_fields_are_the_published_ones(untrained):
    published = [
        (11, 4, 0, 27),
        (51, 8, -16, 13),
        (99, 16, -32, 6),
        (131, 16, -48, 6),
        (163, 16, -64, 6),
    ]
    for layer, (size, stride, start, centre) in zip(untrained.main_layers, published, strict=False):
        field = untrained.receptive_field(layer)
        assert (field.size, field.stride, field.start) == (size, stride, start)
        assert untrained.map_size(layer)[0] // 2 == centre
        assert field.pixels(centre)[size // 2] == 113


def test_lrn_of_five_equal_channels():
    constant = Convolution("conv1", np.zeros((5, 3, 1, 1), np.float32), np.full(5, 100, np.float32))
    net = alexnet_np.Network(Graph((constant, LRN("norm1")), "constant"))
    found = net.record(np.zeros((1, 5, 5)), "norm1")["norm1"][0]
    np.testing.assert_allclose(found[[0, 2, 4]], [70.29, 59.46, 70.29], atol=0.005)


def test_the_whole_network_has_the_same_bits_in_any_batch_and_on_any_threads(untrained):
    batch, layers = noise(70, 3, 227, 227), ["conv2", "conv5", "fc8"]
    batch[[3, 69]] = stimuli.shape_set(31)[[400, 1200]][:, None]
    together = untrained.forward(batch, layers)
    for count, part in (1, slice(69, 70)), (3, slice(3, 4)), (2, slice(0, 7)), (5, slice(20, 70)):
        alexnet_np.set_threads(count)
        for layer, maps in untrained.forward(batch[part], layers).items():
            assert maps.tobytes() == together[layer][part].tobytes()


def test_only_the_layers_asked_for_are_computed():
    model = small_model()
    net = alexnet_np.Network(model)
    net.forward(noise(1, 3, 40, 40), "pool1")
    assert {name for name, own in net._graph.items() if own._packed} == {"conv1"}


def test_any_float_array_serves(small):
    batch = noise(2, 3, 227, 227)
    expected = small.forward(batch, "fc8")["fc8"]
    readonly = batch.copy()
    readonly.flags.writeable = False
    for same in (
        batch.astype(float),
        np.asfortranarray(batch),
        batch.astype(">f4"),
        readonly,
        list(batch),
    ):
        np.testing.assert_array_equal(small.forward(same, "fc8")["fc8"], expected)
    assert small.forward(batch[:0], "conv2")["conv2"].shape == (0, 12, 27, 27)


def spoiled(value):
    batch = noise(3, 3, 227, 227)
    batch[2, 1, 113, 113] = value
    return batch


@pytest.mark.parametrize("method", ["forward", "record", "extremes"])
@pytest.mark.parametrize("corner", [(0, 0), (0, 226), (226, 226)])
def test_a_nan_in_a_corner_is_refused_by_a_layer_that_sees_everything(small, method, corner):
    batch = noise(2, 3, 227, 227)
    batch[1, 2, *corner] = np.nan
    with pytest.raises(alexnet_np.InputError, match="NaN"):
        getattr(small, method)(batch, "fc8")


@pytest.mark.parametrize("method", ["forward", "record", "extremes"])
@pytest.mark.parametrize(
    ("batch", "layer", "words"),
    [
        (noise(1, 227, 227, 3), "conv2", "channels-last"),
        (noise(227, 227, 3), "conv2", "channels-last"),
        (noise(227, 227), "conv2", r"expected a batch \(N, 3, H, W\)"),
        (np.zeros((1, 3, 227, 227), np.uint8), "conv2", "expected floats.*uint8"),
        (spoiled(np.nan), "conv2", "NaN"),
        (spoiled(np.inf), "fc8", "infinity"),
        (spoiled(1).astype(float) * 1e39, "conv1", "overflows float32"),
        (noise(1, 2, 227, 227), "conv2", "expected a batch"),
        ([noise(3, 20, 20), noise(3, 20, 21)], "conv1", "shapes differ"),
        (None, "conv1", "expected a batch"),
        (noise(1, 3, 0, 0), "conv1", "at least 11 x 11"),
        (noise(1, 3, 227, 227), 2, "no layer 2"),
        (noise(1, 3, 227, 227), ["conv1"], r"no layer \['conv1'\]"),
        (noise(1, 3, 10, 50), "conv1", "at least 11 x 11"),
        (noise(1, 3, 100, 100), "fc6", "expected 227 x 227"),
        (noise(1, 3, 227, 227), "conv9", "no layer 'conv9'; it has conv1"),
        (np.broadcast_to(np.float32(0), (1, 5000, 5000)), "conv1", "at most 16,777,216"),
    ],
)
def test_bad_input_says_what_was_expected(small, method, batch, layer, words):
    with pytest.raises(alexnet_np.InputError, match=words):
        getattr(small, method)(batch, [layer])


@pytest.mark.parametrize(
    ("layer", "position"),
    [
        ("conv2", (13, 13)),
        ("conv2", (0, 26)),
        ("conv2", (26, 0)),
        ("conv3", (12, 12)),
        ("conv5", (2, 11)),
        ("fc7", (0, 0)),
    ],
)
def test_deconv_of_the_whole_network(untrained, layer, position):
    x = noise(3, 227, 227)
    responses = untrained.forward(x[None], layer)[layer][0]
    unit = int(
        responses[(slice(None), *position)[: responses.ndim]].argmin()
    )  # a suppressive patch
    # Among thousands of pooling windows a few are near-ties, which rounding decides.
    chain = untrained.up_to(layer)
    pooled = {b.name: a.name for a, b in itertools.pairwise(chain) if isinstance(b, MaxPool)}
    maps = untrained.forward(x[None], pooled.values())
    umpire = {pool: maps[below][0] for pool, below in pooled.items()}
    expected, _ = naive.deconv(chain, x, unit, position, umpire)
    assert expected.any()
    assert_close(untrained.deconv(x, layer, unit, position), expected)


ANY_METHOD = {
    "forward": lambda net, x: net.forward(x, "conv2")["conv2"],
    "record": lambda net, x: net.record(x, "conv2")["conv2"],
    "extremes": lambda net, x: np.array(net.extremes(x, "conv2")["conv2"]),
    "deconv_patches": lambda net, x: net.deconv_patches(
        x, "conv2", [1] * len(x), [(2, 3)] * len(x)
    ),
}


@pytest.mark.parametrize("respond", ANY_METHOD.values(), ids=ANY_METHOD)
def test_three_planes_are_ambiguous_and_a_channel_axis_settles_it(small, respond):
    x = noise(4, 70, 90)
    with pytest.raises(alexnet_np.InputError, match=r"x\[None\].*colour.*x\[:, None\].*three grey"):
        respond(small, x[:3])
    assert respond(small, x[:, None]).tobytes() == respond(small, x).tobytes()
    assert respond(small, x[:3, None]).any() and respond(small, x[:3][None]).any()


def test_record_at_a_position_computes_only_that_field(small):
    """Anything computed outside the field would overflow."""
    x = np.full((1, 3, 227, 227), 3e38, np.float32)
    rows, columns = slice(24, 75), slice(144, 195)  # 51 pixels from 8 * (5, 20) - 16
    x[:, :, rows, columns] = noise(3, 51, 51)
    expected = naive.forward(small.up_to("conv2"), x[0])["conv2"][:, 5, 20]
    assert_close(small.record(x, "conv2", position=(5, 20))["conv2"][0], expected)
    with pytest.raises(alexnet_np.InputError, match="overflow"):
        small.record(x, "conv2", position=(5, 21))


@pytest.mark.parametrize(
    ("layers", "position", "words"),
    [
        ("conv2", (27, 0), r"conv2's map, from \(0, 0\) to \(26, 26\), got \(27, 0\)"),
        ("conv2", (0, -1), "conv2's map"),
        (["conv1", "conv3"], (20, 20), "conv3's map"),
        ("fc6", (0, 0), "fc6 has no map"),
        (None, (3, 3), "fc6 has no map"),
        ("conv2", (1.0, 2), "two whole numbers"),
        ("conv2", 13, "two whole numbers"),
        ("conv2", (1, 2, 3), "two whole numbers"),
    ],
)
def test_record_refuses_a_position_that_is_not_there(small, layers, position, words):
    with pytest.raises(alexnet_np.InputError, match=words):
        small.record(noise(1, 3, 227, 227), layers, position=position)


def test_positions_and_sizes_may_be_any_integers(small):
    x, narrow = noise(3, 300, 300), np.array([35, 1], np.uint8)
    np.testing.assert_array_equal(
        small.deconv(x, "conv2", 1, narrow), small.deconv(x, "conv2", 1, (35, 1))
    )
    assert small.map_size("conv1", np.array([227, 11])) == (55, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda net: net.map_size("conv1", 227),
        lambda net: net.receptive_field("fc6", (3, 227, 227)),
        lambda net: net.receptive_field(None),
        lambda net: net.has_map(["conv1"]),
        lambda net: net.select([]),
        lambda net: net.select(2),
        lambda net: net.deconv(noise(3, 60, 60), ["conv1"], 0),
        lambda net: net.deconv(noise(3, 60, 60), "conv1", None),
        lambda net: net.deconv(noise(3, 60, 60), "conv1", 0, 5),
        lambda net: net.deconv(noise(3, 5, 5), "conv1", 0),
        lambda net: net.deconv_patches(noise(2, 60, 60), "conv1", [0, 1], [(0, 0), (1,)]),
        lambda net: alexnet_np.Network("caffenet"),
    ],
)
def test_other_bad_arguments_are_refused_in_our_words(small, call):
    with pytest.raises(alexnet_np.InputError):
        call(small)


@pytest.mark.parametrize("constants", [{"k": 0}, {"alpha": -1}])
def test_an_lrn_that_can_divide_by_zero_is_refused(small, constants):
    with pytest.raises(WeightsError, match="divisor"):
        alexnet_np.Network(Graph((small.model.layers[0], LRN("norm1", **constants)), "unsafe"))


def test_batched_deconv_equals_single(small):
    batch, positions = noise(6, 3, 227, 227), [(0, 0), (9, 9), (14, 5), (26, 1), (9, 9), (3, 26)]
    patches = small.deconv_patches(batch, "conv2", range(6), positions)
    for unit, position in enumerate(positions):
        inside, of_patch = small.receptive_field("conv2").overlap(position, (227, 227))
        np.testing.assert_array_equal(
            patches[unit][:, *of_patch],
            small.deconv(batch[unit], "conv2", unit, position)[:, *inside],
        )


@pytest.mark.parametrize(
    ("unit", "position"), [(12, (0, 0)), (-1, (0, 0)), (0, (27, 0)), (0.5, (0, 0))]
)
def test_deconv_refuses_a_unit_that_is_not_there(small, unit, position):
    with pytest.raises(alexnet_np.InputError, match="expected a"):
        small.deconv(noise(3, 227, 227), "conv2", unit, position)


def _respond(seed, net=alexnet_np.Network(small_model())):  # noqa: B008
    return net.forward(noise(9, 3, 227, 227, seed=seed), "fc8")["fc8"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_from_a_thread_pool_and_from_a_forked_pool():
    alexnet_np.set_threads(2)
    expected = [_respond(seed) for seed in range(6)]
    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_array_equal(list(threads.map(_respond, range(6))), expected)
    with multiprocessing.get_context("fork").Pool(2) as processes:
        np.testing.assert_array_equal(processes.map_async(_respond, range(6)).get(120), expected)
