"""The sweep of the paperclip study, and its table."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hmax
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.paperclips import FIELD, SMALLEST_FIELD, SWEEPS, TARGETS, displays, paperclip_set

from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running.arguments import Layers, given_fields
from ..running.placement import field_in_frame, placement
from ..running.protocol import Model
from ..running.twins import refuse_twin
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from .measures import MEASURES, measures
from .options import PaperclipOptions

if TYPE_CHECKING:
    import xarray as xr

#: HMAX's two forms of S1: that of 1999, and the memo's.
FORMS = "standard", "contrast"
_PARTS = 16  # of one set of displays
_FORMAT_2 = 1509  # displays, whose sweeps of rotation and size were narrower
_DESIGN = "source", "afferents", "seed", "clip"


class PaperclipStudy(Sweep):
    """View-tuned units' ranges of rotation, size and position, in clutter and under scrambling.

    Args:
        model: what feeds the units. By default HMAX's C2, with each form of S1.
        layers: a network's must be named. The displays scale with each one's receptive field or,
            if that is unknown, with the frame.
        afferents: the numbers of features that a unit takes; all of them, if a layer has fewer.
        seeds: each gives 21 target clips, a unit for each, and 60 distractors.

    ``PaperclipStudy().measure()`` gives what ``paperclips.nc`` holds. Its "layers" are those of
    the view-tuned units, such as ``vtu40-standard`` or ``vtu256-fc7``.
    """

    name = "paperclips"

    def __init__(
        self,
        model: Model | None = None,
        layers: Layers = None,
        *,
        afferents: Sequence[int] = PaperclipOptions.afferents,
        seeds: Sequence[int] = PaperclipOptions.seeds,
    ) -> None:
        refuse_twin(model, "the paperclip study")
        options = PaperclipOptions(afferents=afferents, seeds=seeds)
        main = hmax.HMAX(input_size=FIELD) if model is None else model
        if isinstance(model, Network) and layers is None:
            raise InputError("name the network's layers that feed the units, such as 'fc7'")
        super().__init__(main, layers)
        # What feeds the view-tuned units, by name: a model and its layer.
        sources: dict[str, tuple[Model, str]] = {layer: (main, layer) for layer in self.layers}
        if model is None:
            if self.layers != ["c2"]:
                raise InputError("give `hmax.HMAX(...)` as the model, for a layer other than c2")
            sources = {s1: (hmax.HMAX(s1, input_size=FIELD), "c2") for s1 in FORMS}
        given, seeds = given_fields(main, layers), sorted(set(options.seeds))
        fields = {name: _field(*source, given) for name, source in sources.items()}
        self.provenance = Provenance.of(
            main, fields=fields, afferents=sorted(set(options.afferents)), seeds=seeds,
            displays=len(displays()["kind"]), **placement(main, self.layers),
        )  # fmt: skip
        for (name, (feeder, layer)), seed in itertools.product(sources.items(), seeds):
            clips = functools.partial(paperclip_set, fields[name], seed=seed)
            self.show((name, seed), clips, [layer], model=feeder, parts=_PARTS)

    def notes(self) -> dict[str, Any]:
        return {}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        labels = {name: x[: settings.get("displays", _FORMAT_2)] for name, x in displays().items()}
        by_layer: dict[tuple[str, int], list[dict[str, np.ndarray]]] = {}
        for source, seed in itertools.product(settings["fields"], settings["seeds"]):
            features = responses.array((source, seed))
            for count in sorted({min(count, features.shape[1]) for count in settings["afferents"]}):
                design = {"source": source, "afferents": count, "seed": seed}
                measured = {name: np.full(TARGETS, value) for name, value in design.items()}
                measured |= {"clip": np.arange(TARGETS), **measures(features, labels, count)}
                by_layer.setdefault((source, count), []).append(measured)
        sets = [measured for layer in by_layer.values() for measured in layer]
        joined = {name: np.concatenate([x[name] for x in sets], axis=-1) for name in sets[0]}
        units = TARGETS * len(settings["seeds"])
        coordinates: dict[str, Any] = neuroids({f"vtu{n}-{x}": units for x, n in by_layer})
        coordinates |= {name: ("neuroid", joined[name]) for name in _DESIGN}
        variables: dict[str, Any] = {name: ("neuroid", joined[name]) for name in MEASURES}
        for sweep, (label, _) in SWEEPS.items():
            values = np.unique(labels[label][np.isin(labels["kind"], [sweep, "target"])])
            variables[sweep], coordinates[label] = ((label, "neuroid"), joined[sweep]), values
        return xr.Dataset(variables, coordinates)


def _field(model: Model, layer: str, given: dict[str, int]) -> int:
    """The pixels that stand for 5 degrees: a layer's receptive field, up to the frame."""
    field = field_in_frame(model, layer) if isinstance(model, Network) else model.input_size
    if (field := given.get(layer, field)) < SMALLEST_FIELD:
        raise InputError(
            f"{layer} sees {field} pixels, and the paperclips need {SMALLEST_FIELD} or more: choose"
            " a deeper layer"
        )
    return field


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``paperclips-units.csv``."""
    yield {name: result[name].values for name in ("layer", "unit", *_DESIGN, *MEASURES)}
