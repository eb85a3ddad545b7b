"""The options of the boundary assay."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import stimuli
from stimuli.textures import BLUR_SHARES, DIRECTIONS, OFFSET_SHARES, SMALLEST_FIELD, TEXTURES

from ..running.common_options import FrameOptions, layers_option
from ..running.options import Option, Options

_TEXTURES = Option("the number of noise textures", least=1, most=4096, metavar="N")


@dataclass(frozen=True, kw_only=True)
class TextureOptions(Options):
    directions: Annotated[int, Option("of the sharp side", least=4, most=360, metavar="N")] = (
        DIRECTIONS
    )
    blurs: Annotated[Sequence[float], Option("as fractions of the field", metavar="SD")] = (
        BLUR_SHARES
    )
    offsets: Annotated[Sequence[float], Option("of the boundary, likewise", metavar="X")] = (
        OFFSET_SHARES
    )
    textures: Annotated[int, _TEXTURES] = TEXTURES
    seed: Annotated[int, Option("of the textures", least=0, most=2**32)] = 0

    def keywords(self) -> dict[str, Any]:
        """These options as keywords for ``stimuli.boundary_set``."""
        return self.values_of(TextureOptions)


@dataclass(frozen=True, kw_only=True)
class CommandOptions(TextureOptions):
    layers: Annotated[Sequence[str] | None, layers_option("conv2 to conv5")] = None


@dataclass(frozen=True, kw_only=True)
class ExportOptions(FrameOptions, TextureOptions):
    """The boundary textures and their controls."""

    field: Annotated[int, Option("the receptive field in pixels", least=SMALLEST_FIELD)] = 51
    textures: Annotated[int, _TEXTURES] = 4
    #: Set by `enlarged`. With no help, it is not shown.
    grain: Annotated[int | None, Option("")] = None

    def stimulus_set(self) -> stimuli.StimulusSet:
        return stimuli.boundary_set(
            self.field, **self.keywords(), frame=self.frame, centre=self.centre, grain=self.grain
        )

    def enlarged(self, scale: float) -> Self:
        """New noise at the screen's resolution would be finer than any that the model saw."""
        return dataclasses.replace(super().enlarged(scale), grain=self.frame)
