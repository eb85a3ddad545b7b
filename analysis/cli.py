"""The command line's grammar. It imports nothing heavy, so that ``--help`` answers at once."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import alexnet_np
from alexnet_np.kernels.errors import InputError

from . import sbatch_options

_BLAS_VARIABLES = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"


def _whole(least: int, most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"expected a whole number from {least} to {most}, got {text!r}"
            )
        return int(text)

    return convert


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not int(match[1]) < int(match[2]) <= 100_000:
        raise argparse.ArgumentTypeError(
            f"expected I/N, with I from 0 to N - 1 and N up to 100000, got {text!r}"
        )
    return int(match[1]), int(match[2])


# Options that several commands take. None stands for "not given".
_SHARED: dict[str, dict[str, Any]] = {
    "weights": {"help": "caffenet (default), alexnet, untrained, or a .caffemodel"},
    "out": {"metavar": "DIR", "help": "the folder for results (default: results)"},
    "threads": {"type": _whole(1, 1024), "metavar": "N", "help": "default: the cores allocated"},
    "overwrite": {"action": "store_true", "help": "replace this command's results in DIR"},
    "images": {"nargs": "+", "help": "natural images, or their new place if they have moved"},
    "stack": {
        "choices": ("pixels", "input"),
        "help": "what a .npy holds: RGB in 0..255, or network input",
    },
}
_WRITER = "weights", "out", "threads", "overwrite"


def _command(
    commands: Any, name: str, module: str, summary: str, shared: Sequence[str] = ()
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=summary, allow_abbrev=False
    )
    parser.set_defaults(module=module, takes=shared)
    for option in shared:  # SUPPRESS keeps a value that came before the command's name
        parser.add_argument(f"--{option}", default=argparse.SUPPRESS, **_SHARED[option])
    return parser


def _layers(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--layers", nargs="+", metavar="LAYER", help=f"any sublayers, or all (default: {default})"
    )


def _no_figures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-figures", action="store_true", help="compute only; `report` draws later"
    )


def _inputs(parser: argparse.ArgumentParser, resize: str) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="IMAGES",
        help="a folder, files, a list file, a .tar or a .npy",
    )
    rules = "lab", "bilinear", "caffe", "antialias"
    parser.add_argument(
        "--resize", choices=rules, help=f"how images become 227 x 227 (default: {resize})"
    )


def _shape_options(parser: argparse.ArgumentParser) -> None:
    colour = "a CSS colour, R,G,B, or mean"
    parser.add_argument("--foreground", metavar="COLOUR", help=f"the shapes' colour: {colour}")
    parser.add_argument("--background", metavar="COLOUR", help="the colour behind them")


def _texture_options(parser: argparse.ArgumentParser, textures: int) -> None:
    add = parser.add_argument
    add("--directions", type=_whole(4, 360), default=16, metavar="N", help="default: 16")
    add(
        "--blurs",
        type=float,
        nargs="+",
        default=[0.04, 0.08],
        metavar="SD",
        help="as fractions of the field (default: 0.04 0.08)",
    )
    add(
        "--offsets",
        type=float,
        nargs="+",
        default=[-0.125, 0.0, 0.125],
        metavar="X",
        help="of the boundary, likewise (default: -0.125 0 0.125)",
    )
    add(
        "--textures",
        type=_whole(1, 4096),
        default=textures,
        metavar="N",
        help=f"default: {textures}",
    )
    add("--seed", type=_whole(0, 2**32), default=0, help="default: 0")


def _image_jobs(commands: Any, module: str) -> None:
    scan = _command(
        commands,
        "scan",
        module,
        "find each unit's best and worst natural patches",
        (*_WRITER, "stack"),
    )
    _inputs(scan, "lab")
    _layers(scan, "conv1 to fc8")
    scan.add_argument(
        "--top",
        type=_whole(1, 200),
        default=10,
        metavar="K",
        help="patches of each kind (default: 10)",
    )
    record = _command(
        commands, "record", module, "record responses to your own stimuli", (*_WRITER, "stack")
    )
    _inputs(record, "antialias")
    _layers(record, "conv1 to fc8, or c2")
    record.add_argument("--maps", action="store_true", help="whole maps, not only the centre unit")
    record.add_argument(
        "--model", choices=("alexnet", "hmax"), default="alexnet", help="default: alexnet"
    )
    record.add_argument(
        "--s1", choices=("contrast", "standard"), help="HMAX's S1 (default: contrast)"
    )
    record.add_argument("--border", choices=("zero", "edge"), help="HMAX's padding (default: zero)")
    for parser in (scan, record) if module == "images" else ():
        parser.add_argument(
            "--shard", type=_shard, metavar="I/N", help="do part I of N, from 0; `merge` joins them"
        )
        parser.add_argument("--frozen", help=argparse.SUPPRESS)  # the list that `submit` made


def _experiments(commands: Any) -> None:
    blur = _command(commands, "blur", "experiments", "the blur study of Entezari & Bair", _WRITER)
    blur.add_argument(
        "--size", type=_whole(1, 1024), nargs="+", default=[31, 155], help="default: 31 155"
    )
    _layers(blur, "conv2 to fc8")
    blur.add_argument("--colours", action="store_true", help="also run the standard set of colours")
    _shape_options(blur)
    memo = _command(
        commands,
        "hmax",
        "experiments",
        "the contrast, mirror and figure-ground experiment",
        _WRITER,
    )
    memo.add_argument(
        "--shapes", metavar="FOLDER", help="your own silhouettes, in place of random contours"
    )
    memo.add_argument(
        "--sets",
        type=_whole(1, 10_000),
        default=100,
        metavar="N",
        help="of random contours (default: 100)",
    )
    memo.add_argument(
        "--afferents", type=_whole(1, 100_000), default=50, metavar="N", help="default: 50"
    )
    memo.add_argument("--sigma", type=float, default=0.4, help="default: 0.4")
    memo.add_argument("--model", choices=("hmax", "alexnet"), default="hmax", help="default: hmax")
    memo.add_argument("--layer", help="the layer that feeds the view-tuned units (default: c2)")
    assay = _command(
        commands, "boundary", "experiments", "the blur-contrast boundary assay", _WRITER
    )
    _layers(assay, "conv2 to conv5")
    _texture_options(assay, 96)
    for parser in blur, memo, assay:
        _no_figures(parser)


def _cluster(commands: Any) -> None:
    merge = _command(
        commands, "merge", "cluster", "join the shards of a scan or a recording", ("overwrite",)
    )
    status = _command(commands, "status", "cluster", "say what is done, and what to rerun")
    for parser in merge, status:
        parser.add_argument("folder", metavar="DIR")
    submit = _command(
        commands,
        "submit",
        "cluster",
        "run a scan or a recording as a SLURM array, then its merge",
        _WRITER,
    )
    submit.epilog = "Any other option before the job's name goes to sbatch, such as --qos normal."
    submit.add_argument("--shards", type=_whole(1, 100_000), required=True, metavar="N")
    for option in "partition", "account", "time", "mem":
        submit.add_argument(f"--{option}", help="as for sbatch")
    submit.add_argument(
        "--cpus",
        "--cpus-per-task",
        type=_whole(1, 1024),
        default=1,
        metavar="N",
        help="for each shard (default: 1)",
    )
    submit.add_argument(
        "--at-once", type=_whole(1, 100_000), metavar="N", help="the most shards that run at a time"
    )
    submit.add_argument(
        "--dry-run", action="store_true", help="print the scripts, and change nothing"
    )
    _image_jobs(submit.add_subparsers(dest="job", required=True, metavar="scan|record"), "cluster")
    fetch = _command(
        commands, "fetch", "cluster", "download weights and class names ahead of time", ("weights",)
    )
    fetch.add_argument(
        "names", nargs="*", metavar="NAME", help="caffenet (default), alexnet or labels"
    )


def _viewers(commands: Any) -> None:
    moved = "weights", "images", "threads"
    show = _command(commands, "show", "viewing", "draw units' sheets", moved)
    circuit = _command(
        commands, "circuit", "viewing", "draw what excites and suppresses units", moved
    )
    report = _command(commands, "report", "viewing", "write index.html, with the unit atlas", moved)
    for parser in show, circuit, report:
        parser.add_argument("folder", metavar="DIR")
    for parser in show, circuit:
        parser.add_argument("units", nargs="+", metavar="LAYER:UNIT", help="such as conv2:118")
    circuit.add_argument(
        "--stimuli",
        choices=("boundary", "shapes", "photos"),
        help="default: the first that DIR holds for the unit",
    )
    report.add_argument(
        "--pictures", nargs="+", metavar="UNITS",
        help="layers, units, all or none (default: conv units, and fc units that meet a criterion)",
    )  # fmt: skip
    classify = _command(
        commands,
        "classify",
        "images",
        "print the top five classes",
        ("weights", "threads", "stack"),
    )
    _inputs(classify, "lab")
    for parser in show, report, classify:
        parser.add_argument("--labels", metavar="FILE", help="class names, one on each line")


def _export(commands: Any) -> None:
    export = _command(
        commands, "export", "exporting", "write a stimulus set as PNG files with a table of labels"
    )
    sets = export.add_subparsers(dest="set", required=True)
    shapes = sets.add_parser("shapes", help="the 362 shapes at each blur")
    shapes.add_argument("--size", type=_whole(1, 1024), default=31, help="default: 31")
    shapes.add_argument(
        "--blurs", type=float, nargs="+", metavar="SD", help="in pixels (default: the paper's 7)"
    )
    _shape_options(shapes)
    textures = sets.add_parser("boundary", help="the boundary textures and their controls")
    textures.add_argument(
        "--field",
        type=_whole(9, 227),
        default=51,
        help="the receptive field in pixels (default: 51)",
    )
    _texture_options(textures, 4)
    displays = sets.add_parser("displays", help="the memo's displays")
    displays.add_argument("--shapes", metavar="FOLDER", help="your own silhouettes")
    displays.add_argument("--seed", type=_whole(0, 2**32), default=0, help="default: 0")
    displays.add_argument(
        "--frame", type=_whole(64, 2048), default=128, help="the side in pixels (default: 128)"
    )
    for parser in shapes, textures, displays:
        parser.add_argument("folder", metavar="FOLDER", help="a new folder")
        parser.add_argument(
            "--bits", type=int, choices=(8, 16), default=8, help="16 is for grey sets (default: 8)"
        )


def _without_sbatch_options(
    argv: Sequence[str], submit: argparse.ArgumentParser
) -> tuple[list[str], list[str]]:
    """The words for our own parser, and those for sbatch."""
    start = 0
    while start < len(argv) and argv[start].startswith("-"):  # options before the command's name
        start += 1 if "=" in argv[start] or argv[start] == "--overwrite" else 2
    if list(argv[start : start + 1]) != ["submit"]:
        return list(argv), []
    own = {
        option.lstrip("-"): action.nargs != 0
        for action in submit._actions
        for option in action.option_strings
    }
    words = sbatch_options.split(argv[start + 1 :], ("scan", "record"), own)
    return [*argv[: start + 1], *words.own, *words.job], words.sbatch


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "alexnet-np", allow_abbrev=False,
        description="Study the units of AlexNet and HMAX as one studies neurons. With no"
        " command: both"
        " papers, the boundary assay, the untrained control and the report.",
    )  # fmt: skip
    parser.add_argument(
        "--version", action="version", version=f"alexnet-np {alexnet_np.__version__}"
    )
    for option, details in _SHARED.items():
        parser.add_argument(f"--{option}", **details)
    parser.set_defaults(module="experiments", takes=tuple(_SHARED))
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    _experiments(commands)
    _image_jobs(commands, "images")
    for group in _viewers, _export, _cluster:
        group(commands)
    try:
        ours, sbatch = _without_sbatch_options(argv, commands.choices["submit"])
    except InputError as error:
        commands.choices["submit"].error(str(error))
    args, unknown = parser.parse_known_args(ours)
    args.sbatch = sbatch
    unknown += [f"--{name}" for name in _SHARED if getattr(args, name) and name not in args.takes]
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Returns its exit status; bad input gets a message, never a traceback."""
    args = parse(sys.argv[1:] if argv is None else argv)
    if "numpy" not in sys.modules:  # our own threads fill the cores, so BLAS starts none
        os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it frets about a read-only home
    warnings.filterwarnings("ignore", module="PIL")  # what matters in a file, we report ourselves
    try:
        alexnet_np.set_threads(args.threads)
        module = importlib.import_module(f"analysis.commands.{args.module}")
        getattr(module, f"run_{args.command or 'all'}")(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as stop:
        print(f"alexnet-np: {str(stop) or 'stopped'}", file=sys.stderr)
        return 128 + getattr(stop, "number", signal.SIGINT)
    except (ValueError, OSError, MemoryError) as error:
        print(
            f"alexnet-np: {'out of memory' if isinstance(error, MemoryError) else error}",
            file=sys.stderr,
        )
        return 1
    return 0
