"""``responses.csv``: a row for each stimulus, with its labels and the centre units' responses."""

from __future__ import annotations

import itertools
import logging
from pathlib import Path
from typing import Any

import numpy as np

from stimuli.labels import as_text, csv_line, to_cell

from . import files
from .results import FORMAT_VERSION, Folder, Refusal

_BLOCK_VALUES = 1 << 18
_STAMP = "weights", "format_version"


def path_of(folder: Folder) -> Path:
    return folder.path / "responses.csv"


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        headings = file.readline(1 << 24)
    return all(word.encode() in headings for word in _STAMP)


def refuse_if_in_the_way(folder: Folder) -> None:
    if path_of(folder).exists() and not _is_ours(path_of(folder)):
        raise Refusal(f"{path_of(folder)} is not our table: move it, or choose another --out")


def set_aside(folder: Folder) -> None:
    """Before a recording is replaced. The table is kept, since the user may have added to it."""
    path = path_of(folder)
    if path.exists() and _is_ours(path):
        names = (path.with_name(f"responses.replaced-{n}.csv") for n in itertools.count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        logging.getLogger("alexnet_np").warning("The earlier table is now %s.", aside)


def write(folder: Folder) -> Path:
    """From ``responses.nc``, a block of rows at a time. A table of ours that is here stays."""
    import h5netcdf

    refuse_if_in_the_way(folder)
    if path_of(folder).exists():
        return path_of(folder)
    with (
        folder.file("responses").open("rb") as source,
        h5netcdf.File(source, "r", decode_vlen_strings=True) as result,
        files.replacing(path_of(folder)) as table,
    ):
        layers = {name: each for name, each in result.variables.items() if each.ndim > 1}
        labels = next(iter(layers.values())).attrs.get("coordinates", "").split()
        units = [f"{name}_{unit}" for name, each in layers.items() for unit in range(each.shape[1])]
        ours = {"stimulus", *units, *_STAMP}
        named = [f"{label}_label" if label in ours else label for label in labels]
        table.write(f"{csv_line(['stimulus', *map(to_cell, named), *units, *_STAMP])}\n".encode())
        stamp = csv_line([to_cell(result.attrs["weights"]), str(FORMAT_VERSION)])
        numbers = ",".join(["%.9g"] * len(units))  # nine digits read back exactly
        length, step = result.dimensions["stimulus"].size, max(1, _BLOCK_VALUES // len(units))
        for start in range(0, length, step):
            rows = slice(start, min(length, start + step))
            names = [str(as_text(name, "./")) for name in result["stimulus"][rows]]
            cells = [map(to_cell, result[label][rows].tolist()) for label in labels]
            responses = np.hstack([_centres(each, rows) for each in layers.values()])
            for values, *texts in zip(responses.tolist(), names, *cells, strict=True):
                table.write(f"{csv_line(texts)},{numbers % tuple(values)},{stamp}\n".encode())
    return path_of(folder)


def _centres(variable: Any, rows: slice) -> np.ndarray:
    if 0 in variable.shape:  # an image too small for this band of HMAX
        return np.full((rows.stop - rows.start, variable.shape[1]), np.nan, np.float32)
    return variable[(rows, slice(None), *(length // 2 for length in variable.shape[2:]))]
