"""The rows of ``make bench``. Each checks that both sides agree, then times them in turns."""

import dataclasses
import functools
import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import alexnet_np
import hmax
from alexnet_np.kernels.vector import LANES
from analysis.results.folder import Folder
from analysis.running.placement import by_centre
from tests.caffe import reference

from . import architectures, engines, peers
from .checksums import checksums  # noqa: F401 (a row)
from .experiments import EXPERIMENTS
from .workloads import OURS, call, disagreement, in_turns, jpegs, sized

SCRIPT = sys.executable, "-m", "tests.benchmarks.scripts"
MAIN = "conv1", "conv2", "conv3", "conv4", "conv5", "fc6", "fc7", "fc8"


def row(job, seconds, bar=None, count=None, unjudged=None):
    """``seconds`` holds "ours" and the peers; the fastest peer is the one that counts."""
    peer = min((name for name in seconds if name != "ours"), key=seconds.get)
    others = {
        name: count / s
        for name, s in (seconds | (unjudged or {})).items()
        if count and name not in ("ours", peer)
    }
    print(json.dumps([job, seconds["ours"], peer, seconds[peer], bar, count, others]), flush=True)


def on_avx2(bar):
    """A bar that is set for AVX2, which is all that MNN has."""
    return bar if LANES == 8 else None


def agree(ours, theirs, tolerance=1e-4):
    error = disagreement(ours, theirs)
    assert error < tolerance, f"the two sides differ by {error:.1e}"


def setup(work, count=64):
    files = sorted((work / "jpegs").iterdir())[: sized(count, min(count, 8))]
    return alexnet_np.load(work / "net.caffemodel"), np.array(
        [alexnet_np.preprocess(f) for f in files]
    )


def frameworks(net, outputs, batch, side=227):
    found = engines.engines(peers.onnx_graph(net.model.layers, outputs, side), batch)
    return found | {"PyTorch": peers.pytorch(net.model.layers, outputs)}


def race(ours, others, turns, repeats, tolerance=None):
    expected = list(ours())
    for name, run in others.items():
        agree(expected, run(), tolerance or engines.tolerance(name))
    return in_turns({"ours": ours, **others}, turns, repeats)


def forward_row(job, net, x, outputs, bar):
    others = {
        name: functools.partial(run, x) for name, run in frameworks(net, outputs, len(x)).items()
    }
    seconds = race(
        lambda: net.forward(x, outputs).values(), others, *((4, 1) if len(x) > 7 else (8, 6))
    )
    row(job, seconds, bar, len(x))


def forward(work):
    net, x = setup(work)
    forward_row("`forward` to fc8, batch 64", net, x, ["fc8"], on_avx2(2.7))


def one_core(work):
    forward_row("the same, on one core", *setup(work), ["fc8"], 2)


def small(work):
    for count, bar in (1, 1.6), (7, 1.2):
        forward_row(f"the same, batch {count}", *setup(work, count), ["fc8"], bar)


def maps(work):
    forward_row("`forward`, all eight layers' maps", *setup(work), MAIN, 1.8)


def _deep(work, name, bar):
    net = alexnet_np.Network(architectures.load(name))
    files = sorted((work / "jpegs").iterdir())[: sized(16, 2)]
    x, last = np.array([net.preprocess(f) for f in files]), net.main_layers[-1]
    graph = peers.onnx_graph(net.up_to(last), [last], net.input_size)
    others = {n: functools.partial(run, x) for n, run in engines.engines(graph, len(x)).items()}
    seconds = race(lambda: net.forward(x, last).values(), others, 4, 1)
    row(f"`forward` of {net.model.name}, batch 16", seconds, on_avx2(bar), len(x))


def vgg16(work):
    _deep(work, "vgg16", 1.6)


def resnet18(work):
    _deep(work, "resnet18", 1.8)


def resnet50(work):
    _deep(work, "resnet50", 1.45)


