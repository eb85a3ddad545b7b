"""Fits to the units at the centre of each layer, on whose fields our own stimuli are drawn."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping

import numpy as np

from alexnet_np.kernels import threads

from ..running.jobs import progress
from . import ridge, units
from .fits import Fitted, LayerFit, across_layers, as_variables, tells_apart
from .recordings import Recordings
from .targets import ROWS, Cohort, Targets


def fit_centres(recordings: Recordings, layers: Mapping[str, np.ndarray]) -> Fitted:
    """From each layer's responses (stimuli, units)."""
    differs = functools.partial(tells_apart, layers)
    targets = Targets.of(recordings, differs)
    by_layer = {name: _no_fit(*targets.mean.shape) for name in layers}
    tasks = [(cohort, name) for cohort in targets.cohorts for name in layers]

    def fit(task: tuple[Cohort, str]) -> None:
        cohort, name = task
        _fit_layer(layers[name][cohort.stimuli], targets, cohort, by_layer[name])

    with (
        contextlib.closing(threads.stream(fit, tasks)) as fits,  # type: ignore[type-var]
        progress("fitting neurons", len(tasks), unit="layers") as bar,
    ):
        for _ in fits:
            bar.update()
    scores = across_layers(by_layer, targets)
    variables = as_variables(scores, targets.numbers, len(recordings.mean))
    counts = {name: x.shape[1] for name, x in layers.items()}
    return Fitted(variables, counts, layers, slice(None), differs)


def _no_fit(stimuli: int, neurons: int) -> LayerFit:
    predicted, held_out, final = np.full((3, stimuli, neurons), np.nan)
    error, merit = np.full((ROWS, neurons), np.inf), np.full((ROWS, neurons), -np.inf)
    unit, rectified = np.zeros((ROWS, neurons), int), np.zeros(neurons, bool)
    return LayerFit(predicted, error, unit, merit, rectified, held_out, final)


def _fit_layer(x: np.ndarray, targets: Targets, cohort: Cohort, out: LayerFit) -> None:
    """Fill in a cohort's part of ``out``."""
    y, folds, rows = targets.mean[cohort.cells], cohort.folds, np.ix_(cohort.rows, cohort.neurons)
    choice, held_out = units.choose(x, y, folds), np.empty(y.shape)
    for fold in range(folds.max() + 1):
        held_out[folds == fold] = choice.responses(x[folds == fold], fold)
    out.unit[rows], out.merit[rows] = choice.unit, choice.merit
    out.rectified[cohort.neurons] = choice.rectified[-1]
    out.unit_held_out[cohort.cells] = held_out
    out.unit_final[cohort.cells] = choice.responses(x, -1)
    fitted = ridge.cross_validate(x, y, targets.groups[cohort.stimuli], folds)
    out.predicted[cohort.cells] = fitted.predicted
    out.error[np.ix_(cohort.rows[:-1], cohort.neurons)] = fitted.error
