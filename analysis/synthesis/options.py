"""The options of synthesis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ..running.exporting import Drawn
from ..running.options import Option, Options

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, kw_only=True)
class AscentOptions(Options):
    steps: Annotated[int, Option("of the ascent", least=1, most=10_000, metavar="N")] = 64
    seed: Annotated[int, Option("of the first pictures", least=0, most=2**32)] = 0


@dataclass(frozen=True, kw_only=True)
class CommandOptions(AscentOptions):
    units: Annotated[
        Sequence[str],
        Option(
            "such as conv2:118, conv5:0-15 or conv3 (default: the layers with a map; in a large"
            " network, the first units of each)",
            metavar="UNITS",
            positional=True,
        ),
    ] = ()
    layers: Annotated[Sequence[str] | None, Option("whole layers, or all", metavar="LAYER")] = None

    def named(self) -> list[str]:
        """The units and the layers together."""
        return [*self.units, *(self.layers or ())]

    def layers_asked(self) -> Sequence[str]:
        return [part.split(":")[0] for word in self.named() for part in word.split(",")]


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """The stimuli of a finished synthesis. Their size is that of the widest field."""

    results: Annotated[
        str, Option("the folder that holds synthesis.nc", flag="from", metavar="DIR")
    ] = "results"

    def _result(self) -> xr.Dataset:
        from ..results.errors import Refusal
        from ..results.folder import Folder

        folder = Folder(self.results)
        if (result := folder.open("synthesis")) is None:
            raise Refusal(f"{folder.path} holds no synthesis: run `synthesise`, or give --from DIR")
        return result

    def known_degrees(self) -> float | None:
        from .exported import frame_degrees

        return frame_degrees(self._result())

    def drawn(self, pixels: int | None = None) -> Drawn:
        from .exported import stimulus_set

        return Drawn(stimulus_set(self._result(), pixels), None)
