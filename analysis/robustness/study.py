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

from ..blur.study import blank_notes, blur_tuning, show_shapes
from ..results.units import by_layer, in_layer
from ..running.arguments import Layers, chosen_layers, later_convolutions
from ..running.protocol import Model
from ..studies.responses import Responses
from ..studies.sweep import Sweep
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
    weights.BlurPool: "pooled",
    weights.LRN: "normalised",
}
STAGES = tuple(dict.fromkeys(_STAGES.values()))
ORIGINAL, CRITERIA = "original", ("lax", "strict")
_KEPT = ["b_max", *CRITERIA]


def later_sublayers(model: Model, layer: str) -> dict[str, str]:
    """By stage, the layers that rectify, pool or normalise this one's units, one after another."""
    by_stage: dict[str, str] = {}
    if isinstance(model, Network):
        for later in model.model.layers:
            if type(later) in _STAGES and model.inputs_of(later.name) == (layer,):
                by_stage.setdefault(_STAGES[type(later)], later.name)
                layer = later.name
    return by_stage


def _changed_shapes(
    size: int, change: str, blurs: Sequence[float], frame: int, centre: int
) -> StimulusSet:
    shift, scale, sign = CHANGES[change]
    try:
        shapes = stimuli.shape_set(round(size * scale), blurs, frame=frame, centre=centre + shift)
    except stimuli.StimulusError as error:
        raise InputError(f"shapes of size {size} do not fit when {change}: {error}") from None
    return shapes if sign > 0 else StimulusSet(shapes.labels, lambda which: -shapes.draw(which))


class RobustnessStudy(Sweep):
    """Each unit's b_max and verdicts in every variant of the blur study.

    Args:
        model: a network, or any object that fits the protocol. Only a network has sublayers.
        layers: by default, the convolutional layers after the first.
        size: of the original shapes, as the large circle's diameter in pixels.

    ``RobustnessStudy(net, ["conv2"]).measure()`` gives what ``robustness.nc`` holds.
    """

    name = "robustness"
    shares_stimuli = True

    def __init__(self, model: Model, layers: Layers = None, size: int = 31) -> None:
        size = CommandOptions(size=size).size
        super().__init__(model, chosen_layers(model, layers, later_convolutions), sizes=[size])
        self.studied = self.layers
        self.sublayers = {layer: later_sublayers(model, layer) for layer in self.studied}
        stages = ([layer, *self.sublayers[layer].values()] for layer in self.studied)
        self.layers = list(dict.fromkeys(itertools.chain(*stages)))
        show_shapes(self, [ORIGINAL], functools.partial(stimuli.shape_set, size), self.layers)
        for change in CHANGES:
            make = functools.partial(_changed_shapes, size, change)
            show_shapes(self, [change], make, self.studied)

    @property
    def studied_layers(self) -> Sequence[str]:
        return self.studied

    def notes(self) -> dict[str, Any]:
        return {
            "original": blank_notes(self.model, self.layers),
            "others": blank_notes(self.model, self.studied),
            "sublayers": self.sublayers,
        }

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        notes = responses.notes
        original = blur_tuning(responses, {"variant": [ORIGINAL]}, notes["original"])
        original = original.isel(variant=0, drop=True)
        changed = blur_tuning(responses, {"variant": list(CHANGES)}, notes["others"])[_KEPT]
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
