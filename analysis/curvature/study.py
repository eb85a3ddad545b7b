"""The sweep of the curvature study, and its table."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.geometry import Window
from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from alexnet_np.shifting import ShiftedRecording
from stimuli import StimulusSet
from stimuli.silhouettes import SHIFTS, patches, silhouette_set

from ..results.units import neuroids
from ..running import protocol
from ..running.arguments import Layers, chosen_layers
from ..running.placement import by_centre
from ..running.protocol import Model
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from . import apc, invariance
from .descriptors import SHAPES, Descriptors, from_outlines, read

if TYPE_CHECKING:
    import xarray as xr

#: The measures of each unit, in the order of the table.
MEASURES = (
    "apc_r", "apc_cv_r", "mu_a_deg", "sd_a_deg", "mu_c", "sd_c", "ti", "ti_positions", "kurtosis",
    "v4_kurtosis", "shapes_answered",
)  # fmt: skip
#: The setting ``descriptors`` for our own. For a table it is that table's digest.
OURS = "ours"
#: A block is one of these parts of the shapes, at every position.
_PARTS = threads.split(SHAPES, 16)


class _WideMaps:
    """Some of a network's layers as a model that is shown patches, and answers for every shift."""

    layers = ("every shift",)

    def __init__(self, net: Network, layers: Sequence[str], centre: int) -> None:
        _, *box = patches()
        window = Window(*(range(centre + axis.start, centre + axis.stop) for axis in box))
        self.input_size, self._recorded = net.input_size, layers
        self._recording = ShiftedRecording(net, layers, window, SHIFTS)

    def record(self, batch: np.ndarray, layers: Sequence[str]) -> dict[str, np.ndarray]:
        by_layer = self._recording(batch)
        responses = np.concatenate([by_layer[layer] for layer in self._recorded], axis=-1)
        return {self.layers[0]: responses.reshape(len(batch), -1)}


class _Group:
    """Neighbouring layers whose units share a centre, and so are recorded together."""

    def __init__(self, model: Model, layers: list[str], centre: int) -> None:
        self.model, self.layers, self.centre = model, layers, centre
        self.frames = silhouette_set(SHIFTS, frame=model.input_size, centre=centre)

    @functools.cached_property
    def blank(self) -> np.ndarray:
        side = self.model.input_size
        blank = StimulusSet({"blank": np.zeros(1)}, lambda _: np.zeros((1, side, side), np.float32))
        return protocol.responses_to(self.model, self.layers, blank)[0]

    @functools.cached_property
    def _wide_maps(self) -> _WideMaps | None:
        if type(self.model) is not Network:  # even a subclass may have its own `record`
            return None
        return _WideMaps(self.model, self.layers, self.centre)

    def responses(self, shapes: slice) -> np.ndarray:
        """(shapes, shifts, units)."""
        if model := self._wide_maps:
            shown = StimulusSet({"index": np.arange(SHAPES)}, patches().pixels.__getitem__)
            responses = protocol.responses_to(model, model.layers, shown, range(SHAPES)[shapes])
        else:
            frames = range(shapes.start * len(SHIFTS), shapes.stop * len(SHIFTS))
            responses = protocol.responses_to(self.model, self.layers, self.frames, frames)
        return responses.reshape(-1, len(SHIFTS), len(self.blank))

    def summarise(self, shapes: slice) -> list[np.ndarray]:
        return invariance.summarise(self.responses(shapes) - self.blank)


def _roomy_layers(net: Network) -> list[str]:
    """The main layers whose fields can hold the shapes."""
    side = len(patches().rows)
    roomy = [layer for layer in net.main_layers if net.receptive_field(layer).size >= side]
    return roomy or [net.main_layers[-1]]


class CurvatureStudy(Sweep):
    """Each unit's responses to 362 shapes at 51 positions: its APC fit, kurtosis and invariance.

    Args:
        model: a network, or any object that fits the protocol.
        layers: by default, the main layers whose fields can hold the shapes. Each is shown them
            around the centre of its recorded unit's field.
        descriptors: the shapes' boundary elements, as a table's path or from ``descriptors.read``;
            by default ours.

    ``CurvatureStudy(net, ["conv2"]).measure()`` gives what ``curvature.nc`` holds.
    """

    name = "curvature"
    shares_stimuli = True

    def __init__(
        self,
        model: Model,
        layers: Layers = None,
        descriptors: Descriptors | str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(descriptors, str | os.PathLike):
            descriptors = read(descriptors)
        if not isinstance(descriptors, Descriptors | None):
            raise InputError(f"expected what `descriptors.read` gives, got {descriptors!r}")
        self.descriptors = descriptors or from_outlines()
        source = descriptors.digest if descriptors else OURS
        super().__init__(model, chosen_layers(model, layers, _roomy_layers), descriptors=source)
        self.groups = [_Group(model, run, centre) for centre, run in by_centre(model, self.layers)]
        for number, group in enumerate(self.groups):
            parts = (functools.partial(group.summarise, part) for part in _PARTS)
            self.add(("shapes", number), parts, SHAPES * len(SHIFTS) / len(_PARTS))

    def notes(self) -> dict[str, Any]:
        return {
            "units": [protocol.check_model(self.model, group.layers) for group in self.groups],
            "blank": [group.blank.tolist() for group in self.groups],
            "descriptors": [column.tolist() for column in self.descriptors],
        }

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        notes, groups = responses.notes, []
        for number, (counts, blank) in enumerate(zip(notes["units"], notes["blank"], strict=True)):
            parts = responses.parts(("shapes", number))
            groups.append(invariance.measures(parts, np.array(blank), list(counts.values())))
        units = {layer: count for counts in notes["units"] for layer, count in counts.items()}
        measured = {name: np.concatenate([g[name] for g in groups], axis=-1) for name in groups[0]}
        descriptors = Descriptors(*map(np.array, notes["descriptors"]))
        at_centre = np.where(measured["flat"], 0, measured["response"])
        fit = apc.fit(at_centre, descriptors)
        low, high = invariance.V4_KURTOSIS
        measured |= {"apc_r": fit.r, "apc_cv_r": fit.cv_r, **apc.parameters(fit.model)}
        measured["v4_kurtosis"] = (low <= measured["kurtosis"]) & (measured["kurtosis"] <= high)
        measured["prediction"] = apc.fitted(at_centre, descriptors, fit.model)
        variables: dict[str, Any] = {name: ("neuroid", measured[name]) for name in MEASURES}
        variables["blank"] = "neuroid", np.concatenate(notes["blank"], dtype=np.float32)
        for name in "response", "prediction":
            variables[name] = ("stimulus", "neuroid"), measured[name].astype(np.float32)
        for name in "rms", "correlation":
            variables[name] = ("shift", "neuroid"), measured[name].astype(np.float32)
        for name, column in descriptors._asdict().items():
            variables[f"element_{name}"] = "element", column
        labels = silhouette_set().labels
        coordinates = {name: ("stimulus", labels[name]) for name in ("shape", "rotation")}
        return xr.Dataset(variables, {**neuroids(units), **coordinates, "shift": list(SHIFTS)})


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``curvature-units.csv``."""
    yield {name: result[name].values for name in ("layer", "unit", *MEASURES)}
