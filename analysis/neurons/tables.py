"""Recordings as a table: a row for each trial, or a column for each neuron or each stimulus.

These tables run to millions of rows, so they are read in chunks, and kept as codes and numbers.
"""

from __future__ import annotations

import functools
import io
import re
from collections.abc import Callable, Collection, Sequence
from typing import IO, TYPE_CHECKING

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.labels import MISSING
from stimuli.numerals import in_plain_notation
from stimuli.tables import Header, TableError, as_utf8, find_header, read_rows

from .layout import FORMS, RESPONSE, Layout
from .options import MatchingOptions
from .sheets import Sheet
from .trials import NAME, NEURON, Cells, as_name, key, listed, marks_repeats

if TYPE_CHECKING:
    import pandas as pd

_HEAD_BYTES, _HEAD_LINES = 16 << 20, 100
_CELLS_AT_ONCE = 4 << 20
#: Labels, or responses.
_Column = Cells | np.ndarray
#: Opens a table's bytes at their start.
Opener = Callable[[], IO[bytes]]


def read_table(
    opener: Opener, where: str, known: Collection[str], options: MatchingOptions
) -> Sheet:
    """Read a text file, in which the headings whose keys are ``known`` tell the stimuli apart."""
    named = *(options.neuron_columns or ()), *(options.response_columns or ())
    header = _header(opener, where, {*known, *NEURON, *RESPONSE, *map(key, named)} - {""})
    layout = Layout.of(header.headings, known, options, where)
    # Except between commas, 1.250 may mean thousands. That, and any cell that is no plain number,
    # is judged as text.
    columns = _body(opener, where, header, layout.responses if header.separator == "," else [])
    for heading, column in zip(header.headings[1:], columns[1:], strict=False):
        if not heading and isinstance(column, Cells) and any(column.texts):  # the first is an index
            raise InputError(f"{where} has cells with no heading above them: name every column")
    return _sheet(columns, layout, header.separator, options)


def from_frame(frame: pd.DataFrame, known: Collection[str], options: MatchingOptions) -> Sheet:
    """Read a table in memory. An index with names counts as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    layout = Layout.of(list(map(as_name, frame.columns)), known, options, "the table")
    return _sheet(_columns(frame, layout.responses), layout, ",", options)


def _columns(frame: pd.DataFrame, responses: Collection[int]) -> list[_Column]:
    columns: list[_Column] = []
    numeric = set(responses)
    for number, (_, column) in enumerate(frame.items()):
        if number in numeric and column.dtype.kind in "biuf":
            columns.append(column.to_numpy(float, na_value=np.nan))
        else:
            columns.append(Cells.of(column))
    return columns


def _header(opener: Opener, where: str, known: Collection[str]) -> Header:
    """The first line with the most ``known`` headings. A title may have one too, such as Unit."""
    with opener() as file:
        start = file.read(_HEAD_BYTES).splitlines()[:_HEAD_LINES]
    lines = [f"{line}\n" for line in as_utf8(b"\n".join(start), where).split("\n")]
    is_known = functools.cache(lambda cell: key(cell) in known)

    def merit(cells: list[str]) -> tuple[int, int]:
        words = [cell for cell in set(cells) if re.search(r"[^\W\d]", cell)]
        is_title = sum(map(bool, cells)) < 2 or cells[0].startswith("#")
        return 0 if is_title else sum(map(is_known, words)), len(cells) - cells[1:].count("")

    headers = filter(None, (find_header(lines[n:], any) for n in range(len(lines))))
    best = max((merit(header.headings) for header in headers), default=(0, 0))
    if not best[0] or not (header := find_header(lines, lambda cells: merit(cells) == best)):
        raise InputError(f"{where} has no headings that we know: {FORMS}")
    return header._replace(headings=list(map(as_name, header.headings)))


def _body(opener: Opener, where: str, header: Header, numeric: Collection[int]) -> list[_Column]:
    """The columns. The ``numeric`` ones are floats if all their cells are plain numbers."""
    convert = functools.partial(_columns, responses=numeric)
    rows_at_once = 1 + _CELLS_AT_ONCE // (len(header.headings) + 1)
    try:
        with io.TextIOWrapper(opener(), "utf-8-sig") as file:
            parts = read_rows(file, header, where, convert, set(numeric), rows_at_once)
    except UnicodeDecodeError:
        with opener() as content:
            as_utf8(content.read(), where)  # which names the line
        raise
    except ValueError as error:
        if isinstance(error, TableError) or not numeric:
            raise
        parts = None
    if parts is None:  # outside the handler, whose traceback holds the chunks that were read
        return _body(opener, where, header, [])
    return [
        Cells.joined(pieces) if isinstance(pieces[0], Cells) else np.concatenate(pieces)
        for pieces in zip(*parts, strict=True)
    ]


def _sheet(
    table: Sequence[_Column], layout: Layout, separator: str, options: MatchingOptions
) -> Sheet:
    headings, where = layout.headings, layout.where
    cells = {n: column for n, column in enumerate(table) if isinstance(column, Cells)}
    length = max((len(column.codes) for column in cells.values()), default=0)
    if not length:
        raise InputError(f"{where} has headings but no rows")
    if layout.is_guessed:
        layout = layout.checked({n for n in layout.responses if n in cells and _is_words(cells[n])})
    identifiers = {*NAME, *NEURON, *map(key, options.neuron_columns or ())}
    identifiers |= {key(options.stimulus_column or ""), *map(key, options.ignore_columns or ())}
    labels = layout.labels()
    quantities = [n for n in labels if key(headings[n]) not in identifiers]
    quantities = [n for n in quantities if not marks_repeats(headings[n])]
    quantities += [n for n in layout.responses if n in cells]
    spelled = in_plain_notation({headings[n]: cells[n].texts for n in quantities}, separator, where)
    cells |= {n: cells[n]._replace(texts=spelled[headings[n]]) for n in quantities}
    responses = np.empty((len(layout.responses), length))
    for row, n in zip(responses, layout.responses, strict=True):
        row[:] = _numbers(cells[n], headings[n], where) if n in cells else table[n]
    columns = {headings[n]: cells[n] for n in labels}
    names = Cells(np.arange(len(responses)), [headings[n] for n in layout.responses])
    if layout.form == "stimuli":  # it becomes a row for each trial
        rows = np.repeat(np.arange(length), len(responses))
        columns = {heading: column.at(rows) for heading, column in columns.items()}
        columns["stimulus"] = names.at(np.tile(names.codes, length))
        responses = responses.T.reshape(1, -1)
    if layout.form != "neurons":
        return Sheet(where, columns, {}, responses.__getitem__)
    remark = f"Columns that were read as neurons: {listed(names.texts)}."
    return Sheet(where, columns, {"neuron": names}, responses.__getitem__, [remark])


def _is_words(cells: Cells) -> bool:
    given = set(cells.texts) - MISSING
    return bool(given) and not any(re.match(r"\W*\d", text) for text in given)


def _numbers(cells: Cells, heading: str, where: str) -> np.ndarray:
    texts = np.array(cells.texts, object)
    is_given = np.array([text not in MISSING for text in cells.texts])
    if (is_text := is_given & np.isnan(cells.numbers())).any():
        raise InputError(
            f"{where}: expected numbers under {heading!r}, and an empty cell or NaN for a missing"
            f" trial, got {texts[is_text][0][:80]!r}. If it holds no responses, give the"
            " --response-columns"
        )
    return np.where(is_given, texts, "nan").astype(float)[cells.codes]
