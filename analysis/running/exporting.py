"""A built-in set as a rig needs it: at a size in degrees, behind an aperture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, NamedTuple, Protocol, runtime_checkable

from alexnet_np.kernels.errors import InputError

from .options import Option, Options

if TYPE_CHECKING:
    from stimuli import StimulusSet

_TOGETHER = "--degrees and --pixels-per-degree go together"


class Drawn(NamedTuple):
    """A set, and the row and column of its centre; None if that is the frame's middle."""

    stimuli: StimulusSet
    centre: int | None


class Exportable(Protocol):
    """What ``export`` needs of an experiment's ``ExportOptions``. ``FrameOptions`` provides it."""

    def drawn(self, pixels: int | None = None) -> Drawn:
        """The set at its usual size, or drawn afresh at the given size with the same labels."""


@runtime_checkable
class Measured(Protocol):
    """An ``Exportable`` that may know its size in degrees, and then needs no ``--degrees``."""

    def known_degrees(self) -> float | None: ...


@dataclass(frozen=True, kw_only=True)
class ScreenOptions(Options):
    degrees: Annotated[
        float | None,
        Option("draw afresh, with the set's --size, --field or --tile this large", least=0),
    ] = None
    pixels_per_degree: Annotated[
        float | None, Option("of the screen", least=0, metavar="N", alias="ppd")
    ] = None
    aperture: Annotated[str | None, Option("a round window", choices=("hard", "soft"))] = None
    aperture_degrees: Annotated[
        float | None, Option("its diameter (default: the picture's width)", least=0, metavar="D")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degrees is not None and self.pixels_per_degree is None:
            raise InputError(_TOGETHER)
        if self.pixels_per_degree is None or self.aperture is None:
            self.refuse(["aperture_degrees"], "without --aperture and --degrees")

    def shown(self, exported: Exportable) -> StimulusSet:
        """The set that ``exported`` describes, for this screen."""
        from stimuli.apertures import windowed
        from stimuli.sets import LARGEST_FRAME

        degrees, diameter = self.degrees, None
        if (
            degrees is None
            and self.pixels_per_degree is not None
            and isinstance(exported, Measured)
        ):
            degrees = exported.known_degrees()
        if (degrees is None) != (self.pixels_per_degree is None):
            raise InputError(_TOGETHER)
        if degrees is None or self.pixels_per_degree is None:
            stimuli, centre = exported.drawn()
        else:
            resolution, wanted = self.pixels_per_degree, degrees * self.pixels_per_degree
            if not 1 <= wanted <= LARGEST_FRAME:
                raise InputError(
                    f"expected a size of 1 to {LARGEST_FRAME} pixels, but {degrees:g} degrees"
                    f" are {wanted:.4g}"
                )
            stimuli, centre = exported.drawn(round(wanted))
            stimuli = stimuli.labelled(
                size_deg=round(wanted) / resolution,
                image_deg=stimuli[0].shape[-1] / resolution,
                pixels_per_degree=resolution,
            )
            if self.aperture_degrees is not None:
                diameter = self.aperture_degrees * resolution
        return windowed(stimuli, self.aperture, diameter, centre) if self.aperture else stimuli
