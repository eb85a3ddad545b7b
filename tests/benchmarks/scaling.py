"""``make bench-scaling``: what decides how far threads carry a job on a node of many cores.

``ROWS="scan blur"`` runs some rows. ``ARGS="--seconds 3 --lines 20"`` samples each for less long,
and prints the lines that hold the GIL most. py-spy must be allowed to attach to a process: as root,
or where ``kernel.yama.ptrace_scope`` is 0.
"""

import argparse
import collections
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from alexnet_np.kernels import allocation

from .workloads import OURS, call, jpegs, measured, sized

#: Each row's command, on the untrained CaffeNet, and the most of its time that may hold the GIL.
JOBS = {
    "scan": ("scan jpegs", 2.5),
    "record": ("record jpegs", 2.5),
    "record_array": ("record stack.npy", 2.5),
    "record_conv2": ("record jpegs --layers conv2", None),
    "forward": ("forward", 2.5),
    "blur": ("blur", 4),
    "robustness": ("robustness", 4),
    "modulation": ("modulation", 4),
    "boundary": ("boundary", 4),
    "hmax": ("hmax", 4),
    "fields": ("fields", 4),
    "gratings": ("gratings", 4),
    "curvature": ("curvature", 4),
    "paperclips": ("paperclips", 4),
    "lesion": ("lesion jpegs --units conv2:6,58", 4),
    "synthesise": ("synthesise --layers conv2", 4),
}
#: Jobs of about a minute on one thread.
LONG = sized(["hmax --sets 1200", "fields --weights resnet18 --layers res4b"], ["hmax --sets 4"])
ROWS = *JOBS, "memory", "speedup", "processes"
RATE = 1000  # samples a second
MOST_MEMORY = 3200  # MB, on 64 threads
ROOT = Path(__file__).resolve().parents[2]
#: Start-up that comes late: a kernel's first call, or an import within a function.
LATE_START = re.compile(r"numba/core/|importlib\._bootstrap")


def write_inputs(work, command):
    if ("jpegs" in command or "stack" in command) and not (work / "jpegs").exists():
        jpegs(work / "jpegs", sized(200 if "lesion" in command else 6400, 100), distinct=100)
    if "stack" in command:
        files = sorted((work / "jpegs").iterdir())[:100]
        frames = [np.asarray(Image.open(file).resize((227, 227))) for file in files]
        np.save(work / "stack.npy", np.tile(frames, (10, 1, 1, 1)))


@contextlib.contextmanager
def working(work, command, threads):
    """A process that has started up, and does the command's steady work until it is killed."""
    work = work / ("few" if "lesion" in command else "many")
    work.mkdir(exist_ok=True)
    write_inputs(work, command)
    words = sys.executable, "-m", "tests.benchmarks.steady", str(threads), *command.split()
    with (
        tempfile.TemporaryDirectory(dir=work) as out,
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            words, cwd=work, env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": out},
            stdout=subprocess.PIPE, stderr=log, text=True,
        ) as process,
    ):  # fmt: skip
        try:
            if process.stdout.readline():
                yield process
            if process.poll() is not None or not process.stdout.readline():
                log.seek(0)
                raise RuntimeError(log.read())
        finally:
            process.kill()


def clocks(process):
    """Seconds on the wall, and those for which the process's main thread has had a core."""
    nanoseconds = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
    return np.array([time.monotonic(), nanoseconds / 1e9])


def gil_samples(work, command, seconds):
    """The samples in which each stack held the GIL, all samples, and whether the work had a core.

    While it waits for one, every sample finds it at the same place.
    """
    with working(work, command, 1) as process:
        before = clocks(process)
        # py-spy takes rate x duration samples, however far it falls behind on a busy machine.
        report = call(
            Path(sys.executable).with_name("py-spy"), "record", "--gil", "--idle", "--nonblocking",
            "--rate", RATE, "--duration", seconds, "--format", "raw", "--output", work / "stacks",
            "--pid", process.pid,
        ).stdout  # fmt: skip
        wall, running = clocks(process) - before
    stacks, total = collections.Counter(), RATE * seconds
    for line in (work / "stacks").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        if LATE_START.search(stack):
            total -= int(count)
        else:
            stacks[stack] += int(count)
    # Only a stack that changes while it is read is lost, so its thread held the GIL.
    stacks["(stacks that changed as they were read)"] = int(re.findall(r"Errors: (\d+)", report)[0])
    return stacks, total, running > 0.85 * wall


