"""The V4 study's stimuli, shown to a model's units."""

from __future__ import annotations

import functools
import itertools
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
from ..results.units import neuroids
from ..running import protocol
from ..running.arguments import Layers, chosen_layers, later_layers
from ..running.protocol import Model
from ..studies.responses import Responses
from ..studies.sweep import Sweep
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


class ModulationStudy(Sweep):
    """Each unit's blur tuning, from 362 shapes at the nine blur factors that V4 was shown.

    Args:
        model: a network, or any object that fits the protocol.
        layers: by default, the main layers after the first. Each is shown the shapes on the centre
            of its recorded unit's field. Like a spike rate, its response is rectified. That to a
            blank is then subtracted.
        sizes: of the shapes, as the large circle's diameter in pixels.

    ``ModulationStudy(net, ["conv2"], [31]).measure()`` gives what ``modulation.nc`` holds.
    """

    name = "modulation"
    shares_stimuli = True

    def __init__(self, model: Model, layers: Layers = None, sizes: Sequence[int] = SIZES) -> None:
        sizes = BlurOptions(sizes=sizes).rising
        super().__init__(
            model, chosen_layers(model, layers, later_layers), sizes=sizes, rectified=True
        )
        for size, (level, beta) in itertools.product(sizes, enumerate(BETAS)):
            shapes = functools.partial(stimuli.shape_set, size, [beta * size / 2])
            self.show((size, level), shapes, parts=1, measure=responses_to_shapes)

    def notes(self) -> dict[str, Any]:
        blank = protocol.blank_responses(self.model, self.layers)
        return {"blank": {layer: values.tolist() for layer, values in blank.items()}}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        notes, sizes = responses.notes, settings["sizes"]
        floor = responses.floor if settings.get("rectified") else -np.inf  # format 2 was signed
        blank = np.concatenate(list(notes["blank"].values())).clip(floor)
        table, by_size = apc.predictions(from_outlines()), []
        evoked = np.empty((len(blank), SHAPES, len(BETAS)), np.float32)
        for size in sizes:
            for level in range(len(BETAS)):
                evoked[..., level] = (responses.array((size, level)).clip(floor) - blank).T
            by_size.append(_measures(evoked, table))
        variables = {
            name: (("size", "neuroid", "beta")[: 1 + first.ndim], [at[name] for at in by_size])
            for name, first in by_size[0].items()
        }
        units = neuroids({layer: len(values) for layer, values in notes["blank"].items()})
        return xr.Dataset(variables, {"size": sizes, "beta": list(BETAS), **units})


def _measures(responses: np.ndarray, table: np.ndarray) -> dict[str, np.ndarray]:
    terms = shape_terms(responses.mean(axis=2, dtype=float))

    def measure(units: slice) -> dict[str, np.ndarray]:
        tuning = responses[units].astype(float)
        joint = joint_fit(tuning, np.array(BETAS), terms.of(units), table)._asdict()
        del joint["fitted"]
        return modulation(tuning)._asdict() | joint

    starts = range(0, len(responses), _UNITS_AT_ONCE)
    with serial_blas():
        parts = list(threads.stream(measure, (slice(s, s + _UNITS_AT_ONCE) for s in starts)))
    measured = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return measured | {"joint_wins": measured["joint_error"] < measured["shape_error"]}


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``modulation-units.csv``."""
    for size in result["size"].values:
        at = result.sel(size=size)
        yield {"size": size} | {name: at[name].values for name in ("layer", "unit", *MEASURES)}
