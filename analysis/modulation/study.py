"""The V4 study's stimuli, shown to a model's units."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels import threads
from stimuli.blur import serial_blas

from ..blur.options import SIZES, BlurOptions
from ..blur.study import responses_to_shapes
from ..curvature import apc
from ..curvature.descriptors import SHAPES, from_outlines
from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running import protocol
from ..running.centring import by_centre, placement
from ..running.protocol import Model
from ..running.sweep import Block, BlockSweep
from .joint import joint_fit, shape_terms
from .measures import BETAS, modulation

if TYPE_CHECKING:
    import xarray as xr

#: The columns of ``modulation-units.csv``.
MEASURES = (
    "modulation_index", "extremal_beta", "blur_tuning", "shape_error", "joint_error", "joint_wins",
    "beta_peak", "beta_sd",
)  # fmt: skip
_UNITS_AT_ONCE = 64


class ModulationStudy(BlockSweep):
    """Each unit's blur tuning, from 362 shapes at the nine blur factors that V4 was shown.

    Args:
        model: a network, or any object that fits the protocol.
        layers: those to record. Each is shown the shapes on the centre of its recorded unit's
            field, and its response to a blank is subtracted.
        sizes: of the shapes, as the large circle's diameter in pixels.

    ``ModulationStudy(net, ["conv2"], [31]).measure()`` gives what ``modulation.nc`` holds.
    """

    name = "modulation"
    stimuli_per_item = SHAPES

    def __init__(self, model: Model, layers: Sequence[str], sizes: Sequence[int] = SIZES) -> None:
        self.model, self.layers = model, protocol.check_layers(model, layers)
        sizes = sorted(set(BlurOptions(sizes=sizes).sizes))
        place = placement(model, self.layers)
        self.provenance = Provenance.of(model, layers=self.layers, sizes=sizes, **place)
        self._groups = by_centre(model, self.layers)
        shapes = functools.partial(stimuli.shape_set, frame=model.input_size)
        self._sets = [
            [shapes(size, [b * size / 2 for b in BETAS], centre=c) for c, _ in self._groups]
            for size in sizes
        ]
        self._counts = len(sizes), len(BETAS), len(self._groups)
        self.length = math.prod(self._counts)

    def block(self, number: int) -> Block:
        size, level, group = np.unravel_index(number, self._counts)
        shown = range(level * SHAPES, (level + 1) * SHAPES)
        return Block(self.model, self._groups[group][1], self._sets[size][group], shown)

    def responses(self, number: int) -> np.ndarray:
        return responses_to_shapes(self.block(number))

    def notes(self) -> dict[str, Any]:
        blank = protocol.blank_responses(self.model, self.layers)
        by_layer = {layer: values.tolist() for layer, values in blank.items()}
        return {"blank": by_layer, "groups": len(self._groups)}

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        blank, sizes = np.concatenate(list(notes["blank"].values())), provenance.settings["sizes"]
        table, by_size = apc.predictions(from_outlines()), []
        responses = np.empty((len(blank), SHAPES, len(BETAS)), np.float32)
        for _ in sizes:
            for level in range(len(BETAS)):
                groups = [block for (block,) in itertools.islice(kept, notes["groups"])]
                responses[..., level] = (np.hstack(groups) - blank).T
            by_size.append(_measures(responses, table))
        variables = {
            name: (("size", "neuroid", "beta")[: 1 + first.ndim], [at[name] for at in by_size])
            for name, first in by_size[0].items()
        }
        units = neuroids({layer: len(values) for layer, values in notes["blank"].items()})
        return xr.Dataset(variables, {"size": sizes, "beta": list(BETAS), **units})


def _measures(responses: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
    terms = shape_terms(responses.mean(axis=2, dtype=float))

    def measure(units: slice) -> dict[str, np.ndarray]:
        own = responses[units].astype(float)
        joint = joint_fit(own, np.array(BETAS), terms.of(units), table)._asdict()
        del joint["fitted"]
        return modulation(own)._asdict() | joint

    starts = range(0, len(responses), _UNITS_AT_ONCE)
    with serial_blas():
        parts = list(threads.stream(measure, (slice(s, s + _UNITS_AT_ONCE) for s in starts)))
    found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return found | {"joint_wins": found["joint_error"] < found["shape_error"]}


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``modulation-units.csv``."""
    for size in result["size"].values:
        at = result.sel(size=size)
        yield {"size": size} | {name: at[name].values for name in ("layer", "unit", *MEASURES)}
