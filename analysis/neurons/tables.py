"""Recordings as a table: a row for each trial, or a column for each neuron or each stimulus.

These tables run to millions of rows, so they are read in chunks, and kept as codes and numbers.
"""

from __future__ import annotations

import collections
import functools
import itertools
import re
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.labels import MISSING
from stimuli.numerals import in_plain_notation
from stimuli.tables import as_utf8, possible_headings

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
        for heading, count in collections.Counter(filter(None, headings)).items():
            if count > 1:
                raise InputError(f"{where} has {count} columns named {heading!r}: rename one")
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
    found = [n for n, heading in enumerate(headings) if key(heading) == names[0]]
    found = found or [n for n, heading in enumerate(headings) if key(heading) in names]
    if len(found) > 1:
        both = " and ".join(repr(headings[n]) for n in found)
        raise InputError(f"{where} has the columns {both}: call just one of them {names[0]!r}")
    return found[0] if found else None


def read_table(path: Path, known: Collection[str]) -> Trials:
    """A file of text, in which the headings whose keys are ``known`` tell the stimuli apart."""
    skipped, separator, headings = _head(path, {*known, *NEURON, *_RESPONSE})
    layout = _Layout.of(headings, known, str(path))
    body = functools.partial(_body, path, skipped, separator, headings)
    # Between semicolons, 1.250 may mean thousands. That, and any cell that is no plain number, is
    # judged as text.
    columns = None if separator == ";" else body(layout.responses)
    return _trials(columns or body([]) or [], headings, layout, separator, str(path))


def from_frame(frame: pd.DataFrame, known: Collection[str]) -> Trials:
    """A table in memory. An index with names counts as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    headings = list(map(as_name, frame.columns))
    layout = _Layout.of(headings, known, "the table")
    return _trials(_columns(frame, layout.responses), headings, layout, ",", "the table")


def _columns(frame: pd.DataFrame, responses: Collection[int]) -> list[_Column]:
    found: list[_Column] = []
    numeric = set(responses)
    for number, (_, column) in enumerate(frame.items()):
        if number in numeric and column.dtype.kind in "biuf":
            found.append(column.to_numpy(float, na_value=np.nan))
        else:
            found.append(Cells.of(column))
    return found


def _head(path: Path, known: Collection[str]) -> tuple[int, str, list[str]]:
    """The lines up to and with the headings, the separator, and the headings."""
    with path.open("rb") as file:
        lines = file.read(_HEAD_BYTES).splitlines()[:_HEAD_LINES]
    text = as_utf8(b"\n".join(lines), path)
    for number, separator, cells in possible_headings(text.split("\n")):
        headings = list(map(as_name, cells))
        is_title = sum(map(bool, headings)) < 2
        if not is_title and any(key(heading) in known for heading in headings):
            return number + 1, separator, headings
    raise InputError(f"{path} has no headings that we know: {_FORMS}")


def _body(
    path: Path, skipped: int, separator: str, headings: Sequence[str], numeric: Collection[int]
) -> list[_Column] | None:
    """None if a cell in one of the ``numeric`` columns is no number."""
    import pandas as pd

    numbers = range(len(headings) + 1)  # the last is to catch surplus cells
    types = dict.fromkeys(numbers, "object") | dict.fromkeys(numeric, "float64")
    with path.open(encoding="utf-8-sig") as file, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop surplus cells
        try:
            collections.deque(itertools.islice(file, skipped), 0)
            chunks = pd.read_csv(
                file, sep=separator, header=None, names=numbers, index_col=False, dtype=types,
                keep_default_na=False, na_values=dict.fromkeys(numeric, MISSING),
                skipinitialspace=True, chunksize=1 + _CELLS_AT_ONCE // len(numbers),
            )  # fmt: skip
            parts = [_filled_rows(chunk, headings, numeric, path) for chunk in chunks]
        except UnicodeDecodeError:
            as_utf8(path.read_bytes(), path)  # which names the line
            raise
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(
                f"{path} is not a well-formed table, counting lines from its headings"
                f" ({str(error).strip()})"
            ) from None
        except ValueError as error:
            if isinstance(error, InputError) or not numeric:
                raise
            return None
    return [
        Cells.joined(pieces) if isinstance(pieces[0], Cells) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]


def _filled_rows(
    chunk: pd.DataFrame, headings: Sequence[str], numeric: Collection[int], path: Path
) -> list[_Column]:
    """The columns, without the rows that hold nothing or only a comment."""
    columns = _columns(chunk, numeric)
    first, *others = [
        np.array(list(map(bool, c.texts)), bool)[c.codes] if isinstance(c, Cells) else ~np.isnan(c)
        for c in columns
    ]
    for heading, is_filled in zip([*headings[1:], ""], others, strict=True):
        if not heading and is_filled.any():
            raise InputError(
                f"{path}: the row that starts {str(chunk[0][is_filled].iloc[0])[:80]!r} has more"
                " cells than there are headings: name every column, and put quotes around a cell"
                " that holds a comma"
            )
    if isinstance(start := columns[0], Cells):
        is_comment = [text.startswith(("#", "```")) for text in start.texts]
        first &= ~np.array(is_comment, bool)[start.codes]
    kept = np.any([first, *others], axis=0)
    return columns if kept.all() else _columns(chunk[kept], numeric)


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
        own = rows_of[neuron]
        shown = own if layout.is_long else np.tile(np.arange(len(columns)), len(own))
        return shown, responses[own].ravel()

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