def on_its_field(net, layer):
    """The centre unit's pixels, and layers that compute only that unit from them."""
    pixels = net.receptive_field(layer).pixels(net.map_size(layer)[0] // 2)
    unpadded = [dataclasses.replace(x, pad=0) if hasattr(x, "pad") else x for x in net.up_to(layer)]
    return slice(pixels.start, pixels.stop), tuple(unpadded)


def gradient(work):
    (net, x), layer, unit = setup(work), "conv5", 118
    field, unpadded = on_its_field(net, layer)
    steps = peers.torch_steps(unpadded)
    runs = {
        f"PyTorch's autograd, {part} at a time": functools.partial(
            peers.torch_gradient, steps, x, unit, field, part
        )
        for part in (4, 16, 64)
    }
    ours = functools.partial(net.gradient, x, layer, unit)
    for run in runs.values():  # a near-tie may go either way, so the typical image is compared
        errors = [disagreement([a], [b]) for a, b in zip(ours(), run(), strict=True)]
        assert np.median(errors) < 1e-4, errors
    row("`gradient` of a conv5 unit, batch 64", in_turns({"ours": ours, **runs}, 6, 2), 3, len(x))


def record(work):
    net, x = setup(work, 256)
    for layer, bar in ("conv2", 2), ("conv3", 1.5):
        side = net.receptive_field(layer).size
        field, unpadded = on_its_field(net, layer)
        short = alexnet_np.Network(type(net.model)(unpadded, "cropped"))
        others = {
            name: lambda run=run, field=field: run(np.ascontiguousarray(x[:, :, field, field]))
            for name, run in frameworks(short, [layer], len(x), side).items()
        }
        seconds = race(lambda layer=layer: net.record(x, layer).values(), others, 8, 4)
        row(f"`record` of {layer}, batch 256", seconds, bar, len(x))


def deconv(work):
    net, x = setup(work, 1000)
    steps, rng = peers.torch_steps(net.model.layers), np.random.default_rng(0)
    for layer in "conv2", "conv5":
        units, places = (
            rng.integers(256, size=len(x)),
            rng.integers(net.map_size(layer)[0], size=(len(x), 2)),
        )

        def theirs(count=None, layer=layer, units=units, places=places):
            parts = [slice(i, i + 25) for i in range(0, count or len(x), 25)]
            return [peers.torch_deconv(steps, x[p], layer, units[p], places[p]) for p in parts]

        # A near-tie in pooling may go either way, so the typical picture is compared.
        errors = [
            disagreement([net.deconv(x[i], layer, units[i], places[i])], [p])
            for i, p in enumerate(theirs(25)[0])
        ]
        assert np.median(errors) < 1e-4, errors
        ours = functools.partial(net.deconv_patches, x, layer, units, places)
        ours()
        row(
            f"deconv of 1,000 {layer} patches",
            in_turns({"ours": ours, "PyTorch": theirs}, 1),
            5,
            len(x),
        )


def c2(work):
    files = sorted((work / "jpegs").iterdir())[:32]

    def photographs(count, height, width):
        return [Image.open(f).convert("L").resize((width, height)) for f in files[:count]]

    y, x = np.mgrid[-64:64, -64:64]
    gabors = [np.exp(-(x**2 + y**2) / (2 * sd**2)) * np.cos(x / 2) for sd in range(16, 24)]
    for what, images, forms, bar in (
        ("photographs", photographs(sized(32, 2), 128, 128), hmax.stages.S1_FORMS, 5),
        ("photographs", photographs(2, *sized((751, 1001), (75, 101))), hmax.stages.S1_FORMS, 5),
        ("Gabors with faint tails", gabors, ["contrast"], 5),
    ):
        for form in forms:
            c2_row(what, np.array(images, np.float32), form, bar)


def c2_row(what, images, form, bar):
    count, *shape = images.shape
    fair, rough = (peers.fft_hmax(shape, form == "contrast", exact) for exact in (True, False))
    faint = 65534.0 + (images[:1] > images[0].mean())
    agree([hmax.c2(faint, form)], [fair(faint)], 1e-5)
    noise = np.random.default_rng(0).integers(256, size=(1, *shape))  # it has no faint edge to lose
    agree([hmax.c2(noise, form)], [rough(noise)], 1e-5)
    turns = 6 if count > 2 else 3
    seconds = race(
        lambda: [hmax.c2(images, form)], {"NumPy, FFTs": lambda: [fair(images)]}, turns, 2, 1e-5
    )
    unjudged = in_turns({"float32 FFTs and running sums": lambda: rough(images)}, turns, 2)
    job = f"HMAX C2, {form} S1, {what} of {shape[0]} x {shape[1]}, one core"
    row(job, seconds, bar, count, unjudged)


def _command(work, *arguments, weights="net.caffemodel"):
    return lambda: call(
        *OURS,
        *arguments,
        "--weights",
        work / weights,
        "--out",
        work / "out",
        fresh=work / "out",
    )


def _scan(work, job, net, command, images, batch, bar):
    """``command`` gives ours for a folder. The peer takes ``batch`` images at a time."""
    graph = peers.onnx_graph(net.model.layers, net.main_layers, net.input_size)
    (engine, _), answer = engines.fastest(graph, batch), work / "answer.npy"
    script = *SCRIPT, "scan", engine, engines.converted(engine, graph)

    def peer(folder, mode):
        return lambda: call(*script, folder, answer, mode, net.input_size, batch)

    few = work / "few" if (work / "few").exists() else jpegs(work / "few", sized(128, 16))
    command(few)()
    peer(few, "check")()
    ours = Folder(work / "out").open("scan")["response"].values.swapaxes(0, 1)
    agree([ours[0], -ours[1]], np.load(answer), 1e-3)
    count, ours = len(list(images.iterdir())), command(images)
    seconds = in_turns({"ours": ours, f"Pillow threads, {engine}": peer(images, "batches")}, 1)
    again = in_turns({f"overlapped Pillow, {engine}": peer(images, "overlapped"), "ours": ours}, 1)
    seconds |= again | {"ours": (seconds["ours"] + again["ours"]) / 2}
    row(f"{job}, {count:,} JPEGs", seconds, bar, count)


def scan(work):
    net = alexnet_np.load(work / "net.caffemodel")
    command = functools.partial(_command, work, "scan")
    _scan(work, "`scan` command", net, command, work / "jpegs", sized(64, 8), on_avx2(2.2))


def _on_resnet18(work, name):
    """The network, and ``_command`` for one of ours on its file."""
    model, file = architectures.load("resnet18"), work / "resnet18.onnx"
    file.write_bytes(peers.onnx_graph(model.layers, [model.layers[-1].name], model.input_size))
    command = functools.partial(_command, work, name, "--preprocessing=caffe", weights=file)
    return alexnet_np.load(file, preprocessing="caffe"), command


def scan_resnet18(work):
    net, command = _on_resnet18(work, "scan")
    images = work / "fewer jpegs"
    images.mkdir(exist_ok=True)
    for image in sorted((work / "jpegs").iterdir())[:1920]:
        if not (images / image.name).exists():
            os.link(image, images / image.name)
    _scan(work, "`scan` command on ResNet-18", net, command, images, 16, 2)


def _blur(work, job, net, command, batch, bar):
    """The peer would take minutes, and the same for any shape, so it gets every fifth."""
    answer, step, groups, used = work / "answer.npy", sized(5, 181), [], []
    for centre, layers in by_centre(net, net.main_layers[1:]):
        graph = peers.centre_graph(net, layers)
        used.append(engines.fastest(graph, batch)[0])
        groups += [used[-1], engines.converted(used[-1], graph), centre]
    script, printed = (*SCRIPT, "blur", answer, step, batch, net.input_size, *groups), []
    net.record(np.zeros((8, net.input_size, net.input_size)))  # so that nothing is left to compile
    ours, peer = command("--no-figures"), f"SciPy, {engines.named(used)} on grey fields"
    seconds = in_turns({"ours": ours, peer: lambda: printed.append(call(*script).stdout)}, 1)
    seconds[peer] += float(printed[0].split()[-1]) * (362 / len(range(0, 362, step)) - 1)
    result, theirs = Folder(work / "out").open("blur"), np.load(answer)
    largest, was_shown = result["maximum"].values, result["best_shape"].values % step == 0
    for layer in net.main_layers[1:]:
        own = np.broadcast_to(result["layer"].values == layer, largest.shape)
        if (own & was_shown).any():
            agree([largest[own & was_shown]], [theirs[own & was_shown]], engines.tolerance(peer))
        agree([largest[own]], [np.maximum(largest, theirs)[own]], engines.tolerance(peer))
    row(f"{job}, no figures", seconds, bar, 5068)


def blur(work):
    net, command = (
        alexnet_np.load(work / "net.caffemodel"),
        functools.partial(_command, work, "blur"),
    )
    _blur(work, "`blur` command", net, command, sized(64, 2), on_avx2(3))


def blur_resnet18(work):
    _blur(work, "`blur` command on ResNet-18", *_on_resnet18(work, "blur"), sized(16, 2), 3)


def classify(work):
    import torch

    file, image = work / "net.caffemodel", min((work / "jpegs").iterdir())
    torch.save(peers.torch_steps(alexnet_np.load(file).model.layers), work / "net.pt")
    ours = functools.partial(call, *OURS, "classify", image, "--weights", file)
    theirs = functools.partial(call, *SCRIPT, "classify", work / "net.pt", image)
    assert ours().stdout.splitlines()[1].split()[1] == theirs().stdout.split()[0]
    row("`classify` command, one image", in_turns({"ours": ours, "PyTorch script": theirs}, 6), 1)


def others(work):
    net, x = setup(work)
    low = engines.openvino(
        peers.onnx_graph(net.model.layers, ["fc8"]), len(x), engines.cores(), precision=None
    )
    ours = functools.partial(net.forward, x, "fc8")
    name = f"OpenVINO's default precision (error {disagreement(low(x), ours().values()):.0e})"
    seconds = in_turns({"ours": ours, name: lambda: low(x)}, 8, 2)
    row("`forward` to fc8, batch 64", seconds, None, len(x))
    if os.environ.get("CAFFE_PYTHON"):
        found = reference.caffe_forward(
            reference.definition("caffenet"), work / "net.caffemodel", x, "time"
        )
        agree(net.forward(x, "prob").values(), [found["prob"]], 1e-3)
        row(
            "`forward` to fc8, batch 64",
            {"ours": seconds["ours"], "Caffe 1.0": float(found["seconds"])},
            None,
            len(x),
        )


if __name__ == "__main__":
    name, work = sys.argv[1], Path(sys.argv[2])
    if name in EXPERIMENTS:
        importlib.import_module(f"tests.benchmarks.experiments.{name}").rows(work)
    else:
        globals()[name](work)
