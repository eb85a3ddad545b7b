"""The labels of a recording as coordinates, and noticing when their table has been corrected."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from stimuli import ImageSet
from stimuli.labels import typed


def joined(parts: Sequence[Mapping[str, list[str]]]) -> dict[str, list[str]]:
    """The columns that every shard has, end to end."""
    columns = {}
    for name in max(parts, key=lambda part: any(n != n.lower() for n in part)):
        # Shards of the first release have their headings in lower case.
        pieces = [part.get(name, part.get(name.lower())) for part in parts]
        if None not in pieces:
            columns[name] = [cell for piece in pieces if piece for cell in piece]
    return columns


def coordinates(cells: Mapping[str, list[str]], taken: Collection[str]) -> dict[str, np.ndarray]:
    """Each column, typed, under a name that netCDF allows and no other variable has."""
    found: dict[str, np.ndarray] = {}
    for column, own in cells.items():
        name = re.sub(r"\W", "_", column)
        while name in taken or name in found:
            name += "_label"
        found[name] = typed(own)
    return found


def digest(images: ImageSet) -> str:
    """Of the labels of the whole set."""
    return hashlib.sha256(json.dumps(images.cells(range(len(images)))).encode()).hexdigest()[:16]


def difference(path: Path, images: ImageSet, taken: Collection[str]) -> str:
    """How the labels in a finished recording differ from the set's; empty if they do not."""
    import h5netcdf

    wanted = coordinates(images.cells(range(len(images))), taken)
    with path.open("rb") as file, h5netcdf.File(file, "r", decode_vlen_strings=True) as result:
        layer = next(each for each in result.variables.values() if each.ndim > 1)
        stored = {name: result[name][...] for name in layer.attrs.get("coordinates", "").split()}
    if all(name == name.lower() for name in stored):  # the first release kept no capitals
        lowered = {name.lower(): values for name, values in wanted.items()}
        wanted = lowered if len(lowered) == len(wanted) else wanted
    if stored.keys() != wanted.keys():
        there, here = (", ".join(names) or "none" for names in (stored, wanted))
        return f"labels: {there} there, {here} here"
    for name, values in wanted.items():
        pairs = enumerate(zip(stored[name].tolist(), values.tolist(), strict=True))
        changed = [(n, old, new) for n, (old, new) in pairs if not _same(old, new)]
        if changed:
            # One cell of text turns a whole column of numbers to text: name that cell.
            index, old, new = min(changed, key=lambda change: str(change[1]) == str(change[2]))
            return f"labels: {name} of {images.names[index]} is {old!r} there, {new!r} here"
    return ""


def _same(old: object, new: object) -> bool:
    return old == new or all(isinstance(each, float) and np.isnan(each) for each in (old, new))
