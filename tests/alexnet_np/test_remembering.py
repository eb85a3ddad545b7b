"""Skipping what has not changed, beside the same images shown alone, which skips nothing."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alexnet_np
from alexnet_np import remembering
from alexnet_np.feed import Feed
from alexnet_np.kernels import changes, threads
from tests.support import noise, parameters
from weights import Convolution, Graph, Sum

from .graphs import networks


def spotted(background, count, seed):
    """Copies of an image, most of them with a small patch of their own."""
    rng, batch = np.random.default_rng(seed), np.array([background] * count)
    for image in batch:
        channel, row, column = rng.integers(image.shape)
        height, width = rng.integers(4, size=2)
        image[channel, row : row + height, column : column + width] += 50
    return batch


def assert_same_bits(respond, batch, layers, given=None):
    together = respond(batch if given is None else given, layers)
    alone = [respond(image[None], layers) for image in batch]
    for layer, values in together.items():
        assert values.tobytes() == np.concatenate([one[layer] for one in alone]).tobytes()


@given(
    st.one_of(networks(), networks(dense=True)), st.integers(1, 3), st.integers(1, 3), st.data()
)  # fmt: skip
def test_images_that_share_a_background_have_the_bits_of_each_alone(case, count, most, data):
    net, (image, *_) = case
    net, seed = alexnet_np.Network(net.model), data.draw(st.integers(0, 1000))
    layers = data.draw(st.lists(st.sampled_from(net.layers[::-1]), min_size=1, max_size=3))
    alexnet_np.set_threads(count)
    limits = {"_FEWEST_TILES": data.draw(st.sampled_from([0, 4])), "_MOST_IMAGES": most}
    with mock.patch.multiple(remembering, _SHARED=-1, **limits):
        for respond in net.forward, net.record:
            # A second batch builds on the first, and grey must not build on colour.
            for number, background in enumerate([image, image, image[:1]]):
                assert_same_bits(respond, spotted(background, 8, seed + number), layers)


@pytest.mark.parametrize("order", [("wide", "narrow"), ("narrow", "wide")])
def test_a_sum_follows_the_changes_of_both_its_branches_on_a_blank(order):
    # The biases are not 0, so even the first blank image has to be computed.
    rng = np.random.default_rng(0)
    layers = (
        Convolution("first", *parameters(rng, 32, 3, 1, 1)),
        Convolution("wide", *parameters(rng, 32, 32, 7, 7), pad=3),
        Convolution("narrow", *parameters(rng, 32, 32, 1, 1), inputs=("first",)),
        Sum("sum", inputs=order),
    )
    net = alexnet_np.Network(Graph(layers, "fork", input_size=48))
    batch = spotted(np.zeros((3, 48, 48), np.float32), 16, 0)
    with mock.patch.object(remembering, "_MOST_IMAGES", 1):
        assert_same_bits(net.forward, batch, ["sum"])


@given(st.data())
def test_marks_cover_exactly_the_tiles_from_the_first_to_the_last_that_read_a_change(data):
    size, stride, tile, rows, columns = (data.draw(st.integers(1, n)) for n in (5, 3, 6, 14, 14))
    top, left = (data.draw(st.integers(-size + 1, 2)) for _ in range(2))
    height, width = (
        max(1, at + (n - 1) * stride + size) for at, n in ((top, rows), (left, columns))
    )
    row, first = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    stop = data.draw(st.integers(first + 1, width))
    below = np.tile([width, 0], (1, height, 1))
    below[0, row] = first, stop
    marks = np.empty((1, rows, 2), np.int64)
    changes.pass_on(below, top, left, size, stride, tile, columns, False, marks)

    def along(start, cells, changed):
        reads = [{*range(start + n * stride, start + n * stride + size)} for n in range(cells)]
        tiles = [range(cells)[part] for part in threads.split(cells, -(-cells // tile))]
        return [n for own in tiles if any(reads[n] & {*changed} for n in own) for n in own]

    expected = {
        (i, j) for i in along(top, rows, [row]) for j in along(left, columns, range(first, stop))
    }
    found = {(i, j) for i in range(rows) for j in range(*marks[0, i])}
    # With a stride above the size, a tile may be marked for a row between its windows.
    assert found == expected if size >= stride else found >= expected


@pytest.fixture
def net():
    alexnet_np.set_threads(1)
    return alexnet_np.load("untrained", up_to="conv3")


def test_only_the_cells_near_a_change_are_computed(net):
    batch = np.zeros((9, 227, 227), np.float32)
    batch[-1, 113, 113] = 100
    with mock.patch.object(remembering, "_MOST_IMAGES", 1):
        net.forward(batch, "conv3")
    spans = {x: np.diff(m[0]).clip(0).sum() for x, m in remembering._thread.memory.marks.items()}
    assert spans["data"] == 1 and spans["conv1"] == 5 * 5 and spans["conv2"] < 27 * 27 / 4


def test_photographs_are_not_remembered():
    window = alexnet_np.geometry.Window(range(40), range(40))
    assert not remembering.share_a_background(noise(20, 3, 40, 40), window)
    assert remembering.share_a_background(spotted(noise(3, 40, 40), 20, 0), window)


def test_a_feed_and_a_lesioned_network_have_the_bits_of_each_image_alone(net):
    batch, cut = spotted(noise(3, 227, 227), 11, 0), net.lesion({"conv1": {3: 2.0}})
    feed = Feed(len(batch), batch.shape[1:], lambda part, out: np.copyto(out, batch[part]))
    for each in net, cut, net:
        assert_same_bits(each.record, batch, ["conv3", "norm1"], feed)


def test_an_error_leaves_no_stale_maps(net):
    batch = spotted(np.zeros((1, 227, 227), np.float32), 8, 0)
    net.forward(batch, "conv2")
    batch[:, :, 100:120, 100:120] = 1e37
    for _ in range(2):  # the second time, no pixel has changed
        with pytest.raises(alexnet_np.InputError, match="overflowed"):
            net.forward(batch, "conv2")


@pytest.mark.parametrize("layer", ["conv3", "conv1"])
def test_several_units_gradients_are_those_of_each_alone(net, layer):
    batch, units = noise(3, 3, 227, 227), [7, 0, 50]
    expected = [net.gradient(batch, layer, unit) for unit in units]
    assert net.gradients(batch, layer, units).tobytes() == np.array(expected).tobytes()
