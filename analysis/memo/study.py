"""The sweep of the memo's experiment, its correlations and its table."""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hmax
import stimuli
from alexnet_np.kernels.errors import InputError
from stimuli.displays import TILE, TRANSFORMS
from stimuli.sets import centre_in

from ..results.files import printable
from ..results.provenance import Provenance
from ..running import protocol
from ..running.arguments import Layers
from ..running.placement import centre_of
from ..running.protocol import Model
from ..running.statistics import spearman
from ..running.twins import refuse_twin
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from .options import MemoOptions

if TYPE_CHECKING:
    import xarray as xr

#: The memo's mean correlations, in the order of TRANSFORMS.
PUBLISHED = 1.0, 0.73, 0.36
SWEEP_SIGMAS, SWEEP_AFFERENTS = (0.1, 0.2, 0.4, 0.8, 1.6), (10, 25, 50, 100, 256)
_TIE = 1e-5  # of the length of a unit's preferred vector
_DIMENSIONS = {
    "response": ("unit", "display"),
    "sweep_rho": ("afferents", "unit", "transform"),
    "sweep_response": ("sigma", "unit", "transform"),
}


def pairs(values: np.ndarray, transform: str) -> tuple[np.ndarray, np.ndarray]:
    """Values for the displays without, and with, one transform. The other two take every state."""
    before, after = np.moveaxis(values.reshape(-1, 2, 2, 2), 1 + TRANSFORMS.index(transform), 0)
    return before.ravel(), after.ravel()


def correlations(unit: hmax.ViewTunedUnit, features: np.ndarray) -> list[float]:
    """Spearman's rho for each transform. Distance orders the responses and cannot underflow."""
    distance, tie = unit.distance(features), _TIE * float(np.sqrt((unit.centre**2).sum()))
    return [spearman(*pairs(distance, transform), tie) for transform in TRANSFORMS]


