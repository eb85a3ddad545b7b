"""Results as CSV files in which users' text stays text."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from stimuli.labels import as_text, csv_line

from . import neurons

if TYPE_CHECKING:
    import xarray as xr

#: From a result to blocks of rows. A block is columns by name, which are broadcast together. A
#: tuple of names stands for the columns of a matrix.
Table = Callable[["xr.Dataset"], Iterable[Mapping[Any, Any]]]
#: With "./" before it, a path is both text and still a path.
_PATH_COLUMNS = "image", "stimulus"


def write_table(file: IO[bytes], result: xr.Dataset, table: Table) -> None:
    """Write a table of a result, each row stamped with its weights and format version."""
    stamp = {name: result.attrs[name] for name in ("weights", "format_version")}
    about = json.loads(result.attrs.get("about", "{}"))
    for number, rows in enumerate(table(result)):
        if {"layer", "unit"} <= rows.keys():
            rows = {**rows, **neurons.labels(about, rows["layer"], rows["unit"])}
        block, columns, forms = {**rows, **stamp}, {}, {}
        shape = np.broadcast_shapes(*(np.shape(v) for k, v in block.items() if isinstance(k, str)))
        for name, values in block.items():
            if isinstance(name, str):
                forms[name], cells = _cells(name, values)
                columns[name] = np.broadcast_to(cells, shape).ravel().tolist()
            else:
                form, cells = _cells("", values)
                forms.update(dict.fromkeys(name, form))
                columns.update(zip(name, cells.T.tolist(), strict=True))
        if number == 0:
            file.write(f"{','.join(_quoted(as_text(name)) for name in columns)}\n".encode())
        # One format for a whole row takes half the time of the csv module's writer.
        line = ",".join(forms.values()) + "\n"
        file.write("".join(line % row for row in zip(*columns.values(), strict=True)).encode())


def _quoted(cell: Any) -> str:
    return csv_line([cell, ""]).removesuffix(",")  # alone in its row, an empty cell would be quoted


def _cells(name: str, values: Any) -> tuple[str, np.ndarray]:
    """A column's format, and what to put in it."""
    array = np.asarray(values)
    if array.dtype.kind not in "OU":
        return "%.9g" if array.dtype == np.float32 else "%s", array  # nine digits read back exactly
    cells, guard = array.ravel().tolist(), "./" if name in _PATH_COLUMNS else "'"
    safe = {text: _quoted(as_text(text, guard)) for text in set(cells)}
    return "%s", np.array([safe[text] for text in cells], object).reshape(array.shape)
