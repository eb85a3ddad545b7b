"""The options of a recording."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from stimuli.presentation import APERTURES
from stimuli.sets import FRAME

from ..running.common_options import layers_option
from ..running.image_options import ReadingOptions, SourceOptions, resize_option
from ..running.options import Option, Options

if TYPE_CHECKING:
    from alexnet_np.network import Network
    from hmax import HMAX

    from ..running.context import Context


@dataclass(frozen=True, kw_only=True)
class PlacementOptions(ReadingOptions):
    resize: Annotated[str | None, resize_option(" (default: crop)")] = None
    blank: Annotated[
        str | None, Option("the background, which becomes 0: 128, R,G,B or a name", metavar="GREY")
    ] = None
    size: Annotated[
        float | None, Option("the stimulus's side in pixels (default: the whole frame)")
    ] = None
    relative_to: Annotated[
        str | None, Option("--size is a share of this layer's receptive field", metavar="LAYER")
    ] = None
    offset: Annotated[tuple[int, int], Option("from the centre, in pixels", metavar="RIGHT UP")] = (
        0,
        0,
    )
    aperture: Annotated[
        str | None, Option("a round window as wide as the stimulus", choices=APERTURES)
    ] = None

    def __post_init__(self) -> None:
        blank: Any = self.blank
        if np.ndim(blank):  # red, green and blue, from Python
            object.__setattr__(self, "blank", ",".join(map(str, blank)))
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class RecordingOptions(PlacementOptions):
    maps: Annotated[bool, Option("whole maps, not only the centre unit")] = False
    csv: Annotated[bool, Option("also write the centre units as a table")] = False


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    layers: Annotated[Sequence[str] | None, layers_option("conv1 to fc8, or c2")] = None
    model: Annotated[str, Option("what to record", choices=("alexnet", "hmax"))] = "alexnet"
    s1: Annotated[
        str | None, Option("HMAX's S1 (default: contrast)", choices=("contrast", "standard"))
    ] = None
    border: Annotated[
        str | None, Option("HMAX's padding (default: zero)", choices=("zero", "edge"))
    ] = None

    def chosen_model(self, context: Context) -> Network | HMAX:
        """HMAX takes images as they are, and our stimuli in the network's frame."""
        from hmax import HMAX

        if self.model == "hmax":
            context.refuse_network()
            return HMAX(self.s1 or HMAX.s1, self.border or HMAX.border, FRAME)
        self.refuse(["s1", "border"], "to the network: add --model hmax")
        return context.network


@dataclass(frozen=True, kw_only=True)
class CommandOptions(ModelOptions, RecordingOptions, SourceOptions):
    pass
