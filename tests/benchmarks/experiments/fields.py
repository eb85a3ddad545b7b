"""Recording the bars on conv1 to conv5, drawing included, beside NumPy and an engine.

Both sides take the same sample of each layer's stimuli, since the peer needs minutes for them all.
"""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import alexnet_np
from alexnet_np.kernels import threads
from analysis.fields import FieldMapping
from analysis.running.placement import centre_of
from tests.support import Showing

from .. import engines, peers
from ..rows import agree, row
from ..workloads import in_turns, sized

LAYERS = sized(("conv1", "conv2", "conv3", "conv4", "conv5"), ("conv2",))


class OnFields:
    """For each layer, a copy for each core of the engine that is fastest on its grey field."""

    def __init__(self, net, layers, batch):
        self.net, self.batch, self.names, self._free = net, batch, [], {}
        for layer in layers:
            graph = peers.centre_graph(net, [layer], cropped=True)
            name, _ = engines.fastest(graph, batch, threads=1)
            self.names.append(name)
            self._free[layer] = queue.SimpleQueue()
            for _ in range(engines.cores()):
                self._free[layer].put(engines.make(name, engines.converted(name, graph), batch, 1))

    def script(self, blocks, drawer):
        """A thread for each core draws a block on the field alone, and runs it."""
        pixels = {layer: self.net.centre_plan(layer).image.rows for layer in self._free}
        draw = {x: drawer(at, centre_of(self.net, x) - at.start) for x, at in pixels.items()}

        def record(block):
            (layer,), found = block.layers, []
            run, side = self._free[layer].get(), len(pixels[layer])
            batch = np.zeros((self.batch, 1, side, side), np.float32)
            for start in block.shown[:: self.batch]:
                part = slice(start, min(start + self.batch, block.shown.stop))
                images = batch[: part.stop - start, 0]
                draw[layer](images, block.stimuli, part)
                found.append(run(batch)[0].reshape(self.batch, -1)[: len(images)].copy())
            self._free[layer].put(run)
            return np.concatenate(found)

        pool = ThreadPoolExecutor(engines.cores())
        return lambda: list(pool.map(record, blocks))

    def row(self, job, blocks, drawer, bar=3, turns=3):
        def ours():
            return list(threads.stream(Showing.responses, blocks))

        theirs, sides = self.script(blocks, drawer), []
        for run in ours, theirs:
            found = list(zip(blocks, run(), strict=True))
            by_layer = ([r for b, r in found if layer in b.layers] for layer in self._free)
            sides.append(list(map(np.concatenate, by_layer)))
        peer = f"NumPy, {engines.named(self.names)} on grey fields"
        agree(*sides, engines.tolerance(peer))
        seconds = in_turns({"ours": ours, peer: theirs}, turns)
        row(job, seconds, bar, sum(len(block.shown) for block in blocks))


def by_labels(draw):
    """A drawer's function, from one that takes the labels as keywords."""
    return lambda out, stimuli, part: draw(out, **{n: v[part] for n, v in stimuli.labels.items()})


def bar_drawer(pixels, middle):
    """Each bar is worked out only in its own box."""
    places = np.arange(len(pixels), dtype=np.float32) - middle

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

    return by_labels(draw)


def bars(net, layers):
    return [Showing.of(x) for x in FieldMapping(net, layers).blocks if x.name[1] == "bars"]


def rows(work):
    net = alexnet_np.load(work / "net.caffemodel")
    job = "bars on conv1 to conv5, every 13th block"
    OnFields(net, LAYERS, 32).row(job, bars(net, LAYERS)[::13], bar_drawer)
