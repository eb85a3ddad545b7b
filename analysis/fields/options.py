"""The options of field mapping."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from stimuli import StimulusSet
from stimuli.bars import LENGTHS, ORIENTATIONS, WIDTHS, bar_set

from ..running.common_options import FrameOptions, layers_option
from ..running.options import Option, Options


@dataclass(frozen=True, kw_only=True)
class BarOptions(Options):
    lengths: Annotated[
        Sequence[float], Option("as shares of the field", least=0.01, most=1, metavar="SHARE")
    ] = LENGTHS
    widths: Annotated[
        Sequence[float], Option("as shares of the length", least=0.01, most=1, metavar="SHARE")
    ] = WIDTHS
    orientations: Annotated[int, Option("of the bars", least=1, most=180, metavar="N")] = (
        ORIENTATIONS
    )

    def keywords(self) -> dict[str, Any]:
        """Keywords for ``stimuli.bar_set``, sorted so that one choice is always one setting."""
        design = self.values_of(BarOptions)
        return design | {n: sorted(set(design[n]), reverse=True) for n in ("lengths", "widths")}


@dataclass(frozen=True, kw_only=True)
class CommandOptions(BarOptions):
    layers: Annotated[Sequence[str] | None, layers_option("the convolutional layers")] = None


@dataclass(frozen=True, kw_only=True)
class ExportOptions(FrameOptions, BarOptions):
    """The bars that map a receptive field."""

    field: Annotated[int, Option("the receptive field in pixels", least=1)] = 51

    def stimulus_set(self) -> StimulusSet:
        return bar_set(self.field, **self.keywords(), frame=self.frame, centre=self.centre)
