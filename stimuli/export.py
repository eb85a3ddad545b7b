"""Stimulus sets as PNG files with a table of labels, and undoing their mapping to pixels."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from . import atomic
from .errors import ImageError, StimulusError
from .labels import as_text as as_text
from .labels import csv_line, to_cell
from .sets import StimulusSet
from .tables import TABLE, NoFileColumn, Table, as_utf8, plain, read_table

#: In each file's header, so that a table that has lost the mapping is not taken for a user's own.
_MARK = "alexnet-np export"
#: Files without the mark are known by the labels of a built-in set.
_BUILT_IN = (
    ["size", "blur", "shape", "rotation"],
    ["texture", "kind", "direction", "blur", "offset"],
    ["shape", "contrast", "mirror", "figure-ground"],
)


class Mapping(NamedTuple):
    """On a scale of 0..255, the value 0 is ``grey_at_zero`` and ``value_at_white`` is 255."""

    grey_at_zero: int
    value_at_white: int

    @property
    def gain(self) -> float:
        return (255 - self.grey_at_zero) / self.value_at_white

    def to_pixels(self, values: np.ndarray) -> np.ndarray:
        return values * self.gain + self.grey_at_zero

    def to_values(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels.astype(np.float32) - self.grey_at_zero) / np.float32(self.gain)


def export(stimuli: StimulusSet, folder: str | os.PathLike[str], *, bits: int = 8) -> Mapping:
    """Write a new folder of PNG files and ``stimuli.csv``, whole or not at all.

    0 becomes mid-grey. If need be the whole set is scaled down, so that nothing clips. A text label
    that a spreadsheet would take for a formula or a number gets an apostrophe before it, which
    ``open_images`` removes again.

    Args:
        stimuli: the set.
        folder: a folder that is empty or does not exist.
        bits: 8, or 16 for a grey set.

    Returns:
        The mapping from values to pixels, which each row of the table holds too.
    """
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StimulusError(f"{folder} is not an empty folder: export to a new one")
    if not len(stimuli):
        raise StimulusError("expected at least one stimulus, but the set is empty")
    if bits != 8 and (bits != 16 or stimuli[0].ndim != 2):
        raise StimulusError(f"expected 8 bits, or 16 for a grey set, got {bits}")
    for name in stimuli.labels:
        if plain(name) in map(plain, ("file", *Mapping._fields)):
            raise StimulusError(f"the table needs the heading {name!r} itself: rename that label")
    largest = np.max([abs(image).max() for image in _images(stimuli)])
    if not np.isfinite(largest):
        raise StimulusError("expected finite stimuli, but the set holds NaN or infinity")
    mapping = Mapping(128, max(127, math.ceil(largest - 1e-3)))  # less a blur's rounding error
    header = PngImagePlugin.PngInfo()
    header.add_text("Software", _MARK)
    with atomic.replacing(folder) as partial:
        partial.mkdir()
        with (partial / TABLE).open("w", encoding="utf-8", newline="") as table:
            print(csv_line(map(to_cell, ["file", *stimuli.labels, *Mapping._fields])), file=table)
            for index, image in enumerate(_images(stimuli)):
                rgb = image if image.ndim == 2 else np.moveaxis(image[::-1], 0, -1)
                levels = np.rint(mapping.to_pixels(rgb) * (2**bits // 255)).astype(f"uint{bits}")
                name = f"{index:0{len(str(len(stimuli)))}}.png"
                Image.fromarray(levels).save(partial / name, compress_level=1, pnginfo=header)
                labels = (values[index] for values in stimuli.labels.values())
                print(csv_line(map(to_cell, [name, *labels, *mapping])), file=table)
    return mapping


def _images(stimuli: StimulusSet) -> Iterator[np.ndarray]:
    for start in range(0, len(stimuli), 64):
        batch = stimuli[start : start + 64]
        if batch.ndim != 3 and (batch.ndim != 4 or batch.shape[1] != 3):
            raise StimulusError(f"expected stimuli (N, H, W) or (N, 3, H, W), got {batch.shape}")
        yield from batch


class Exported(NamedTuple):
    """An exported folder's table, with the number of each file's row and each row's mapping."""

    table: Table
    rows: dict[str, int]
    mappings: list[Mapping]


def has_mapping(table: Table) -> bool:
    return any(plain(name) in map(plain, Mapping._fields) for name in table.columns)


def read_exported(content: bytes, where: object, image: Callable[[], bytes]) -> Exported | None:
    """Read a folder's ``stimuli.csv`` if ``export`` wrote it. None if it is the user's own.

    ``image`` gives the content of an image in that folder.
    """
    ours = re.search(rb"(?i)grey.at.zero|value.at.white", content.replace(b"\0", b""))
    if not ours and _MARK.encode() not in image()[:200]:
        first_line = re.split(rb"[\r\n]", content, maxsplit=1)[0].decode(errors="replace")
        if re.findall(r"[\w-]+", first_line) not in (["file", *names] for names in _BUILT_IN):
            return None
    lost = (
        "so we cannot tell how the exported pixels map to values: restore it, export again, or"
        " remove it to read them as ordinary pictures"
    )
    try:
        table = read_table(as_utf8(content, where), where)
    except NoFileColumn:
        raise ImageError(f"{where} has lost its column 'file', {lost}") from None
    columns = {plain(name): cells for name, cells in table.columns.items()}
    if missing := [name for name in Mapping._fields if plain(name) not in columns]:
        raise ImageError(f"{where} has lost {' and '.join(missing)} from its columns, {lost}")
    mappings = []
    for file, *cells in zip(
        table.files, *(columns[plain(n)] for n in Mapping._fields), strict=True
    ):
        grey, white = (re.sub(r"\.0*$", "", cell) for cell in cells)
        if not (grey.isdecimal() and white.isdecimal() and int(grey) < 255 and int(white) > 0):
            raise ImageError(
                f"{where}: expected whole numbers for grey_at_zero and value_at_white in the row"
                f" of {file}, got {cells}"
            )
        mappings.append(Mapping(int(grey), int(white)))
    return Exported(table, {file: row for row, file in enumerate(table.files)}, mappings)
