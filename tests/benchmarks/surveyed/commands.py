"""Every command, as a whole process. Figures have rows of their own, so these draw none."""

import shutil
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from analysis import registry

from ..workloads import OURS, call
from . import needs

METERED = sys.executable, "-m", needs.__name__
_JOB = "--weights {file} --out {results} --no-figures"


class Command(NamedTuple):
    """``words`` and then ``small`` or ``large``, in which {name} is that attribute of the inputs.

    It needs Python's start with its libraries, its time inside the model, and a checksum of the
    weights and of what it writes; and ``more``. It reads the results ``after``.
    """

    words: str
    small: str = ""
    large: str | None = ""
    more: Callable = lambda inputs: 0
    after: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ("numba", "xarray")


def job(name, small, large, more=lambda inputs: 0):
    return Command(f"{name} {_JOB}", small, large, more)


def anew(words, small="", large="", more=lambda inputs: 0):
    """For a result that no other row reads."""
    return Command(f"{words} --out {{work}}/new --no-figures", small, large, more)


def export(name, small, large, after=()):
    def encoding(inputs):
        files = list((inputs.work / "new").rglob("*.png"))
        return needs.encode(len(files) * np.asarray(Image.open(files[0])).size)

    libraries = "xarray" if after else "numpy", "PIL.Image"
    return Command(f"export {name} {{work}}/new", small, large, encoding, after, libraries)


def decoding(inputs):
    return needs.decode(inputs.pixels)


def drawing(panels):
    return lambda inputs: needs.start("matplotlib.figure") + panels(inputs) * needs.panel()


_THREE = "blur", "boundary", "scan"
_SHARDS = "record {folder} --weights {file} --layers conv1 --no-figures"
COMMANDS = {
    "--help": Command("--help", large=None, libraries=()),
    "blur": job("blur", "--size 41 --layers conv2", "--size 31 90 --layers conv2 conv3"),
    "blur --colours": Command(
        f"blur --colours {_JOB}",
        "--size 41 --layers conv2",
        "--size 31 90 --layers conv2 conv3",
        after=("blur",),
    ),
    "robustness": job("robustness", "--size 25 --layers conv2", "--size 60 --layers conv2 conv3"),
    "modulation": job(
        "modulation",
        "--size 25 --layers conv2",
        "--size 60 --layers conv2 fc8",
        lambda c: 5 * needs.apc_search(c(256, 1256)),  # once whole, and without each fifth
    ),
    "scan": job("scan", "{folder} --top 3", "{folder} --top 60 --layers conv2 conv3 fc7", decoding),
    "boundary": job(
        "boundary",
        "--layers conv2 --directions 4 --textures 8",
        "--layers conv2 conv3 --directions 8 --textures 24",
    ),
    "hmax": Command("hmax --out {results} --no-figures", "--sets 2", "--sets 30 --afferents 90"),
    "fields": job("fields", "--layers conv1 --orientations 2", "--layers conv3 --orientations 4"),
    "gratings": job("gratings", "--layers conv1", "--layers conv2"),
    "curvature": job(
        "curvature",
        "--layers conv1",
        "--layers conv2 conv3",
        lambda c: 2 * needs.apc_search(c(96, 640)),
    ),
    "paperclips": Command("paperclips --out {results} --no-figures", "", "--seeds 1 2"),
    "lesion": job(
        "lesion",
        "{folder} --units conv1:3 --layers conv2 --random 2",
        "{folder} --units conv5:0,1,2,3 --random 4",
        decoding,
    ),
    "neurons": job(
        "neurons",
        "{recordings} --stimuli shapes --layers conv1",
        "{recordings} --stimuli shapes --layers conv2 conv3",
        lambda c: needs.text(c(3, 40) * 3 * 1448 * 6) + 5 * needs.apc_search(c(3, 40)),
    ),
    "synthesise": job("synthesise", "conv1:5 --steps 10", "conv2:0-99 conv3:0-19 --steps 40"),
    "shortlist": job(
        "shortlist",
        "--layers conv2 --directions 4 --textures 8 --count 4",
        "--layers conv2 conv3 --directions 8 --textures 24 --count 30",
    ),
    "record": job(
        "record", "{folder} --layers conv1", "{folder} --layers conv3 fc6 --csv", decoding
    ),
    "neurons on images": anew(
        "neurons {rates} --stimuli {archive} --recorded-axes NS --weights {file}",
        "--layers conv1",
        "--layers conv1 conv2 conv5",
        # The images' inner products in each layer, at three widths of smoothing.
        lambda c: needs.multiply(3 * c(40, 600) ** 2 * c(290_000, 520_000) / 2),
    ),
    "record on a twin": anew("record {archive} --weights {twin}"),
    "scan on a twin": anew("scan {folder} --weights {twin}", more=decoding),
    "synthesise on a twin": anew("synthesise --weights {twin}", "--steps 4", "--steps 40"),
    "fields on a twin": anew(
        "fields --weights {twin} --orientations 1 --widths 0.5", "--lengths 1", "--lengths 0.25"
    ),
    "--controls": anew(
        "blur --size 21 --layers conv2 --weights {file}", "--controls 1", "--controls 10"
    ),
    "--layer-controls": anew(
        "blur --size 21 --layers conv2 --weights {file}",
        "--layer-controls 2",
        "--layer-controls 90",
    ),
    # The children's time in the model is not metered, so this is the start and the merge.
    "--processes": anew("hmax --sets 64", "--processes 2", "--processes 8"),
    "compare on fits": anew("compare {fits[0]} {fits[1]}"),
    "classify": Command(
        "classify --weights untrained",
        "{photograph}",
        "{folder}",
        lambda c: needs.random(61e6) + c(0, decoding(c)),
        libraries=("numba",),
    ),
    "compare": Command("compare {results} --out {results} --no-figures", after=_THREE),
    "circuit": Command(
        "circuit {results}",
        "conv2:9",
        "conv3:1 conv3:2 conv3:3",
        drawing(lambda c: c(4, 12)),
        _THREE,
    ),
    "show": Command(
        "show {results}", "conv2:9", "conv3:1 conv3:2", drawing(lambda c: c(12, 24)), _THREE
    ),
    "report": Command("report {results}", "--pictures none", "--pictures conv2", after=_THREE),
    "report --measures": Command(
        "report {results} --pictures none --measures {measures}", after=("blur",)
    ),
    "report on a fit": Command("report {fits[1]}", more=drawing(lambda c: 12)),
    "submit": Command(
        "submit --dry-run",
        f"--shards 2 {_SHARDS} --out {{work}}/new",
        f"--shards 100 {_SHARDS} --out {{work}}/new",
        libraries=("numpy",),
    ),
    "status": Command("status {work}/shards", after=("shards",), libraries=("numpy",)),
    "merge": Command("merge {work}/shards --no-figures", after=("shards",), libraries=("xarray",)),
    "fetch": Command("fetch", "resnet18", "vgg16", lambda c: needs.checked(c.published), (), ()),
    "export shapes": export("shapes", "--blurs 3", "--size 120 --blurs 0 3 9 --foreground red"),
    "export boundary": export(
        "boundary", "--directions 4 --textures 2", "--directions 8 --textures 4"
    ),
    "export displays": export("displays", "--frame 227", "--frame 227 --tile 200 --bits 16"),
    "export bars": export(
        "bars",
        "--field 11 --orientations 2 --widths 0.5 --lengths 0.75",
        "--field 99 --orientations 2",
    ),
    "export gratings": export(
        "gratings",
        "--frequencies 0.1 --phases 0",
        "--field 150 --gamma 2.2 --phases 0 --frequencies 0.02 0.1 0.3",
    ),
    "export silhouettes": export("silhouettes", "", "--size 90 --shifts -8 0 8 --aperture soft"),
    "export paperclips": export("paperclips", "--field 60", "--field 200"),
    "export shortlist": export("shortlist", "--from {results}", "--from {results}", ("shortlist",)),
    "export synthesis": export("synthesis", "--from {results}", "--from {results}", ("synthesis",)),
    "no command": Command("--weights {file} --out {work}/new --controls 0", large=None),
}


