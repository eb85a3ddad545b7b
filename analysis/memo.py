"""AI Memo 2001-034: do view-tuned units generalise over contrast, mirror and figure-ground?"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hmax
import stimuli
from stimuli.displays import TRANSFORMS

from .jobs import Experiment
from .protocol import Model
from .results import Provenance
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

#: The memo's mean correlations, in the order of TRANSFORMS.
PUBLISHED = 1.0, 0.73, 0.36
SWEEP_SIGMAS, SWEEP_AFFERENTS = (0.1, 0.2, 0.4, 0.8, 1.6), (10, 25, 50, 100, 256)
_TIE = 1e-5  # of the length of a unit's preferred vector


def ranks(values: np.ndarray, tie: float) -> np.ndarray:
    """Ranks from 0, where values that lie within ``tie`` of a neighbour share their mean rank."""
    order = np.argsort(values)
    group = np.r_[0, np.cumsum(np.diff(values[order]) > tie)]
    shared = np.bincount(group, np.arange(len(values))) / np.bincount(group)
    return shared[group][np.argsort(order)]


def spearman(a: np.ndarray, b: np.ndarray, tie: float = 0) -> float:
    """The rank correlation; NaN if either side is constant."""
    x, y = (ranks(values, tie) - (len(values) - 1) / 2 for values in (a, b))
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else np.nan


def pairs(values: np.ndarray, transform: str) -> tuple[np.ndarray, np.ndarray]:
    """Values for the displays without, and with, one transform. The other two take every state."""
    before, after = np.moveaxis(values.reshape(-1, 2, 2, 2), 1 + TRANSFORMS.index(transform), 0)
    return before.ravel(), after.ravel()


def correlations(unit: hmax.ViewTunedUnit, features: np.ndarray) -> list[float]:
    """Spearman's rho for each transform. Distance orders the responses and cannot underflow."""
    distance, tie = unit.distance(features), _TIE * float(np.sqrt((unit.centre**2).sum()))
    return [spearman(*pairs(distance, transform), tie) for transform in TRANSFORMS]


class MemoExperiment(Experiment):
    """Unit k is tuned to shape k, and sees each shape in the 8 states of the three reversals.

    Set n is made of the random contours of seed n, unless ``silhouettes`` (names, tiles) are given.
    HMAX also runs with the 1999 S1, as a control. For any other model, ``sigma`` is a share of the
    length of each unit's preferred vector.
    """

    name = "hmax"

    def __init__(
        self,
        model: Model | None = None,
        layer: str = "c2",
        *,
        sets: int = 100,
        afferents: int = 50,
        sigma: float = 0.4,
        silhouettes: tuple[Sequence[str], np.ndarray] | None = None,
    ) -> None:
        # Zero padding would draw a box around a contrast-reversed display.
        self.models = (
            {f"{form} S1": hmax.HMAX(form, "edge") for form in ("contrast", "standard")}
            if model is None
            else {layer: model}
        )
        self.layer, self.afferents, self.sigma, self.scaled = layer, afferents, sigma, bool(model)
        self.tiles = silhouettes[1] if silhouettes else None
        names = silhouettes[0] if silhouettes else ["1", "2", "3", "4"]
        self.shapes, self.length = list(names), sets if self.tiles is None else 1
        self.stimuli_per_item = 8 * len(names) * len(self.models)
        shapes = (
            "random"
            if self.tiles is None
            else hashlib.sha256(self.tiles.tobytes()).hexdigest()[:16]
        )
        self.provenance = Provenance.of(
            model or hmax.HMAX(), layer=layer, sets=self.length, afferents=afferents, sigma=sigma,
            shapes=shapes,
        )  # fmt: skip

    def _tiles(self, number: int) -> np.ndarray:
        return stimuli.random_tiles(number) if self.tiles is None else self.tiles

    def _units(
        self, features: np.ndarray, afferents: int, sigma: float
    ) -> list[hmax.ViewTunedUnit]:
        units = [hmax.ViewTunedUnit(w, afferents=afferents, sigma=sigma) for w in features[::8]]
        for unit in units if self.scaled else ():
            unit.sigma *= float(np.sqrt((unit.centre**2).sum())) or 1
        return units

    def begin(self, shard: Shard) -> None:
        shard.notes["sets"] = []

    def compute(self, items: range) -> dict[str, Any]:
        features = []
        for model in self.models.values():
            displays = stimuli.figure_ground_displays(self._tiles(items[0]), model.input_size)
            features.append(model.record(displays[:], [self.layer])[self.layer])
        main = features[0]
        tuned = [self._units(f, self.afferents, self.sigma) for f in features]
        swept = [self._units(main, min(n, main.shape[1]), self.sigma) for n in SWEEP_AFFERENTS]
        return {
            "rho": [
                [correlations(u, f) for u in us] for us, f in zip(tuned, features, strict=True)
            ],
            "response": [unit(main).tolist() for unit in tuned[0]],
            "sweep_rho": [[correlations(unit, main) for unit in units] for units in swept],
            "sweep_response": self._sweep_sigma(main),
        }

    def _sweep_sigma(self, features: np.ndarray) -> list[list[list[float]]]:
        """For each sigma and unit, the response to its own shape under each transform alone."""
        return [
            [
                unit(features[[8 * k + 4, 8 * k + 2, 8 * k + 1]]).tolist()
                for k, unit in enumerate(self._units(features, self.afferents, sigma))
            ]
            for sigma in SWEEP_SIGMAS
        ]

    def absorb(self, shard: Shard, items: range, piece: dict[str, Any]) -> None:
        shard.notes["sets"].append(piece)

    def result(self, shard: Shard) -> xr.Dataset:
        import xarray as xr

        dimensions = {
            "rho": ("model", "unit", "transform"),
            "response": ("unit", "display"),
            "sweep_rho": ("afferents", "unit", "transform"),
            "sweep_response": ("sigma", "unit", "transform"),
        }
        variables: dict[str, Any] = {
            name: (("set", *dims), [piece[name] for piece in shard.notes["sets"]])
            for name, dims in dimensions.items()
        }
        variables["tile"] = ("shape", "row", "col"), self._tiles(0)
        labels = stimuli.figure_ground_displays(self._tiles(0)).labels
        coordinates = {
            "set": range(self.length), "model": list(self.models), "unit": range(len(self.shapes)),
            "transform": list(TRANSFORMS), "afferents": list(SWEEP_AFFERENTS),
            "sigma": list(SWEEP_SIGMAS), "shape": self.shapes,
            **{f"display_{k.replace('-', '_')}": ("display", v) for k, v in labels.items()},
        }  # fmt: skip
        return xr.Dataset(variables, coordinates, self.provenance.attributes())


def set_means(result: xr.Dataset, model: int = 0) -> np.ndarray:
    """(sets, 3): rho averaged over a set's units, which is what the memo reports."""
    return result["rho"].isel(model=model).mean("unit").values


def in_order(means: np.ndarray) -> np.ndarray:
    """Whether each set has the memo's order: contrast, then mirror, then figure-ground."""
    return np.asarray((means[:, 0] > means[:, 1]) & (means[:, 1] > means[:, 2]))


def correlation_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``hmax-correlations.csv``. The control has a column of its own."""
    rho = result["rho"].values
    yield {
        "set": result["set"].values[:, None, None],
        "unit": result["unit"].values[:, None],
        "transform": TRANSFORMS,
        "rho": rho[:, 0],
        **({"rho_standard_s1": rho[:, 1]} if rho.shape[1] > 1 else {}),
        "model": result["model"].values[0],
    }
