"""The sweep over position, and the APC fit, beside what a lab would write."""

import dataclasses
import functools

import numpy as np

from alexnet_np.kernels import threads
from analysis.curvature import CurvatureStudy, apc, descriptors
from stimuli.silhouettes import SHIFTS, patches

from .. import engines, peers
from ..rows import agree, row, setup
from ..workloads import in_turns, sized

LAYERS = ["conv2", "conv3", "conv4", "conv5"]
FIELD, STRIDE = 163, 16  # conv5's
#: In a map of conv5's field alone: each layer's centre cell, and its cells to one of conv5's.
CELLS = {"conv2": (7, 2), "conv3": (2, 1), "conv4": (1, 1), "conv5": (0, 1)}
BLOCKS, BATCH = 4, 16  # a quarter of the shapes, since the peers are slow


def cropped_graph(net, outputs, height, width):
    """For grey fields that are cut out of the frame: one input channel, and no padding."""
    import onnx

    first, *rest = (
        dataclasses.replace(x, pad=0) if hasattr(x, "pad") else x for x in net.model.layers
    )
    grey = dataclasses.replace(first, weights=first.weights.sum(axis=1, keepdims=True))
    model = onnx.load_from_string(peers.onnx_graph([grey, *rest], outputs))
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    for dimension, length in zip(dimensions[1:], (1, height, width), strict=True):
        dimension.dim_value = length
    return model.SerializeToString()


def _script(run, shapes, places):
    """Each image serves ``places`` shifts that are a stride apart."""
    pixels, rows, columns = patches()
    top, width = FIELD // 2 + rows.start, FIELD + STRIDE * (places - 1)
    served = [
        shifts[start : start + places]
        for shifts in (SHIFTS[::-1][phase::8] for phase in range(8))
        for start in range(0, len(shifts), places)
    ]
    tasks = [(shape, shifts) for shape in range(shapes) for shifts in served]
    found = np.empty((shapes, len(SHIFTS), 1280), np.float32)
    batch = np.empty((BATCH, 1, FIELD, width), np.float32)
    for start in range(0, len(tasks), BATCH):
        batch[...] = 0
        for (image,), (shape, shifts) in zip(batch, tasks[start:], strict=False):
            left = FIELD // 2 + columns.start + shifts[0]
            image[top : top + len(rows), left : left + len(columns)] = pixels[shape]
        maps = zip(run(batch), CELLS.values(), strict=True)
        cells = np.hstack([x[:, :, at, at::step][..., :places] for x, (at, step) in maps])
        for values, (shape, shifts) in zip(cells, tasks[start:], strict=False):
            found[shape, [SHIFTS.index(shift) for shift in shifts]] = values.T[: len(shifts)]
    return found


def sweep(net):
    def ours():
        (group,) = CurvatureStudy(net, LAYERS).groups
        parts = threads.stream(
            group.responses, sized(threads.split(362, 16)[:BLOCKS], [slice(0, 2)])
        )
        return np.concatenate([part.reshape(len(part), -1) for part in parts])

    expected = ours()
    for words, places, bar in ("an image a position", 1, 5), ("wide maps", 7, 5):
        graph = cropped_graph(net, LAYERS, FIELD, FIELD + STRIDE * (places - 1))
        name, run = engines.fastest(graph, BATCH)
        theirs = functools.partial(_script, run, len(expected), places)
        agree([expected], [theirs()], engines.tolerance(name))
        others = {f"{name}, {words}": theirs}
        count = len(expected) * len(SHIFTS)
        job = f"`curvature` sweep, conv2 to conv5, {len(expected)} shapes at 51 positions"
        row(job, in_turns({"ours": ours, **others}, 1 if places == 1 else 2), bar, count)


def _numpy_fit(responses, table):
    """The recipe, with every model's predictions made at once and one product for many units."""
    rows = table.rows(np.arange(362))
    angle, curvature = np.radians(table.angle_deg[rows]), table.curvature[rows]
    mu_c, sd_c, mu_a, sd_a = (values[:, None, None] for values in apc.GRID.values())
    by_angle = (np.cos(angle - np.radians(mu_a[:, None])) - 1) / np.radians(sd_a)
    by_curvature = -((curvature - mu_c[:, None]) ** 2) / (2 * sd_c**2)
    terms = by_curvature.reshape(256, 362, -1)
    exponents = np.concatenate([(by_angle.reshape(terms.shape) + x).max(axis=2) for x in terms])
    models = np.exp(exponents - exponents.max(axis=1, keepdims=True)).astype(np.float32)
    x, y = (v - v.mean(axis=1, keepdims=True) for v in (models, responses.T))
    x, y = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (x, y))
    return np.concatenate([(y[i : i + 512] @ x.T).max(axis=1) for i in range(0, len(y), 512)])


def fit():
    responses = np.random.default_rng(0).normal(size=(362, sized(10_472, 8))).astype(np.float32)
    table, answers = descriptors.from_outlines(), {}
    contenders = {
        "ours": lambda: answers.update(ours=apc.fit(responses, table, folds=0).r),
        "NumPy": lambda: answers.update(theirs=_numpy_fit(responses, table)),
    }
    seconds = in_turns(contenders, 1)
    agree([answers["ours"]], [answers["theirs"]])
    both = in_turns({"ours, cross-validated too": lambda: apc.fit(responses, table)}, 1)
    row("APC fit of 10,472 units", seconds, None, 10_472, both)


def rows(work):
    net, _ = setup(work, 1)
    sweep(net)
    fit()
