"""A sweep on a twin: the same sweep once for each place, and its analysis for each neuron."""

from __future__ import annotations

import collections
import dataclasses
import functools
import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.sets import centre_in

from ..results.provenance import Provenance
from ..running.arguments import chosen_layers
from ..running.twins import CentredNeurons, Place, places, readout_of
from .responses import Responses

if TYPE_CHECKING:
    import xarray as xr

#: The key, in a shard's notes, of what ``analysed`` needs.
NOTES = "twin_neurons"


def class_for(kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The class that runs a sweep with these arguments: ``kind``, unless they ask for neurons."""
    model: Any = arguments[0] if arguments else keywords.get("model")
    readout = readout_of(model)
    if readout is None or isinstance(model, CentredNeurons) or issubclass(kind, TwinSweep):
        return kind
    given = inspect.signature(kind.__init__).bind(None, *arguments, **keywords).arguments
    layers = chosen_layers(model, given.get("layers"))
    if readout.name not in layers:
        return kind
    if len(layers) > 1:
        raise InputError(
            f"a twin's neurons each get their own stimuli: ask for {readout.name} alone, and for"
            " the other layers in another run"
        )
    return _with_mixin(kind)


@functools.cache
def _with_mixin(kind: type) -> type:
    return type(kind.__name__, (TwinSweep, kind), {"kind": kind})


class TwinSweep:
    """A mixin, put before a sweep's class. Its blocks are those of one sweep for each place."""

    kind: Any

    def __init__(self: Any, model: Any, *arguments: Any, **keywords: Any) -> None:
        def study(units: list[int], place: Place) -> Any:
            return self.kind(CentredNeurons(model, units, place), *arguments, **keywords)

        self._study, self._places = study, collections.defaultdict(list)
        for unit, place in enumerate(each := places(model)):
            self._places[place].append(unit)
        # The settings, and the figures of the stimuli, are those of a middling field.
        middle, sides = centre_in(model.input_size), sorted(place.side for place in each)
        typical = study([0], Place(middle, middle, sides[len(sides) // 2]))
        self._start(model, typical.layers, typical.provenance)
        for number, (place, units) in enumerate(self._places.items()):
            blocks = study(units, place).blocks
            self.add_blocks([block._replace(name=(number, block.name)) for block in blocks])

    def notes(self: Any) -> dict[str, Any]:
        """Each neuron's notes as if it were alone. What equals the first one's is left out."""
        neurons: list[dict[str, Any]] = []
        for number, (place, units) in enumerate(self._places.items()):
            for column, unit in enumerate(units):
                alone = self._study([unit], place)
                first = neurons[0]["notes"] if neurons else {}
                notes = {k: v for k, v in alone.notes().items() if k not in first or v != first[k]}
                neuron = {"unit": unit, "sweep": number, "column": column, "place": place}
                neurons.append(neuron | {"notes": notes, "settings": alone.provenance.settings})
        return {NOTES: neurons}


def analysed(kind: Any, responses: Responses) -> xr.Dataset:
    """The result. Each neuron is analysed alone, as a tie is relative to the largest response."""
    import xarray as xr

    results, listed = [], responses.notes[NOTES]
    neurons = sorted(listed, key=lambda neuron: neuron["unit"])
    for neuron in neurons:
        provenance = Provenance(neuron["settings"], responses.provenance.about)
        shown = responses.within(neuron["sweep"], provenance, listed[0]["notes"] | neuron["notes"])
        units = slice(neuron["column"], neuron["column"] + 1)
        alone = dataclasses.replace(shown, units=units, floor=-np.inf)
        results.append(kind.analyse(alone, provenance.settings))
        if kind.unit_axis not in results[0].dims:
            raise InputError(f"a sweep on a twin needs a result along {kind.unit_axis!r}")
    axis = kind.unit_axis
    result: xr.Dataset = xr.concat(
        results, axis, data_vars="minimal", coords="minimal", compat="override", join="outer"
    )
    row, column, side = np.transpose([neuron["place"] for neuron in neurons])
    labels = {"centre_x": column, "centre_y": row, "field_side": side}
    if "unit" in result.coords:
        labels["unit"] = np.arange(len(neurons))
    return result.assign_coords({name: (axis, values) for name, values in labels.items()})
