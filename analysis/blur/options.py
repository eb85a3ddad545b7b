"""The options of the blur study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import stimuli
from alexnet_np.kernels.errors import InputError
from stimuli.images import MEAN_RGB
from stimuli.pasupathy import LEVEL, Colour
from stimuli.presentation import as_colour

from ..running.common_options import FrameOptions, layers_option
from ..running.options import Option, Options

#: The paper's two.
SIZES = 31, 155
_SIZE = Option("the large circle's diameter in pixels", least=1, flag="size")


def parse_colour(name: str, mean: Sequence[float] = MEAN_RGB) -> Colour:
    """ "mean", "shape" (the paper's 128 above the mean), a CSS colour, or "R,G,B" in 0..255."""
    if name in ("mean", "shape"):
        return (0.0, 0.0, 0.0) if name == "mean" else (LEVEL, LEVEL, LEVEL)
    rgb = as_colour(f"rgb({name})" if name[:1].isdigit() else name)  # three whole numbers
    if rgb is None:
        raise InputError(
            f"expected a colour such as red, '#ff8000', 255,128,0 or mean, got {name!r}"
        )
    red, green, blue = (value - level for value, level in zip(rgb, mean, strict=True))
    return red, green, blue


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
        return stimuli.shape_set(
            self.size,
            self.blurs,
            foreground=parse_colour(self.foreground) if self.foreground else None,
            background=parse_colour(self.background) if self.background else None,
            frame=self.frame,
            centre=self.centre,
        )
