"""Drawing and recording the paperclips, beside what a lab would write."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from alexnet_np.kernels import threads
from analysis.paperclips import PaperclipStudy
from stimuli.paperclips import displays, wire

from .. import engines
from ..rows import agree, row, setup
from ..workloads import in_turns, sized
from .curvature import cropped_graph

LAYERS, BATCH = sized(["conv2", "conv3", "conv4", "conv5"], ["conv2"]), 32


def _draw(wires, display, image):
    """In the field alone, and for each segment only the box around it."""
    side, degree = len(image), len(image) / 5
    reach, turn = (3 / 32 * degree + 1) / 2, np.radians(display["rotation_deg"])
    image[...] = 0
    for sign, clip in (1, display["clip"]), (-1, display["second_clip"]):
        if clip < 0:
            continue
        x, y, z = wires[clip].T * (2 * 2 ** display["octaves"] - 3 / 32)
        across = x * np.cos(turn) + z * np.sin(turn) + sign * display["x_deg"]
        corners = (side - 1) / 2 * (1 + 1j) + degree * (
            -(y + sign * display["y_deg"]) + 1j * across
        )
        for a, b in itertools.pairwise(corners.tolist()):
            top, left = (
                max(0, int(min(ends) - reach)) for ends in ((a.real, b.real), (a.imag, b.imag))
            )
            bottom, right = (
                max(0, int(max(ends) + reach) + 1) for ends in ((a.real, b.real), (a.imag, b.imag))
            )
            box = image[top:bottom, left:right]
            rows, columns = np.arange(box.shape[0]) + top, np.arange(box.shape[1]) + left
            offset = (rows[:, None] + (1j * columns - a)).astype(np.complex64)
            distance = abs(offset - (offset / (b - a)).real.clip(0, 1) * (b - a))
            np.maximum(box, 128 * (reach - distance).clip(0, 1), out=box)
    if (tiles := display["tiles"]) > 1:
        random, count = np.random.default_rng([0, display["clip"], tiles]), round(tiles**0.5)
        while ((order := random.permutation(tiles)) == np.arange(tiles)).any():
            pass
        size = int(np.ceil(2 * degree / count))
        first = int(np.ceil((side - 1 - count * size) / 2))
        square = image[first : first + count * size, first : first + count * size]
        pieces = square.reshape(count, size, count, size).swapaxes(1, 2)
        pieces[...] = pieces.reshape(tiles, size, size)[order].reshape(pieces.shape)


def _script(runs):
    labels, found = displays(), []
    shown = [dict(zip(labels, x, strict=True)) for x in zip(*labels.values(), strict=True)]
    draw = functools.partial(_draw, [wire(0, clip) for clip in range(81)])
    with ThreadPoolExecutor(engines.cores()) as pool:
        for field, run in runs.items():
            batch, responses = np.zeros((BATCH, 1, field, field), np.float32), []
            for start in range(0, len(shown), BATCH):
                count = len(list(pool.map(draw, shown[start : start + BATCH], batch[:, 0])))
                responses.append(run(batch)[0].reshape(BATCH, -1)[:count].copy())
            found.append(np.concatenate(responses))
    return found


def rows(work):
    net, _ = setup(work, 1)

    def ours():
        study = PaperclipStudy(net, LAYERS)
        parts = list(threads.stream(lambda block: block.measure()[0], study.blocks))
        return [np.concatenate(parts[part]) for part in threads.split(len(parts), len(LAYERS))]

    names, runs = {}, {}
    for layer in LAYERS:
        field = net.receptive_field(layer).size
        names[layer], runs[field] = engines.fastest(
            cropped_graph(net, [layer], field, field), BATCH
        )
    others = {f"NumPy, {engines.named(names.values())}": functools.partial(_script, runs)}
    expected = ours()
    for name, run in others.items():
        agree(expected, run(), engines.tolerance(name))
    count = sum(map(len, expected))
    job = "`paperclips`, drawn and recorded, conv2 to conv5"
    row(job, in_turns({"ours": ours, **others}, 2), 3, count)
