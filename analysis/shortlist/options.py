"""The options of the shortlist, and of its export."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ..boundary.options import ExportOptions as AssayExportOptions
from ..boundary.options import TextureOptions
from ..running.common_options import layers_option
from ..running.exporting import Drawn
from ..running.options import Option, Options

if TYPE_CHECKING:
    import xarray as xr

_LAYER = "the one whose field is nearest Conv2's 51 pixels"


@dataclass(frozen=True, kw_only=True)
class ShortlistOptions(TextureOptions):
    count: Annotated[int, Option("the stimuli to choose", least=2, most=1000, metavar="N")] = 100
    rate: Annotated[
        float, Option("spikes a second, at a unit's largest response", least=0.1, most=10_000)
    ] = 40.0
    duration: Annotated[
        float, Option("of a trial, in seconds", least=0.001, most=100, metavar="S")
    ] = 0.25
    repeats: Annotated[int, Option("trials of each stimulus", least=1, most=1000, metavar="N")] = 3


@dataclass(frozen=True, kw_only=True)
class CommandOptions(ShortlistOptions):
    layers: Annotated[Sequence[str] | None, layers_option(_LAYER)] = None
    other: Annotated[
        str | None,
        Option("another network, on which to score the list", metavar="WEIGHTS", is_path=True),
    ] = None
    other_layers: Annotated[
        Sequence[str] | None, Option(f"its layers (default: {_LAYER})", metavar="LAYER")
    ] = None
    other_preprocessing: Annotated[str | None, Option("its --preprocessing", metavar="FORM")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.other is None:
            self.refuse(["other_layers", "other_preprocessing"], "without --other")


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """The stimuli of a finished shortlist. Their size is that of the receptive field."""

    results: Annotated[
        str, Option("the folder that holds shortlist.nc", flag="from", metavar="DIR")
    ] = "results"

    def drawn(self, pixels: int | None = None) -> Drawn:
        from ..results.errors import Refusal
        from ..results.folder import Folder

        folder = Folder(self.results)
        if (result := folder.open("shortlist")) is None:
            raise Refusal(f"{folder.path} holds no shortlist: run `shortlist`, or give --from DIR")
        if "rank" not in result.dims:
            raise Refusal(
                f"the shortlist in {folder.path} is empty, as it had no two classes to tell apart:"
                " run `shortlist` with other --layers"
            )
        return listed(result, pixels)


def listed(result: xr.Dataset, pixels: int | None = None) -> Drawn:
    """A shortlist's stimuli, best first, for its first layer's field or for one of ``pixels``."""
    from ..results.provenance import provenance_of
    from ..running.placement import place_of

    settings = provenance_of(result).settings
    layer, field = next(iter(settings["fields"].items()))
    whole = AssayExportOptions.among(settings | place_of(settings, layer) | {"field": field})
    stimuli, centre = whole.drawn(pixels)
    chosen = stimuli.subset(result["stimulus"].values)
    return Drawn(chosen.labelled(rank=result["rank"].values), centre)
