"""The one form that all recordings take, and the neurons and trials that the options make of it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError

from .options import MatchingOptions
from .selection import Window, select, time_window
from .trials import (
    NEURON,
    Cells,
    Trials,
    as_words,
    combinations,
    find_heading,
    key,
    marks_repeats,
    numbers_trials,
)


class Sheet(NamedTuple):
    """One or more series of responses, each with a value for every row.

    Attributes:
        where: what to call the recordings in a message.
        columns: by heading, the labels of the rows.
        series: by heading, the labels of the series. It is empty if the rows name the neurons.
        values: from the number of a series, its responses.
        remarks: on how the recordings were read.
    """

    where: str
    columns: dict[str, Cells]
    series: dict[str, Cells]
    values: Callable[[int], np.ndarray]
    remarks: Sequence[str] = ()


def to_trials(sheet: Sheet, known: Collection[str], options: MatchingOptions) -> Trials:
    """Apply the options. The ``known`` keys label stimuli."""
    where, remarks = sheet.where, list(sheet.remarks)
    labels = sheet.columns | sheet.series
    ignored = {
        find_heading(name, labels, "--ignore-columns", where)
        for name in options.ignore_columns or ()
        if key(name) in map(key, labels) or key(name) not in known  # else only the stimuli have it
    }
    row_ids, series_ids = _identifiers(sheet, ignored, options)
    kept = select(options.keep or (), labels, "--keep", where)
    rows, series = _kept(sheet.columns, kept), _kept(sheet.series, kept)
    columns = _at(sheet.columns, rows) if kept else sheet.columns
    window = Window(np.arange(len(rows))[:, None], np.empty((len(rows), 0), int))
    if options.window:
        window, constant, remark = time_window(
            columns, row_ids, options.window, options.baseline or (), where
        )
        columns = {h: cells.at(window.rows[:, 0]) for h, cells in columns.items() if h in constant}
        remarks.append(remark)
    elif options.baseline:
        raise InputError("--baseline needs a --window, from which it is subtracted")
    window = Window(rows[window.rows], rows[window.baseline])
    neuron_of_row, row_names = _names(columns, row_ids, len(window.rows))
    series_labels = _at(sheet.series, series)
    name_of_series, series_names = _names(series_labels, series_ids, len(series))
    in_order = np.lexsort([*_trial_numbers(columns), neuron_of_row])
    trials_of = np.split(in_order, np.cumsum(np.bincount(neuron_of_row))[:-1])
    pairs = list(itertools.product(range(len(trials_of)), range(len(series))))

    def of(neuron: int) -> tuple[np.ndarray, np.ndarray]:
        group, place = pairs[neuron]
        return trials_of[group], window.response(sheet.values(series[place]), trials_of[group])

    parts = [(*row_names[group], *series_names[name_of_series[place]]) for group, place in pairs]
    descriptions = {}
    for heading, cells in series_labels.items():
        descriptions[heading] = [cells.texts[cells.codes[place]] for _, place in pairs]
    for heading, cells in columns.items():
        codes = None if key(heading) in known else cells.in_each(neuron_of_row)
        if codes is not None and not marks_repeats(heading):
            descriptions[heading] = [cells.texts[codes[group]] for group, _ in pairs]
    if len(identifiers := row_ids + series_ids) == 1:
        descriptions.pop(identifiers[0], None)  # it is the name
    return Trials(
        where,
        ["/".join(part) for part in parts],
        of,
        {h: cells for h, cells in columns.items() if h not in ignored and h not in row_ids},
        {h: cells for h, cells in columns.items() if h in ignored},
        row_ids,
        neuron_of_row,
        descriptions,
        remarks,
    )


def _identifiers(
    sheet: Sheet, ignored: Collection[str], options: MatchingOptions
) -> tuple[list[str], list[str]]:
    """The headings that identify a neuron: among the rows' labels, and among the series'."""
    labels = sheet.columns | sheet.series
    named = options.neuron_columns or ()
    given = [find_heading(name, labels, "--neuron-columns", sheet.where) for name in named]
    row_ids = [heading for heading in given if heading not in sheet.series]
    if sheet.series:
        usual = next(h for name in NEURON for h in sheet.series if key(h) == name)
        return row_ids, [heading for heading in given if heading in sheet.series] or [usual]
    usual_ids = [h for h in labels if key(h) in NEURON and h not in ignored]
    row_ids = row_ids or [h for h in usual_ids if key(h) == NEURON[0]] or usual_ids
    if not given and len(row_ids) > 1:
        raise InputError(
            f"{sheet.where} has the columns {' and '.join(map(repr, row_ids))}: give those that"
            f" identify a neuron, as in --neuron-columns {as_words(row_ids)}"
        )
    return row_ids, []


def _kept(columns: Mapping[str, Cells], kept: Mapping[str, np.ndarray]) -> np.ndarray:
    """The numbers of the rows that meet the conditions on all of these columns."""
    is_kept = np.ones(max((len(cells.codes) for cells in columns.values()), default=1), bool)
    for heading in columns.keys() & kept.keys():
        is_kept &= kept[heading]
    if not is_kept.any():
        raise InputError("--keep leaves nothing: no row meets all of its conditions")
    return np.flatnonzero(is_kept)


def _at(columns: Mapping[str, Cells], rows: np.ndarray) -> dict[str, Cells]:
    return {heading: cells.at(rows) for heading, cells in columns.items()}


def _names(
    columns: Mapping[str, Cells], headings: Sequence[str], length: int
) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    if not headings:
        return np.zeros(length, int), [()]
    return combinations([columns[heading] for heading in headings])


def _trial_numbers(columns: Mapping[str, Cells]) -> list[np.ndarray]:
    """They put the trials in order, in which padding comes last."""
    return [c.numbers()[c.codes] for heading, c in columns.items() if numbers_trials(heading)]
