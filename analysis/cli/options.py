"""The options of the commands that are not experiments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..running.common_options import (
    MOST_SHARDS,
    ClassOptions,
    FigureOptions,
    FolderOptions,
    NetworkOptions,
    OutputOptions,
    OverwriteOptions,
    StampOptions,
    UnitOptions,
    ViewerOptions,
    controls_option,
    layer_controls_option,
)
from ..running.exporting import ScreenOptions
from ..running.image_options import ReadingOptions, SourceOptions, resize_option
from ..running.options import Option, Options

_SBATCH = Option("as for sbatch")


@dataclass(frozen=True, kw_only=True)
class RoutineOptions(StampOptions, ReadingOptions, OutputOptions):
    images: Annotated[Sequence[str] | None, Option("natural images, to scan as well")] = None
    all: Annotated[bool, Option("run every experiment that needs no input of yours")] = False
    controls: Annotated[
        int | None, controls_option("of the blur study (default: 20 for an AlexNet)")
    ] = None
    layer_controls: Annotated[
        int | None, layer_controls_option("N; without --controls, 200 where they are cheap")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ShowOptions(ClassOptions, UnitOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class ReportOptions(ClassOptions, ViewerOptions):
    pictures: Annotated[
        Sequence[str] | None,
        Option(
            "layers, units, all or none (default: units with a map, and others that meet a"
            " criterion; in a large network, 24 of each layer)",
            metavar="UNITS",
        ),
    ] = None
    measures: Annotated[
        str | None,
        Option("a table of layer, unit and your own measures, to add to the atlas", metavar="FILE"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(ClassOptions, NetworkOptions, SourceOptions):
    resize: Annotated[str | None, resize_option(" (default: the network's own)")] = None


@dataclass(frozen=True, kw_only=True)
class MergeOptions(FigureOptions, OverwriteOptions, FolderOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class SubmitOptions(Options):
    """Any other option before the job's name goes to sbatch, such as --qos normal."""

    shards: Annotated[int, Option("the tasks in the array", least=1, most=MOST_SHARDS, metavar="N")]
    partition: Annotated[str | None, _SBATCH] = None
    account: Annotated[str | None, _SBATCH] = None
    time: Annotated[str | None, _SBATCH] = None
    mem: Annotated[str | None, Option("for each shard (default: what the network needs)")] = None
    cpus: Annotated[
        int, Option("for each shard", least=1, most=1024, metavar="N", alias="cpus-per-task")
    ] = 1
    at_once: Annotated[
        int | None,
        Option("the most shards that run at a time", least=1, most=MOST_SHARDS, metavar="N"),
    ] = None
    dry_run: Annotated[bool, Option("print the scripts, and change nothing")] = False


@dataclass(frozen=True, kw_only=True)
class FetchOptions(Options):
    names: Annotated[
        Sequence[str],
        Option(
            "caffenet (default), alexnet, resnet18, resnet50 or vgg16",
            metavar="NAME",
            positional=True,
        ),
    ] = ()
    weights: Annotated[str | None, Option("one more NAME")] = None


@dataclass(frozen=True, kw_only=True)
class DestinationOptions(ScreenOptions):
    folder: Annotated[str, Option("a new folder", metavar="FOLDER", positional=True)]
    bits: Annotated[int, Option("16 is for grey sets", choices=(8, 16))] = 8
    blank: Annotated[
        int | None,
        Option(
            "the background in the files (default: 128; with --gamma, half of white's luminance)",
            least=0,
            most=254,
            metavar="GREY",
        ),
    ] = None
    value_at_white: Annotated[
        int | None,
        Option("a contrast scale to share (default: the set's own)", least=1, metavar="V"),
    ] = None
    gamma: Annotated[float, Option("of a display that is not linearised", least=1, most=4)] = 1.0
