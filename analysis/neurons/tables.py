"""Recordings as a table: a row for each trial, or a column for each neuron or each stimulus.

These tables run to millions of rows, so they are read in chunks, and kept as codes and numbers.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.labels import MISSING
from stimuli.numerals import in_plain_notation
from stimuli.tables import (
    Header,
    TableError,
    as_utf8,
    find_header,
    read_rows,
    refuse_repeated_headings,
)

from .trials import NAME, NEURON, TRIAL, Cells, Trials, as_name, key, listed

if TYPE_CHECKING:
    import pandas as pd

_RESPONSE = "response", "rate", "firingrate", "spikerate", "spikes", "spikecount", "count"
#: In a wide table, these are neither neurons nor stimuli.
_BOOKKEEPING = "", "index", "presentation", "session", "date", "time", "onset", "duration"
_HEAD_BYTES, _HEAD_LINES = 16 << 20, 100
_CELLS_AT_ONCE = 4 << 20
_FORMS = (
    "expected a row for each trial under the headings neuron, response, and either stimulus or"
    " size, blur, shape, rotation; or a wide table, with a column for each neuron or each stimulus"
)
#: Labels, or responses.
_Column = Cells | np.ndarray


class _Layout(NamedTuple):
    """The columns' numbers. With no ``neuron`` column, each of the ``responses`` is a neuron's."""

    neuron: int | None
    labels: dict[str, int]
    responses: list[int]
    is_long: bool

    @classmethod
    def of(cls, headings: Sequence[str], known: Collection[str], where: str) -> _Layout:
        refuse_repeated_headings(headings, where)
        keys = list(map(key, headings))
        neuron, response = (_one_of(names, headings, where) for names in (NEURON, _RESPONSE))
        labelled = [name for name in keys if name in known or name in TRIAL]
        labels = {name: _one_of([name], headings, where) or 0 for name in labelled}
        has_stimuli = bool(labels.keys() - set(TRIAL))
        if neuron is not None and response is not None and has_stimuli:
            return cls(neuron, labels, [response], True)
        taken = {neuron, *labels.values()}
        rest = [n for n, name in enumerate(keys) if n not in taken and name not in _BOOKKEEPING]
        if response is None and rest and has_stimuli == (neuron is None):
            return cls(neuron, labels, rest, False)
        raise InputError(f"{where}: {_FORMS}. Its headings are: {listed(headings)}")


def _one_of(names: Sequence[str], headings: Sequence[str], where: str) -> int | None:
    """The number of the one column with the first of ``names``, or else with any of them."""
    numbers = [n for n, heading in enumerate(headings) if key(heading) == names[0]]
    numbers = numbers or [n for n, heading in enumerate(headings) if key(heading) in names]
    if len(numbers) > 1:
        both = " and ".join(repr(headings[n]) for n in numbers)
        raise InputError(f"{where} has the columns {both}: call just one of them {names[0]!r}")
    return numbers[0] if numbers else None


@contextlib.contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except TableError as error:
        raise InputError(str(error)) from None


@_as_input_errors()
def read_table(path: Path, known: Collection[str]) -> Trials:
    """Read a text file, in which the headings whose keys are ``known`` tell the stimuli apart."""
    header = _header(path, {*known, *NEURON, *_RESPONSE})
    layout = _Layout.of(header.headings, known, str(path))
    # Between semicolons, 1.250 may mean thousands. That, and any cell that is no plain number, is
    # judged as text.
    columns = _body(path, header, [] if header.separator == ";" else layout.responses)
    for heading, column in zip(header.headings[1:], columns[1:], strict=False):
        if not heading and isinstance(column, Cells) and any(column.texts):  # the first is an index
            raise InputError(f"{path} has cells with no heading above them: name every column")
    return _trials(columns, header.headings, layout, header.separator, str(path))


@_as_input_errors()
def from_frame(frame: pd.DataFrame, known: Collection[str]) -> Trials:
    """Read a table in memory. An index with names counts as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    headings = list(map(as_name, frame.columns))
    layout = _Layout.of(headings, known, "the table")
    return _trials(_columns(frame, layout.responses), headings, layout, ",", "the table")


def _columns(frame: pd.DataFrame, responses: Collection[int]) -> list[_Column]:
    columns: list[_Column] = []
    numeric = set(responses)
    for number, (_, column) in enumerate(frame.items()):
        if number in numeric and column.dtype.kind in "biuf":
            columns.append(column.to_numpy(float, na_value=np.nan))
        else:
            columns.append(Cells.of(column))
    return columns


def _header(path: Path, known: Collection[str]) -> Header:
    """The first line with several cells, one of which is a ``known`` heading."""

    def is_header(cells: list[str]) -> bool:
        is_title = sum(map(bool, cells)) < 2 or cells[0].startswith("#")
        return not is_title and any(key(cell) in known for cell in cells)

    with path.open("rb") as file:
        lines = file.read(_HEAD_BYTES).splitlines()[:_HEAD_LINES]
    text = as_utf8(b"\n".join(lines), path)
    if (header := find_header([f"{line}\n" for line in text.split("\n")], is_header)) is None:
        raise InputError(f"{path} has no headings that we know: {_FORMS}")
    return header._replace(headings=list(map(as_name, header.headings)))


