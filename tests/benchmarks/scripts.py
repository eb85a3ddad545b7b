"""The peers of whole commands: what a lab would write in their place. Each saves its answer."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from . import engines, peers

MEAN = np.array([104.00699, 116.66877, 122.67891], np.float32)[:, None, None]


def read(path, out):
    from PIL import Image

    # An affine transform is Pillow's plain bilinear; its resize would anti-alias. It works on
    # floats here, because a trained ResNet turns rounding to 8 bits into errors of some percent.
    with Image.open(path) as image:
        size = out.shape[1:]
        scale = image.width / size[0], 0, 0, 0, image.height / size[1], 0
        for band, plane in zip(image.convert("RGB").split(), out[::-1], strict=True):
            plane[...] = band.convert("F").transform(size, Image.AFFINE, scale, Image.BILINEAR)
    out -= MEAN


def read_resized(path, out):
    """Faster, but anti-aliased: the timed peer, which is not held to our resize."""
    from PIL import Image

    with Image.open(path) as image:
        small = image.convert("RGB").resize(out.shape[1:], Image.BILINEAR)
    np.subtract(np.asarray(small).transpose(2, 0, 1)[::-1], MEAN, out=out)


def scan(engine, graph, folder, answer, mode, side, batch):
    side, batch = int(side), int(batch)
    run, files = engines.make(engine, graph, batch), sorted(Path(folder).iterdir())
    buffers = np.zeros((2, batch, 3, side, side), np.float32)
    reader, best = read if mode == "check" else read_resized, None

    def reduce(maps):
        flat = maps.reshape(*maps.shape[:2], -1)
        cells = np.array([flat.argmax(axis=2), flat.argmin(axis=2)])
        values = np.array([np.take_along_axis(flat, c[..., None], 2)[..., 0] for c in cells])
        return values * np.float32([1, -1])[:, None, None], cells

    with ThreadPoolExecutor(engines.cores()) as pool:

        def decode(start):
            return pool.map(reader, files[start : start + batch], buffers[start // batch % 2])

        coming = decode(0) if mode == "overlapped" else None
        for start in range(0, len(files), batch):
            count = len(list(coming or decode(start)))
            coming = coming and decode(start + batch)
            layers = [maps[:count] for maps in run(buffers[start // batch % 2])]
            values, cells = (
                np.concatenate(x, axis=2) for x in zip(*pool.map(reduce, layers), strict=True)
            )
            images = np.broadcast_to(np.arange(start, start + count)[:, None], cells.shape)
            found = [x.swapaxes(1, 2) for x in (values, cells, images)]
            if best is None:
                best = [np.zeros((*x.shape[:2], 10), x.dtype) for x in found]
                best[0][...] = -np.inf
            changed = found[0].max(axis=2) > best[0][..., -1]
            joined = [
                np.hstack([old[changed], new[changed]])
                for old, new in zip(best, found, strict=True)
            ]
            order = np.argsort(-joined[0], axis=1, kind="stable")[:, :10]
            for old, new in zip(best, joined, strict=True):
                old[changed] = np.take_along_axis(new, order, 1)
    np.save(answer, best[0])


def blur(answer, step, batch_size, side, *groups):
    """Each unit's maxima over every ``step``-th shape. Prints the seconds that those took.

    Each group of layers is three words: an engine, its graph, and the centre of the shapes.
    """
    from scipy.ndimage import gaussian_filter

    import stimuli

    step, batch_size, side = map(int, (step, batch_size, side))
    radii = dict(zip(stimuli.BLURS, (0, 4, 7, 13, 25, 49, 98), strict=True))
    batch, by_group, seconds = np.zeros((batch_size, 1, side, side), np.float32), [], 0

    def smooth(image, sd):
        return gaussian_filter(image, sd, mode="constant", radius=radii[sd])

    cover = {sd: smooth(np.ones((side, side), np.float32), sd) for sd in radii}

    def draw(task, out):
        out[...] = smooth(*task) / cover[task[1]]

    with ThreadPoolExecutor(engines.cores()) as pool:
        for engine, graph, centre in zip(*[iter(groups)] * 3, strict=True):
            run, maxima = engines.make(engine, graph, batch_size), []
            for size in 31, 155:
                shapes = stimuli.shape_set(size, [0], frame=side, centre=int(centre))[::step]
                tasks, responses = [(shape, sd) for sd in radii for shape in shapes], []
                seconds -= time.perf_counter()
                for start in range(0, len(tasks), batch_size):
                    count = len(list(pool.map(draw, tasks[start : start + batch_size], batch)))
                    found = [x.reshape(batch_size, -1) for x in run(batch)]
                    responses.append(np.hstack(found)[:count])
                seconds += time.perf_counter()
                maxima.append(np.concatenate(responses).reshape(7, len(shapes), -1).max(axis=1))
            by_group.append(maxima)
    np.save(answer, np.concatenate(by_group, axis=-1))
    print(seconds)


def classify(checkpoint, image):
    import torch

    x = np.empty((1, 3, 227, 227), np.float32)
    read(image, x[0])
    scores = dict(peers.torch_forward(torch.load(checkpoint, mmap=True), x, "fc8"))["fc8"][0]
    print(*scores.topk(5).indices.tolist())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
