"""Telling a neuron's class from its spike counts, and choosing the stimuli that serve best.

A real neuron's gain is unknown, so the read-out sees only a pattern: the square roots of its
counts, over their RMS. It is a ridge regression on class, in which every class weighs the same.
Stimuli are chosen one at a time, each the one that most lowers the loss of that regression.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

#: The ridge's penalty. A pattern's mean square is 1.
PENALTY = 1.0
#: In spikes, added to a unit's mean count in the choice: a near-silent unit's pattern is noise.
_QUIET = 2.0


def mean_counts(responses: np.ndarray, peak: float) -> np.ndarray:
    """Spikes (units, stimuli): the rectified responses, with each unit's largest at ``peak``."""
    rectified = np.maximum(responses, 0)
    largest = rectified.max(axis=1, keepdims=True)
    return np.asarray(peak * rectified / np.where(largest > 0, largest, 1))


def patterns(counts: np.ndarray, quiet: float = 0) -> np.ndarray:
    """Response patterns from counts (..., stimuli). A silent neuron's pattern is 0."""
    level = counts.mean(axis=-1, keepdims=True) + quiet
    return np.asarray(np.sqrt(counts / np.where(level > 0, level, 1)))


def balance(classes: np.ndarray) -> np.ndarray:
    """A weight for each unit. They add up to 1, and each class has an equal share."""
    sizes = np.bincount(classes)
    return np.asarray(1 / (sizes[classes] * np.count_nonzero(sizes)))


def choose(means: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """The best stimuli, in order, by forward selection.

    With weighted, centred patterns X and classes Y, the loss is proportional to the trace of Y'AY,
    where A is the inverse of XX' + PENALTY. A further column x lowers that by
    |x'AY|^2 / (1 + x'Ax), and changes A by one outer product (Sherman and Morrison).

    Args:
        means: the mean counts (units, stimuli).
        classes: each unit's, from 0.
        count: how many to choose.
    """
    weights, targets = balance(classes), np.eye(classes.max() + 1)[classes]
    x, y = (
        np.sqrt(weights)[:, None] * (values - weights @ values)
        for values in (patterns(means, _QUIET), targets)
    )
    explained, cost = x.T @ y / PENALTY, 1 + (x**2).sum(axis=0) / PENALTY
    updates, chosen = np.zeros((count, len(x))), np.zeros(count, int)
    for step in range(count):
        gain = (explained**2).sum(axis=1) / cost
        gain[chosen[:step]] = -1
        chosen[step] = best = gain.argmax()
        column = x[:, best] / PENALTY - updates[:step].T @ (updates[:step] @ x[:, best])
        updates[step] = column / np.sqrt(cost[best])
        shared = updates[step] @ x
        explained -= np.outer(shared, updates[step] @ y)
        cost -= shared**2
    return chosen


class ReadOut(NamedTuple):
    """A neuron takes the class with the largest ``(pattern - centre) @ weights``."""

    centre: np.ndarray  # (stimuli,)
    weights: np.ndarray  # (stimuli, classes)

    @classmethod
    def fit(cls, counts: np.ndarray, classes: np.ndarray) -> ReadOut:
        """Fit a read-out to counts (sessions, units, stimuli) and each unit's class."""
        sessions, _, stimuli = counts.shape
        x, shares = patterns(counts).reshape(-1, stimuli), np.tile(balance(classes), sessions)
        targets, shares = np.eye(classes.max() + 1)[np.tile(classes, sessions)], shares / sessions
        centre = shares @ x
        x -= centre
        weighted = x.T * shares
        scatter = weighted @ x + PENALTY * np.eye(stimuli)
        return cls(centre, np.linalg.solve(scatter, weighted @ targets))

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """The class of each row of counts (..., stimuli)."""
        return np.asarray(((patterns(counts) - self.centre) @ self.weights).argmax(axis=-1))
