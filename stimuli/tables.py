"""Reading users' tables: of conditions, recordings or measures. Every table comes through here.

A table is UTF-8 text, with commas, semicolons, tabs or bars between its cells. Titles may stand
above its headings, and empty rows and comments anywhere.
"""

from __future__ import annotations

import collections
import csv
import io
import itertools
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from .errors import ImageError
from .images import SUFFIXES
from .labels import MISSING, from_cell, is_guarded
from .numerals import in_plain_notation

if TYPE_CHECKING:
    import pandas as pd

#: The table that belongs to the folder that it lies in.
TABLE = "stimuli.csv"
#: Headings of the column of files, best first. Any other serves if it alone names images.
FILE_COLUMNS = "file", "filename", "path", "filepath", "image", "imagefile", "stimulus", "stimfile"
SUFFIX = "(?:" + "|".join(map(re.escape, sorted(SUFFIXES))) + ")"
_MENTIONS_IMAGE, _IMAGE = re.compile(rf"(?i){SUFFIX}\b"), re.compile(rf"(?i){SUFFIX}$")
_Part = TypeVar("_Part")


class TableError(ImageError):
    """A table whose headings or rows are not as they must be."""


class NoFileColumn(TableError):
    """A table that says nothing about images."""


class Header(NamedTuple):
    """A table's headings, and the number of ``lines`` before its first row."""

    lines: int
    separator: str
    headings: list[str]


class Table(NamedTuple):
    """A table of images: ``files`` is the column under ``heading``, and ``columns`` the rest."""

    files: list[str]
    columns: dict[str, list[str]]
    heading: str = ""


def plain(heading: str) -> str:
    """A heading without its case and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def as_utf8(content: bytes, where: object) -> str:
    """A file's text. ``where`` is what a message calls the file, here and below."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ImageError(
            f"{where} is not UTF-8 text (line {line}); its encoding may be cp1252 or UTF-16. Save"
            ' it as UTF-8, which a spreadsheet calls "CSV UTF-8"'
        ) from None
    if "\0" in text:
        raise ImageError(f"{where} is not UTF-8 text: save it with that encoding")
    return text


def read_columns(
    path: str | os.PathLike[str], required: Sequence[str], *, others: bool = True
) -> dict[str, list[str]]:
    """Read a table whose headings are partly known.

    Args:
        path: the file.
        required: headings that must be present, in any case and with any punctuation.
        others: whether to return the other columns too.

    Returns:
        Each column's cells as text, with numbers in plain notation, ready for ``labels.typed``. The
        required columns come first, under the names that were asked for.

    Raises:
        ImageError: if the table lacks a heading, is malformed, or has a number that reads two ways.
    """
    text = as_utf8(Path(path).expanduser().read_bytes(), path)
    lines, wanted = _lines(text), {plain(name): name for name in required}
    header = find_header(
        lines, lambda cells: not cells[0].startswith("#") and wanted.keys() <= {*map(plain, cells)}
    )
    if header is None:
        raise TableError(f"{path} has no line with the headings {', '.join(required)}")
    headings = [wanted.get(plain(heading), heading) for heading in header.headings]
    if not others:  # names that cannot clash
        headings = [h if h in required or not h else str(n) for n, h in enumerate(headings)]
    columns = _text_columns(text, header._replace(headings=headings), path)
    chosen = {name: columns[name] for name in required} | (columns if others else {})
    return _normalised(chosen, header.separator, path)


