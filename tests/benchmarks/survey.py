"""``make bench-survey``: every command and public function, by its distance from what it needs.

Each is timed once on a small input and once on a large one, on one core. ``ROWS="fields hmax.*"``
runs some rows. The tables are in ``surveyed/``, and ``needs.py`` there has the rules.
Three rows read resnet18 and vgg16, which must have been fetched. The run with no command is
other rows in turn, and takes minutes, so it is timed only if it is named: ``ROWS="no*"``.

The distance is CPU time over need, on the worse input. Both get 0.1 s more, so that a few
milliseconds lost do not rank above seconds. An experiment needs whatever time it spends inside the
model, so a stimulus that it need not have shown goes unnoticed here.
"""

import contextlib
import fnmatch
import importlib
import inspect
import io
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import alexnet_np
import hmax
from analysis.cli import parser

from .surveyed import commands, needs
from .surveyed.commands import COMMANDS
from .surveyed.functions import FUNCTIONS, UNTIMED
from .surveyed.inputs import Inputs
from .workloads import TINY, one_core

PACKAGES = "alexnet_np", "analysis", "hmax", "stimuli", "weights"


class Timing(NamedTuple):
    cpu: float
    wall: float
    need: float

    @property
    def distance(self):
        return (self.cpu + 0.1) / (self.need + 0.1)

    def __str__(self):
        return " | ".join(f"{seconds:.3f}" for seconds in self)


def public_names(module):
    """Its functions, classes and methods, and those of the modules that it offers."""
    own = [n for n, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", [n for n in own if not n.startswith("_")]):
        thing, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(thing):
            yield from public_names(thing)
        elif inspect.isclass(thing):
            if issubclass(thing, Exception) or not hasattr(module, "__all__"):
                continue
            yield path
            for word, method in inspect.getmembers(thing):
                is_ours = getattr(method, "__module__", "") or ""
                is_public = not word.startswith("_") or word in ("__call__", "__getitem__")
                if inspect.isroutine(method) and is_public and is_ours.startswith(PACKAGES):
                    yield f"{path}.{word}"
        elif callable(thing):
            yield path


def uncovered():
    """The commands and public names that the tables leave out."""
    names = {name for p in PACKAGES for name in public_names(importlib.import_module(p))}
    names |= set(parser._grammar()[1]) - {"export"}
    names |= {f"export {e.exports}" for e in parser.registry.EXPERIMENTS if e.exports}
    for pattern in " ".join(UNTIMED.values()).split():
        names -= set(fnmatch.filter(names, pattern))
    return sorted(names - set(COMMANDS) - set(FUNCTIONS))


def warm_up(inputs):
    """Compile the kernels, which no row should pay for."""
    net, x = inputs.net, inputs.batch
    net.extremes(x), net.record(x), net.gradient(x, "conv2", 0), net.deconv(x[0], "conv2", 0)
    net.preprocess(inputs.photograph), hmax.c2(inputs.grey)


def timed(run):
    cpu, wall = needs.cpu(), time.perf_counter()
    returned = run()
    return returned, needs.cpu() - cpu, time.perf_counter() - wall


def time_row(name, inputs, meter):
    if name in COMMANDS:
        need, cpu, wall = timed(commands.prepare(inputs, COMMANDS[name]))
        return Timing(cpu, wall, need())
    shutil.rmtree(inputs.work / "new", ignore_errors=True)
    row = FUNCTIONS[name]
    run, meter.seconds = row.call(inputs), 0
    returned, cpu, wall = timed(run)
    need = needs.copy(returned) + row.more(inputs, returned) + row.shows_stimuli * meter.seconds
    return Timing(cpu, wall, need)


def survey(names, work):
    """Each row's timings, and the error of each row that failed."""
    both, meter = [Inputs(work, large) for large in (False, True)], needs.Meter()
    found, failed = {}, {}
    warm_up(both[0])
    for name in names:
        has_large = not TINY and (name in FUNCTIONS or COMMANDS[name].large is not None)
        try:
            with (
                contextlib.redirect_stdout(said := io.StringIO()),
                contextlib.redirect_stderr(said),
            ):
                found[name] = [time_row(name, inputs, meter) for inputs in both[: 1 + has_large]]
        except Exception as error:  # one broken row should not cost the others
            failed[name] = f"{type(error).__name__}: {str(error).strip()[-300:]}"
        print(name, *found.get(name, ["failed"]), sep=" | ", file=sys.stderr)
    return found, failed


def main(patterns):
    rows = [*COMMANDS, *FUNCTIONS]
    if missing := uncovered():
        sys.exit(f"the survey lacks {', '.join(missing)}")
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(rows, pattern)]:
        sys.exit(f"no row {unknown[0]!r}; there are {', '.join(rows)}")
    chosen = [row for row in rows if any(fnmatch.fnmatch(row, pattern) for pattern in patterns)]
    chosen = chosen or [row for row in rows if row != "no command"]
    os.environ["ALEXNET_NP_OFFLINE"] = "1"
    alexnet_np.set_threads(1)
    with tempfile.TemporaryDirectory() as work, one_core(), threadpool_limits(1):
        found, failed = survey(chosen, Path(work))
    distances = {name: max(timing.distance for timing in found[name]) for name in found}
    print("| row | distance | small: CPU s | wall | need | large: CPU s | wall | need |")
    print("| --- " * 8 + "|")
    for name in sorted(found, key=distances.get, reverse=True):
        print(f"| `{name}`", f"{distances[name]:.1f}", *found[name], sep=" | ", end=" |\n")
    if failed:
        sys.exit("\n".join(f"`{name}` failed. {error}" for name, error in failed.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
