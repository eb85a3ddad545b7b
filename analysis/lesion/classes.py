"""The images' true classes, from a user's table, and the checks that they fit."""

from __future__ import annotations

import collections
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import ImageSet
from stimuli.labels import from_cell
from stimuli.listing import in_text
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
    cells = table.columns[heading]
    listed, own_root = collections.defaultdict(set), str(images.root)
    for root in {str(path.parent), own_root}:
        for name, cell in zip(table.files, cells, strict=True):
            listed[_key(root, name)].add(cell)
    found = [listed.get(_key(own_root, name), set()) for name in images.names]
    if not all(found):
        by_name = _by_name_alone(table.files, cells, images.names)
        found = [own or by_name.get(x, set()) for x, own in zip(images.names, found, strict=True)]
    if missing := [name for name, own in zip(images.names, found, strict=True) if not own]:
        raise InputError(
            f"{path} does not match the images: it has no row for {len(missing):,} of"
            f" {len(images):,}, such as {printable(missing[0])}"
        )
    return np.array([_number(own, x, path) for x, own in zip(images.names, found, strict=True)])


def own_classes(images: ImageSet) -> np.ndarray | None:
    """The classes in the table that lists the images, if it has a column ``class``."""
    for heading, cells in images.cells(range(len(images))).items():
        if plain(heading) == "class":
            pairs = zip(images.names, cells, strict=True)
            return np.array([_number({cell}, name, "the images' table") for name, cell in pairs])
    return None


def _heading(headings: Sequence[str]) -> str | None:
    return next((own for usual in _HEADINGS for own in headings if plain(own) == usual), None)


def _key(root: str, name: str) -> str:
    return unicodedata.normalize("NFC", os.path.normpath(os.path.join(root, name)))


def _bare(name: str) -> str:
    return os.path.basename(_key("", name))


def _by_name_alone(
    files: Sequence[str], cells: Sequence[str], names: Sequence[str]
) -> dict[str, set[str]]:
    """For moved images: the cells of those whose names tell them apart, on both sides."""
    sharers = [collections.Counter(map(_bare, set(side))) for side in (files, names)]
    images, found = {_bare(name): name for name in names}, collections.defaultdict(set)
    for file, cell in zip(files, cells, strict=True):
        if all(count[_bare(file)] == 1 for count in sharers):
            name = images[_bare(file)]
            folders = {_bare(os.path.dirname(path)) for path in (file, name)} - {os.curdir}
            if len(folders) < 2:  # cats/1.png is not dogs/1.png
                found[name].add(cell)
    return found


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
