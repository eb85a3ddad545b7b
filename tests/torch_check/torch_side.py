"""PyTorch's outputs and gradients, in float64. To remake the committed file:

    python -m tests.torch_check.torch_side

The networks are torchvision's own classes, and nothing stored comes from the code under test.

A gradient jumps where a ReLU's input crosses 0 or a pooling contest changes hands, and among a
million cells float32 rounds a few across. So live, autograd is taken at the activations of the code
under test. A gradient is stored only if noise as large as that rounding leaves it as it is.
"""

import collections
import re
import warnings

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torchvision import models

from . import seeded

MEAN, SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_ROUNDING = 3e-7  # float32's usual error in a layer, as a share of its largest magnitude
_VGG_FEATURES = {
    "vgg16": [8, 8, "M", 12, 12, "M", 20, 20, 20, "M", 24, 24, 24, "M", 16, 16, 16, "M"],
    "vgg11_bn": [8, "M", 12, "M", 20, 20, "M", 24, 24, "M", 16, 16, "M"],
}


def architecture(name):
    if name == "resnet":
        return models.ResNet(models.resnet.BasicBlock, [2, 1, 1, 1], 10)
    if name == "resnext":
        return models.ResNet(
            models.resnet.Bottleneck, [1, 2, 1, 1], 10, groups=2, width_per_group=8
        )
    if name == "mixed":
        layers = collections.OrderedDict(
            conv1=nn.Conv2d(3, 12, 5, 2, 2), relu1=nn.ReLU(),
            norm1=nn.LocalResponseNorm(5, 0.5, 0.75, 2), pool1=nn.MaxPool2d(3, 2, ceil_mode=True),
            conv2=nn.Conv2d(12, 20, 3, padding=1, groups=2, bias=False), bn=nn.BatchNorm2d(20),
            relu2=nn.ReLU(), pool2=nn.AvgPool2d(3, 2, 1, count_include_pad=False),
            conv3=nn.Conv2d(20, 9, 3, 2), relu3=nn.ReLU(), pool3=nn.AdaptiveAvgPool2d(1),
            flatten=nn.Flatten(), fc=nn.Linear(9, 5),
        )  # fmt: skip
        return nn.Sequential(layers)
    with torch.device("meta"):
        if name == "alexnet":
            model, inputs = models.AlexNet(), 256 * 36
        else:
            features = models.vgg.make_layers(_VGG_FEATURES[name], name.endswith("bn"))
            model, inputs = models.VGG(features, init_weights=False), 16 * 49
    places = [i for i, x in enumerate(model.classifier) if isinstance(x, nn.Linear)]
    for place, shape in zip(places, [(inputs, 32), (32, 24), (24, 10)], strict=True):
        model.classifier[place] = nn.Linear(*shape)
    return model


def seeded_model(name):
    model = architecture(name)
    state = seeded.state_dict({key: tuple(x.shape) for key, x in model.state_dict().items()})
    model.load_state_dict({key: torch.tensor(x) for key, x in state.items()}, assign=True)
    return model.eval(), state


def trained_model(name, path):
    state = load_file(path)
    for timms, own in ("pre_logits.fc1", 0), ("pre_logits.fc2", 3), ("head.fc", 6):
        if f"{timms}.bias" in state:
            state[f"classifier.{own}.weight"] = state.pop(f"{timms}.weight").flatten(1)
            state[f"classifier.{own}.bias"] = state.pop(f"{timms}.bias")
    with torch.device("meta"):
        model = models.get_model(name)
    model.load_state_dict(state, assign=True)
    return model.eval()


def export(model, path, dynamo):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = torch.zeros(1, 3, 224, 224)
        torch.onnx.export(model.float(), (image,), path, dynamo=dynamo, verbose=False)
    return path


def _resnet_name(module, call):
    """Caffe's name for the output of a ResNet's module, which a block's ReLU gives repeatedly."""
    if found := re.fullmatch(r"layer(\d)\.(\d+)\.(.*)", module):
        block = f"res{int(found[1]) + 1}{'abcdef'[int(found[2])]}"
        if found[3] == "relu":
            return f"{block}_branch2{'abc'[call]}_relu"
        branch = {"bn1": "2a", "bn2": "2b", "bn3": "2c", "downsample.1": "1"}.get(found[3])
        return branch and f"{block}_branch{branch}"
    stem = {"bn1": "conv1", "relu": "conv1_relu", "maxpool": "pool1", "avgpool": "pool5"}
    return (stem | {"fc": "fc1000"}).get(module)  # which is an alias in a head of another size


def _chain_names(model):
    """Caffe's names for the modules of AlexNet or VGG. A batch norm takes its convolution's."""
    if isinstance(model, nn.Sequential):
        renamed = {"bn": "conv2", "flatten": None, "fc": "fc4"}
        return {name: renamed.get(name, name) for name, _ in model.named_children()}
    names, stage, within = {}, 0, 0
    for key, module in model.named_modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            staged = isinstance(model, models.VGG) and isinstance(module, nn.Conv2d)
            stage, within = stage + (not (staged and within)), within + 1
            number = f"{stage}_{within}" if staged else stage
            names[key] = latest = f"{'fc' if isinstance(module, nn.Linear) else 'conv'}{number}"
        elif isinstance(module, nn.BatchNorm2d):
            names[key] = latest
        elif isinstance(module, nn.ReLU):
            names[key] = f"relu{number}"
        elif isinstance(module, nn.MaxPool2d):
            names[key], within = f"pool{stage}", 0
    return names


