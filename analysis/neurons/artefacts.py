"""Trials that never happened: copies of other trials, and zeros that pad an array.

Either would make a neuron seem more reliable than it is.
"""

from __future__ import annotations

import math

import numpy as np

from alexnet_np.kernels.errors import InputError

from .trials import Trials, numbers_trials

#: So many responses do not all occur twice by chance: in one neuron, and in every neuron at once.
_COPIES_IN_ONE, _COPIES_IN_ALL = 30, 8
#: Padding silences a stimulus's last trial, and not its first. Real silence favours neither much.
_LEAST_PADDED, _LAST_TO_FIRST, _CHANCE = 14, 5, 1e-6


def refuse_artefacts(trials: Trials, stimuli: np.ndarray) -> None:
    """``stimuli`` has a number for each presentation."""
    is_numbered = any(map(numbers_trials, trials.columns))
    copies = []
    # For each stimulus: the neurons that saw it twice or more, and those that fired first and last.
    viewers, fired_first, fired_last = np.zeros((3, stimuli.max() + 1), int)
    chance_of_silence = np.ones(len(viewers))
    for neuron in range(len(trials.neurons)):
        rows, responses = trials.of(neuron)
        shown, responses = stimuli[rows][~np.isnan(responses)], responses[~np.isnan(responses)]
        if not len(shown) or responses.min() == responses.max():
            continue
        seen, first, count = np.unique(shown, return_index=True, return_counts=True)
        last = len(shown) - 1 - np.unique(shown[::-1], return_index=True)[1]
        copies.append(_copied_responses(shown, responses, is_numbered))
        if copies[-1] >= _COPIES_IN_ONE:
            raise _copied(trials, f"neuron {trials.neurons[neuron]!r}")
        seen, first, last = seen[count > 1], first[count > 1], last[count > 1]
        viewers[seen] += 1
        fired_first[seen] += responses[first] != 0
        fired_last[seen] += responses[last] != 0
        chance_of_silence[seen] *= np.mean(responses == 0)
    if all(copies) and sum(copies) >= _COPIES_IN_ALL:
        raise _copied(trials, "every neuron")
    ends_silent = (fired_last == 0) & (fired_first > 0)
    padded, starts_silent = ends_silent.sum(), ((fired_first == 0) & (fired_last > 0)).sum()
    is_unlikely = (2 * fired_first > viewers) & (chance_of_silence * len(viewers) < _CHANCE)
    if padded > _LAST_TO_FIRST * starts_silent and (
        padded >= _LEAST_PADDED or (ends_silent & is_unlikely).any()
    ):
        raise InputError(
            f"{trials.where}: the last trial of {padded:,} stimuli is 0 in every neuron at once,"
            " which looks like padding. Put NaN for a trial that was not run. If the zeros are"
            " real, number the trials in a shuffled order"
        )


def _copied_responses(shown: np.ndarray, responses: np.ndarray, is_numbered: bool) -> int:
    """If every trial occurs two or more times over: how many differ from the usual response."""
    values, value, frequency = np.unique(responses, return_inverse=True, return_counts=True)
    pairs, counts = np.unique(shown.astype(np.int64) * len(values) + value, return_counts=True)
    has_no_noise = len(pairs) == len(np.unique(shown))  # as in a simulation
    if math.gcd(*np.unique(counts).tolist()) == 1 or (is_numbered and has_no_noise):
        return 0
    return int((pairs % len(values) != frequency.argmax()).sum())


def _copied(trials: Trials, whose: str) -> InputError:
    return InputError(
        f"{trials.where}: each trial of {whose} has an exact copy, as if the rows were pasted"
        " twice. Remove the copies, which would raise the ceiling"
    )
