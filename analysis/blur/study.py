"""The sweep of the blur study, and its table."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels import threads
from alexnet_np.network import Network
from stimuli import BLURS, StimulusSet
from stimuli.pasupathy import by_likeness

from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running import protocol
from ..running.anatomy import anatomy
from ..running.centring import by_centre, placement
from ..running.protocol import Model
from ..running.sweep import Block, BlockSweep, responses_to
from .criteria import Selectivity, selectivity
from .options import SIZES, BlurOptions

if TYPE_CHECKING:
    import xarray as xr

SHAPES = 362
#: A block is one of these parts of the shapes, at one blur.
_PARTS = threads.split(SHAPES, 4)
_MEASURE_TYPES = np.int16, bool, bool, np.float32, np.float32


class BlurStudy(BlockSweep):
    """Each unit's least, mean and largest response to 362 shapes at 7 blurs, and its verdicts.

    Args:
        model: a network, or any object that fits the protocol.
        layers: those to record, each at the centre of its map. Each is shown the shapes on the
            centre of that unit's field.
        sizes: of the shapes, as the large circle's diameter in pixels.

    ``BlurStudy(net, ["conv2"]).measure()`` gives what ``blur.nc`` holds.
    """

    name = "blur"
    stimuli_per_item = SHAPES / len(_PARTS)

    def __init__(self, model: Model, layers: Sequence[str], sizes: Sequence[int] = SIZES) -> None:
        self.model, self.layers = model, protocol.check_layers(model, layers)
        self.sizes = sorted(set(BlurOptions(sizes=sizes).sizes))
        self.settings: dict[str, Any] = {"layers": self.layers, "sizes": self.sizes}
        self.settings |= placement(model, self.layers)
        self.provenance = Provenance.of(model, **self.settings)
        self.provenance.about["anatomy"] = anatomy(model, self.layers)
        if isinstance(model, Network):  # for Figures 4A and 5
            mapped = filter(model.has_map, model.main_layers[1:])
            self.provenance.about["fields"] = {x: model.receptive_field(x).size for x in mapped}
        self.groups = by_centre(model, self.layers)
        self.show([functools.partial(stimuli.shape_set, size) for size in self.sizes])

    def show(self, makers: Sequence[Callable[..., StimulusSet]]) -> None:
        """Take a maker of shapes, from a frame and a centre, for each combination of factors."""
        frame = self.model.input_size
        self.sets = [[make(frame=frame, centre=c) for c, _ in self.groups] for make in makers]
        self._counts = len(makers), len(BLURS), len(_PARTS), len(self.groups)
        self.length = math.prod(self._counts)

    @classmethod
    def factors(cls, settings: dict[str, Any]) -> dict[str, list[Any]]:
        return {"size": settings["sizes"]}

    def block(self, number: int) -> Block:
        which, blur, part, group = np.unravel_index(number, self._counts)
        shown = range(blur * SHAPES, (blur + 1) * SHAPES)[_PARTS[part]]
        return Block(self.model, self.groups[group][1], self.sets[which][group], shown)

    def responses(self, number: int) -> np.ndarray:
        return responses_to_shapes(self.block(number))

    def keep(self, number: int, responses: np.ndarray) -> Sequence[np.ndarray]:
        first = self.block(number).shown.start % SHAPES
        low, high = responses.min(axis=0), responses.max(axis=0)
        # Quicker than argmin and argmax down the columns: the first of equals counts highest.
        countdown, stop = np.arange(len(responses), 0, -1, dtype=np.uint8), first + len(responses)
        worst, best = (
            stop - ((responses == end) * countdown[:, None]).max(axis=0).astype(np.int16)
            for end in (low, high)
        )
        return low, high, responses.sum(axis=0, dtype=np.float64), worst, best

    def notes(self) -> dict[str, Any]:
        by_layer = protocol.blank_responses(self.model, self.layers)
        units = {layer: len(values) for layer, values in by_layer.items()}
        blank = np.concatenate(list(by_layer.values())).tolist()
        return {"units": units, "groups": len(self.groups), "blank": blank}

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        factors, units = cls.factors(provenance.settings), notes["units"]
        lead = tuple(map(len, factors.values()))
        parts = (_side_by_side(groups) for groups in _batched(kept, notes["groups"]))
        at_each_blur = [_over_shapes(quarters) for quarters in _batched(parts, len(_PARTS))]
        statistics = {
            name: np.reshape([found[name] for found in at_each_blur], (*lead, len(BLURS), -1))
            for name in at_each_blur[0]
        }
        variables: dict[str, Any] = {
            name: ((*factors, "blur", "neuroid"), values) for name, values in statistics.items()
        }
        for name, values in _criteria(statistics, list(units.values())).items():
            variables[name] = (*factors, "neuroid"), values
        variables["blank"] = "neuroid", np.array(notes["blank"], np.float32)
        return xr.Dataset(variables, {**factors, "blur": list(BLURS), **neuroids(units)})


def responses_to_shapes(block: Block) -> np.ndarray:
    """``responses_to`` some shapes at one blur. A network sees like shapes one after another.

    Its engine then keeps more tiles from the last image, and skips more zeros in the full layers.
    """
    if type(block.model) is not Network:
        return responses_to(block)
    start, count = block.shown.start, len(block.shown)
    order = by_likeness(range(start % SHAPES, start % SHAPES + count))
    ordered = block._replace(stimuli=block.stimuli.subset(start + order), shown=range(count))
    responses: np.ndarray = responses_to(ordered)[order.argsort()]
    return responses


def _batched(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while batch := list(itertools.islice(items, size)):
        yield batch


def _side_by_side(groups: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(statistic) for statistic in zip(*groups, strict=True)]


def _over_shapes(parts: Sequence[Sequence[np.ndarray]]) -> dict[str, np.ndarray]:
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
        yield block
