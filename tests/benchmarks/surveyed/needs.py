"""What work needs. Each function gives seconds, at a speed measured in the same run.

``python -m tests.benchmarks.surveyed.needs COMMAND ...`` runs a command, and then prints the
seconds that it spent inside the model.
"""

import atexit
import dataclasses
import functools
import hashlib
import io
import os
import sys
import time
from pathlib import Path


def cpu():
    """The CPU seconds of this process, and of its children that have ended."""
    import resource

    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best(run, turns=3):
    taken = []
    for _ in range(turns):
        start = cpu()
        run()
        taken.append(cpu() - start)
    return min(taken)


class Meter:
    """The CPU seconds spent inside the models' own methods, on one thread."""

    def __init__(self):
        import hmax
        from alexnet_np import Network
        from alexnet_np.ascent import Ascent
        from alexnet_np.baseline import Baseline

        self.seconds, self._inside = 0.0, False
        for owner, names in (
            (Network, ["forward", "record", "extremes", "gradients", "deconv_patches", "baseline"]),
            (Ascent, ["__call__"]),
            (Baseline, ["effects"]),
            (hmax.HMAX, ["forward", "record"]),
        ):
            for name in names:
                setattr(owner, name, self._metered(getattr(owner, name)))

    def _metered(self, method):
        @functools.wraps(method)
        def run(*arguments, **keywords):
            if self._inside:
                return method(*arguments, **keywords)
            self._inside, start = True, time.thread_time()
            try:
                return method(*arguments, **keywords)
            finally:
                self._inside = False
                self.seconds += time.thread_time() - start

        return run


@functools.cache
def _unit(work):
    """The seconds for one byte, multiply-add, pixel and so on."""
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    values = rng.random((1024, 1024), np.float32)
    if work in ("decode", "encode"):
        picture = Image.fromarray(np.uint8(255 * values[:40, :40])).resize((1024, 1024))
        jpeg = io.BytesIO()
        picture.convert("RGB").save(jpeg, "JPEG", quality=95)
    if work == "copy":
        values = np.tile(values, (16, 1))
    run, count = {
        "copy": (values.copy, values.nbytes),
        "hash": (lambda: hashlib.sha256(values), values.nbytes),
        "multiply": (lambda: values @ values, 1024**3),
        "random": (lambda: rng.standard_normal(values.shape, np.float32), values.size),
        "text": (lambda: [f"{value:.6g}" for value in values[:64].ravel().tolist()], 64 * 1024),
        "decode": (lambda: Image.open(jpeg).load(), values.size),
        "encode": (lambda: picture.save(io.BytesIO(), "PNG", compress_level=1), values.size),
    }[work]
    return best(run) / count


def size_of(thing):
    """The bytes of an array, a result, a file, a folder or a collection. A number is itself."""
    if isinstance(thing, int):
        return thing
    if isinstance(thing, Path):
        return sum(map(size_of, thing.iterdir())) if thing.is_dir() else thing.stat().st_size
    if hasattr(thing, "nbytes"):
        return thing.nbytes
    if dataclasses.is_dataclass(thing):
        thing = vars(thing)
    if isinstance(thing, dict):
        thing = list(thing.values())
    if isinstance(thing, (list, tuple)):
        return sum(map(size_of, thing))
    return len(thing) if isinstance(thing, (bytes, str)) else 0


def copy(*things):
    """Their bytes, copied to fresh memory."""
    return size_of(things) * _unit("copy")


def checked(*things):
    """Their bytes, read or written under a checksum."""
    return copy(*things) + size_of(things) * _unit("hash")


def multiply(count):
    """Multiply-adds, as in a large float32 matrix product."""
    return count * _unit("multiply")


def apc_search(units):
    """Each unit's product with every APC model, over the 362 shapes."""
    return multiply(units * 65_536 * 362)


def random(count):
    return count * _unit("random")


def text(count):
    """Numbers, turned into text or back."""
    return count * _unit("text")


def decode(pixels):
    """By Pillow, from a JPEG."""
    return pixels * _unit("decode")


def encode(pixels):
    """By Pillow, as a grey PNG at its quickest compression."""
    return pixels * _unit("encode")


def listing(count):
    """Asking the size of files."""
    return count * best(lambda: [os.stat(__file__) for _ in range(100)]) / 100


def layers(net, top, images, centre=False):
    """A network by direct convolution: its whole maps up to ``top``, or what the centre needs."""
    count = 0
    for layer in net.up_to(top):
        if hasattr(layer, "weights"):
            side = net.map_size(layer.name)[0] if net.has_map(layer.name) else 1
            if centre and net.has_map(top):
                own, whole = net.receptive_field(layer.name), net.receptive_field(top)
                side = min(side, (whole.size - own.size) // own.stride + 1)
            count += layer.weights.size * side**2
    return multiply(count * images)


@functools.cache
def start(*modules):
    """Python's own start, with these imports."""
    from ..workloads import call

    return best(lambda: call(sys.executable, "-c", f"import {', '.join(['os', *modules])}"), 2)


@functools.cache
def panel():
    from matplotlib.figure import Figure

    def draw():
        figure = Figure()
        figure.subplots().plot(range(100))
        figure.savefig(io.BytesIO())

    return best(draw)


def figure(drawn):
    """As many of matplotlib's plainest plots as the figure has panels, up to four."""
    return min(4, len(drawn.axes)) * panel()


if __name__ == "__main__":
    from alexnet_np.run import main

    meter = Meter()
    atexit.register(lambda: print(meter.seconds))
    main()
