"""A study of 20 lesions in VGG-16, beside a script that runs an engine on the layers above them."""

import functools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from PIL import Image

import alexnet_np
import stimuli
from analysis.lesion import study as lesion_study
from analysis.lesion.matching import matched_units

from .. import architectures, engines, peers
from ..rows import agree, row
from ..workloads import in_turns, measured, sized

SITE, POOL, WIDTH, RANDOM = "conv4_3", "pool4", sized(512, 64), sized(19, 2)
UNITS = np.arange(0, WIDTH, 16)
DEEPER = ["conv5_1", "conv5_2", "conv5_3", "fc6", "fc7", "fc8"]
IMAGES, BATCH, LIMIT = sized(48, 6), sized(16, 2), 3000


def study(net, files, random=RANDOM):
    images = stimuli.open_images(files)
    job = lesion_study.LesionStudy(net, images, {SITE: UNITS}, random=random, resize="antialias")
    return job.measure()


def halves(model):
    """The fastest engine, with its name, for the layers up to the pooling and for those above."""
    cut = [layer.name for layer in model.layers].index(POOL) + 1
    lower = peers.onnx_graph(model.layers[:cut], ["relu4_3", POOL], model.input_size)
    upper = onnx.load_from_string(peers.onnx_graph(model.layers[cut:], DEEPER, side=14))
    upper.graph.input[0].type.tensor_type.shape.dim[1].dim_value = WIDTH
    return engines.fastest(lower, BATCH), engines.fastest(upper.SerializeToString(), IMAGES)


def script(lower, upper, files, mean):
    """Units' changes, and images' losses and classes. It lesions the pooled maps, as we do."""

    def read(file):
        rgb = np.asarray(Image.open(file), np.float32)
        return (rgb[..., ::-1] - np.float32(mean)).transpose(2, 0, 1)

    def log_probabilities(scores):
        shifted = scores - scores.max(axis=1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))

    def mean_square(maps, less=0):
        flat = (maps - less).reshape(*maps.shape[:2], -1)
        return np.einsum("nuc,nuc->u", flat, flat) / flat[:, 0].size

    with ThreadPoolExecutor(engines.cores()) as pool:
        x, activity, kept = np.array(list(pool.map(read, files))), 0, []
        for start in range(0, len(x), BATCH):
            rectified, pooled = lower(x[start : start + BATCH])
            activity += rectified.mean(axis=(0, 2, 3))
            kept.append(pooled.copy())
        lesions = [UNITS, *matched_units(activity, UNITS, RANDOM, np.random.default_rng(0))]
        pooled = np.concatenate(kept)
        intact = [maps.copy() for maps in upper(pooled)]
        means = np.hstack([m.reshape(*m.shape[:2], -1).mean(axis=(0, 2)) for m in intact])
        variances = np.hstack(list(pool.map(mean_square, intact))) - means**2
        before, best = log_probabilities(intact[-1]), (range(len(x)), intact[-1].argmax(axis=1))
        changes, losses = [], []
        for units in lesions:
            saved = pooled[:, units]
            pooled[:, units] = 0
            found = upper(pooled)
            pooled[:, units] = saved
            changes.append(
                np.sqrt(np.hstack(list(pool.map(mean_square, found, intact))) / variances)
            )
            losses.append((before - log_probabilities(found[-1]))[best])
    return changes[0], losses[0], best[1]


def rows(work):
    _, peak = measured(sys.executable, "-m", __name__, work)
    assert peak < LIMIT, f"the study took {peak:,.0f} MB"
    net, files = alexnet_np.Network(architectures.load("vgg16")), []
    for photograph in sorted((work / "jpegs").iterdir())[:IMAGES]:
        files.append(work / f"lesion-{photograph.name}")  # at its size, so that both see the same
        Image.open(photograph).resize((224, 224)).save(files[-1])

    def as_if_large():
        """Of a large set we pass a sample twice, for its mean activity: a fifth of 1,000."""
        with mock.patch.object(lesion_study, "SAMPLE", IMAGES * lesion_study.SAMPLE // 1000):
            return study(net, files)

    study(net, files[:2], random=1)  # packs the weights, as the peer's are when it compiles
    runs, answers = {"ours": functools.partial(study, net, files), "large": as_if_large}, {}
    names, both = zip(*halves(net.model), strict=True)
    runs[engines.named(names)] = functools.partial(script, *both, files, net.model.mean)
    seconds = in_turns({n: lambda n=n: answers.update({n: runs[n]()}) for n in runs}, 1)
    ours, _ = answers.pop("ours"), answers.pop("large")
    for changes, losses, classes in answers.values():
        assert (classes == ours["image_class"].values).all()
        agree([ours["change"].values, ours["image_loss"].values], [changes, losses], 1e-3)
    large = seconds.pop("large")
    row(f"20 lesions of VGG-16's {SITE}, {IMAGES} images, in {peak:,.0f} MB", seconds, 2.5, IMAGES)
    row("the same, with the sample of a study of 1,000", seconds | {"ours": large}, 2.5, IMAGES)


if __name__ == "__main__":  # for its peak memory, which the number of lesions hardly changes
    photographs = sorted(Path(sys.argv[1], "jpegs").iterdir())[: sized(64, 4)]
    study(alexnet_np.Network(architectures.load("vgg16")), photographs, random=1)
