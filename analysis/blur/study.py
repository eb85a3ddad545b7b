"""The sweep of the blur study, and its table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels import threads
from alexnet_np.network import Network
from stimuli import BLURS, StimulusSet
from stimuli.sets import FRAME

from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running import protocol
from ..running.protocol import Model
from ..running.sweep import Block, BlockSweep, check_frame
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
        model: a network, or any object that fits the protocol, with images of 227 x 227.
        layers: those to record, each at the centre of its map.
        sizes: of the shapes, as the large circle's diameter in pixels.

    ``BlurStudy(net, ["conv2"]).measure()`` gives what ``blur.nc`` holds.
    """

    name = "blur"
    stimuli_per_item = SHAPES / len(_PARTS)

    def __init__(self, model: Model, layers: Sequence[str], sizes: Sequence[int] = SIZES) -> None:
        self.model, self.layers = model, protocol.check_layers(model, layers)
        check_frame(model, FRAME, "the blur study")
        self.sizes = sorted(set(BlurOptions(sizes=sizes).sizes))
        self.provenance = Provenance.of(model, layers=self.layers, sizes=self.sizes)
        if isinstance(model, Network):  # for Figure 4A
            mapped = filter(model.has_map, model.main_layers[1:])
            self.provenance.about["fields"] = {x: model.receptive_field(x).size for x in mapped}
        self.show([stimuli.shape_set(size) for size in self.sizes])

    def show(self, sets: list[StimulusSet]) -> None:
        """Take one set of shapes for each combination of the ``factors``."""
        self.sets, self.length = sets, len(sets) * len(BLURS) * len(_PARTS)

    @classmethod
    def factors(cls, settings: dict[str, Any]) -> dict[str, list[Any]]:
        return {"size": settings["sizes"]}

    def block(self, number: int) -> Block:
        which, blur, part = np.unravel_index(number, (len(self.sets), len(BLURS), len(_PARTS)))
        shown = range(blur * SHAPES, (blur + 1) * SHAPES)[_PARTS[part]]
        return Block(self.model, self.layers, self.sets[which], shown)

    def keep(self, number: int, responses: np.ndarray) -> Sequence[np.ndarray]:
        first = _PARTS[number % len(_PARTS)].start
        low, high = responses.min(axis=0), responses.max(axis=0)
        # Quicker than argmin and argmax down the columns.
        worst, best = (first + (responses == end).argmax(axis=0) for end in (low, high))
        total = responses.sum(axis=0, dtype=np.float64)
        return low, high, total, worst.astype(np.int16), best.astype(np.int16)

    def notes(self) -> dict[str, Any]:
        blank = protocol.record(self.model, np.zeros((1, FRAME, FRAME), np.float32), self.layers)
        units = {layer: values.shape[1] for layer, values in zip(self.layers, blank, strict=True)}
        return {"units": units, "blank": np.hstack(blank)[0].tolist()}

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        factors, units = cls.factors(provenance.settings), notes["units"]
        lead = tuple(map(len, factors.values()))
        at_each_blur = [_over_shapes(parts) for parts in zip(*[kept] * len(_PARTS), strict=True)]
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
