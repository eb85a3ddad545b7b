"""What the benchmarks run on, and how they time it."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import time

import numpy as np
from PIL import Image

from tests.caffemodels import SHARED

OURS = sys.executable, "-m", "alexnet_np.run"
#: With TINY=1, every benchmark runs once on a tiny input, to show only that it still works.
TINY = bool(os.environ.get("TINY"))


def sized(full, tiny):
    return tiny if TINY else full


def jpegs(folder, count, distinct=1000):
    """ImageNet-sized JPEGs: the photographs in ../shared if they are there, else 1/f noise."""
    folder.mkdir(exist_ok=True)
    photos, rng = sorted(SHARED.glob("photos/*.jpg")), np.random.default_rng(0)
    distinct = min(count, distinct)
    for number in range(distinct):
        if photos:
            image = Image.open(photos[number % len(photos)]).resize((500, 375), Image.LANCZOS)
        else:
            frequency = np.hypot(np.fft.fftfreq(375)[:, None], np.fft.rfftfreq(500)) + 0.01
            noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(3, 375, 500))) / frequency)
            image = Image.fromarray(
                np.uint8(np.clip(128 + 50 * noise / noise.std(), 0, 255)).transpose(1, 2, 0)
            )
        content = io.BytesIO()
        image.save(content, "JPEG", quality=95)
        first = folder / f"{number:06}.jpg"
        first.write_bytes(content.getvalue())
        for copy in range(number + distinct, count, distinct):
            os.link(first, folder / f"{copy:06}.jpg")
    return folder


def in_turns(contenders, turns, repeats=1):
    """The best seconds of each, taking turns. The pause lets a peer's spinning threads settle."""
    best = dict.fromkeys(contenders, np.inf)
    for _ in range(sized(turns, 1)):
        for name, run in contenders.items():
            time.sleep(sized(0.1, 0))
            for _ in range(sized(repeats, 1)):
                start = time.perf_counter()
                run()
                best[name] = min(best[name], time.perf_counter() - start)
    return best


def call(*command, fresh=None, **environment):
    """A whole process's output. The folder ``fresh`` is removed first."""
    if fresh:
        shutil.rmtree(fresh, ignore_errors=True)
    done = subprocess.run(
        list(map(str, command)), env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done


def measured(*command):
    """A whole process's seconds, and its peak resident memory in MB."""
    # Through a small parent: a child's peak starts from its parent's size.
    wrapper = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak = int(call(sys.executable, "-c", wrapper, *command).stdout.split()[-1]) * 1024 / 1e6
    return time.perf_counter() - start, peak


@contextlib.contextmanager
def one_core():
    """For processes started meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def disagreement(ours, theirs):
    """The largest difference, over the largest magnitude."""
    return max(
        float(abs(np.ravel(a) - np.ravel(b)).max() / abs(b).max())
        for a, b in zip(ours, theirs, strict=True)
    )
