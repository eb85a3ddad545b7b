"""Where a twin's neurons look, and how a twin is shown images."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.geometry import ReceptiveField
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Layers, Network
from stimuli import Presentation
from stimuli.sets import centre_in
from stimuli.textures import SMALLEST_FIELD
from weights import Readout

#: Sides are rounded to this many steps in an octave, and centres to this many across a side.
_SIDES_IN_OCTAVE, _CENTRES_ACROSS = 2, 5


class Place(NamedTuple):
    """The pixel on which a neuron's stimuli are centred, and the side that they are scaled to."""

    row: int
    column: int
    side: int


def readout_of(model: object) -> Readout | None:
    """The fitted neurons, if the model is a twin."""
    return model.model.readout if isinstance(model, Network) else None


def refuse_twin(model: object, what: str) -> None:
    if readout_of(model):
        raise InputError(
            f"{what} needs units that share one field, and a twin's neurons do not: run it on the"
            " network that the twin was made from"
        )


def fitted_presentation(model: object) -> dict[str, Any]:
    """The keywords of ``record`` with which a twin's fit showed its images; for others, none."""
    readout = readout_of(model)
    return {"resize": "crop", **readout.presentation} if readout else {}


def presentation_in(settings: dict[str, Any]) -> Presentation:
    """The presentation that is among some settings."""
    return Presentation(**{name: settings[name] for name in vars(Presentation()) & settings.keys()})


def places(twin: Network) -> list[Place]:
    """Each neuron's place, which follows from that neuron alone.

    A neuron that reads one cell of a map keeps that cell's field, as a unit would. Any other's is
    rounded, so that nearly equal fields share their stimuli.
    """
    readout, frame = twin.model.readout, twin.input_size
    assert readout is not None
    cell_sides = collections.defaultdict(list)
    for term in readout.terms:
        if np.count_nonzero(term.rows) == np.count_nonzero(term.columns) == 1:
            for unit in term.units.tolist() if twin.has_map(term.source) else ():
                cell_sides[unit].append(min(twin.receptive_field(term.source).size, frame))
    chosen = []
    for unit, (column, row, side) in enumerate(readout.fields.tolist()):
        if round(side) not in cell_sides[unit]:
            steps = round(_SIDES_IN_OCTAVE * math.log2(min(side / frame, 1)))
            side = frame * 2 ** (steps / _SIDES_IN_OCTAVE)
            step, middle = max(1, round(side / _CENTRES_ACROSS)), centre_in(frame)
            row, column = (middle + step * round((x - middle) / step) for x in (row, column))
        row, column = (min(max(0, math.floor(x)), frame - 1) for x in (row, column))
        chosen.append(Place(row, column, min(max(SMALLEST_FIELD, round(side)), frame)))
    return chosen


def _backgrounds(x: np.ndarray) -> np.ndarray:
    """For each image and channel, the median of its border or its corners, whichever is nearer 0.

    A large, blurred shape reaches the border but not the corners. A texture's corners are random.
    """
    border = np.median(np.dstack([x[..., 0], x[..., -1], x[..., 0, :], x[..., -1, :]]), axis=-1)
    corners = np.median(x[..., [0, 0, -1, -1], [0, -1, 0, -1]], axis=-1)
    return np.where(abs(corners) < abs(border), corners, border)


class CentredNeurons(Network):
    """Some of a twin's neurons, as a network with one cell, whose field is in its frame's middle.

    So an experiment draws the very stimuli that it would for a unit, and they are then moved to
    ``place``. What that uncovers, which lies outside the field, takes each stimulus's background.
    """

    def __init__(self, twin: Network, units: Sequence[int], place: Place) -> None:
        vars(self).update(vars(twin))  # it shares the twin's operations, and their packed weights
        self._twin, self._chosen, self.layers = twin, list(units), twin.main_layers
        self.units = dict.fromkeys(self.layers, len(units))
        frame, middle = twin.input_size, centre_in(twin.input_size)
        self._field = ReceptiveField(place.side, frame, middle - (place.side - 1) // 2)
        # The pixels that stay in the frame: where they are drawn, and where the twin sees them.
        self._drawn, self._seen = ReceptiveField(frame, 1, middle).overlap(
            (-place.row, -place.column), (frame, frame)
        )

    def _moved(self, batch: Any) -> np.ndarray:
        x = self._images(batch)
        if self._drawn == self._seen:
            return x
        moved = np.full(x.shape, _backgrounds(x)[..., None, None], x.dtype)
        moved[:, :, *self._seen] = x[:, :, *self._drawn]
        return moved

    def has_map(self, layer: str) -> bool:
        return True

    def map_size(self, layer: str, image_size: Sequence[int] | None = None) -> tuple[int, int]:
        return 1, 1

    def receptive_field(
        self, layer: str, image_size: Sequence[int] | None = None
    ) -> ReceptiveField:
        return self._field

    def record(
        self, batch: Any, layers: Layers = None, *, position: Sequence[int] | None = None
    ) -> dict[str, np.ndarray]:
        responses = self._twin.record(self._moved(batch), layers)
        return {layer: values[:, self._chosen] for layer, values in responses.items()}

    def gradients(
        self, batch: Any, layer: str, units: Sequence[int], position: Sequence[int] | None = None
    ) -> np.ndarray:
        seen = self._twin.gradients(self._moved(batch), layer, [self._chosen[n] for n in units])
        slopes = np.zeros_like(seen)
        slopes[:, :, :, *self._drawn] = seen[:, :, :, *self._seen]
        return slopes
