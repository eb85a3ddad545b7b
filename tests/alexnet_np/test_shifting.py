"""Wide maps against one whole image for each shift."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alexnet_np
from alexnet_np import Network, shifting
from alexnet_np.geometry import Window
from alexnet_np.shifting import ShiftedRecording
from tests.alexnet_np.graphs import networks
from tests.support import noise, parameters
from weights import BlurPool, Convolution, Graph, ReLU


def check(net, layers, top, left, patches, shifts):
    (count, height, width), side, margin = patches.shape, net.input_size, 300
    images = np.zeros((count, len(shifts), side + 2 * margin, side + 2 * margin), np.float32)
    for number, shift in enumerate(shifts):
        images[:, number, margin + top :, margin + left + shift :][:, :height, :width] = patches
    frames = images[..., margin:-margin, margin:-margin].reshape(-1, 1, side, side)
    window = Window(range(top, top + height), range(left, left + width))
    found = ShiftedRecording(net, layers, window, shifts)(patches)
    for layer, maps in net.forward(frames, layers).items():
        expected = maps[..., maps.shape[2] // 2, maps.shape[3] // 2] if maps.ndim == 4 else maps
        assert found[layer].shape == (count, len(shifts), net.units[layer])
        error = abs(found[layer].reshape(expected.shape) - expected).max()
        assert error <= 2e-4 * max(1, abs(maps).max()), layer


@given(networks(dense=True), st.data())
def test_any_graph_with_patches_up_to_and_past_the_frames_edge(made, data):
    net, _ = made
    side = net.input_size
    layers = data.draw(st.lists(st.sampled_from(net.layers), min_size=1, unique=True))
    height, width = (data.draw(st.integers(1, side // 2)) for _ in range(2))
    top = data.draw(st.integers(-1, side // 2))
    shifts = [*data.draw(st.lists(st.integers(-side, side), max_size=4)), -3, 0, 1, 4]
    check(net, layers, top, side // 3, noise(2, height, width), shifts)


def test_caffenets_geometry_in_several_batches(small, monkeypatch):
    monkeypatch.setattr(shifting, "_LAYER_BYTES", 1)
    check(small, small.layers, 98, 97, noise(2, 30, 33), [-120, -98, -50, -2, 0, 14, 16, 33, 110])


@pytest.mark.parametrize("side", [15, 31, 47])
def test_mirrored_edges_and_padding_that_suits_one_size(side):
    rng = np.random.default_rng(0)
    layers = (
        Convolution("conv1", *parameters(rng, 5, 3, 3, 3), stride=2, pad=1, remainder=1),
        ReLU("relu1"),
        BlurPool("pool1"),
        Convolution("conv2", *parameters(rng, 5, 5, 3, 3), pad=1),
        BlurPool("pool2", kernel=5),
    )
    net = Network(Graph(layers, "blurred", input_size=side))
    check(net, net.layers, 1, side // 3, noise(2, side // 2, 6), range(-side, side, 3))


def test_shifts_with_one_phase_share_a_map(small, monkeypatch):
    small = Network(small.model)  # whose plans, with the counting steps, are its own
    conv2, batches = small._graph["conv2"], []
    forward = conv2.forward

    def counting(below, window, grey):
        step = forward(below, window, grey)
        return lambda calls, out, *rest: batches.append(len(out)) or step(calls, out, *rest)

    monkeypatch.setattr(conv2, "forward", counting)
    recording = ShiftedRecording(
        small, ["conv2"], Window(*[range(100, 126)] * 2), range(-24, 25, 2)
    )
    batches.clear()  # of the blank
    recording(noise(1, 26, 26))
    assert sum(batches) == 4  # of the 25 shifts, at a stride of 8


def test_an_overflow_is_refused(small):
    recording = ShiftedRecording(small, ["conv2"], Window(*[range(100, 126)] * 2), [0])
    with pytest.raises(alexnet_np.InputError, match="overflow"):
        recording(np.full((1, 26, 26), 3e38, np.float32))
