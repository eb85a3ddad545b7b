"""A response is right, or its overflow is an error: never NaN, and never a wrong finite value."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alexnet_np
from alexnet_np import InputError
from tests import naive
from tests.support import assert_close, noise, small_model
from weights import (
    LRN,
    AveragePool,
    Convolution,
    GlobalAveragePool,
    Graph,
    InnerProduct,
    MaxPool,
    ReLU,
    Softmax,
    Sum,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def network(*layers):
    return alexnet_np.Network(Graph(layers, "extreme", input_size=6))


def gain(name, factor, channels=1):
    """One unit, which multiplies its first input channel."""
    filters = np.zeros((1, channels, 1, 1))
    filters[0, 0] = factor
    return Convolution(name, filters, [0])


def flat(value):
    return np.full((1, 3, 6, 6), value, np.float32)


def dense(name, factor, inputs):
    return InnerProduct(name, np.full((1, inputs), factor), [0])


@pytest.mark.parametrize("method", ["forward", "record", "extremes"])
@pytest.mark.parametrize(
    ("layers", "value", "culprit"),
    [
        ([gain("conv1", 1e30, 3)], 1e10, "conv1"),
        ([gain("conv1", -1e30, 3), ReLU("relu1")], 1e10, "conv1"),
        ([gain("conv1", 1, 3), gain("conv2", -1e30), ReLU("relu2"), MaxPool("p")], 1e10, "conv2"),
        ([gain("conv1", 1, 3), LRN("norm1")], 1e20, "norm1"),  # its square; the answer would be 0
        ([gain("conv1", 1, 3), LRN("norm1", beta=3)], 1e10, "norm1"),
        ([gain("conv1", 1, 3), LRN("norm1", beta=-1)], 1e15, "norm1"),
        ([gain("conv1", 1, 3), dense("fc6", -1e30, 36), ReLU("r"), dense("fc7", 1, 1)], 1e9, "fc6"),
        ([gain("conv1", 1, 3), dense("fc6", 1e30, 36), Softmax("prob")], 1e9, "fc6"),
        ([gain("conv1", -2e28, 3), Sum("sum", inputs=("conv1",) * 2), ReLU("r")], 1e10, "sum"),
        ([gain("conv1", -2e28, 3), AveragePool("mean"), ReLU("r")], 1e10, "mean"),
        ([gain("conv1", -2e28, 3), GlobalAveragePool("mean"), ReLU("r")], 1e10, "mean"),
    ],
)
def test_the_layer_that_overflows_is_named(method, layers, value, culprit):
    net = network(*layers)
    with pytest.raises(InputError, match=f"^{culprit} overflowed"):
        getattr(net, method)(flat(value), net.layers[-1])
    assert np.isfinite(net.record(flat(1), net.layers[-1])[net.layers[-1]]).all()


def test_large_values_that_fit_are_given():
    assert network(gain("conv1", 1e30, 3)).record(flat(1e8))["conv1"] == pytest.approx(1e38)


def test_filters_that_overflow_when_they_are_summed_for_grey():
    net = network(Convolution("conv1", np.full((1, 3, 1, 1), 3e38), [0]))
    with pytest.raises(InputError, match="conv1 overflowed"):
        net.forward(flat(1)[:, 0])


@given(st.integers(0, 8), st.integers(0, 59), st.integers(0, 59), st.integers(1, 3))
def test_one_overflowing_cell_is_found_anywhere_and_on_any_thread(image, row, column, count):
    filters = np.zeros((70, 3, 3, 3))
    filters[row + 10, 0, 1, 1] = -1e20
    net = network(Convolution("conv1", filters, np.zeros(70), pad=1), ReLU("relu1"))
    batch = np.zeros((9, 3, 60, 60), np.float32)
    batch[image, 0, row, column] = 1e20
    alexnet_np.set_threads(count)
    for company in batch, batch[image : image + 1]:
        with pytest.raises(InputError, match="conv1 overflowed"):
            net.extremes(company, "relu1")


@pytest.mark.parametrize("corner", [(0, 0), (0, -1), (-1, 0), (-1, -1)])
def test_an_overflow_that_reaches_only_one_corner_of_a_tile(corner):
    filters, x = np.zeros((1, 3, 3, 3)), flat(0)
    filters[0, 0, *corner] = x[0, 0, *corner] = 1e20
    with pytest.raises(InputError, match="conv1 overflowed"):
        network(Convolution("conv1", filters, [0])).forward(x)


def test_at_every_scale_a_response_is_right_or_refused():
    net, refused = alexnet_np.Network(small_model()), 0
    scales = 10.0 ** np.arange(0, 37, 2)
    for scale in scales:
        x = noise(1, 3, 227, 227) * np.float32(scale)
        expected = naive.forward(net.up_to("fc8"), x[0])
        for layer in "pool1", "conv2", "fc8":
            try:
                assert_close(net.forward(x, layer)[layer][0], expected[layer])
            except InputError:
                assert scale > 1e16
                refused += 1
    assert 0 < refused < 2 * len(scales)


@pytest.mark.parametrize(
    ("layers", "culprit"),
    [
        ([gain("conv1", 1e25, 3)], "conv1"),
        (
            [gain("conv1", -1, 3), ReLU("relu1"), Convolution("conv2", [[[[-1e10]]]], [1e30])],
            "conv2",
        ),
        ([gain("conv1", 1, 3), ReLU("relu1"), dense("fc6", 1e25, 36)], "fc6"),
    ],
)
def test_a_deconv_that_overflows_on_the_way_down(layers, culprit):
    net = network(*layers)
    assert np.isfinite(net.record(flat(1), net.layers[-1])[net.layers[-1]]).all()
    with pytest.raises(InputError, match=f"deconv through {culprit} overflowed"):
        net.deconv(flat(1)[0], net.layers[-1], 0)


def test_a_deconv_that_overflows_where_pooling_windows_overlap():
    """Four windows share a winner, and each sends it -1e38. The ReLU would hide the sum."""
    top = InnerProduct("fc6", [[-1e8, -1e8, 0, -1e8, -1e8, 0, 0, 0, 0]], [1e30])
    net, x = network(gain("conv1", 1, 3), ReLU("relu1"), MaxPool("pool1"), top), flat(0)[0]
    x[0, 2, 2] = 1
    with pytest.raises(InputError, match="deconv through pool1 overflowed"):
        net.deconv(x, "fc6", 0)


@pytest.mark.parametrize(
    ("layers", "culprit"),
    [
        ([gain("conv1", 1e20, 3), gain("conv2", 1e20)], "conv1"),
        (
            [gain("conv1", 1, 3), Convolution("conv2", [[[[1e20]]]], [0], 2), gain("c", 1e20)],
            "conv2",
        ),
        ([gain("conv1", 1, 3), LRN("norm1", k=1e-20), gain("conv2", 1e30)], "norm1"),
        ([gain("conv1", 1, 3), Sum("sum", inputs=("conv1",) * 2), gain("conv2", 2e38)], "sum"),
    ],
)
def test_a_gradient_that_overflows(layers, culprit):
    net = network(*layers)
    assert np.isfinite(net.record(flat(1e-20), net.layers[-1])[net.layers[-1]]).all()
    with pytest.raises(InputError, match=f"the gradient through {culprit} overflowed"):
        net.gradient(flat(1e-20), net.layers[-1], 0)


def test_deconv_of_an_image_beyond_float32():
    with pytest.raises(InputError, match="overflows float32"):
        network(gain("conv1", 1, 3)).deconv(np.full((3, 6, 6), 1e39), "conv1", 0)