def run(model, batch, steer=None):
    """Every layer's output by Caffe's name, and the input that autograd leads back to.

    ``steer(name, input, function)`` gives the values that a ReLU or an LRN hands on instead.
    """
    model, found, hooks = model.double().requires_grad_(False), {}, []
    residual = isinstance(model, models.ResNet)
    chain, calls = {} if residual else _chain_names(model), collections.Counter()

    def keep(key):
        def hook(module, inputs, output):
            name = _resnet_name(key, calls[key]) if residual else chain.get(key)
            calls[key] += 1
            block = model.get_submodule(key.rpartition(".")[0])
            if key.endswith(".relu") and calls[key] == (3 if hasattr(block, "conv3") else 2):
                name = name.partition("_")[0]
                found[name], name = inputs[0], f"{name}_relu"
            if steer and isinstance(module, nn.ReLU | nn.LocalResponseNorm):
                values = steer(name, inputs[0].detach(), module.forward).reshape(output.shape)
                output = inputs[0] * (values > 0) if isinstance(module, nn.ReLU) else output
                output = output + (values - output).detach()
            if name:
                found[name] = output
            return output.clone()  # a block adds its shortcut in place

        return hook

    for key, module in model.named_modules():
        module.inplace = False
        hooks.append(module.register_forward_hook(keep(key)))
    x = torch.tensor(batch, dtype=torch.float64, requires_grad=True)
    mean, sd = (torch.tensor(values, dtype=torch.float64)[:, None, None] for values in (MEAN, SD))
    pixels = x.flip(1) + 255 * mean
    scores = model((pixels / 255 - mean) / sd)
    for hook in hooks:
        hook.remove()
    if batch.shape[2:] != (224, 224) and isinstance(model, models.AlexNet | models.VGG):
        # Without global pooling, fully connected layers fit one size only.
        return {name: y for name, y in found.items() if y.ndim == 4}, x
    return found if isinstance(model, nn.Sequential) else found | {"prob": scores.softmax(1)}, x


def outputs_of(model, size):
    with torch.no_grad():
        return {name: y.numpy() for name, y in run(model, seeded.image(size))[0].items()}


def spread(layers):
    """Six layers with signed or pooled values, from the first to the last."""
    signed = [x for x in layers if re.fullmatch(r"(conv|norm|pool|fc)[\d_]+|res\d[a-z]", x)]
    return [signed[i] for i in np.unique(np.linspace(0, len(signed) - 1, 6).astype(int))]


def gradients_of(model, size, steer=None, layers=None):
    """Of one unit in each of these layers."""
    found, x = run(model, seeded.image(size), steer)
    gradients = {}
    for name in layers or spread(found):
        unit = found[name][(0, seeded.UNIT, *(n // 2 for n in found[name].shape[2:]))]
        gradients[name] = torch.autograd.grad(unit, x, retain_graph=True)[0].numpy()
    return gradients


def gradient_at(model, size, layer, activations):
    def steer(name, *_):
        return torch.tensor(activations[name]).double()

    return gradients_of(model, size, steer, [layer])[layer]


def steady_gradients(model, size):
    generator = torch.Generator().manual_seed(0)

    def jitter(_, values, function):
        noise = torch.randn(values.shape, generator=generator, dtype=torch.float64)
        return function(values + _ROUNDING * values.abs().max() * noise)

    trials = [gradients_of(model, size, jitter) for _ in range(3)]
    return {
        name: exact
        for name, exact in gradients_of(model, size).items()
        if exact.any() and all(abs(x[name] - exact).max() < 1e-4 * abs(exact).max() for x in trials)
    }


def remake():
    kept = {}
    for name in seeded.NETWORKS:
        model, state = seeded_model(name)
        kept[f"{name}/keys"] = list(state)
        kept[f"{name}/key shapes"] = [(*x.shape, 0, 0, 0, 0)[:4] for x in state.values()]
        for size in seeded.SIZES:
            outputs, gradients = outputs_of(model, size), steady_gradients(model, size)
            case = f"{name}/{size[0]}x{size[1]}"
            # Most of a gradient is 0, so its largest values are kept beside the fixed choice.
            peaks = [np.argsort(-abs(x), None, "stable")[:100] for x in gradients.values()]
            both = [*outputs.values(), *gradients.values()]
            kept |= {
                f"{case}/layers": list(outputs),
                f"{case}/gradients": list(gradients),
                f"{case}/sizes": [x.size for x in both],
                f"{case}/largest": [abs(x).max() for x in both],
                f"{case}/values": np.float32([seeded.sample(x) for x in both]),
                f"{case}/peaks": np.int32(peaks),
                f"{case}/peak values": np.float32(
                    [x.ravel()[at] for x, at in zip(gradients.values(), peaks, strict=True)]
                ),
            }
    return kept


if __name__ == "__main__":
    np.savez_compressed(seeded.OUTPUTS, **remake())
