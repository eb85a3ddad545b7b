"""``make bench``: every job beside its peers, on the same weights, inputs and cores.

``make bench ROWS="forward blur"`` runs some rows. ``IMAGES=50000`` sizes the scan.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import weights
from tests import caffemodels

from . import stacks
from .experiments import EXPERIMENTS
from .workloads import OURS, call, in_turns, jpegs, one_core

ROWS = (
    "forward",
    "one_core",
    "small",
    "maps",
    "avx2",
    "vgg16",
    "resnet18",
    "resnet50",
    "trained",
    "scan",
    "scan_resnet18",
    "blur",
    "blur_resnet18",
    "record",
    "stacks",
    "checksums",
    "deconv",
    "gradient",
    "c2",
    *EXPERIMENTS,
    "classify",
    "others",
    "start",
)
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
# Otherwise NumPy's temporaries are fresh pages each time, which can triple its time.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
ENVIRONMENTS = {"avx2": AVX2} | dict.fromkeys(["c2", "gradient", "synthesis"], KEEP_MEMORY)


def speed(seconds, count):
    return (
        f"{count / seconds:,.{0 if count / seconds > 20 else 1}f}/s"
        if count
        else f"{seconds:.2f} s"
    )


def start(work):
    """Yields (what, seconds, limit)."""
    yield "`--help`", in_turns({0: lambda: call(*OURS, "--help")}, 5)[0], 0.5
    command = (
        *OURS,
        "classify",
        min((work / "jpegs").iterdir()),
        "--weights",
        work / "net.caffemodel",
    )

    def cold():
        assert "Compiling" in call(*command, ALEXNET_NP_CACHE=str(work / "cold")).stderr

    yield "`classify` with a cold cache", in_turns({0: cold}, 1)[0], 15


def main(chosen):
    if unknown := set(chosen) - set(ROWS):
        sys.exit(f"no row {unknown.pop()!r}; there are {', '.join(ROWS)}")
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # they would slow the peers
        os.environ.pop(name, None)
    os.environ["ALEXNET_NP_OFFLINE"] = "1"
    print(
        "| job | ours | fastest peer | its speed | ratio | bar | other peers |\n"
        + "| --- " * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        caffemodels.write(weights.untrained(), work / "net.caffemodel", legacy=True)
        jpegs(work / "jpegs", int(os.environ.get("IMAGES") or 6400))
        for name in chosen:
            for what, seconds, limit in start(work) if name == "start" else ():
                print(
                    f"| {what} | {seconds:.2f} s | | | | {limit}"
                    f" s{'' if seconds < limit else ', MISSED'} | |"
                )
            if name == "stacks":
                for cells in stacks.rows(work):
                    print("| " + " | ".join(cells) + " |", flush=True)
            if name in ("start", "stacks"):
                continue
            with one_core() if name in ("one_core", "c2") else contextlib.nullcontext():
                done = call(
                    sys.executable,
                    "-m",
                    "tests.benchmarks.rows",
                    name,
                    work,
                    **ENVIRONMENTS.get(name, {}),
                )
            for job, ours, peer, theirs, bar, count, others in map(
                json.loads, done.stdout.splitlines()
            ):
                verdict = f"{bar}x{'' if theirs / ours >= bar else ', MISSED'}" if bar else ""
                rest = "; ".join(f"{other} {rate:,.0f}" for other, rate in others.items())
                cells = (
                    job,
                    speed(ours, count),
                    peer,
                    speed(theirs, count),
                    f"{theirs / ours:.2f}x",
                    verdict,
                    rest,
                )
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ROWS)
