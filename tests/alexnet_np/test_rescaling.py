"""Shuffled controls against statistics that are taken from whole maps, on the same leaves."""

import numpy as np
import pytest

import stimuli
import weights
from alexnet_np import Network, rescaling
from alexnet_np.kernels.moments import add_moments
from weights.control import last_weighted


def statistics(net, layers):
    """From whole maps, with none of the windows and kept maps that the rescaling uses."""
    images = stimuli.dead_leaves(frame=net.input_size)[::16]
    found = {}
    for layer, maps in net.forward(images, layers).items():
        if maps.ndim == 4:
            edge = maps.shape[-1] // 3
            maps = maps[..., edge : maps.shape[-1] - edge, edge : maps.shape[-1] - edge]
        values = np.moveaxis(maps, 1, 0).reshape(maps.shape[1], -1).astype(float)
        found[layer] = values.mean(axis=1), values.std(axis=1)
    return found


def weighted(net):
    return [layer.name for layer in net.model.layers if layer.arrays()]


def assert_alike(control, net):
    layers = weighted(net)
    ours, trained = statistics(control, layers), statistics(net, layers)
    for layer, (mean, sd) in trained.items():
        np.testing.assert_allclose(ours[layer][1], sd, rtol=2e-3, err_msg=layer)
        assert (abs(ours[layer][0] - mean) <= 2e-3 * sd).all(), layer


def test_the_kernel_sums_a_square_of_each_map():
    x, out = np.random.default_rng(0).normal(size=(2, 6, 7, 16)).astype("f"), np.ones((2, 2, 5))
    add_moments(x, 1, 3, 4, out)
    part = x[:, 1:5, 3:7, :5].astype(float)
    np.testing.assert_allclose(out - 1, np.stack([part, part**2], 1).sum(axis=(2, 3)))


def test_every_shuffled_channel_has_its_trained_mean_and_sd(small):
    assert_alike(small.control("shuffled", 1), small)
    with pytest.raises(AssertionError):  # so the rescaling is what does it
        assert_alike(Network(weights.control_of(small.model, "shuffled", 1)), small)


@pytest.mark.slow
@pytest.mark.parametrize("kept_bytes", [0, 7 * 10**6, rescaling.KEPT_BYTES])
def test_so_has_a_resnets_whatever_maps_are_kept(narrow_resnet, monkeypatch, kept_bytes):
    monkeypatch.setattr(rescaling, "KEPT_BYTES", kept_bytes)
    assert_alike(narrow_resnet.control("shuffled"), narrow_resnet)


def test_the_weights_are_each_units_own_permuted_and_scaled(small):
    before, after = (net.up_to("conv2")[-1].weights for net in (small, small.control("shuffled")))
    for old, new in zip(before, after, strict=True):
        gain = np.linalg.norm(new) / np.linalg.norm(old)
        np.testing.assert_allclose(np.sort(new, None), gain * np.sort(old, None), rtol=1e-5)
        assert not np.allclose(new, gain * old)


def test_a_silenced_layer_below_leaves_nothing_to_rescale(small):
    silenced = small.lesion({"conv1": range(small.units["conv1"])})
    blank = np.zeros((1, 227, 227))
    control, own = (
        x.record(blank, "conv2")["conv2"] for x in (silenced.control("shuffled"), silenced)
    )
    np.testing.assert_allclose(control, own, atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "changed"),
    [
        ("pool1", ["conv1"]),
        ("res2a", ["res2a_branch2b"]),  # and not conv1, which the shortcut carries
        ("res3a_relu", ["res3a_branch1", "res3a_branch2b"]),
        ("res3a_branch2a", ["res3a_branch2a"]),
        ("pool5", ["res5b_branch2b"]),
    ],
)
def test_the_control_of_one_layer_changes_its_last_weights_alone(narrow_resnet, layer, changed):
    assert sorted(last_weighted(narrow_resnet.model, layer)) == changed
    pairs = zip(
        narrow_resnet.control("layer", 2, layer).model.layers,
        narrow_resnet.model.layers,
        strict=True,
    )
    assert sorted(new.name for new, old in pairs if not new.same_as(old)) == changed


@pytest.mark.parametrize("layers", [None, ["conv1", "conv2"]])
def test_that_control_needs_one_layer(small, layers):
    with pytest.raises(weights.WeightsError, match="expected one layer"):
        small.control("layer", 0, layers)
