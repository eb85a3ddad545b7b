"""Many images in one file or array, given one at a time as they are stored."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import arrays
from . import axes as spelling
from .decoding import decoding, refuse_too_large
from .levels import Samples
from .tiffs import Tiff


@dataclass(frozen=True)
class Numbered(Sequence[str]):
    """The names ``stem[0]``, ``stem[1]``, ..., which take no memory."""

    stem: str
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, which: Any) -> Any:
        chosen = range(self.length)[which]
        if isinstance(chosen, range):
            return [f"{self.stem}[{index}]" for index in chosen]
        return f"{self.stem}[{chosen}]"

    def __iter__(self) -> Iterator[str]:
        return (f"{self.stem}[{index}]" for index in range(self.length))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


class ArrayStack:
    """The images along an array's N axis."""

    def __init__(self, array: arrays.Array, axes: str) -> None:
        self._array, self._axes = array, axes
        size = spelling.sizes(array.shape, axes)
        refuse_too_large(size["W"], size["H"])
        self._length = size["N"]
        self._slicer = array.along(max(0, axes.find("N")))
        rest = axes.replace("N", "")
        self._order = [rest.index(letter) for letter in "HWC" if letter in rest]

    def __len__(self) -> int:
        return self._length

    def read(self, index: int) -> tuple[Samples, np.ndarray]:
        """An image, and the C-ordered array whose bytes identify it."""
        index = range(self._length)[index]
        if "N" in self._axes:
            stored = np.ascontiguousarray(self._slicer(index))
        else:
            stored = np.array([self._slicer(row) for row in range(self._array.shape[0])])
        return Samples.of_array(stored.transpose(self._order)), stored


class PageStack:
    """The pages of a TIFF."""

    def __init__(self, path: Path) -> None:
        file = path.open("rb")
        weakref.finalize(self, file.close)
        with decoding():
            self._tiff = Tiff(file)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._tiff)

    def read(self, index: int) -> tuple[Samples, np.ndarray]:
        """An image, and the C-ordered array whose bytes identify it."""
        with self._lock, decoding():
            samples = self._tiff.samples(index)
        return samples, np.ascontiguousarray(samples.values)
