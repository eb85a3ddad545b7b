"""``make verify-torch``: each layer's error against PyTorch, and gradients' against autograd.

By default, against committed outputs. With LIVE, on every value: for the trained networks that
WEIGHTS names or else for all three, and for seeded ones through both of PyTorch's ONNX exporters.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import alexnet_np
import weights
from alexnet_np.backward import RoundTrip
from alexnet_np.geometry import Window
from alexnet_np.operations.base import Maps, Rule
from tests.caffe.verify import TOLERANCE, report

from . import seeded

TRAINED = "resnet18", "resnet50", "vgg16"


def ours(net, size, layers, gradients):
    batch = seeded.image(size)
    found = net.forward(batch, layers)
    slopes = {
        f"gradient of {layer}": net.gradient(batch, layer, seeded.UNIT) for layer in gradients
    }
    return {layer: found[layer] for layer in layers} | slopes


def stored_errors(net, name, size):
    case = f"{name}/{size[0]}x{size[1]}/"
    with np.load(seeded.OUTPUTS) as file:
        stored = {key.removeprefix(case): file[key] for key in file if key.startswith(case)}
    layers, errors = stored["layers"].tolist(), {}
    for row, (label, values) in enumerate(
        ours(net, size, layers, stored["gradients"].tolist()).items()
    ):
        differences = [seeded.sample(values) - stored["values"][row]]
        if (n := row - len(layers)) >= 0:
            differences.append(values.ravel()[stored["peaks"][n]] - stored["peak values"][n])
        error = abs(np.concatenate(differences)).max() / (stored["largest"][row] or 1)
        errors[label] = error if values.size == stored["sizes"][row] else np.inf
    return errors


def as_rounded(net, size, layer, activations):
    """``activations``, as ``net.gradient`` rounds them: it runs the receptive field alone."""
    plan = net._schedule(size, net.select(layer), centre=True, position=None).plan
    whole = Window(*map(range, size))
    held = RoundTrip(plan, Rule.GRADIENT)._schedule.run_slab(Maps(seeded.image(size), whole))
    rounded = dict(activations)
    for own in plan.chain:
        if not own.looks_back(True):
            continue
        below = own.source
        rectified = [own] if own.holder is below.holder else []
        for kept in below, *rectified:
            values = np.maximum(held[below.holder.name][..., : below.units], kept.floor)
            maps = activations[kept.name].copy()
            sides = (*maps.shape[2:], 1, 1)[:2]
            place = plan.windows[kept.name].within(Window(*map(range, sides)))
            maps.reshape(1, -1, *sides)[..., *place] = np.moveaxis(values, -1, 1)
            exact = activations[kept.name]
            assert abs(maps - exact).max() <= TOLERANCE * abs(exact).max(), kept.name
            rounded[kept.name] = maps
    return rounded


def live_errors(net, model, size, without=()):
    from . import torch_side

    outputs = {k: x for k, x in torch_side.outputs_of(model, size).items() if k not in without}
    activations = net.forward(seeded.image(size), list(outputs))
    gradients = {
        layer: torch_side.gradient_at(model, size, layer, as_rounded(net, size, layer, activations))
        for layer in torch_side.spread(outputs)
    }
    found = ours(net, size, list(outputs), list(gradients))
    return {
        label: abs(values.ravel() - theirs.ravel()).max() / (abs(theirs).max() or 1)
        if values.squeeze().shape == theirs.squeeze().shape
        else np.inf
        for (label, values), theirs in zip(
            found.items(), [*outputs.values(), *gradients.values()], strict=True
        )
    }


def stored_cases(folder):
    for name in seeded.NETWORKS:
        net = alexnet_np.load(**seeded.write(name, seeded.stored_state_dict(name), folder))
        for size in seeded.SIZES:
            title = f"{name} (seeded weights) at {size[0]} x {size[1]}"
            yield f"{title}, against PyTorch's stored outputs", stored_errors(net, name, size)


def trained_cases(names):
    from . import torch_side

    for name in names:
        net = alexnet_np.load(name)
        model = torch_side.trained_model(name, net.model.path)
        yield f"{name} (trained), against live PyTorch", live_errors(net, model, seeded.SIZES[0])


def exported_cases(folder):
    from . import torch_side

    for name in seeded.NETWORKS:
        model, _ = torch_side.seeded_model(name)
        for exporter, dynamo in ("dynamo", True), ("TorchScript", False):
            path = torch_side.export(model, Path(folder, f"{name}-{exporter}.onnx"), dynamo)
            net = alexnet_np.load(path, preprocessing="torchvision")
            errors = live_errors(net, model, seeded.SIZES[0], without=["prob"])
            yield f"{name} (seeded weights) as ONNX from {exporter}, against live PyTorch", errors


def cases():
    """(title, errors by layer) for each comparison that the environment asks for."""
    given, live = os.environ.get("WEIGHTS"), os.environ.get("LIVE")
    if given and not (live and given in TRAINED):
        raise weights.WeightsError(f"WEIGHTS needs LIVE=1, and is one of {', '.join(TRAINED)}")
    with tempfile.TemporaryDirectory() as folder:
        if not live:
            yield from stored_cases(folder)
        elif given:
            yield from trained_cases([given])
        else:
            yield from trained_cases(TRAINED)
            yield from exported_cases(folder)


if __name__ == "__main__":
    try:
        sys.exit(report(cases()))
    except (weights.WeightsError, OSError) as error:
        sys.exit(f"verify-torch: {error}")