def busiest_lines(stacks, total, count):
    """Each line with its caller."""
    lines = collections.Counter()
    for stack, samples in stacks.items():
        lines["  <  ".join(stack.split(";")[:-3:-1])] += samples
    return [f"    {n / total:6.2%}  {line}" for line, n in lines.most_common(count) if n]


def gil_row(work, name, seconds, lines):
    command, bar = JOBS[name]
    stacks, total, is_quiet = gil_samples(work, command, seconds)
    share = 100 * stacks.total() / total
    error = 100 * stacks.total() ** 0.5 / total
    text = f"{share:.1f}% ± {error:.1f}" if is_quiet else f"{share:.1f}%, UNSURE: a busy machine"
    show(f"`{command}` holds the GIL", text, share, bar, "%")
    for line in busiest_lines(stacks, total, lines):
        print(line, flush=True)


def memory_rows(work, counts):
    """Every thread gets two batches, so that all its buffers are in use."""
    peaks = {}
    os.environ["MALLOC_ARENA_MAX"] = "1024"  # glibc allows 8 a core, so a node's threads share none
    for threads in counts:
        images = jpegs(work / f"{threads} threads", sized(max(960, 96 * threads), 8), distinct=100)
        scan = "scan", images, "--weights", "untrained", "--threads", threads, "--overwrite"
        peak = peaks[threads] = measured(*OURS, *scan, "--out", work / "out")[1]
        bar = MOST_MEMORY if threads == 64 else None
        show(f"peak memory of `scan` on {threads} threads", f"{peak:,.0f} MB", peak, bar, " MB")
    if len(counts) > 1:
        fewer, more = sorted(counts)[-2:]
        each = (peaks[more] - peaks[fewer]) / (more - fewer)
        show("memory for each further thread", f"{each:.0f} MB")


def speed(work, command, threads, seconds):
    """Stimuli a second."""
    with working(work, command, threads) as process:
        deadline, marks = time.monotonic() + seconds, []
        while time.monotonic() < deadline or len(marks) < 2:
            marks.append(np.array(process.stdout.readline().split(), float))
    elapsed, stimuli = marks[-1] - marks[0]
    return stimuli / elapsed


def speedup_rows(work, seconds):
    cores = allocation.cores()
    for command in "scan jpegs", "record jpegs", "forward":
        one, every = (speed(work, command, threads, seconds) for threads in (1, cores))
        figures = f"{every / one:.2f}x: from {one:,.0f}/s to {every:,.0f}/s"
        show(f"speed-up of `{command}` on {cores} cores", figures)


def process_rows(work):
    """Whole commands, from their start to their merge."""
    cores = allocation.cores()
    for command in LONG:
        words = *OURS, *command.split(), "--no-figures", "--overwrite", "--out", work / command
        one, every = (measured(*words, *x)[0] for x in (["--threads", 1], ["--processes", cores]))
        figures = f"{one / every:.2f}x: from {one:.0f} s to {every:.0f} s"
        show(f"`{command}` in {cores} processes, against one thread", figures)


def show(what, text, value=None, bar=None, unit=""):
    verdict = f"{bar:,}{unit}{'' if value <= bar else ', MISSED'}" if bar else ""
    print(f"| {what} | {text} | {verdict} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument(
        "--seconds", type=int, default=sized(8, 1), help="of steady work, for each figure"
    )
    parser.add_argument("--lines", type=int, default=0, help="to print, of those with the GIL")
    parser.add_argument(
        "--threads", type=int, nargs="+", default=sized([2, 16, 64], [1, 2]), help="for memory"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row {unknown.pop()!r}; there are {', '.join(ROWS)}")
    os.environ["ALEXNET_NP_OFFLINE"] = "1"
    print("| what | measured | at most |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.rows or ROWS:
            if name == "memory":
                memory_rows(Path(folder), options.threads)
            elif name == "processes":
                process_rows(Path(folder))
            elif name == "speedup":
                speedup_rows(Path(folder), options.seconds)
            else:
                gil_row(Path(folder), name, options.seconds, options.lines)


if __name__ == "__main__":
    main()
