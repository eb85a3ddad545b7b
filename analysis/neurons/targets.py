"""The neurons that can be fitted, each with its folds."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .ceiling import varies
from .folds import FOLDS, deal, held_out_score
from .recordings import Recordings

#: A choice has a row for each fold that it was made without, and last one for all the stimuli.
ROWS = FOLDS + 1


class Cohort(NamedTuple):
    """Neurons with the same stimuli, and so the same folds."""

    neurons: np.ndarray
    stimuli: np.ndarray
    folds: np.ndarray

    @property
    def cells(self) -> tuple[np.ndarray, ...]:
        """Its part of an array (stimuli, neurons)."""
        return np.ix_(self.stimuli, self.neurons)

    @property
    def rows(self) -> np.ndarray:
        return np.array([*range(self.folds.max() + 1), ROWS - 1])


@dataclass(frozen=True)
class Targets:
    """What a fit is to predict.

    Attributes:
        numbers: the neurons' places in the recordings.
        mean: (stimuli, neurons), with NaN for a stimulus that a neuron did not see.
        folds: (stimuli, neurons), with -1 for a stimulus outside a neuron's design.
        groups: for each stimulus. A group is never split.
    """

    numbers: np.ndarray
    mean: np.ndarray
    folds: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(
        cls, recordings: Recordings, is_told_apart: Callable[[np.ndarray], bool] = lambda _: True
    ) -> Targets:
        """The neurons that vary, and saw enough stimuli of which the model tells some apart."""
        folds, groups = np.full(recordings.mean.shape, -1, np.int8), recordings.stimuli.groups
        for neurons in _alike(recordings.design):
            stimuli = np.flatnonzero(recordings.design[neurons[0]])
            if (dealt := deal(groups[stimuli])) is not None and is_told_apart(stimuli):
                folds[np.ix_(neurons, stimuli)] = dealt
        is_varied = np.array([varies(means) for means in recordings.mean], bool)
        numbers = np.flatnonzero((folds >= 0).any(axis=1) & is_varied)
        return cls(numbers, recordings.mean[numbers].T, folds[numbers].T, groups)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, neurons: slice) -> Targets:
        return dataclasses.replace(
            self, numbers=self.numbers[neurons], mean=self.mean[:, neurons],
            folds=self.folds[:, neurons],
        )  # fmt: skip

    @functools.cached_property
    def cohorts(self) -> list[Cohort]:
        cohorts = []
        for neurons in _alike(self.folds.T):
            stimuli = np.flatnonzero(self.folds[:, neurons[0]] >= 0)
            cohorts.append(Cohort(neurons, stimuli, self.folds[stimuli, neurons[0]].astype(int)))
        return cohorts

    @functools.cached_property
    def training(self) -> np.ndarray:
        """(ROWS, neurons, stimuli): the responses that each row may use. Unused rows have none."""
        rows, folds = np.arange(ROWS)[:, None, None], self.folds.T
        is_used = (rows <= folds.max(axis=1, keepdims=True)) | (rows == ROWS - 1)
        return np.asarray(is_used & (folds >= 0) & (folds != rows) & ~np.isnan(self.mean.T))

    def centred(self) -> np.ndarray:
        """(ROWS * neurons, stimuli): each row's responses less their mean, and 0 for the others."""
        y, count = np.nan_to_num(self.mean.T), self.training.sum(axis=2, keepdims=True).clip(1)
        centred = (y - (y * self.training).sum(axis=2, keepdims=True) / count) * self.training
        return np.asarray(centred.reshape(-1, len(self.mean)), np.float32)

    def chosen(self, arrays: Sequence[np.ndarray] | np.ndarray, choice: np.ndarray) -> np.ndarray:
        """(stimuli, neurons), each from the array that ``choice`` (ROWS, neurons) names."""
        which = np.take_along_axis(choice, self.folds.astype(int), axis=0)
        picked = np.full(self.mean.shape, np.nan)
        for number, array in enumerate(arrays):
            np.copyto(picked, array, where=(which == number) & (self.folds >= 0))
        return picked

    def score(self, predicted: np.ndarray) -> np.ndarray:
        """Each neuron's held-out correlation."""
        scores = np.empty(len(self))
        for cohort in self.cohorts:
            pair = predicted[cohort.cells], self.mean[cohort.cells]
            scores[cohort.neurons] = held_out_score(*pair, cohort.folds)
        return scores


def _alike(rows: np.ndarray) -> list[np.ndarray]:
    """The numbers of the rows, in sets of equal ones."""
    sets: dict[bytes, list[int]] = {}
    for number, row in enumerate(rows):
        sets.setdefault(row.tobytes(), []).append(number)
    return list(map(np.array, sets.values()))
