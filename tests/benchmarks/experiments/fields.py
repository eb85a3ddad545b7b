"""Recording the bars on conv1 to conv5, drawing included, beside NumPy and OpenVINO.

Both sides take the same sample of each layer's stimuli, since the peer needs minutes for them all.
"""

import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx

import alexnet_np
from alexnet_np.kernels import threads
from analysis.fields import FieldMapping
from tests.support import Showing

from .. import peers
from ..rows import agree, on_its_field, row
from ..workloads import in_turns

LAYERS = "conv1", "conv2", "conv3", "conv4", "conv5"
BATCH = 32


def grey_field(net, layer):
    """A graph of one grey channel, for the centre unit alone; and the side of its field."""
    field, (first, *rest) = on_its_field(net, layer)
    first = dataclasses.replace(first, weights=first.weights.sum(axis=1, keepdims=True))
    side = field.stop - field.start
    graph = onnx.load_from_string(peers.onnx_graph([first, *rest], [layer], side))
    graph.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 1
    return graph.SerializeToString(), side


def script(net, blocks, drawer):
    """A thread for each core draws a block on the field alone, and runs it on its own stream."""
    import openvino as ov

    settings = {"NUM_STREAMS": peers.cores(), "INFERENCE_NUM_THREADS": peers.cores()}
    settings["INFERENCE_PRECISION_HINT"] = "f32"
    core, compiled, draw, own = ov.Core(), {}, {}, threading.local()
    for layer in LAYERS:
        graph, side = grey_field(net, layer)
        model = core.read_model(graph)
        model.reshape([BATCH, 1, side, side])
        compiled[layer], draw[layer] = core.compile_model(model, "CPU", settings), drawer(side)

    def record(block):
        (layer,), found = block.layers, []
        if layer not in vars(own):
            batch = np.zeros(list(compiled[layer].input().shape), np.float32)
            vars(own)[layer] = compiled[layer].create_infer_request(), batch
        request, batch = vars(own)[layer]
        for start in block.shown[::BATCH]:
            part = slice(start, min(start + BATCH, block.shown.stop))
            images = batch[: part.stop - start, 0]
            draw[layer](images, **{name: v[part] for name, v in block.stimuli.labels.items()})
            found.append(request.infer([batch], share_inputs=True)[0][: len(images), :, 0, 0])
        return np.concatenate(found)

    pool = ThreadPoolExecutor(peers.cores())
    return lambda: list(pool.map(record, blocks))


def sweep_row(job, net, blocks, drawer):
    def ours():
        return list(threads.stream(Showing.responses, blocks))

    theirs, sides = script(net, blocks, drawer), []
    for run in ours, theirs:
        found = list(zip(blocks, run(), strict=True))
        sides.append([np.concatenate([r for b, r in found if x in b.layers]) for x in LAYERS])
    agree(*sides)
    seconds = in_turns({"ours": ours, "NumPy, OpenVINO on grey fields": theirs}, 3)
    row(job, seconds, 3, sum(len(block.shown) for block in blocks))


def bar_drawer(side):
    """Each bar is worked out only in its own box."""
    places = np.arange(side, dtype=np.float32) - side // 2

    def box(centre, reach):
        return slice(*np.searchsorted(places, [centre - reach, centre + reach]))

    def overlap(distance, extent, pixel):
        covered = ((extent + pixel) / 2 - abs(distance)) / pixel
        return np.minimum(np.maximum(covered, 0), min(1, extent / pixel))

    def draw(out, polarity, length, y, x, width, orientation_deg):
        out[...] = -100 * polarity[:, None, None]
        angle = np.radians(orientation_deg)
        bars = np.transpose([polarity, length, y, x, width, np.cos(angle), np.sin(angle)]).tolist()
        for image, (sign, long, up, right, wide, cos, sin) in zip(out, bars, strict=True):
            rows = box(-up, (long * abs(sin) + wide * abs(cos)) / 2 + 1)
            columns = box(right, (long * abs(cos) + wide * abs(sin)) / 2 + 1)
            dy, dx = -places[rows, None] - up, places[columns] - right
            pixel = max(abs(cos), abs(sin))
            along = overlap(dx * cos + dy * sin, long, pixel)
            image[rows, columns] += 200 * sign * along * overlap(dy * cos - dx * sin, wide, pixel)

    return draw


def rows(work):
    net = alexnet_np.load(work / "net.caffemodel")
    job = FieldMapping(net, LAYERS)
    bars = [Showing.of(block) for block in job.blocks if block.name[1] == "bars"]
    sweep_row("bars on conv1 to conv5, every 13th block", net, bars[::13], bar_drawer)