def read_table(text: str, where: object) -> Table:
    """Parse a table that has a row for each image or trial, and a column of image files.

    Args:
        text: the file's content.
        where: what to call the file in a message.

    Returns:
        The files and the labels of each row, as text, with numbers in plain notation.
    """
    lines, separator = _lines(text), _separator_near_images(text)
    header = find_header(lines, _is_not_a_title, separator) or find_header(lines, any, separator)
    if header is None:
        raise TableError(f"{where} is empty: expected a line of headings, and a row for each image")
    if any(map(_IMAGE.search, header.headings)):
        raise TableError(f"{where} has no headings: add a first line such as file,condition")
    columns = _text_columns(text, header, where)
    heading = _file_column(columns, where)
    files = [from_cell(cell) for cell in columns[heading]]
    for row, file in enumerate(files):
        repeats_headings = file == heading and all(c[row] == name for name, c in columns.items())
        if not file or repeats_headings or ("." not in file and _IMAGE.search(files[0])):
            cells = separator.join(column[row] for column in columns.values()).rstrip(separator)
            raise TableError(f"{where}: the row {cells[:80]!r} names no image under {heading!r}")
    del columns[heading]
    if separator != "," or "grey_at_zero" not in columns:  # else they are as `export` wrote them
        columns = _normalised(columns, separator, where)
    return Table(files, columns, heading)


def find_header(
    lines: Sequence[str], is_header: Callable[[list[str]], bool], separator: str | None = None
) -> Header | None:
    """The first row that ``is_header`` accepts, apart from empty rows and comments.

    Args:
        lines: the start of a table, with the ends of its lines.
        is_header: is given a row's cells.
        separator: by default, the one that each line has most of.
    """
    for start, line in enumerate(lines):
        delimiter = separator or _commonest(",;\t|", [line])
        rest = (lines[number] for number in range(start, len(lines)))  # a cell may hold a new line
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
        try:
            cells = [from_cell(_stripped(cell)) for cell in next(reader)]
        except csv.Error:  # a cell of enormous length
            return None
        if cells and (any(cells[1:]) or not _says_nothing(cells[0])) and is_header(cells):
            return Header(start + reader.line_num, delimiter, cells)
    return None


