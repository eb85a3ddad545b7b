"""The options that several commands take."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from alexnet_np.kernels.errors import InputError

from .exporting import Drawn
from .options import Option, Options

if TYPE_CHECKING:
    from stimuli import StimulusSet

MOST_SHARDS = 100_000


def layers_option(default: str) -> Option:
    return Option(f"any sublayers, or all (default: {default})", metavar="LAYER")


def controls_option(of_what: str) -> Option:
    words = f"run N controls of each kind {of_what}; 20 can give p < 0.05"
    return Option(words, least=0, most=10_000, metavar="N")


def layer_controls_option(default: str) -> Option:
    words = f"the controls in which only the recorded layer is shuffled (default: {default})"
    return Option(words, least=0, most=10_000, metavar="M")


@dataclass(frozen=True, kw_only=True)
class WeightsOptions(Options):
    weights: Annotated[
        str | None,
        Option(
            "caffenet (default), alexnet, resnet18, resnet50, vgg16, untrained, or a .caffemodel,"
            " .safetensors or .onnx"
        ),
    ] = None
    threads: Annotated[
        int | None, Option("default: the cores allocated", least=1, most=1024, metavar="N")
    ] = None


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(WeightsOptions):
    preprocessing: Annotated[
        str | None,
        Option(
            "what a file's network expects: torchvision, caffe, or such as"
            " rgb:0-1:mean=0.5:sd=0.25",
            metavar="FORM",
        ),
    ] = None
    lesion: Annotated[
        str | None,
        Option(
            "units to silence or hold, such as conv2:6,58 or conv2:6=1.5",
            metavar="UNITS",
            is_list=True,
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class OverwriteOptions(Options):
    overwrite: Annotated[bool, Option("replace this command's results in DIR")] = False


@dataclass(frozen=True, kw_only=True)
class StampOptions(Options):
    no_stamp: Annotated[
        bool, Option("leave the weights' name off the figures, unless they are untrained")
    ] = False


@dataclass(frozen=True, kw_only=True)
class FigureOptions(StampOptions):
    no_figures: Annotated[bool, Option("compute only; `report` draws later")] = False


@dataclass(frozen=True, kw_only=True)
class OutOptions(OverwriteOptions):
    out: Annotated[str, Option("the folder for results", metavar="DIR")] = "results"


@dataclass(frozen=True, kw_only=True)
class OutputOptions(OutOptions, NetworkOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class JobOptions(FigureOptions, OutputOptions):
    """What every experiment's command takes, beside its own options."""

    controls: Annotated[int, controls_option("as well")] = 0
    layer_controls: Annotated[int | None, layer_controls_option("N")] = None
    processes: Annotated[
        int | None,
        Option(
            "run N local shards at once, which share the threads, and merge them (default: several"
            " for a long job on a large node)",
            least=1,
            most=1024,
            metavar="N",
        ),
    ] = None
    shard: Annotated[
        str | None, Option("do part I of N, from 0; `merge` joins them", metavar="I/N")
    ] = None
    #: The list of images that `submit` made. With no help, it is not shown.
    frozen: Annotated[str | None, Option("")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.part:
            self.refuse(["processes"], "within one shard: ask for more shards instead")

    @property
    def part(self) -> tuple[int, int] | None:
        if self.shard is None:
            return None
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", self.shard)
        if not match or not int(match[1]) < int(match[2]) <= MOST_SHARDS:
            raise InputError(
                f"expected --shard I/N, with I from 0 to N - 1 and N up to {MOST_SHARDS}, got"
                f" {self.shard!r}"
            )
        return int(match[1]), int(match[2])


@dataclass(frozen=True, kw_only=True)
class FolderOptions(Options):
    folder: Annotated[str, Option("a folder of results", metavar="DIR", positional=True)]


@dataclass(frozen=True, kw_only=True)
class ViewerOptions(StampOptions, WeightsOptions, FolderOptions):
    """For a command that shows what a folder holds."""

    images: Annotated[Sequence[str] | None, Option("the images' new place, if they have moved")] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class UnitOptions(ViewerOptions):
    units: Annotated[
        Sequence[str], Option("such as conv2:118", metavar="LAYER:UNIT", positional=True)
    ]


@dataclass(frozen=True, kw_only=True)
class ClassOptions(Options):
    labels: Annotated[
        str | None, Option("class names, one on each line", metavar="FILE", is_path=True)
    ] = None


@dataclass(frozen=True, kw_only=True)
class FrameOptions(Options):
    """For stimuli that are exported. A subclass gives ``stimulus_set``."""

    #: The options that are lengths in pixels. The first is the size that ``--degrees`` sets.
    in_pixels: ClassVar[tuple[str, ...]] = ("field",)

    frame: Annotated[int, Option("the side in pixels", least=1, metavar="N")] = 227
    centre: Annotated[
        int | None, Option("the stimuli's row and column (default: the middle)", metavar="N")
    ] = None

    def stimulus_set(self) -> StimulusSet:
        raise NotImplementedError

    def enlarged(self, scale: float) -> Self:
        """The options of the same stimuli, with ``scale`` times as many pixels along each axis."""
        from stimuli.sets import LARGEST_FRAME

        frame = round(self.frame * scale)
        frame += (frame - self.frame) % 2  # so that a middle pixel stays one
        if frame > LARGEST_FRAME:
            raise InputError(
                f"each picture would be {frame:,} pixels wide, and the limit is {LARGEST_FRAME:,}:"
                " ask for fewer --degrees or, where the set takes one, a smaller --frame"
            )
        changes: dict[str, Any] = {"frame": frame}
        if self.centre is not None:
            changes["centre"] = int((self.centre + 0.5) * frame / self.frame)
        for field in self.fields():
            if field.name in self.in_pixels and (given := getattr(self, field.name)) is not None:
                scaled = [scale * x for x in (given if field.count else [given])]
                scaled = list(map(round, scaled)) if field.kind is int else scaled
                changes[field.name] = scaled if field.count else scaled[0]
        try:
            return replace(self, **changes)
        except InputError as error:
            raise InputError(f"at this size in degrees, {error} pixels") from None

    def drawn(self, pixels: int | None = None) -> Drawn:
        """The set, or the same drawn afresh with its first length this large, under its labels."""
        original = self.stimulus_set()
        if pixels is None:
            return Drawn(original, self.centre)
        if not hasattr(self, self.in_pixels[0]):
            raise InputError("this set has one fixed size, so --degrees does not apply")
        larger = self.enlarged(pixels / getattr(self, self.in_pixels[0]))
        afresh = larger.stimulus_set()
        assert len(afresh) == len(original), "`enlarged` must keep the stimuli"
        return Drawn(replace(original, draw=afresh.draw, redraw=None), larger.centre)
