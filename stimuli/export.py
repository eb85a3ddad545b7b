"""Stimulus sets as PNG files with a table of labels, and reading that table back."""

from __future__ import annotations

import csv
import math
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from .sets import StimulusSet

TABLE = "stimuli.csv"


class Mapping(NamedTuple):
    """On a scale of 0..255, the value 0 is ``grey_at_zero`` and ``value_at_white`` is 255."""

    grey_at_zero: int
    value_at_white: int

    @classmethod
    def from_row(cls, row: dict[str, str]) -> Mapping:
        return cls(*(int(row[name]) for name in cls._fields))

    @property
    def gain(self) -> float:
        return (255 - self.grey_at_zero) / self.value_at_white

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        return values * self.gain + self.grey_at_zero

    def to_values(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.astype(np.float32) - self.grey_at_zero) / np.float32(self.gain)


def export(stimuli: StimulusSet, folder: str | os.PathLike[str], *, bits: int = 8) -> Mapping:
    """Write a new folder of PNG files and ``stimuli.csv``, whole or not at all.

    0 becomes mid-grey. If need be the whole set is scaled down, so that nothing clips.
    ``bits=16`` is for grey sets.
    """
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is not an empty folder: export to a new one")
    if bits != 8 and (bits != 16 or stimuli[0].ndim != 2):
        raise ValueError(f"expected 8 bits, or 16 for a grey set, got {bits}")
    largest = np.max([abs(image).max() for image in _images(stimuli)])
    if not np.isfinite(largest):
        raise ValueError("expected finite stimuli, but the set holds NaN or infinity")
    mapping = Mapping(128, max(127, math.ceil(largest - 1e-3)))  # less a blur's rounding error
    partial = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    partial.mkdir(parents=True)
    try:
        with (partial / TABLE).open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(map(as_text, ["file", *stimuli.labels, *Mapping._fields]))
            for index, image in enumerate(_images(stimuli)):
                rgb = image if image.ndim == 2 else np.moveaxis(image[::-1], 0, -1)
                levels = np.rint(mapping.to_pixels(rgb) * (2**bits // 255))
                name = f"{index:0{len(str(len(stimuli)))}}.png"
                Image.fromarray(levels.astype(f"uint{bits}")).save(partial / name, compress_level=1)
                labels = (as_text(values[index]) for values in stimuli.labels.values())
                table.writerow([name, *labels, *mapping])
        partial.replace(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return mapping


def _images(stimuli: StimulusSet) -> Iterator[np.ndarray]:
    for start in range(0, len(stimuli), 64):
        yield from stimuli[start : start + 64]


def as_text(cell: object, guard: str = "'") -> object:
    """Keep a spreadsheet from running a text as a formula."""
    return guard + cell if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell


def read_table(path: Path) -> dict[str, dict[str, str]]:
    """An exported table's rows by file name. Empty if there is none, or it is another CSV."""
    if not os.path.isfile(path):
        return {}
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not re.search(r"(?i)(grey.at.zero|value.at.white)", text.replace("\0", "")):
        return {}
    lines = [line for line in text.splitlines() if line.strip(",;\t ")]
    reader = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    header = [name.strip().lower() for name in next(reader)]
    if "\0" in text or not {"file", *Mapping._fields} <= set(header):
        raise ValueError(
            f"{path}: expected UTF-8 text whose first line names the columns file, grey_at_zero"
            " and value_at_white"
        )
    rows = {}
    for cells in reader:
        row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
        row |= {name: row.get(name, "").removesuffix(".0") for name in Mapping._fields}
        grey, white = (row[name] for name in Mapping._fields)
        if not (grey.isdecimal() and white.isdecimal() and int(grey) < 255 and int(white) > 0):
            raise ValueError(
                f"{path}: expected whole numbers for grey_at_zero and value_at_white in the row"
                f" {cells}"
            )
        rows[row.get("file", "")] = row
    if not rows:
        raise ValueError(f"{path} has no rows, so its images' values are unknown")
    return rows
