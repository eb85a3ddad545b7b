"""How well lists of stimuli name the classes of units that took no part in making them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..running.statistics import RESAMPLES, interval, resampled_counts
from .decoding import ReadOut, balance, choose

#: A class needs a unit in each fold.
FOLDS = 5
#: Each list's name, the pool that it comes from, and whether it is chosen or drawn at random.
CHOICES = {
    "shortlist": ("assay", True),
    "random": ("assay", False),
    "best shapes": ("shapes", True),
    "random shapes": ("shapes", False),
}
#: Simulated sessions of each unit, and random lists, which share those that are scored.
_TRAINING, _SCORED, _RANDOM_LISTS = 8, 40, 10
_ROUND_SIZES = 2, 5, 10, 20, 50, 100, 200, 500


class Population(NamedTuple):
    """Units with their classes, from 0, and their mean counts (units, stimuli) in each pool."""

    classes: np.ndarray
    means: Mapping[str, np.ndarray]

    def some(self, which: np.ndarray) -> Population:
        return Population(self.classes[which], {n: x[which] for n, x in self.means.items()})


def sizes_up_to(count: int) -> list[int]:
    """The lengths at which a list is scored."""
    return [*(size for size in _ROUND_SIZES if size < count), count]


def read_out(known: Population, listed: np.ndarray, rng: np.random.Generator) -> ReadOut:
    """A read-out that is fitted on the ``listed`` stimuli of the assay."""
    counts = _sessions(known.means["assay"][:, listed], _TRAINING, rng)
    return ReadOut.fit(counts, known.classes)


def _sessions(means: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(means, (count, *means.shape))


def guesses(known: Population, new: Population, count: int, seed: Sequence[int]) -> np.ndarray:
    """How often each new unit is given each class, when only the known ones are learnt from.

    Only classes that the new units have are named, so that chance is one over their number.

    Returns:
        Shares (choices, sizes, units, classes).
    """
    rng, sizes, kinds = np.random.default_rng(seed), sizes_up_to(count), known.classes.max() + 1
    guessed = np.zeros((len(CHOICES), len(sizes), len(new.classes), kinds))
    present = np.unique(new.classes)
    for shares, (pool, is_chosen) in zip(guessed, CHOICES.values(), strict=True):
        means = known.means[pool]
        if is_chosen:
            lists = [choose(means, known.classes, count)]
        else:
            lists = [rng.choice(means.shape[1], count, replace=False) for _ in range(_RANDOM_LISTS)]
        for listed in lists:
            training = _sessions(means[:, listed], _TRAINING, rng)
            scored = _sessions(new.means[pool][:, listed], _SCORED // len(lists), rng)
            for at_size, size in zip(shares, sizes, strict=True):
                centre, weights = ReadOut.fit(training[..., :size], known.classes)
                named = present[ReadOut(centre, weights[:, present])(scored[..., :size])]
                at_size += np.eye(kinds)[named].sum(axis=0) / _SCORED
    return guessed


def held_out_guesses(units: Population, count: int, seed: int) -> np.ndarray:
    """``guesses`` for every unit, each from the other folds. The folds share out every class."""
    luck = np.random.default_rng([seed, 0]).random(len(units.classes))
    fold = np.argsort(np.lexsort((luck, units.classes))) % FOLDS
    parts = [
        guesses(units.some(fold != f), units.some(fold == f), count, [seed, 1, f])
        for f in range(FOLDS)
    ]
    return np.concatenate(parts, axis=2)[:, :, np.argsort(np.argsort(fold, kind="stable"))]


def hits(guessed: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From shares (..., units, classes): how often each unit is given its own class."""
    return guessed[..., np.arange(len(classes)), classes]


def balanced_mean(values: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Of values (..., units), with each class weighing the same: it, and its 95% interval.

    The interval is from resampling each class's units.
    """
    rng, weights = np.random.default_rng([seed, 2]), balance(classes)
    times = np.zeros((RESAMPLES, len(classes)))
    for members in (classes == label for label in np.unique(classes)):
        times[:, members] = resampled_counts(rng, int(members.sum()))
    resampled = values @ (times * weights).T
    return np.array([values @ weights, *interval(resampled, axis=-1)])
