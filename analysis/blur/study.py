"""The sweep of the blur study, and its table."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.network import Network
from stimuli import BLURS, StimulusSet
from stimuli.pasupathy import by_likeness

from ..results.units import neuroids
from ..running import protocol
from ..running.anatomy import anatomy
from ..running.arguments import Layers, chosen_layers, later_layers
from ..running.protocol import Model
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from .criteria import Selectivity, dynamic_range, selectivity
from .options import SIZES, BlurOptions

if TYPE_CHECKING:
    import xarray as xr

SHAPES = 362
_PARTS = 4  # of the shapes at one blur
_MEASURE_TYPES = np.int16, bool, bool, np.float32, np.float32


class BlurStudy(Sweep):
    """Each unit's least, mean and largest response to 362 shapes at 7 blurs, and its verdicts.

    Args:
        model: a network, or any object that fits the protocol.
        layers: by default, the main layers after the first. Each is shown the shapes on the centre
            of its recorded unit's field.
        sizes: of the shapes, as the large circle's diameter in pixels.

    ``BlurStudy(net, ["conv2"]).measure()`` gives what ``blur.nc`` holds.
    """

    name = "blur"
    shares_stimuli = True

    def __init__(self, model: Model, layers: Layers = None, sizes: Sequence[int] = SIZES) -> None:
        sizes = BlurOptions(sizes=sizes).rising
        super().__init__(model, chosen_layers(model, layers, later_layers), sizes=sizes)
        self.provenance.about["anatomy"] = anatomy(model, self.layers)
        if isinstance(model, Network):  # for Figures 4A and 5
            mapped = filter(model.has_map, model.main_layers[1:])
            self.provenance.about["fields"] = {x: model.receptive_field(x).size for x in mapped}
        for size in sizes:
            show_shapes(self, [size], functools.partial(stimuli.shape_set, size), self.layers)

    def notes(self) -> dict[str, Any]:
        return blank_notes(self.model, self.layers)

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        return blur_tuning(responses, {"size": settings["sizes"]}, responses.notes)


def show_shapes(
    sweep: Sweep, levels: Sequence[Any], make: Callable[..., StimulusSet], layers: Sequence[str]
) -> None:
    """Add the shapes at each blur, named by the ``levels`` of the other factors and the blur.

    ``make`` takes ``blurs``, ``frame`` and ``centre``, as ``shape_set`` does.
    """
    for blur in BLURS:
        shapes = functools.partial(make, blurs=[blur])
        sweep.show((*levels, blur), shapes, layers, parts=_PARTS, measure=_statistics)


def blank_notes(model: Model, layers: Sequence[str]) -> dict[str, Any]:
    """What ``blur_tuning`` needs of the model."""
    by_layer = protocol.blank_responses(model, layers)
    units = {layer: len(values) for layer, values in by_layer.items()}
    return {"units": units, "blank": np.concatenate(list(by_layer.values())).tolist()}


def blur_tuning(
    responses: Responses, factors: dict[str, list[Any]], notes: dict[str, Any]
) -> xr.Dataset:
    """The result for every combination of the levels that ``show_shapes`` was given."""
    import xarray as xr

    names, units = itertools.product(*factors.values(), BLURS), notes["units"]
    at_each_blur = [_over_shapes(responses.parts(name)) for name in names]
    shape = *map(len, factors.values()), len(BLURS), -1
    statistics = {
        name: np.reshape([at_blur[name] for at_blur in at_each_blur], shape)
        for name in at_each_blur[0]
    }
    variables: dict[str, Any] = {
        name: ((*factors, "blur", "neuroid"), values) for name, values in statistics.items()
    }
    for name, values in _criteria(statistics, list(units.values())).items():
        variables[name] = (*factors, "neuroid"), values
    variables["blank"] = "neuroid", np.array(notes["blank"], np.float32)
    return xr.Dataset(variables, {**factors, "blur": list(BLURS), **neuroids(units)})


def responses_to_shapes(
    model: Model, layers: Sequence[str], shapes: StimulusSet, shown: range
) -> list[np.ndarray]:
    """Every response to some shapes at one blur. A network sees like shapes one after another.

    Its engine then keeps more tiles from the last image, and skips more zeros in the full layers.
    """
    if type(model) is not Network:
        return [protocol.responses_to(model, layers, shapes, shown)]
    order = by_likeness(shown)
    responses = protocol.responses_to(model, layers, shapes.subset(shown.start + order))
    return [responses[order.argsort()]]


def _statistics(
    model: Model, layers: Sequence[str], shapes: StimulusSet, shown: range
) -> list[np.ndarray]:
    """Each unit's least, largest and summed response to some shapes, and its worst and best."""
    (responses,) = responses_to_shapes(model, layers, shapes, shown)
    low, high = responses.min(axis=0), responses.max(axis=0)
    # Quicker than argmin and argmax down the columns: the first of equals counts highest.
    countdown = np.arange(len(responses), 0, -1, dtype=np.uint8)
    worst, best = (
        shown.stop - ((responses == end) * countdown[:, None]).max(axis=0).astype(np.int16)
        for end in (low, high)
    )
    return [low, high, responses.sum(axis=0, dtype=np.float64), worst, best]


def _over_shapes(parts: Iterable[Sequence[np.ndarray]]) -> dict[str, np.ndarray]:
    """The statistics at one blur, from those of its parts. A tie goes to the earlier shape."""
    low, high, total, worst, best = map(np.array, zip(*parts, strict=True))
    return {
        "minimum": low.min(axis=0).astype(np.float32),
        "maximum": high.max(axis=0).astype(np.float32),
        "worst_shape": np.choose(low.argmin(axis=0), worst),
        "best_shape": np.choose(high.argmax(axis=0), best),
        "mean": total.sum(axis=0) / SHAPES,
    }


def _criteria(statistics: dict[str, np.ndarray], counts: list[int]) -> dict[str, np.ndarray]:
    """``selectivity`` for each set and each layer, since a tie is relative to its layer."""
    *lead, _, units = statistics["mean"].shape
    types = zip(Selectivity._fields, _MEASURE_TYPES, strict=True)
    measures = {name: np.empty((*lead, units), dtype) for name, dtype in types}
    for which in np.ndindex(*lead):
        for count, stop in zip(counts, np.cumsum(counts), strict=True):
            layer = slice(stop - count, stop)
            minimum, mean, maximum = (
                statistics[name][which][:, layer] for name in ("minimum", "mean", "maximum")
            )
            for name, values in selectivity(minimum, mean, maximum)._asdict().items():
                measures[name][which][layer] = values
    return measures


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``blur-units.csv``."""
    for size in result["size"].values:
        at = result.sel(size=size)
        block = {"size": size} | {n: at[n].values for n in ("layer", "unit", *Selectivity._fields)}
        for name, short in ("minimum", "min"), ("mean", "mean"), ("maximum", "max"):
            for blur, values in zip(BLURS, at[name].values, strict=True):
                block[f"{short}_b{blur}"] = values.astype(np.float32)
        # A table of format 1 is known as ours by its content, which must therefore stay as it was.
        yield block | (dynamic_range(at) if result.attrs["format_version"] > 1 else {})
