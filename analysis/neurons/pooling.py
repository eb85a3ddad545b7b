"""Rows are pooled as repeats only if nothing in them suggests that they differ."""

from __future__ import annotations

import re

import numpy as np

from alexnet_np.kernels.errors import InputError

from .matching import Match
from .trials import Trials, as_words, key, marks_repeats, numbers_trials, row_codes

#: The keys that tell where or when a neuron was recorded.
RECORDING_SITE = re.compile(
    "(day|date|session|recording|monkey|animal|subject|array|probe|shank|electrode|channel|site)"
    "(id|name|no|num|number|group)?"
)
_TIME = re.compile("time|bin|window|epoch|period")


def refuse_doubtful_repeats(trials: Trials, match: Match) -> None:
    """Every column must number the trials, or describe either the neuron or the stimulus."""

    def is_explained(heading: str) -> bool:
        cells = trials.columns[heading]
        if heading in match.used or marks_repeats(heading):
            return True
        if cells.in_each(trials.neuron_of_row) is not None:
            return True
        # Each day may have had stimuli that no other had, and still have other neurons.
        return not RECORDING_SITE.fullmatch(key(heading)) and cells.in_each(match.named) is not None

    if doubtful := [heading for heading in trials.columns if not is_explained(heading)]:
        raise _doubtful(trials, doubtful)
    _refuse_repeated_trials(trials)


def _doubtful(trials: Trials, headings: list[str]) -> InputError:
    """The headings' words only choose the examples. The user says what each column is."""

    def example(heading: str) -> str:
        cells = trials.columns[heading]
        return as_words([f"{heading}={cells.texts[cells.codes[-1]]}"])

    times = [heading for heading in headings if _TIME.search(key(heading))]
    others = [heading for heading in headings if heading not in times] or headings
    return InputError(
        f"{trials.where}: one neuron's rows differ in {', '.join(map(repr, headings))}, so they may"
        " not be repeats. If they are different neurons, give --neuron-columns"
        f" {as_words([*trials.identifiers, *others])}. If they are time bins, give a window such as"
        f" --window {example(times[0]) if times else 'COLUMN=FROM..TO'}. For some rows only, give"
        f" --keep {example(others[0])}. If they are repeats, give --ignore-columns"
        f" {as_words([*trials.ignored, *headings])}"
    )


def _refuse_repeated_trials(trials: Trials) -> None:
    """Rows that were pasted twice would raise the ceiling, and two neurons must not become one."""
    columns = trials.columns | trials.ignored
    if not any(map(numbers_trials, columns)):
        return
    length = len(trials.neuron_of_row)
    codes = row_codes([trials.neuron_of_row, *(cells.codes for cells in columns.values())], length)
    if codes.max() + 1 < length:
        row = np.flatnonzero(codes != np.arange(length))[0]
        neuron = next(name for n, name in enumerate(trials.neurons) if row in trials.of(n)[0])
        cells = ", ".join(f"{name} {c.texts[c.codes[row]]}" for name, c in columns.items())
        raise InputError(
            f"{trials.where} has several rows for neuron {neuron}, {cells}. Remove any rows that"
            " were pasted twice, and give each neuron and each trial a different name or number"
        )