def read_rows(
    file: IO[str],
    header: Header,
    where: object,
    convert: Callable[[pd.DataFrame], _Part],
    numeric: Collection[int] = (),
    rows_at_once: int = 100_000,
) -> list[_Part]:
    """Read the rows below a table's headings, a chunk at a time.

    Args:
        file: the table, open at its start.
        header: its headings.
        where: what to call the file in a message.
        convert: is given each chunk, without empty rows and comments. Its columns are numbered as
            the headings are, and hold text.
        numeric: the numbers of columns that are to hold floats, which is much quicker.
        rows_at_once: the length of a chunk.

    Returns:
        What ``convert`` made of each chunk.

    Raises:
        TableError: if a row is malformed.
        ValueError: if a cell in a ``numeric`` column is no plain number.
    """
    import pandas as pd

    numbers = range(len(header.headings) + 1)  # the last is to catch surplus cells
    types = dict.fromkeys(numbers, "object") | dict.fromkeys(numeric, "float64")
    collections.deque(itertools.islice(file, header.lines), 0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it would drop surplus cells
        try:
            chunks = pd.read_csv(
                file, sep=header.separator, header=None, names=numbers, index_col=False,
                dtype=types, keep_default_na=False, na_values=dict.fromkeys(numeric, MISSING),
                skipinitialspace=True, skip_blank_lines=False, chunksize=rows_at_once,
            )  # fmt: skip
            return [convert(_filled_rows(chunk, header, numeric, where)) for chunk in chunks]
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise TableError(
                f"{where} is not a well-formed table, counting lines from its headings"
                f" ({str(error).strip()})"
            ) from None


def refuse_repeated_headings(headings: Sequence[str], where: object) -> None:
    for heading, count in collections.Counter(filter(None, headings)).items():
        if count > 1:
            raise TableError(f"{where} has {count} columns named {heading!r}: rename one")


def _filled_rows(
    chunk: pd.DataFrame, header: Header, numeric: Collection[int], where: object
) -> pd.DataFrame:
    """A chunk without its empty rows and comments. A cell beyond the last heading is refused."""
    named = max(number for number, heading in enumerate(header.headings) if heading) + 1
    for number in chunk.columns[named:]:
        cells = chunk[number].to_numpy()
        for row in np.flatnonzero(cells):
            if cells[row].strip():
                raise TableError(
                    f"{where}: line {header.lines + chunk.index[row] + 1}, which starts"
                    f" {str(chunk.iat[row, 0])[:80]!r}, has more cells than there are headings:"
                    " name every column, and put quotes around a cell that holds a comma"
                )
    # Each column is searched only in the rows that are empty so far. Numbers are quickest.
    empty = np.arange(len(chunk))
    for number in sorted(range(named), key=lambda number: (number not in numeric, number == 0)):
        cells = chunk[number].to_numpy()[empty]
        if number in numeric:
            empty = empty[np.isnan(cells)]
        elif number == 0:
            empty = empty[np.array([_says_nothing(cell.strip()) for cell in cells], bool)]
        else:
            empty = empty[np.array([not cell.strip() for cell in cells], bool)]
        if not len(empty):
            return chunk.iloc[:, :-1]
    return chunk.iloc[:, :-1].drop(chunk.index[empty])


def _text_columns(text: str, header: Header, where: object) -> dict[str, list[str]]:
    """The cells of a table in memory, by heading. A column with no heading is named by number."""
    refuse_repeated_headings(header.headings, where)
    # Rows may end in any number of empty cells. With quotes, a row may run over several lines.
    versions = {text, re.sub(r'"[^"]*"', "", text)}
    width = 1 + max(line.count(header.separator) for each in versions for line in _lines(each))
    headings = header.headings + [""] * (width - len(header.headings))
    file, header = io.StringIO(text, newline=""), header._replace(headings=headings)
    chunks = read_rows(file, header, where, lambda chunk: chunk.to_numpy())
    if not sum(map(len, chunks)):
        raise TableError(f"{where} has headings but no rows")
    columns = ([*map(_stripped, cells)] for cells in np.concatenate(chunks).T)
    return {
        heading or f"column_{number}": cells
        for number, (heading, cells) in enumerate(zip(headings, columns, strict=True), 1)
        if heading or any(cells)
    }


def _normalised(
    columns: dict[str, list[str]], separator: str, where: object
) -> dict[str, list[str]]:
    # Composed and decomposed accents look alike, and must not split one condition in two.
    composed = {n: [unicodedata.normalize("NFC", c) for c in cs] for n, cs in columns.items()}
    return in_plain_notation(composed, separator, where)


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _stripped(cell: str) -> str:
    return cell if is_guarded(cell) else cell.strip()


def _says_nothing(cell: str) -> bool:
    """Whether a row with only this first cell is empty, or a comment."""
    return not cell or (cell.startswith(("#", "```")) and not _IMAGE.search(cell))


def _is_not_a_title(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) > 1 or plain(filled[0]) in FILE_COLUMNS


def _separator_near_images(text: str) -> str:
    """The separator that the first line with an image, and the line before it, have most of."""
    lines = [line for line in re.split(r"[\r\n]+", text[:100_000]) if line.strip(",;|\t ")]
    first = next((n for n, line in enumerate(lines) if _MENTIONS_IMAGE.search(line)), 0)
    return _commonest("\t;,|", lines[max(0, first - 1) : first + 1] or [""])


def _commonest(separators: str, lines: Sequence[str]) -> str:
    """The separator that every line has most of, outside quotes; else a comma."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    counts = {separator: min(line.count(separator) for line in bare) for separator in separators}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _file_column(columns: dict[str, list[str]], where: object) -> str:
    """The heading of the column of image files."""
    images = [name for name, cells in columns.items() if any(map(_IMAGE.search, cells[:100]))]
    for usual in FILE_COLUMNS if images else FILE_COLUMNS[:1]:
        for name in images or columns:
            if plain(name) == usual:
                return name
    if len(images) == 1:
        return images[0]
    if images:
        raise TableError(
            f"{where} names images under {' and '.join(map(repr, images))}: call the column that"
            " is to be shown 'file'"
        )
    raise NoFileColumn(
        f"{where} has no column of image files: expected one path on each line, or a table with"
        " the heading 'file'"
    )
