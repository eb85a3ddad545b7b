import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alexnet_np
import stimuli
from tests import naive
from tests.support import assert_close, noise, small_model
from weights import LRN, Convolution, Graph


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
    assert {name for name, _ in net._engine._packed} == {"conv1"}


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
    batch[2, 1, 0, 226] = value
    return batch


@pytest.mark.parametrize("method", ["forward", "record"])
@pytest.mark.parametrize(
    ("batch", "layer", "words"),
    [
        (noise(1, 227, 227, 3), "conv2", "channels-last"),
        (noise(227, 227, 3), "conv2", "channels-last"),
        (noise(227, 227), "conv2", r"expected a batch \(N, 3, H, W\)"),
        (np.zeros((1, 3, 227, 227), np.uint8), "conv2", "expected floats.*uint8"),
        (spoiled(np.nan), "conv2", "NaN"),
        (spoiled(np.inf), "fc8", "infinity"),
        (noise(1, 3, 10, 50), "conv1", "at least 11 x 11"),
        (noise(1, 3, 100, 100), "fc6", "expected 227 x 227"),
        (noise(1, 3, 227, 227), "conv9", "no layer 'conv9'; it has conv1"),
        (np.broadcast_to(np.float32(0), (1, 5000, 5000)), "conv1", "at most 16,777,216"),
    ],
)
def test_bad_input_says_what_was_expected(small, method, batch, layer, words):
    with pytest.raises(ValueError, match=words):
        getattr(small, method)(batch, [layer])


@pytest.mark.parametrize(
    ("layer", "position"),
    [("conv2", (13, 13)), ("conv2", (0, 26)), ("conv5", (2, 11)), ("fc7", (0, 0))],
)
def test_deconv_of_the_whole_network(untrained, layer, position):
    x = noise(3, 227, 227)
    responses = untrained.forward(x[None], layer)[layer][0]
    unit = int(
        responses[(slice(None), *position)[: responses.ndim]].argmin()
    )  # a suppressive patch
    expected, _ = naive.deconv(untrained.up_to(layer), x, unit, position)
    picture = untrained.deconv(x, layer, unit, position)
    assert picture.any()
    # Among thousands of pooling windows a few are near-ties, and each moves a small patch.
    assert np.mean(abs(picture - expected) > 1e-4 * abs(expected).max()) < 0.02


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
    with pytest.raises(ValueError, match="expected a"):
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
