"""Blur pooling against timm's. There is no ReLU or maximum, whose ties rounding would decide."""

import importlib.util
import itertools

import numpy as np
import pytest

import alexnet_np
import weights
from tests.support import assert_close, need, parameters


@pytest.mark.slow
@pytest.mark.parametrize(("kernel", "stride"), [(3, 2), (5, 2), (3, 1)])
def test_maps_gradients_and_deconv_at_every_cell(kernel, stride):
    need(importlib.util.find_spec("timm"), "PyTorch and timm: pip install '.[torch]'")
    import torch
    from timm.layers import BlurPool2d

    rng = np.random.default_rng(0)
    filters, bias = parameters(rng, 19, 3, 3, 3)
    layers = weights.Convolution("conv", filters, bias), weights.BlurPool("blur", kernel, stride)
    net = alexnet_np.Network(weights.Graph(layers, "blurred", input_size=11))
    images = rng.normal(size=(2, 3, 11, 12)).astype(np.float32)
    x = torch.tensor(images, requires_grad=True)
    maps = torch.conv2d(x, torch.tensor(filters), torch.tensor(bias))
    maps = BlurPool2d(19, kernel, stride)(maps)
    expected = maps.detach().numpy()
    assert_close(net.forward(images, "blur")["blur"], expected)
    places = list(itertools.product(*map(range, maps.shape[2:])))
    patches = net.deconv_patches(images[[0] * len(places)], "blur", [17] * len(places), places)
    for place, patch in zip(places, patches, strict=True):
        assert_close(net.record(images, "blur", position=place)["blur"], expected[..., *place])
        (slope,) = torch.autograd.grad(maps[:, 17, *place].sum(), x, retain_graph=True)
        assert_close(net.gradient(images, "blur", 17, place), slope.numpy())
        inside, of_patch = net.patch_field("blur", (11, 12)).overlap(place, (11, 12))
        assert_close(patch[:, *of_patch], slope[0, :, *inside].numpy() * expected[0, 17, *place])
