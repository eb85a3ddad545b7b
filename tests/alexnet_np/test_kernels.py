"""Random graphs of layers, through the kernels and through tests/naive.py."""

import contextlib
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import alexnet_np
from alexnet_np import engine, stages
from alexnet_np.feed import Feed
from tests import naive
from tests.support import assert_close, noise

from .graphs import networks

any_network = st.one_of(networks(), networks(dense=True))


@contextlib.contextmanager
def as_for_large_maps(**limits):
    one_by_one = dict.fromkeys(["_PART_FLOATS", "_PASSING_BYTES", "BLOCK", "_FEWEST_ROWS"], 0)
    with mock.patch.multiple(stages, **one_by_one), mock.patch.multiple(engine, **limits):
        yield


@given(any_network)
def test_forward_and_record_match_the_naive_version(case):
    net, batch = case
    maps = net.forward(batch, net.layers)
    expected = naive.forward(net.model.layers, batch[-1])
    for layer in net.layers:
        assert_close(maps[layer][-1], expected[layer])
        centre = expected[layer][:, *(n // 2 for n in expected[layer].shape[1:])]
        for asked in layer, net.layers:
            assert (
                abs(net.record(batch, asked)[layer][-1] - centre).max()
                <= 1e-4 * abs(expected[layer]).max()
            )


@given(any_network, st.integers(2, 5))
def test_an_image_has_the_same_bits_in_any_batch_and_on_any_threads(case, count):
    net, batch = case
    for respond in net.forward, net.record:
        alexnet_np.set_threads(1)
        alone = respond(batch[-1:], net.layers)
        alexnet_np.set_threads(count)
        for company in batch, batch[-1:]:
            for layer, values in respond(company, net.layers).items():
                assert values[-1].tobytes() == alone[layer][0].tobytes()


@given(networks(), st.sampled_from([np.nan, np.inf, -np.inf]), st.floats(0, 1))
def test_a_bad_value_is_refused_if_the_answer_depends_on_it_and_else_harmless(case, value, place):
    net, batch = case
    size, clean = batch.shape[2:], net.record(batch, "first")["first"]
    centre = [n // 2 for n in net.map_size("first", size)]
    inside, _ = net.receptive_field("first").overlap(centre, size)
    seen, spoiled = batch[:, :, *inside].copy(), np.full_like(batch, value)
    spoiled[:, :, *inside] = seen
    assert net.record(spoiled, "first")["first"].tobytes() == clean.tobytes()
    seen.flat[round(place * (seen.size - 1))] = value
    batch[:, :, *inside] = seen
    for respond in net.record, net.forward, net.extremes:
        with pytest.raises(alexnet_np.InputError, match="NaN or infinity"):
            respond(batch, "first")


@given(any_network, st.integers(1, 3), st.integers(1, 4))
def test_a_feed_gives_the_bits_of_its_batch_and_makes_each_image_once(case, count, slab):
    net, batch = case
    batch, made = noise(11, *batch.shape[1:]), []

    def fill(numbers, out):
        made.extend(range(numbers.start, numbers.stop))
        out[...] = batch[numbers]

    expected = net.forward(batch, net.layers)
    alexnet_np.set_threads(count)
    with as_for_large_maps(_WAVE_IMAGES=1, _SLAB_IMAGES=slab):
        found = alexnet_np.Network(net.model).forward(Feed(11, batch.shape[1:], fill), net.layers)
    assert sorted(made) == list(range(11))
    for layer, maps in found.items():
        assert maps.tobytes() == expected[layer].tobytes()


@given(networks())
def test_grey_is_three_equal_channels(case):
    net, batch = case
    last = net.layers[-1]
    assert_close(
        net.forward(batch[:, :1], last)[last][0],
        naive.forward(net.model.layers, batch[0, [0, 0, 0]])[last],
    )


@given(any_network, st.data())
def test_record_at_any_position_matches_forward(case, data):
    net, batch = case
    mapped = [layer for layer in net.layers if net.has_map(layer)]
    layers = data.draw(st.lists(st.sampled_from(mapped), min_size=1, max_size=3))
    maps = net.forward(batch, layers)
    smallest = np.min([found.shape[2:] for found in maps.values()], axis=0)
    for position in [data.draw(st.integers(0, n - 1)) for n in smallest], smallest - 1, (0, 0):
        for layer, found in net.record(batch, layers, position=position).items():
            expected = maps[layer][:, :, *position]
            assert found.shape == expected.shape
            assert abs(found - expected).max() <= 1e-4 * abs(maps[layer]).max()


@given(any_network)
def test_extremes_are_the_first_maximum_and_minimum_of_each_map(case):
    net, batch = case
    for layer, found in net.extremes(batch, net.layers).items():
        flat = net.forward(batch, layer)[layer].reshape(len(batch), net.units[layer], -1)
        np.testing.assert_array_equal(
            found, [flat.max(2), flat.argmax(2), flat.min(2), flat.argmin(2)]
        )


@given(any_network, st.data())
def test_deconv_matches_the_naive_version(case, data):
    net, batch = case
    layer, unit, position = _unit(net, batch, data)
    expected, margin = naive.deconv(net.up_to(layer), batch[0], unit, position)
    response = naive.forward(net.up_to(layer), batch[0])[layer]
    # The picture scales with the response, whose rounding is relative to the layer's largest.
    assume(
        margin > naive.NEAR_TIE
        and abs(response[(unit, *position)[: response.ndim]]) > 0.1 * abs(response).max()
    )
    assume(expected.any())
    assert_close(net.deconv(batch[0], layer, unit, position), expected, 1e-3)


def _unit(net, batch, data):
    layer = data.draw(st.sampled_from(net.layers[::-1]))
    unit = data.draw(st.integers(0, net.units[layer] - 1))
    position = [data.draw(st.integers(0, n - 1)) for n in net.map_size(layer, batch.shape[2:])]
    return layer, unit, position


@given(any_network, st.data())
def test_the_gradient_matches_the_naive_version_and_finite_differences(case, data):
    net, batch = case
    layer, unit, position = _unit(net, batch, data)
    chain, image = net.up_to(layer), batch[-1].astype(float)
    expected, margin = naive.gradient(chain, image, unit, position)
    assume(margin > naive.NEAR_TIE and abs(expected).max() > 1e-12)
    found = net.gradient(batch, layer, unit, position if net.has_map(layer) else None)[-1]
    assert_close(found, expected, 1e-3)
    for direction in np.sign(expected), noise(*image.shape) / 50:
        ends = (naive.forward(chain, image + h * direction)[layer] for h in (1e-5, -1e-5))
        up, down = (maps[(unit, *position)[: maps.ndim]] for maps in ends)
        slope, rounding = (up - down) / 2e-5, 1e-9 * abs(up)
        assert abs((found * direction).sum() - slope) <= 1e-3 * abs(expected).sum() + rounding


@given(any_network, st.integers(2, 4), st.data())
def test_going_down_has_the_same_bits_in_any_batch_and_on_any_threads(case, count, data):
    net, batch = case
    layer, unit, position = _unit(net, batch, data)
    for descend in (
        lambda x: net.gradient(x, layer, unit, position if net.has_map(layer) else None),
        lambda x: net.deconv_patches(x, layer, [unit] * len(x), [position] * len(x)),
    ):
        alexnet_np.set_threads(1)
        alone = descend(batch[-1:])
        alexnet_np.set_threads(count)
        for company in batch, batch[-1:]:
            assert descend(company)[-1].tobytes() == alone[0].tobytes()


@given(networks(), st.data())
def test_only_the_receptive_field_matters(case, data):
    net, batch = case
    layer, size = net.layers[-1], batch.shape[2:]
    position = [data.draw(st.integers(0, n - 1)) for n in net.map_size(layer, size)]
    inside, _ = net.receptive_field(layer).overlap(position, size)
    other = noise(*batch.shape[1:], seed=99)
    other[:, *inside] = batch[0][:, *inside]
    a, b = (naive.forward(net.model.layers, x)[layer][:, *position] for x in (batch[0], other))
    np.testing.assert_allclose(a, b, atol=1e-9)
    slope = net.gradient(batch[:1], layer, 0, position)[0]
    for picture in net.deconv(batch[0], layer, 0, position), slope:
        picture[:, *inside] = 0
        assert not picture.any()
