"""``make bench``: every job beside its peers, on the same weights, inputs and cores.

``make bench ROWS="forward blur"`` runs some rows. With ``avx2:`` before a row's name, every side is
held to AVX2. ``IMAGES=50000`` sizes the scan.
"""

import contextlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from alexnet_np.kernels.vector import LANES
from tests import caffemodels

from . import architectures, stacks
from .experiments import EXPERIMENTS
from .workloads import OURS, TINY, call, in_turns, jpegs, one_core, sized

ROWS = (
    "forward",
    "one_core",
    "small",
    "maps",
    "vgg16",
    "resnet18",
    "resnet50",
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
#: The rows whose bars are set for AVX2. On a wider CPU they also run held to it.
BARRED = ("forward", *sized(("vgg16", "resnet18", "resnet50", "scan", "blur", "deep"), ()))
HELD = [f"avx2:{name}" for name in BARRED if LANES == 16]
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
# Otherwise NumPy's temporaries are fresh pages each time, which can triple its time.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
ENVIRONMENTS = dict.fromkeys(["c2", "gradient", "synthesis"], KEEP_MEMORY)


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


def machine():
    (cpu, *_) = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["a CPU"]
    widest = {16: "AVX-512", 8: "AVX2"}.get(LANES, "128-bit vectors")
    return (
        f"{len(os.sched_getaffinity(0))} cores of {cpu}. Every side may use {widest}, but MNN's"
        " wheel has no code for AVX-512. Rows that are held to AVX2 leave out ncnn and ONNX"
        " Runtime, which cannot be held.\n"
    )


def main(chosen):
    if unknown := {name.removeprefix("avx2:") for name in chosen} - set(ROWS):
        sys.exit(f"no row {unknown.pop()!r}; there are {', '.join(ROWS)}")
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # they would slow the peers
        os.environ.pop(name, None)
    os.environ["ALEXNET_NP_OFFLINE"] = "1"
    print(machine())
    print(
        "| job | ours | fastest peer | its speed | ratio | bar | other peers |\n"
        + "| --- " * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        work, os.environ["BENCH_WORK"] = Path(folder), folder
        caffemodels.write(architectures.caffenet(), work / "net.caffemodel", legacy=True)
        jpegs(work / "jpegs", int(os.environ.get("IMAGES") or sized(6400, 64)))
        for held, _, name in (name.rpartition(":") for name in chosen):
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
                    **ENVIRONMENTS.get(name, {}) | (AVX2 if held else {}),
                )
            lines = [
                line for line in done.stdout.splitlines() if line[:2] == '["'
            ]  # MNN prints too
            assert lines, f"{name} gave no row"
            for job, ours, peer, theirs, bar, count, others in map(json.loads, lines):
                bar = None if TINY else bar
                verdict = f"{bar}x{'' if theirs / ours >= bar else ', MISSED'}" if bar else ""
                rest = "; ".join(f"{other} {rate:,.0f}" for other, rate in others.items())
                cells = (
                    f"{job}, held to AVX2" if held else job,
                    speed(ours, count),
                    peer,
                    speed(theirs, count),
                    f"{theirs / ours:.2f}x",
                    verdict,
                    rest,
                )
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*ROWS, *HELD])
