"""What checksums cost `record --maps`: the command, beside itself with no hashing and no seal."""

import json
import resource
import sys

import numpy as np

import analysis

from .workloads import OURS, call, jpegs, sized

IMAGES, TURNS = sized((300, 5), (4, 1))
#: Checksums may add a tenth.
BAR = 0.91
_STUBBED = """
from alexnet_np import run
from analysis.results import checksums
checksums.of_bytes = lambda content: 0
checksums.seal = lambda file: None
run.main()
"""
# The stub imports NumPy before the command can pin BLAS's threads.
_PINNED = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def _cpu_seconds(*command, fresh):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    call(*command, "--out", fresh, fresh=fresh, **_PINNED)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def checksums(work):
    images = work / "mapped" if (work / "mapped").exists() else jpegs(work / "mapped", IMAGES)
    record = "record", images, "--maps", "--no-figures", "--weights", work / "net.caffemodel"
    programs = {"checked": OURS, "unchecked": (sys.executable, "-c", _STUBBED)}
    best = dict.fromkeys(programs, np.inf)
    for _ in range(TURNS):
        for name, program in programs.items():
            best[name] = min(best[name], _cpu_seconds(*program, *record, fresh=work / name))
    ours, theirs = (analysis.load(work / name / "responses.nc") for name in programs)
    assert ours["conv5"].equals(theirs["conv5"])
    job = f"`record --maps` command, {IMAGES} JPEGs, by CPU time"
    cells = job, best["checked"], "itself, with no checksums", best["unchecked"], BAR, IMAGES, {}
    print(json.dumps(cells), flush=True)
