"""The blur study again: with the shapes changed a little, and in each layer's later sublayers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
import weights
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli import StimulusSet

from ..blur.study import BlurStudy
from ..results.provenance import Provenance
from ..results.units import by_layer, in_layer
from ..running import protocol
from ..running.protocol import Model
from ..running.sweep import Block, BlockSweep
from .options import CommandOptions

if TYPE_CHECKING:
    import xarray as xr

#: For each change of the shapes: pixels down and right, the scale, and the sign of the contrast.
CHANGES = {
    "a pixel up and left": (-1, 1.0, 1),
    "a pixel down and right": (1, 1.0, 1),
    "10% smaller": (0, 0.9, 1),
    "10% larger": (0, 1.1, 1),
    "reversed polarity": (0, 1.0, -1),
}
_STAGES = {
    weights.ReLU: "rectified",
    weights.MaxPool: "pooled",
    weights.AveragePool: "pooled",
    weights.LRN: "normalised",
}
STAGES = tuple(dict.fromkeys(_STAGES.values()))
ORIGINAL, CRITERIA = "original", ("lax", "strict")
_KEPT = ["b_max", *CRITERIA]


def later_sublayers(model: Model, layer: str) -> dict[str, str]:
    """By stage, the layers that rectify, pool or normalise this one's units, one after another."""
    found: dict[str, str] = {}
    if isinstance(model, Network):
        for later in model.model.layers:
            if type(later) in _STAGES and model.inputs_of(later.name) == (layer,):
                found.setdefault(_STAGES[type(later)], later.name)
                layer = later.name
    return found


def _changed_shapes(size: int, change: str, frame: int, centre: int) -> StimulusSet:
    shift, scale, sign = CHANGES[change]
    try:
        shapes = stimuli.shape_set(round(size * scale), frame=frame, centre=centre + shift)
    except stimuli.StimulusError as error:
        raise InputError(f"shapes of size {size} do not fit when {change}: {error}") from None
    return shapes if sign > 0 else StimulusSet(shapes.labels, lambda which: -shapes.draw(which))


class _ChangedStudy(BlurStudy):
    def __init__(self, model: Model, layers: Sequence[str], size: int) -> None:
        super().__init__(model, layers, [size])
        self.show([functools.partial(_changed_shapes, size, change) for change in CHANGES])

    @classmethod
    def factors(cls, settings: dict[str, Any]) -> dict[str, list[Any]]:
        return {"variant": list(CHANGES)}


class RobustnessStudy(BlockSweep):
    """Each unit's b_max and verdicts in every variant of the blur study.

    Args:
        model: a network, or any object that fits the protocol. Only a network has sublayers.
        layers: those to study.
        size: of the original shapes, as the large circle's diameter in pixels.

    ``RobustnessStudy(net, ["conv2"]).measure()`` gives what ``robustness.nc`` holds.
    """

    name = "robustness"
    stimuli_per_item = BlurStudy.stimuli_per_item

    def __init__(self, model: Model, layers: Sequence[str], size: int = 31) -> None:
        chosen, size = protocol.check_layers(model, layers), CommandOptions(size=size).size
        self.sublayers = {layer: later_sublayers(model, layer) for layer in chosen}
        recorded = [x for layer in chosen for x in (layer, *self.sublayers[layer].values())]
        self.original = BlurStudy(model, recorded, [size])
        self.others = _ChangedStudy(model, chosen, size)
        self.provenance = Provenance.of(model, **self.others.settings)
        self.layers, self.length = self.original.layers, self.original.length + self.others.length

    def _part(self, number: int) -> tuple[BlurStudy, int]:
        first = self.original.length
        return (self.original, number) if number < first else (self.others, number - first)

    def block(self, number: int) -> Block:
        study, own = self._part(number)
        return study.block(own)

    def responses(self, number: int) -> np.ndarray:
        study, own = self._part(number)
        return study.responses(own)

    def keep(self, number: int, responses: np.ndarray) -> Sequence[np.ndarray]:
        study, own = self._part(number)
        return study.keep(own, responses)

    def notes(self) -> dict[str, Any]:
        return {
            "original": self.original.notes(),
            "others": self.others.notes(),
            "first": self.original.length,
            "sublayers": self.sublayers,
        }

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        first = itertools.islice(kept, notes["first"])
        original = BlurStudy.result(provenance, notes["original"], first).isel(size=0)
        changed = _ChangedStudy.result(provenance, notes["others"], kept)[_KEPT]
        result = changed.assign(measured=xr.ones_like(changed["lax"]))
        absent = {"b_max": np.int16(-1), "lax": False, "strict": False, "measured": False}
        result = result.reindex(variant=[ORIGINAL, *CHANGES, *STAGES], fill_value=absent)
        for layer, later in notes["sublayers"].items():
            for variant, recorded in {ORIGINAL: layer, **later}.items():
                place = {"variant": variant, "neuroid": result["layer"].values == layer}
                result["measured"].loc[place] = True
                for name in _KEPT:
                    result[name].loc[place] = in_layer(original, recorded)[name].values
        return result


def overlaps(layer: xr.Dataset) -> Iterator[dict[str, Any]]:
    """For each variant measured in one layer: its counts, and how many of the original's remain."""
    original = layer.sel(variant=ORIGINAL)
    for variant in layer["variant"].values[layer["measured"].values[:, 0]]:
        at, row = layer.sel(variant=variant), {"variant": str(variant)}
        for name in CRITERIA:
            row[name] = at[name].values.sum()
            row[f"{name}_kept"] = (at[name].values & original[name].values).sum()
            row[f"{name}_original"] = original[name].values.sum()
        yield row | {"same_b_max": np.mean(at["b_max"].values == original["b_max"].values)}


def overlap_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``robustness.csv``."""
    for layer, at in by_layer(result):
        yield from ({"layer": layer} | row for row in overlaps(at))


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``robustness-units.csv``."""
    for variant in result["variant"].values:
        at = result.sel(variant=variant)
        columns = {n: at[n].values[at["measured"].values] for n in ("layer", "unit", *_KEPT)}
        yield {"variant": variant} | columns
