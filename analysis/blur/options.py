"""The options of the blur study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import stimuli

from ..running.common_options import FrameOptions, layers_option
from ..running.options import Option, Options

#: The paper's two.
SIZES = 31, 155
_SIZE = Option("the large circle's diameter in pixels", least=1, flag="size")


@dataclass(frozen=True, kw_only=True)
class BlurOptions(Options):
    sizes: Annotated[Sequence[int], _SIZE] = SIZES

    @property
    def rising(self) -> list[int]:
        """The sizes in one order, so that one choice is always the same setting."""
        return sorted(set(self.sizes))


@dataclass(frozen=True, kw_only=True)
class _ColourOptions(Options):
    foreground: Annotated[
        str | None, Option("the shapes' colour: a CSS colour, R,G,B, or mean", metavar="COLOUR")
    ] = None
    background: Annotated[str | None, Option("the colour behind them", metavar="COLOUR")] = None


@dataclass(frozen=True, kw_only=True)
class CommandOptions(_ColourOptions, BlurOptions):
    layers: Annotated[Sequence[str] | None, layers_option("conv2 to fc8")] = None
    colours: Annotated[bool, Option("also run the standard set of colours")] = False


@dataclass(frozen=True, kw_only=True)
class ExportOptions(FrameOptions, _ColourOptions):
    """The 362 shapes at each blur."""

    in_pixels = "size", "blurs"

    size: Annotated[int, _SIZE] = SIZES[0]
    blurs: Annotated[Sequence[float], Option("in pixels", least=0, metavar="SD")] = stimuli.BLURS

    def stimulus_set(self) -> stimuli.StimulusSet:
        from .coloured import parse

        return stimuli.shape_set(
            self.size,
            self.blurs,
            foreground=parse(self.foreground) if self.foreground else None,
            background=parse(self.background) if self.background else None,
            frame=self.frame,
            centre=self.centre,
        )