class MemoExperiment(Sweep):
    """Unit k is tuned to shape k, and sees each shape in the 8 states of the three reversals.

    Args:
        model: what feeds the view-tuned units. By default HMAX, which then also runs with the 1999
            S1, as a control.
        layers: one layer of the model. Only a network needs it named.
        sets: the number of sets of four shapes. Set n is made of the random contours of seed n.
        afferents: the features that each view-tuned unit takes.
        sigma: the width of its Gaussian. For a model that is given, it is a share of the length of
            the unit's preferred vector.
        silhouettes: names and tiles, as ``stimuli.read_silhouettes`` gives them, to be the one set.

    ``MemoExperiment().measure()`` gives what ``hmax.nc`` holds.
    """

    name = "hmax"

    def __init__(
        self,
        model: Model | None = None,
        layers: Layers = None,
        *,
        sets: int = MemoOptions.sets,
        afferents: int = MemoOptions.afferents,
        sigma: float = MemoOptions.sigma,
        silhouettes: tuple[Sequence[str], np.ndarray] | None = None,
    ) -> None:
        refuse_twin(model, "the memo's experiment")
        self.options = MemoOptions(sets=sets, afferents=afferents, sigma=sigma)
        forms, self.scaled = _both_forms(), model is not None
        main = next(iter(forms.values())) if model is None else model
        super().__init__(main, layers)
        if len(self.layers) > 1:
            raise InputError(
                f"the memo's units read one layer: name one of {', '.join(main.layers)}"
            )
        (layer,) = self.layers
        self.models: dict[str, Model] = forms if model is None else {layer: model}
        features = protocol.check_model(main, layer)[layer]
        if main.input_size < TILE:
            raise InputError(f"the memo's displays need a model of {TILE} x {TILE} pixels or more")
        self._units(np.ones((1, features)), afferents, sigma)  # any refusal comes before the work
        self.swept = sorted({min(count, features) for count in SWEEP_AFFERENTS})
        self.shapes = list(silhouettes[0]) if silhouettes else ["1", "2", "3", "4"]
        self.tiles = silhouettes[1] if silhouettes else None
        shapes = "random"
        if self.tiles is not None:
            shapes, sets = hashlib.sha256(self.tiles.tobytes()).hexdigest()[:16], 1
        settings = {"sets": sets, "afferents": afferents, "sigma": sigma, "shapes": shapes}
        settings["figure_ground"] = "inverts the frame"
        self.centre = centre_of(main, layer)
        if self.centre != centre_in(main.input_size):
            settings["centre"] = self.centre
        self.provenance = Provenance.of(main, layer=layer, **settings)
        for number, name in itertools.product(range(sets), self.models):
            measure = functools.partial(self._measure, number, self.models[name])
            self.add((number, name), [measure], 8 * len(self.shapes))

    def _tiles(self, number: int) -> np.ndarray:
        return stimuli.random_tiles(number) if self.tiles is None else self.tiles

    def _units(
        self, features: np.ndarray, afferents: int, sigma: float
    ) -> list[hmax.ViewTunedUnit]:
        units = [hmax.ViewTunedUnit(w, afferents=afferents, sigma=sigma) for w in features[::8]]
        if self.scaled:
            for unit in units:
                unit.sigma *= float(np.sqrt((unit.centre**2).sum())) or 1
        return units

    def _measure(self, number: int, model: Model) -> Sequence[np.ndarray]:
        """One set's correlations; and for the main model, the values of ``_DIMENSIONS`` too."""
        displays = stimuli.figure_ground_displays(
            self._tiles(number), model.input_size, self.centre
        )
        responses = protocol.responses_to(model, self.layers, displays)
        afferents, sigma = self.options.afferents, self.options.sigma

        def rho(count: int) -> list[list[float]]:
            return [correlations(unit, responses) for unit in self._units(responses, count, sigma)]

        def reversed_alone(width: float) -> list[np.ndarray]:
            """Each unit's response to its own shape, under each transform alone."""
            units = enumerate(self._units(responses, afferents, width))
            return [unit(responses[[8 * k + 4, 8 * k + 2, 8 * k + 1]]) for k, unit in units]

        if model is not self.model:
            return [np.array(rho(afferents))]
        return [
            np.array(rho(afferents)),
            np.array([unit(responses) for unit in self._units(responses, afferents, sigma)]),
            np.array([rho(count) for count in self.swept]),
            np.array([reversed_alone(width) for width in SWEEP_SIGMAS]),
        ]

    def notes(self) -> dict[str, Any]:
        return {
            "models": list(self.models),
            "afferents": self.swept,
            "shapes": list(map(printable, self.shapes)),
            "tiles": self._tiles(0).astype(int).tolist(),
        }

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        notes, sets = responses.notes, range(settings["sets"])
        models, tiles = notes["models"], np.array(notes["tiles"], bool)
        kept = {name: [next(responses.parts((n, name))) for n in sets] for name in models}
        rho = np.array([[kept[name][n][0] for name in models] for n in sets])
        variables: dict[str, Any] = {"rho": (("set", "model", "unit", "transform"), rho)}
        for place, (name, dimensions) in enumerate(_DIMENSIONS.items(), 1):
            variables[name] = ("set", *dimensions), [arrays[place] for arrays in kept[models[0]]]
        variables["tile"] = ("shape", "row", "col"), tiles
        labels = stimuli.figure_ground_displays(tiles).labels
        coordinates = {
            "set": range(len(rho)),
            "model": models,
            "unit": range(len(tiles)),
            "transform": list(TRANSFORMS),
            "afferents": notes["afferents"],
            "sigma": list(SWEEP_SIGMAS),
            "shape": notes["shapes"],
            **{f"display_{k.replace('-', '_')}": ("display", v) for k, v in labels.items()},
        }
        return xr.Dataset(variables, coordinates)


def _both_forms() -> dict[str, Model]:
    # Zero padding would draw a box around a contrast-reversed display.
    return {f"{form} S1": hmax.HMAX(form, "edge") for form in ("contrast", "standard")}


def set_means(result: xr.Dataset, model: int = 0) -> np.ndarray:
    """(sets, 3): rho averaged over a set's units, which is what the memo reports.

    A unit that responds alike to every display has no rho, and is left out.
    """
    return result["rho"].isel(model=model).mean("unit").values


def over_sets(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of ``set_means`` for each transform, over the sets that have a value."""
    defined = np.ma.masked_invalid(means)
    return defined.mean(axis=0).filled(np.nan), defined.std(axis=0).filled(np.nan)


def in_order(means: np.ndarray) -> np.ndarray:
    """Whether each set has the memo's order: contrast, then mirror, then figure-ground."""
    return np.asarray((means[:, 0] > means[:, 1]) & (means[:, 1] > means[:, 2]))


def percentile(values: np.ndarray, published: float) -> float:
    """Where the memo's figure lies among the sets' values, from 0 to 100. Ties count half."""
    known = values[~np.isnan(values)].round(2)
    return float(50 * ((known < published).mean() + (known <= published).mean()))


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
