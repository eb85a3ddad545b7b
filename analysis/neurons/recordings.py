"""Matched recordings, reduced to each neuron's mean, variance and trials for each stimulus."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError

from .artefacts import refuse_artefacts
from .matching import SHAPE_LABELS, Match, Stimuli
from .pooling import refuse_doubtful_repeats
from .trials import Trials

MOST_STIMULI, MOST_CELLS = 100_000, 100_000_000
_LARGEST = 1e15
#: A neuron that lacks only a few stimuli shares most of its fit's work with those that lack none.
NEARLY_ALL = 0.8
#: That sharing takes memory as the square of the stimuli that it lacks.
_MOST_GAPS = 1000
_ARRAYS = "repeats", "mean", "variance", "design"


class Recordings(NamedTuple):
    """The arrays are (neurons, stimuli).

    Attributes:
        repeats: the number of trials.
        mean: over trials; NaN with none.
        variance: between trials; NaN with fewer than two.
        design: the stimuli from which a neuron's folds are made: those that it saw, and any few
            that it missed. No other neuron has a say in them.
        descriptions: by heading, a text for each neuron, such as its area.
    """

    neurons: list[str]
    stimuli: Stimuli
    repeats: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    design: np.ndarray
    descriptions: Mapping[str, list[str]] = {}

    def packed(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """As a shard's notes and arrays."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {"groups": self.stimuli.groups, **self.stimuli.shapes}
        notes = {"neurons": self.neurons, "stimuli": self.stimuli.names}
        return notes | {"descriptions": list(self.descriptions.items())}, arrays

    @classmethod
    def unpacked(cls, notes: dict[str, Any], arrays: dict[str, np.ndarray]) -> Recordings:
        shapes = {name: arrays[name] for name in SHAPE_LABELS if name in arrays}
        stimuli = Stimuli(notes["stimuli"], arrays["groups"], shapes)
        repeats, mean, variance, design = (arrays[name] for name in _ARRAYS)
        descriptions = dict(notes.get("descriptions", ()))  # format 2 had none
        return cls(notes["neurons"], stimuli, repeats, mean, variance, design, descriptions)

    def identity(self) -> str:
        """In words that differ whenever a result would."""
        notes, arrays = self.packed()
        digest = hashlib.sha256(json.dumps(notes).encode())
        for array in arrays.values():
            digest.update(np.ascontiguousarray(array).data)
        return f"{len(self.neurons)} neurons with the fingerprint {digest.hexdigest()[:16]}"


def summarise(trials: Trials, match: Match) -> tuple[Recordings, np.ndarray]:
    """The recordings, and the numbers in ``match`` of their stimuli."""
    named = np.flatnonzero(np.bincount(match.shown))
    _check_size(trials, len(named))
    refuse_doubtful_repeats(trials, match)
    refuse_artefacts(trials, match.named)
    designs = []
    for neuron in range(len(trials.neurons)):
        seen = np.flatnonzero(np.bincount(_measured(trials, match, neuron)[0]))
        whole = match.whole(seen)
        is_nearly_all = len(seen) >= max(NEARLY_ALL * len(whole), len(whole) - _MOST_GAPS)
        designs.append(whole if is_nearly_all else seen)
    numbers = np.flatnonzero(np.bincount(np.concatenate(designs)))
    if not len(numbers):
        raise InputError(f"{trials.where} holds no response: every trial is missing")
    _check_size(trials, len(numbers))
    columns = np.zeros(numbers[-1] + 1, int)
    columns[numbers] = np.arange(len(numbers))
    shape = len(designs), len(numbers)
    count, design = np.zeros(shape, np.int32), np.zeros(shape, bool)
    mean, variance = np.full((2, *shape), np.nan)
    for neuron, stimuli in enumerate(designs):
        shown, responses = _measured(trials, match, neuron)
        count[neuron], mean[neuron], variance[neuron] = _moments(
            columns[shown], responses, shape[1]
        )
        design[neuron, columns[stimuli]] = True
    return Recordings(
        trials.neurons, match.describe(numbers), count, mean, variance, design, trials.descriptions
    ), numbers


def _check_size(trials: Trials, stimuli: int) -> None:
    if stimuli > MOST_STIMULI or stimuli * len(trials.neurons) > MOST_CELLS:
        raise InputError(
            f"{trials.where} has {len(trials.neurons):,} neurons and {stimuli:,} stimuli, and the"
            f" limits are {MOST_STIMULI:,} stimuli and {MOST_CELLS:,} for the product: split it"
        )


def _measured(trials: Trials, match: Match, neuron: int) -> tuple[np.ndarray, np.ndarray]:
    """The stimulus and the response on each trial that is not missing."""
    presentations, responses = trials.of(neuron)
    responses = responses.astype(float)
    if (is_absurd := abs(responses) > _LARGEST).any():
        raise InputError(
            f"{trials.where}: neuron {trials.neurons[neuron]!r} has a response of"
            f" {responses[is_absurd][0]:g}. Expected under {_LARGEST:g}, or NaN if it is missing"
        )
    is_measured = ~np.isnan(responses)
    return match.shown[presentations[is_measured]], responses[is_measured]


def _moments(shown: np.ndarray, responses: np.ndarray, stimuli: int) -> list[np.ndarray]:
    # Taken about one of each stimulus's own trials, so that equal trials have no variance at all.
    origin = np.full(stimuli, np.nan)
    np.fmin.at(origin, shown, responses)
    excess, count = responses - origin[shown], np.bincount(shown, minlength=stimuli)
    mean = np.bincount(shown, excess, stimuli) / np.maximum(count, 1)
    squares = np.bincount(shown, (excess - mean[shown]) ** 2, stimuli)
    return [count, origin + mean, squares / np.where(count > 1, count - 1, np.nan)]
