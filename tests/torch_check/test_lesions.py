"""The same lesions, made with hooks in torchvision's own networks."""

import importlib.util

import numpy as np
import pytest

import alexnet_np
from tests.support import assert_close, need

from . import seeded

HELD = {0: 0.0, 3: 1.5, 4: -0.5}


@pytest.mark.parametrize(
    ("name", "site", "module", "call", "side"),
    [
        ("resnet", "res3a", "layer2.0.relu", 1, "input"),  # the sum
        ("resnet", "res3a_relu", "layer2.0.relu", 1, "output"),
        ("resnet", "res3a_branch1", "layer2.0.downsample", 0, "output"),
        ("resnet", "pool1", "maxpool", 0, "output"),
        ("vgg16", "conv3_2", "features.12", 0, "output"),
        ("vgg16", "fc6", "classifier.0", 0, "output"),
        ("mixed", "conv1", "conv1", 0, "output"),  # below an LRN
    ],
)
@pytest.mark.slow
def test_scores_and_gradients_match(tmp_path, name, site, module, call, side):
    need(importlib.util.find_spec("torchvision"), "PyTorch: pip install '.[torch]'")
    import torch

    from . import torch_side

    model, state = torch_side.seeded_model(name)
    net = alexnet_np.load(**seeded.write(name, state, tmp_path))
    size, last, calls = (224, 224) if name == "vgg16" else (67, 77), net.main_layers[-1], []
    last = "fc1000" if name == "resnet" else last  # as torch_side calls it
    image = seeded.image(size)

    def hold(maps):
        calls.append(module)
        maps = maps.clone()
        for unit, value in HELD.items() if len(calls) == call + 1 else ():
            maps[:, unit] = value
        return maps

    intact = torch_side.outputs_of(model, size)[last]
    if side == "input":
        model.get_submodule(module).register_forward_pre_hook(lambda _, x: hold(x[0]))
    else:
        model.get_submodule(module).register_forward_hook(lambda _, x, y: hold(y))
    found, x = torch_side.run(model, image)
    scores = found[last].detach().numpy()
    assert abs(scores - intact).max() > 1e-3 * abs(intact).max()
    cut = net.lesion({site: HELD})
    assert_close(cut.forward(image, last)[last], scores, 1e-5)
    assert_close(net.baseline(image, site, last).effects({site: HELD})[last].response, scores, 1e-5)
    assert_close(net.forward(image, last)[last], intact, 1e-5)
    (theirs,) = torch.autograd.grad(found[last][0, seeded.UNIT], x)
    # Rounding turns a few of the switches, so the whole picture is compared, not its worst pixel.
    error = cut.gradient(image, last, seeded.UNIT) - theirs.numpy()
    assert np.linalg.norm(error) < 1e-2 * np.linalg.norm(theirs)