def _body(path: Path, header: Header, numeric: Collection[int]) -> list[_Column]:
    """The columns. The ``numeric`` ones are floats if all their cells are plain numbers."""
    convert = functools.partial(_columns, responses=numeric)
    rows_at_once = 1 + _CELLS_AT_ONCE // (len(header.headings) + 1)
    try:
        with path.open(encoding="utf-8-sig") as file:
            parts = read_rows(file, header, path, convert, set(numeric), rows_at_once)
    except UnicodeDecodeError:
        as_utf8(path.read_bytes(), path)  # which names the line
        raise
    except ValueError as error:
        if isinstance(error, TableError) or not numeric:
            raise
        parts = None
    if parts is None:  # outside the handler, whose traceback holds the chunks that were read
        return _body(path, header, [])
    return [
        Cells.joined(pieces) if isinstance(pieces[0], Cells) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]


def _trials(
    table: Sequence[_Column], headings: Sequence[str], layout: _Layout, separator: str, where: str
) -> Trials:
    cells = {n: column for n, column in enumerate(table) if isinstance(column, Cells)}
    length = max((len(column.codes) for column in cells.values()), default=0)
    if not length:
        raise InputError(f"{where} has headings but no rows")
    if not layout.is_long:  # a column of words is no neuron's, and no stimulus's
        words = {n for n in layout.responses if n in cells and _is_words(cells[n])}
        layout = layout._replace(responses=sorted({*layout.responses} - words) or layout.responses)
    texts = cells.keys() & {*layout.labels.values(), *layout.responses}
    names = {n for name, n in layout.labels.items() if name in NAME or name in TRIAL}
    spelled = {headings[n]: cells[n].texts for n in sorted(texts - names)}
    spelled = in_plain_notation(spelled, separator, where)
    cells |= {n: cells[n]._replace(texts=spelled[headings[n]]) for n in texts - names}
    responses = np.empty((length, len(layout.responses)), order="F")
    for column, n in zip(responses.T, layout.responses, strict=True):
        if n in cells:
            column[:] = _numbers(cells[n], headings[n], where, layout.is_long)
        else:
            column[:] = table[n]
    labels = {name: cells[n] for name, n in layout.labels.items()}
    used = {layout.neuron, *layout.labels.values(), *layout.responses}
    unused = [heading for n, heading in enumerate(headings) if heading and n not in used]
    remarks = [f"Columns that were not used: {listed(unused)}."] if unused else []
    columns = [headings[n] for n in layout.responses]
    if layout.neuron is None:
        _refuse_repeated_trials(labels, where)
        rows = np.arange(length)
        remarks.append(f"Columns that were read as neurons: {listed(columns)}.")
        return Trials(where, columns, lambda n: (rows, responses[:, n]), labels, None, remarks)
    neurons = cells[layout.neuron]
    order = np.argsort(neurons.codes, kind="stable")
    rows_of = np.split(order, np.cumsum(np.bincount(neurons.codes))[:-1])

    def of(neuron: int) -> tuple[np.ndarray, np.ndarray]:
        rows = rows_of[neuron]
        shown = rows if layout.is_long else np.tile(np.arange(len(columns)), len(rows))
        return shown, responses[rows].ravel()

    by_column = {"stimulus": Cells(np.arange(len(columns)), columns)}
    trials = Trials(
        where, neurons.texts, of, labels if layout.is_long else by_column, None, remarks
    )
    _refuse_repeated_trials({"neuron": neurons, **labels}, where)
    return trials


def _is_words(cells: Cells) -> bool:
    given = set(cells.texts) - MISSING
    return bool(given) and not any(re.match(r"\W*\d", text) for text in given)


def _numbers(cells: Cells, heading: str, where: str, is_long: bool) -> np.ndarray:
    import pandas as pd

    texts = np.array(cells.texts, object)
    is_given = ~pd.Index(texts).isin(MISSING)
    if (is_text := is_given & np.isnan(pd.to_numeric(texts, errors="coerce").astype(float))).any():
        advice = "" if is_long else ". In a wide table, remove any column that holds no responses"
        raise InputError(
            f"{where}: expected numbers under {heading!r}, and an empty cell or NaN for a missing"
            f" trial, got {texts[is_text][0][:80]!r}{advice}"
        )
    return np.where(is_given, texts, "nan").astype(float)[cells.codes]


def _refuse_repeated_trials(columns: dict[str, Cells], where: str) -> None:
    """Rows that were pasted twice would raise the ceiling, and two neurons must not become one."""
    import pandas as pd

    if not columns.keys() & set(TRIAL).difference(["block", "run"]):
        return
    is_repeat = pd.DataFrame({name: c.codes for name, c in columns.items()}).duplicated().values
    if is_repeat.any():
        row = int(is_repeat.argmax())
        cells = ", ".join(f"{name} {c.texts[c.codes[row]]}" for name, c in columns.items())
        raise InputError(
            f"{where} has several rows for {cells}. Give each neuron a name of its own, and each"
            " trial one row and a number of its own"
        )
