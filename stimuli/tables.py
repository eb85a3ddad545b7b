"""Reading a table with a row for each image or trial. Every table comes through here."""

from __future__ import annotations

import collections
import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .errors import ImageError
from .images import SUFFIXES
from .labels import from_cell, is_guarded
from .numerals import in_plain_notation

#: The table that belongs to the folder that it lies in.
TABLE = "stimuli.csv"
#: Headings of the column of files, best first. Any other serves if it alone names images.
FILE_COLUMNS = "file", "filename", "path", "filepath", "image", "imagefile", "stimulus", "stimfile"
SUFFIX = "(?:" + "|".join(map(re.escape, sorted(SUFFIXES))) + ")"
_MENTIONS_IMAGE, _IMAGE = re.compile(rf"(?i){SUFFIX}\b"), re.compile(rf"(?i){SUFFIX}$")


class NoFileColumn(ImageError):
    """A table that says nothing about images."""


class Table(NamedTuple):
    """``files`` is the column under ``heading``, and ``columns`` are the other columns' cells."""

    files: list[str]
    columns: dict[str, list[str]]
    heading: str = ""


def plain(heading: str) -> str:
    """A heading without its case and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def as_utf8(content: bytes, where: object) -> str:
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


def read_table(text: str, where: object) -> Table:
    """Parse a table whose cells are separated by commas, semicolons or tabs.

    Args:
        text: the file's content. Titles and empty rows may stand above the headings.
        where: what to call the file in a message.

    Returns:
        The files and the labels of each row, as text, with numbers in plain notation.
    """
    separator = _separator(text)
    rows = _rows(text, separator, where)
    if not rows:
        raise ImageError(f"{where} is empty: expected a line of headings, and a row for each image")
    start = next((n for n, row in enumerate(rows) if _is_not_a_title(row)), 0)
    headings, body = [from_cell(cell) for cell in rows[start]], rows[start + 1 :]
    if any(_IMAGE.search(heading) for heading in headings):
        raise ImageError(f"{where} has no headings: add a first line such as file,condition")
    if not body:
        raise ImageError(f"{where} has headings but no rows")
    columns = _columns(headings, body, where)
    heading = _file_column(columns, where)
    files = [from_cell(cell) for cell in columns.pop(heading)]
    for file, row in zip(files, body, strict=True):
        if not file or row == rows[start] or ("." not in file and _IMAGE.search(files[0])):
            cells = separator.join(row).rstrip(separator)
            raise ImageError(f"{where}: the row {cells[:80]!r} names no image under {heading!r}")
    if separator != "," or "grey_at_zero" not in columns:  # else they are as `export` wrote them
        # Composed and decomposed accents look alike, and must not split one condition in two.
        composed = {n: [unicodedata.normalize("NFC", c) for c in cs] for n, cs in columns.items()}
        columns = in_plain_notation(composed, separator, where)
    return Table(files, columns, heading)


def _separator(text: str) -> str:
    """The one that the headings and the first row have most of."""
    lines = [line for line in re.split(r"[\r\n]+", text[:100_000]) if line.strip(",;|\t ")]
    first = next((n for n, line in enumerate(lines) if _MENTIONS_IMAGE.search(line)), 0)
    return _commonest("\t;,|", lines[max(0, first - 1) : first + 1] or [""])


def _commonest(separators: str, lines: Sequence[str]) -> str:
    """The first of those that every line has most of, outside quotes; else a comma."""
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    counts = {separator: min(line.count(separator) for line in bare) for separator in separators}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def possible_headings(lines: Iterable[str]) -> Iterator[tuple[int, str, list[str]]]:
    """For a table whose headings are known by name: each line that is not a comment.

    Yields:
        The line's number from 0, its separator, and its cells.
    """
    for number, line in enumerate(lines):
        separator = _commonest(",;\t|", [line])
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:  # a cell of enormous length
            return
        if not line.startswith("#"):
            yield number, separator, cells


def _rows(text: str, separator: str, where: object) -> list[list[str]]:
    """All of one length, without empty rows and comments."""
    import pandas as pd

    if not text.strip():
        return []
    width = 1 + max(line.count(separator) for line in re.split(r"[\r\n]", text))
    if '"' in text:  # a row may run over several lines
        unquoted = re.sub(r'"[^"]*"', "", text)
        width = max(width, 1 + max(x.count(separator) for x in re.split(r"[\r\n]", unquoted)))
    try:
        frame = pd.read_csv(
            io.StringIO(text, newline=""), sep=separator, header=None, names=range(width),
            index_col=False, dtype=object, na_filter=False, skipinitialspace=True,
            skip_blank_lines=False,
        )  # fmt: skip
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise ImageError(f"{where} is not a well-formed table ({str(error).strip()})") from None
    rows = ([c if is_guarded(c) else c.strip() for c in row] for row in frame.to_numpy().tolist())
    return [row for row in rows if any(row) and not _is_comment(row)]


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and not any(row[1:]) and not _IMAGE.search(row[0])


def _is_not_a_title(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    return len(filled) > 1 or plain(filled[0]) in FILE_COLUMNS


def _columns(headings: list[str], body: list[list[str]], where: object) -> dict[str, list[str]]:
    named = max(number for number, heading in enumerate(headings) if heading) + 1
    for row in body:
        if any(row[named:]):
            raise ImageError(
                f"{where}: the row that starts {row[0][:80]!r} has more cells than there are"
                " headings: name every column, and put quotes around a cell that holds a comma"
            )
    for heading, count in collections.Counter(filter(None, headings)).items():
        if count > 1:
            raise ImageError(f"{where} has {count} columns named {heading!r}: rename one")
    return {
        heading or f"column_{number}": list(cells)
        for number, (heading, *cells) in enumerate(zip(headings, *body, strict=True), 1)
        if heading or any(cells)
    }


def _file_column(columns: dict[str, list[str]], where: object) -> str:
    images = [name for name, cells in columns.items() if any(map(_IMAGE.search, cells[:100]))]
    for usual in FILE_COLUMNS if images else FILE_COLUMNS[:1]:
        for name in images or columns:
            if plain(name) == usual:
                return name
    if len(images) == 1:
        return images[0]
    if images:
        raise ImageError(
            f"{where} names images under {' and '.join(map(repr, images))}: call the column that"
            " is to be shown 'file'"
        )
    raise NoFileColumn(
        f"{where} has no column of image files: expected one path on each line, or a table with"
        " the heading 'file'"
    )
