"""Entezari & Bair's blur study: each unit's responses to 362 shapes at 7 blurs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import stimuli
from alexnet_np.kernels import threads
from stimuli import BLURS, StimulusSet
from stimuli.sets import FRAME

from .jobs import Experiment
from .protocol import Model, neuroids, unit_counts
from .results import Provenance
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

SIZES = 31, 155
#: Differences below this share of a layer's largest response are ties.
TIE = 1e-5
_SHAPES = 362
_PARTS = threads.split(_SHAPES, 4)


class Selectivity(NamedTuple):
    b_max: np.ndarray
    lax: np.ndarray
    strict: np.ndarray
    above_sharp: np.ndarray  # the mean at b_max less the mean at b = 0
    above_blurriest: np.ndarray  # the mean at b_max less the mean at b = 32


def selectivity(minimum: np.ndarray, mean: np.ndarray, maximum: np.ndarray) -> Selectivity:
    """The paper's criteria for one layer, from statistics over shapes, each (7 blurs, units).

    b_max is the blur of the largest response; a tie goes to the lower blur. Both criteria need it
    to be intermediate. Lax: the mean there exceeds the means at b = 0 and b = 32. Strict: it
    exceeds every response at those two.
    """
    tie = TIE * max(abs(minimum).max(), abs(maximum).max())
    peak = (maximum >= maximum.max(axis=0) - tie).argmax(axis=0)
    intermediate = (peak > 0) & (peak < len(BLURS) - 1)
    mean_at_peak = np.take_along_axis(mean, peak[None], axis=0)[0]
    return Selectivity(
        b_max=np.array(BLURS)[peak],
        lax=intermediate & (mean_at_peak > np.maximum(mean[0], mean[-1]) + tie),
        strict=intermediate & (mean_at_peak > np.maximum(maximum[0], maximum[-1]) + tie),
        above_sharp=mean_at_peak - mean[0],
        above_blurriest=mean_at_peak - mean[-1],
    )


class BlurStudy(Experiment):
    """``BlurStudy(net, ["conv2"]).measure()`` gives what ``blur.nc`` holds."""

    name = "blur"
    stimuli_per_item = _SHAPES / len(_PARTS)

    def __init__(self, model: Model, layers: Sequence[str], sizes: Sequence[int] = SIZES) -> None:
        if model.input_size != FRAME:
            raise ValueError(f"the blur study needs a model of {FRAME} x {FRAME} pixels")
        self.model, self.layers = model, list(layers)
        self.provenance = Provenance.of(model, layers=self.layers, sizes=sorted(set(sizes)))
        self.factors: dict[str, list[Any]] = {"size": sorted(set(sizes))}
        self.sets = [stimuli.shape_set(size) for size in self.factors["size"]]

    sets: list[StimulusSet]  # one for each combination of the factors

    @property
    def length(self) -> int:  # type: ignore[override]
        return len(self.sets) * len(BLURS) * len(_PARTS)

    def _locate(self, item: int) -> tuple[int, int, slice]:
        which, blur = divmod(item // len(_PARTS), len(BLURS))
        return which, blur, _PARTS[item % len(_PARTS)]

    def begin(self, shard: Shard) -> None:
        shard.notes["units"] = unit_counts(self.model, self.layers)
        shape = len(self.sets), len(BLURS), sum(shard.notes["units"].values())
        shard.arrays = {
            "minimum": np.full(shape, np.inf, np.float32),
            "maximum": np.full(shape, -np.inf, np.float32),
            "total": np.zeros(shape),
            "worst_shape": np.zeros(shape, np.int16),
            "best_shape": np.zeros(shape, np.int16),
        }

    def compute(self, items: range) -> dict[str, np.ndarray]:
        which, blur, part = self._locate(items[0])
        batch = self.sets[which][blur * _SHAPES + part.start : blur * _SHAPES + part.stop]
        by_layer = self.model.record(batch, self.layers)
        responses = np.hstack([by_layer[layer] for layer in self.layers])
        low, high = responses.min(axis=0), responses.max(axis=0)
        return {
            "minimum": low,
            "maximum": high,
            "total": responses.sum(axis=0, dtype=np.float64),
            "worst_shape": part.start + (responses == low).argmax(axis=0),
            "best_shape": part.start + (responses == high).argmax(axis=0),
        }

    def absorb(self, shard: Shard, items: range, piece: dict[str, np.ndarray]) -> None:
        held = {name: array[self._locate(items[0])[:2]] for name, array in shard.arrays.items()}
        held["total"] += piece["total"]
        for value, shape, beats in (
            ("minimum", "worst_shape", np.less),
            ("maximum", "best_shape", np.greater),
        ):
            better = beats(piece[value], held[value])
            for name in value, shape:
                held[name][better] = piece[name][better]

    def result(self, shard: Shard) -> xr.Dataset:
        import xarray as xr

        units, arrays = shard.notes["units"], dict(shard.arrays)
        arrays["mean"] = arrays.pop("total") / _SHAPES
        edges = np.cumsum(list(units.values()))[:-1]
        found = []
        for which in range(len(self.sets)):
            statistics = (arrays[name][which] for name in ("minimum", "mean", "maximum"))
            layers = zip(*(np.split(values, edges, axis=1) for values in statistics), strict=True)
            found.append(np.hstack([selectivity(*layer) for layer in layers]))
        lead = tuple(map(len, self.factors.values()))
        measures = np.reshape(found, (*lead, len(Selectivity._fields), -1))
        variables: dict[str, Any] = {
            name: ((*self.factors, "blur", "neuroid"), values.reshape(*lead, len(BLURS), -1))
            for name, values in arrays.items()
        }
        types = np.int16, bool, bool, np.float32, np.float32
        for number, (name, dtype) in enumerate(zip(Selectivity._fields, types, strict=True)):
            variables[name] = (*self.factors, "neuroid"), measures[..., number, :].astype(dtype)
        blank = self.model.record(np.zeros((1, FRAME, FRAME), np.float32), self.layers)
        variables["blank"] = "neuroid", np.hstack([blank[layer][0] for layer in self.layers])
        coordinates = {**self.factors, "blur": list(BLURS), **neuroids(units)}
        return xr.Dataset(variables, coordinates, self.provenance.attributes())


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``blur-units.csv``."""
    for size in result["size"].values:
        at = result.sel(size=size)
        block = {"size": size} | {n: at[n].values for n in ("layer", "unit", *Selectivity._fields)}
        for name, short in ("minimum", "min"), ("mean", "mean"), ("maximum", "max"):
            for blur, values in zip(BLURS, at[name].values, strict=True):
                block[f"{short}_b{blur}"] = values.astype(np.float32)
        yield block
