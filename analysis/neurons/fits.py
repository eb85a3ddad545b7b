"""Each neuron's best unit and ridge fits, with the layer too chosen without the scored stimuli."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels import threads

from ..running.jobs import progress
from ..running.statistics import TIE
from . import ridge, units
from .ceiling import varies
from .folds import deal, held_out_score
from .recordings import Recordings


class _Cohort(NamedTuple):
    """Neurons with the same design, and so the same folds."""

    neurons: np.ndarray
    stimuli: np.ndarray
    folds: np.ndarray


class _LayerFit(NamedTuple):
    """The arrays are (stimuli, neurons).

    Attributes:
        held_out: the responses of the unit that was chosen without each stimulus's fold.
        overall: those of the unit that was chosen with all the stimuli.
    """

    choice: units.Choice
    held_out: np.ndarray
    overall: np.ndarray
    ridge: ridge.Ridge


def tells_apart(layers: Mapping[str, np.ndarray], stimuli: np.ndarray) -> bool:
    """Whether any layer's responses to these stimuli differ by more than rounding."""
    for x in layers.values():
        first = x[stimuli[0]]
        if any(abs(x[other] - first).max() > TIE * abs(first).max() for other in stimuli[1:]):
            return True
    return False


def _cohorts(recordings: Recordings) -> Iterator[_Cohort]:
    sharing: dict[bytes, list[int]] = {}
    for neuron, design in enumerate(recordings.design):
        if varies(recordings.mean[neuron]):
            sharing.setdefault(design.tobytes(), []).append(neuron)
    for neurons in sharing.values():
        stimuli = np.flatnonzero(recordings.design[neurons[0]])
        if (folds := deal(recordings.stimuli.groups[stimuli])) is not None:
            yield _Cohort(np.array(neurons), stimuli, folds)


def _fit_layer(x: np.ndarray, y: np.ndarray, groups: np.ndarray, folds: np.ndarray) -> _LayerFit:
    choice, held_out = units.choose(x, y, folds), np.empty(y.shape)
    for fold in range(folds.max() + 1):
        held_out[folds == fold] = choice.responses(x[folds == fold], fold)
    fitted = ridge.cross_validate(x, y, groups, folds)
    return _LayerFit(choice, held_out, choice.responses(x, -1), fitted)


def fit_neurons(recordings: Recordings, layers: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The result's variables, from each layer's responses (stimuli, units)."""
    count, stimuli = recordings.mean.shape
    found: dict[str, Any] = {
        "best_layer": ("neuron", np.full(count, "", object)),
        "best_unit": ("neuron", np.full(count, -1)),
        "rectified": ("neuron", np.zeros(count, bool)),
        "ridge_layer": ("neuron", np.full(count, "", object)),
        "fold": (("neuron", "stimulus"), np.full((count, stimuli), -1, np.int8)),
    }
    for name in "r", "agreement", "ridge_r":
        found[name] = "neuron", np.full(count, np.nan)
    for name in "layer_unit_r", "layer_ridge_r":
        found[name] = ("neuron", "model_layer"), np.full((count, len(layers)), np.nan)
    for name in "unit_response", "ridge_prediction":
        found[name] = ("neuron", "stimulus"), np.full((count, stimuli), np.nan, np.float32)

    def observed(cohort: _Cohort) -> np.ndarray:
        return recordings.mean.T[np.ix_(cohort.stimuli, cohort.neurons)]

    def fit(task: tuple[_Cohort, np.ndarray]) -> _LayerFit:
        cohort, x = task
        groups = recordings.stimuli.groups[cohort.stimuli]
        return _fit_layer(x[cohort.stimuli], observed(cohort), groups, cohort.folds)

    cohorts = [cohort for cohort in _cohorts(recordings) if tells_apart(layers, cohort.stimuli)]
    tasks = [(cohort, x) for cohort in cohorts for x in layers.values()]
    with (
        contextlib.closing(threads.stream(fit, tasks)) as fits,  # type: ignore[type-var]
        progress("fitting neurons", len(tasks), unit="layers") as bar,
    ):
        for cohort in cohorts:
            by_layer = {}
            for name in layers:
                by_layer[name] = next(fits)
                bar.update()
            for name, values in _across_layers(by_layer, observed(cohort), cohort.folds).items():
                dims, array = found[name]
                by_stimulus = np.ix_(cohort.neurons, cohort.stimuli)
                array[by_stimulus if "stimulus" in dims else cohort.neurons] = values
    return found


def _across_layers(
    by_layer: dict[str, _LayerFit], y: np.ndarray, folds: np.ndarray
) -> dict[str, np.ndarray]:
    names, fits = np.array(list(by_layer), object), list(by_layer.values())

    def pick(arrays: list[np.ndarray], layer: np.ndarray) -> np.ndarray:
        """Each element from the layer that was chosen for it."""
        return np.select([layer == number for number in range(len(arrays))], arrays, arrays[0])

    unit_layer = np.argmax([fit.choice.merit for fit in fits], axis=0)
    unit = pick([fit.choice.unit for fit in fits], unit_layer)
    errors = np.array([fit.ridge.error for fit in fits])
    predicted = pick([fit.ridge.predicted for fit in fits], errors.argmin(axis=0)[folds])
    return {
        "best_layer": names[unit_layer[-1]],
        "best_unit": unit[-1],
        "rectified": pick([fit.choice.rectified[-1] for fit in fits], unit_layer[-1]),
        "r": held_out_score(pick([fit.held_out for fit in fits], unit_layer[folds]), y, folds),
        "agreement": ((unit_layer[:-1] == unit_layer[-1]) & (unit[:-1] == unit[-1])).mean(axis=0),
        "ridge_layer": names[errors.sum(axis=1).argmin(axis=0)],
        "ridge_r": held_out_score(predicted, y, folds),
        "layer_unit_r": np.transpose([held_out_score(f.held_out, y, folds) for f in fits]),
        "layer_ridge_r": np.transpose([held_out_score(f.ridge.predicted, y, folds) for f in fits]),
        "fold": folds,
        "unit_response": pick([fit.overall for fit in fits], unit_layer[-1]).T,
        "ridge_prediction": predicted.T,
    }