def words_of(inputs, text):
    class Attributes:
        def __getitem__(self, name):
            return getattr(inputs, name)

    return [word.format_map(Attributes()) for word in text.split()]


def make(inputs, result):
    """The file of a result, from its command if it is missing."""
    if result == "shards":
        from analysis.cli import main

        count, folder = inputs(2, 50), inputs.work / "shards"
        for shard in range(count) if not folder.exists() else ():
            main([*words_of(inputs, _SHARDS), f"--out={folder}", f"--shard={shard}/{count}"])
        return folder
    path = inputs.results / f"{result}.nc"
    if not path.exists():
        made_by = {"colour": "blur --colours", "circuits": "boundary", "sharpness": "report"}
        prepare(inputs, COMMANDS[made_by.get(result) or registry.find(result).command])()
    return path


def prepare(inputs, command):
    """A function that runs the command, and returns one that says what it needed."""
    for result in command.after:
        make(inputs, result)
    shutil.rmtree(inputs.work / "new", ignore_errors=True)
    words = words_of(inputs, f"{command.words} {inputs(command.small, command.large)}")
    before, runs_a_model = needs.size_of(inputs.work), "numba" in command.libraries

    def run():
        done = call(*(METERED if runs_a_model else OURS), *words)
        return lambda: need(float(done.stdout.split()[-1]) if runs_a_model else 0)

    def need(in_the_model):
        written = max(0, needs.size_of(inputs.work) - before)
        files = needs.checked(written, inputs.file if "{file}" in command.words else 0)
        return needs.start(*command.libraries) + in_the_model + files + command.more(inputs)

    return run
