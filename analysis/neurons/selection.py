"""Choosing rows by their labels: those to keep, and the time bins that make one response."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError

from .trials import Cells, as_name, find_heading, listed, marks_repeats, row_codes


def column_of(condition: str) -> str:
    """The COLUMN of COLUMN=VALUE."""
    return condition.partition("=")[0].strip()


def select(
    conditions: Sequence[str], columns: Mapping[str, Cells], flag: str, where: str
) -> dict[str, np.ndarray]:
    """For each column that is named, whether each row meets any of the conditions on it."""
    chosen: dict[str, np.ndarray] = {}
    for condition in conditions:
        if "=" not in condition:
            raise InputError(
                f"{flag}: expected COLUMN=VALUE or COLUMN=FROM..TO, got {condition!r}. The columns"
                f" are: {listed(columns)}"
            )
        heading = find_heading(column_of(condition), columns, flag, where)
        cells, value = columns[heading], as_name(condition.partition("=")[2])
        meets = np.array([text == value for text in cells.texts])
        if not meets.any():
            low, _, high = value.partition("..")
            ends, numbers = Cells(cells.codes, [low, high or low]).numbers(), cells.numbers()
            meets = (ends[0] <= numbers) & (numbers <= ends[1])
        if not (rows := meets[cells.codes]).any():
            held = listed(cells.texts[code] for code in np.unique(cells.codes))
            raise InputError(f"{flag} {condition}: no row of {where} has that. They have: {held}")
        chosen[heading] = chosen.get(heading, False) | rows
    return chosen


class Window(NamedTuple):
    """The rows (trials, bins) whose mean is each trial's response, and those of its baseline."""

    rows: np.ndarray
    baseline: np.ndarray

    def response(self, values: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """For some trials, from a value for each row. A trial that lacks a bin is missing."""
        response = values[self.rows[trials]].mean(axis=1, dtype=float)
        if self.baseline.size:
            response -= values[self.baseline[trials]].mean(axis=1, dtype=float)
        return np.asarray(response)


def time_window(
    columns: Mapping[str, Cells],
    essential: Collection[str],
    window: Sequence[str],
    baseline: Sequence[str],
    where: str,
) -> tuple[Window, list[str], str]:
    """Gather the rows of each trial. No trial has two values under an ``essential`` heading.

    Returns:
        The window, the headings that have one value for each trial, and a remark for the user.
    """
    during = select(window, columns, "--window", where)
    before = select(baseline, columns, "--baseline", where)
    if len(during | before) > 1:
        raise InputError("--window and --baseline take one column: for any other, give --keep")
    ((heading, in_window),) = during.items()
    in_baseline = before.get(heading, np.zeros_like(in_window))
    if (in_window & in_baseline).any():
        raise InputError("--window and --baseline share a bin: FROM..TO includes both of its ends")
    rows = np.flatnonzero(in_window | in_baseline)
    bin_codes, bins = np.unique(columns[heading].codes[rows], return_inverse=True)
    trial, constant = np.zeros(len(rows), np.int64), []
    others = [name for name in columns if name != heading]
    for name in sorted(others, key=lambda name: (name not in essential, not marks_repeats(name))):
        finer = row_codes([trial, columns[name].codes[rows]], len(rows))
        cells = row_codes([finer, bins], len(rows)).max() + 1
        # A column that would part the bins of a trial, such as each bin's end, is left out.
        if name in essential or cells == (finer.max() + 1) * len(bin_codes):
            trial = finer
            constant.append(name)
    table = np.full((trial.max() + 1, len(bin_codes)), -1)
    table[trial, bins] = rows
    if len(bin_codes) == 1:
        table = rows[:, None]
    if table.size != len(rows) or table.min() < 0:
        raise InputError(
            f"{where}: expected one row for each trial and each {heading!r} that is used. Number"
            " the trials in a column 'trial', and give every bin a row, with 0 for no spikes"
        )
    is_response = in_window[table[0]]
    names = np.array(columns[heading].texts, object)[bin_codes]
    remark = f"A response is the mean over {heading} {listed(names[is_response])}"
    remark += f", less the mean over {listed(names[~is_response])}." if baseline else "."
    return Window(table[:, is_response], table[:, ~is_response]), constant, remark
