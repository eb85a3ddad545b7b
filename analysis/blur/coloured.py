"""The sweep of the blur study in colour, and its table."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import stimuli
from alexnet_np.kernels.errors import InputError

from ..running.arguments import Layers, chosen_layers, later_layers
from ..running.protocol import Model
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from . import study as blur
from .options import SIZES, BlurOptions, parse_colour

if TYPE_CHECKING:
    import xarray as xr

#: (foreground, background): the corners of the RGB cube on the mean, and two opponent pairs.
STANDARD = (
    *((name, "mean") for name in ("red", "lime", "blue", "yellow", "cyan", "magenta", "black")),
    ("red", "lime"), ("lime", "red"), ("blue", "yellow"), ("yellow", "blue"),
)  # fmt: skip


class ColourStudy(Sweep):
    """The blur study with shapes of one colour on another.

    Args:
        model, layers, sizes: as for ``BlurStudy``. The model gets batches (N, 3, H, W).
        colours: pairs of foreground and background, each a CSS colour, "R,G,B" or "mean".
    """

    name = "colour"

    def __init__(
        self,
        model: Model,
        layers: Layers = None,
        sizes: Sequence[int] = SIZES,
        colours: Sequence[tuple[str, str]] = STANDARD,
    ) -> None:
        pairs = list(dict.fromkeys(map(tuple, colours)))
        if not pairs or any(len(pair) != 2 for pair in pairs):
            raise InputError(f"expected pairs of foreground and background, got {colours!r}")
        names = [" on ".join(pair) for pair in pairs]
        sizes, layers = BlurOptions(sizes=sizes).rising, chosen_layers(model, layers, later_layers)
        super().__init__(model, layers, sizes=sizes, colours=names)
        mean = self.provenance.mean[::-1]
        for name, (figure, ground) in zip(names, pairs, strict=True):
            paint: dict[str, Any] = {
                "foreground": parse_colour(figure, mean),
                "background": parse_colour(ground, mean),
            }
            for size in sizes:
                make = functools.partial(stimuli.shape_set, size, **paint)
                blur.show_shapes(self, [name, size], make, self.layers)

    def notes(self) -> dict[str, Any]:
        return blur.blank_notes(self.model, self.layers)

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        factors = {"colour": settings["colours"], "size": settings["sizes"]}
        return blur.blur_tuning(responses, factors, responses.notes)


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    for name in result["colour"].values:
        for block in blur.unit_table(result.sel(colour=name)):
            yield {"colour": name} | block
