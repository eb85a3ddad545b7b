"""Stimulus sets as PNG files with a table of labels, and undoing their mapping to pixels."""

from __future__ import annotations

import io
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from . import atomic
from .errors import ImageError, StimulusError
from .labels import csv_line, to_cell, to_headings
from .screen import GAMMAS, Mapping, mapping_for
from .sets import StimulusSet
from .tables import TABLE, NoFileColumn, Table, as_utf8, plain, read_table

#: In each file's header, so that a table that has lost the mapping is not taken for a user's table.
_MARK = "alexnet-np export"
_GAMMA_MARK = f"{_MARK}, with a gamma"
*_LEVELS, _GAMMA = Mapping._fields
#: Files without the mark are known by the labels of a built-in set.
_BUILT_IN = (
    ["size", "blur", "shape", "rotation"],
    ["texture", "kind", "direction", "blur", "offset"],
    ["shape", "contrast", "mirror", "figure-ground"],
)


def export(
    stimuli: StimulusSet,
    folder: str | os.PathLike[str],
    *,
    bits: int = 8,
    blank: int | None = None,
    value_at_white: int | None = None,
    gamma: float = 1,
) -> Mapping:
    """Write a new folder of PNG files and ``stimuli.csv``, whole or not at all.

    The table loads as a PsychoPy conditions file, so ``_`` stands for punctuation in its headings.
    A text label that a reader would take for a formula, a number or a list gets an apostrophe
    before it, which ``open_images`` removes again.

    Args:
        stimuli: the set.
        folder: a folder that is empty or does not exist.
        bits: 8, or 16 for a grey set.
        blank: the grey that 0 becomes; by default 128 or, with a gamma, half of white's luminance.
        value_at_white: a contrast scale to share with other sets, as ``mapping_for`` finds one. By
            default the set is scaled down only if it would clip.
        gamma: that of the display, on which luminance is then linear in the values.

    Returns:
        The mapping from values to pixels, which each row of the table holds too.
    """
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StimulusError(f"{folder} is not an empty folder: export to a new one")
    _check(stimuli, bits)
    mapping = mapping_for(stimuli, blank=blank, value_at_white=value_at_white, gamma=gamma)
    with atomic.replacing(folder) as partial:
        partial.mkdir()
        for name, content in files(stimuli, mapping, bits):
            (partial / name).write_bytes(content)
    return mapping


def _check(stimuli: StimulusSet, bits: int) -> None:
    if not len(stimuli):
        raise StimulusError("expected at least one stimulus, but the set is empty")
    shape = len(stimuli), *stimuli[0].shape
    if len(shape) != 3 and (len(shape) != 4 or shape[1] != 3):
        raise StimulusError(f"expected stimuli (N, H, W) or (N, 3, H, W), got {shape}")
    if bits != 8 and (bits != 16 or len(shape) != 3):
        raise StimulusError(f"expected 8 bits, or 16 for a grey set, got {bits}")
    for name in stimuli.labels:
        if plain(name) in map(plain, ("file", *Mapping._fields)):
            raise StimulusError(f"the table needs the heading {name!r} itself: rename that label")


def file_names(count: int) -> list[str]:
    """The names of the files of an exported set of ``count`` pictures."""
    return [f"{index:0{len(str(count))}}.png" for index in range(count)]


def files(stimuli: StimulusSet, mapping: Mapping, bits: int = 8) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file of an exported folder. The table comes last."""
    header = PngImagePlugin.PngInfo()
    header.add_text("Software", _MARK if mapping.display_gamma == 1 else _GAMMA_MARK)
    lines = [csv_line(["file", *to_headings(stimuli.labels), *mapping.columns])]
    images = itertools.chain.from_iterable(stimuli.batches())
    for index, (name, image) in enumerate(zip(file_names(len(stimuli)), images, strict=True)):
        levels = np.rint(mapping.to_pixels(image) * (2**bits // 255)).astype(f"uint{bits}")
        _picture(levels).save(file := io.BytesIO(), "PNG", compress_level=1, pnginfo=header)
        yield name, file.getvalue()
        labels = (values[index] for values in stimuli.labels.values())
        lines.append(csv_line(map(to_cell, [name, *labels, *mapping.columns.values()])))
    yield TABLE, "".join(f"{line}\n" for line in lines).encode()


def _picture(levels: np.ndarray) -> Image.Image:
    """An image from grey or BGR planes, which Pillow interleaves far more quickly than NumPy."""
    if levels.ndim == 2:
        return Image.fromarray(levels)
    return Image.merge("RGB", [Image.fromarray(plane) for plane in levels[::-1]])


class Exported(NamedTuple):
    """An exported folder's table, with the number of each file's row and each row's mapping."""

    table: Table
    rows: dict[str, int]
    mappings: list[Mapping]


def has_mapping(table: Table) -> bool:
    """Whether a table has a column of the mapping from pixels to values."""
    return any(plain(name) in map(plain, _LEVELS) for name in table.columns)


def read_exported(content: bytes, where: object, image: bytes) -> Exported | None:
    """Read a folder's ``stimuli.csv`` if ``export`` wrote it. None if the user wrote it.

    ``image`` is the content of an image in that folder.
    """
    names_mapping = re.search(rb"(?i)grey.at.zero|value.at.white", content.replace(b"\0", b""))
    head = image[:200]
    if not names_mapping and _MARK.encode() not in head:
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
    needed = [*_LEVELS, _GAMMA] if _GAMMA_MARK.encode() in head else _LEVELS
    if missing := [name for name in needed if plain(name) not in columns]:
        raise ImageError(f"{where} has lost {' and '.join(missing)} from its columns, {lost}")
    rows = zip(table.files, *(columns[plain(name)] for name in needed), strict=True)
    mappings = [_mapping(f"{where}, in the row of {file}", *cells) for file, *cells in rows]
    return Exported(table, {file: row for row, file in enumerate(table.files)}, mappings)


def _mapping(where: str, grey: str, white: str, gamma: str = "1") -> Mapping:
    grey, white = (re.sub(r"\.0*$", "", cell) for cell in (grey, white))
    if not (grey.isdecimal() and white.isdecimal() and int(grey) < 255 and int(white) > 0):
        raise ImageError(
            f"{where}: expected whole numbers for grey_at_zero and value_at_white, got"
            f" {[grey, white]}"
        )
    if not (re.fullmatch(r"\d(\.\d*)?", gamma) and GAMMAS[0] <= float(gamma) <= GAMMAS[1]):
        raise ImageError(f"{where}: expected a {_GAMMA} from 1 to 4, got {gamma!r}")
    return Mapping(int(grey), int(white), float(gamma))
