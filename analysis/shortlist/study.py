"""The shortlist's sweep: the boundary assay and the paper's shapes, on one network or two."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.blur import serial_blas
from stimuli.pasupathy import largest_size

from ..boundary.assay import BoundaryAssay
from ..results.provenance import Provenance
from ..running.arguments import Layers, later_convolutions
from ..running.placement import chosen_fields, field_in_frame, place_of
from ..running.protocol import Model
from ..running.twins import refuse_twin
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from .options import ShortlistOptions
from .outcome import Recorded, outcome

if TYPE_CHECKING:
    import xarray as xr

#: The paper's small shapes, and the field of Conv2, to which it showed them.
SHAPE_SIZE, CONV2_FIELD = 31, 51
_SHAPE_PARTS = 14


def _most_like_conv2(net: Network) -> list[str]:
    layers = later_convolutions(net)
    return [min(layers, key=lambda x: abs(math.log(field_in_frame(net, x) / CONV2_FIELD)))]


class Shortlist(Sweep):
    """The stimuli of the boundary assay that best tell its classes apart, and how well they do.

    Args:
        model: a network, or any object that fits the protocol.
        layers: as for ``BoundaryAssay``; by default, the one whose field is nearest Conv2's. Their
            units are pooled.
        other: another model and its layers, on which the list is scored too.
        **options: ``count``, ``rate``, ``duration``, ``repeats``, and those of ``BoundaryAssay``.

    ``Shortlist(net, ["conv2"]).measure()`` gives what ``shortlist.nc`` holds.
    """

    name = "shortlist"

    def __init__(
        self,
        model: Model,
        layers: Layers = None,
        other: tuple[Model, Layers] | None = None,
        **options: Any,
    ) -> None:
        for subject in model, other and other[0]:
            refuse_twin(subject, "the shortlist")
        chosen = ShortlistOptions.given(options)
        self._assays = [
            BoundaryAssay(
                subject, chosen_fields(subject, named, _most_like_conv2), **chosen.keywords()
            )
            for subject, named in ([(model, layers), other] if other else [(model, layers)])
        ]
        first, *second = self._assays
        if chosen.count > (most := len(first.sets[first.layers[0]]) // 2):
            raise InputError(f"expected a --count of at most half the assay's stimuli, {most}")
        super().__init__(model, first.layers)
        for number, assay in enumerate(self._assays):
            _show_shapes(assay)
            self.add_blocks([block._replace(name=(number, block.name)) for block in assay.blocks])
        settings, about = vars(chosen) | first.provenance.settings, first.provenance.about
        for assay in second:
            _refuse_same_units(first, assay)
            theirs = assay.provenance
            settings["other"] = {"sha256": theirs.sha256, "fields": theirs.settings["fields"]}
            about = about | {"other": theirs.label}
        self.provenance = Provenance(settings, about)

    def notes(self) -> dict[str, Any]:
        return {
            "assays": [{"provenance": vars(a.provenance), "notes": a.notes()} for a in self._assays]
        }

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        with serial_blas():  # or the last digits, and then the list, could follow the threads
            subjects = [
                _recorded(responses.within(n, Provenance(**assay["provenance"]), assay["notes"]))
                for n, assay in enumerate(responses.notes["assays"])
            ]
            return outcome(responses.provenance, *subjects)


def _refuse_same_units(first: BoundaryAssay, second: BoundaryAssay) -> None:
    weights = first.provenance.sha256
    is_same = first.model is second.model or (weights and weights == second.provenance.sha256)
    if is_same and (shared := [layer for layer in first.layers if layer in second.layers]):
        raise InputError(
            f"--other has the same weights, so its {shared[0]} is what the list is chosen on: name"
            " another network, or --other-layers"
        )


def _show_shapes(assay: BoundaryAssay) -> None:
    """For each layer, shapes that are to its field what the paper's are to Conv2's."""
    settings = assay.provenance.settings
    for layer, field in settings["fields"].items():
        place, scale = place_of(settings, layer), field / CONV2_FIELD
        size = min(round(SHAPE_SIZE * scale), largest_size(**place))
        shapes = stimuli.shape_set(size, [scale * blur for blur in stimuli.BLURS], **place)
        assay.show((layer, "shapes"), shapes, [layer], parts=_SHAPE_PARTS)


def _recorded(responses: Responses) -> Recorded:
    """One model's responses to the textures and shapes, with its units' classes."""
    settings = responses.provenance.settings
    textures, shapes = (
        np.hstack([responses.array((layer, kind)) for layer in settings["fields"]]).T
        for kind in ("textures", "shapes")
    )
    return Recorded(BoundaryAssay.analyse(responses, settings)["class"], textures, shapes)
