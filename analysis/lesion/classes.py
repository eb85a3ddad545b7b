"""The images' true classes, from a user's table, and the checks that they fit."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import ImageSet
from stimuli.labels import from_cell
from stimuli.listing import in_text
from stimuli.matching import FileIndex
from stimuli.tables import plain

from ..results.files import printable

#: Headings of the column of classes, best first.
_HEADINGS = "class", "classid", "classindex", "label", "truelabel"
_CLASS = re.compile(r"\+?[0-9]{1,9}(\.[0-9]*)?([eE]\+?0*[0-8])?")  # 388, 388.0 or 3.88e+02


def read_classes(file: str | os.PathLike[str], images: ImageSet) -> np.ndarray:
    """The class of each image, from a table that may list others too, in any order.

    Args:
        file: a table with the columns ``file`` and ``class``, or Caffe's ``path class`` lines. A
            file is named by its path from the table or from the images' folder or, where no other
            shares it, by its name alone. Classes count from 0.
        images: as ``stimuli.open_images`` gives them.

    Returns:
        (images,) whole numbers.

    Raises:
        alexnet_np.InputError: if an image has no class, or two.
    """
    path = Path(os.path.abspath(os.path.expanduser(file)))
    table = in_text(path.read_bytes(), path)
    if (heading := _heading(list(table.columns))) is None:
        raise InputError(f"expected {path} to have a column 'class' beside its column of files")
    index, column = FileIndex(images.names, images.root), table.columns[heading]
    cells: dict[str, set[str]] = collections.defaultdict(set)
    for name, cell in zip(table.files, column, strict=True):
        for image in index.at(name, path.parent) | index.at(name, images.root):
            cells[image].add(cell)
    if unlisted := set(images.names) - cells.keys():
        moved = index.moved(table.files)
        for name, cell in zip(table.files, column, strict=True):
            if moved.get(name) in unlisted:
                cells[moved[name]].add(cell)
    if missing := [image for image in images.names if image not in cells]:
        raise InputError(
            f"{path} does not match the images: it has no row for {len(missing):,} of"
            f" {len(images):,}, such as {printable(missing[0])}"
        )
    return np.array([_number(cells[image], image, path) for image in images.names])


def listed_classes(images: ImageSet) -> np.ndarray | None:
    """The classes in the table that lists the images, if it has a column ``class``."""
    for heading, cells in images.cells(range(len(images))).items():
        if plain(heading) == "class":
            pairs = zip(images.names, cells, strict=True)
            return np.array([_number({cell}, name, "the images' table") for name, cell in pairs])
    return None


def _heading(headings: Sequence[str]) -> str | None:
    return next((name for usual in _HEADINGS for name in headings if plain(name) == usual), None)


def _number(cells: set[str], image: str, where: object) -> int:
    numbers = set()
    for cell in sorted(cells):
        text = from_cell(cell)
        if not (_CLASS.fullmatch(text) and float(text).is_integer()):
            raise InputError(
                f"{where}: expected the class of {printable(image)} as a whole number from 0, which"
                f" is its unit in the network's last layer, got {cell!r}"
            )
        numbers.add(int(float(text)))
    if len(numbers) > 1:
        raise InputError(f"{where} gives {printable(image)} several classes: {sorted(numbers)}")
    return numbers.pop()


def check_range(classes: np.ndarray, images: ImageSet, count: int) -> None:
    """Refuse what is not one of a network's ``count`` classes for each image."""
    if classes.shape != (len(images),) or classes.dtype.kind not in "iu":
        raise InputError(
            f"expected a whole number for the class of each of {len(images):,} images, got"
            f" {classes.dtype} {classes.shape}"
        )
    if (outside := np.flatnonzero((classes < 0) | (classes >= count))).size:
        raise InputError(
            f"{printable(images.names[outside[0]])} has the class {classes[outside[0]]}, and the"
            f" network's classes run from 0 to {count - 1}"
        )


def check_counting(classes: np.ndarray, predicted: np.ndarray) -> None:
    """Refuse classes that count from 1, as MATLAB's and many a data set's do."""
    right, shifted = np.sum(predicted == classes), np.sum(predicted == classes - 1)
    if classes.min() > 0 and shifted > max(2 + 4 * right, len(classes) / 3):
        raise InputError(
            f"the classes seem to count from 1: the intact network gets {right} of {len(classes)}"
            f" images right, and {shifted} with 1 taken from each class. Count them from 0"
        )
