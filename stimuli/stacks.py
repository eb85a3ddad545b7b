"""Readers for stacks, whose images are numbered parts of one file or array."""

from __future__ import annotations

import abc
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import arrays
from .axes import checked, images_first, sizes
from .decoding import decoding, refuse_too_large
from .errors import StimulusError
from .levels import Samples
from .readers import Content, Reader
from .tiffs import Tiff

#: What an array can hold: RGB or grey, or a network's input. These are its reader's ``kind``.
STACK_CONTENTS = "pixels", "input"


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


class StackReader(Reader):
    """A stack that held ``count`` images when its set was made."""

    def __init__(self, root: str, count: int) -> None:
        super().__init__(root)
        self.count = count

    @abc.abstractmethod
    def read(self, index: int) -> tuple[Samples, np.ndarray]:
        """An image, and the C-ordered array whose bytes identify it."""

    def content(self, index: int, name: str) -> Content:
        return self.read(index)[1]

    def fetch(self, index: int, name: str) -> tuple[Content, Callable[[], Samples]]:
        samples, content = self.read(index)
        return content, lambda: samples

    def _is_square(self, index: int) -> bool:
        height, width, *_ = self.read(index)[0].values.shape
        return height == width

    def _refuse_fewer(self, count: int) -> None:
        if count < self.count:
            raise StimulusError(f"{self.root} held {self.count:,} images, and now has {count:,}")


class TiffReader(StackReader):
    """The images of a TIFF that holds several."""

    kind = "pages"

    @property
    def description(self) -> str:
        return f"pages of {self.root}"

    def _open(self) -> tuple[Tiff, threading.Lock]:
        # Not a PositionalFile: without a descriptor, Pillow reads the whole file for each page.
        with decoding():
            file = Path(self.root).open("rb")  # noqa: SIM115
            weakref.finalize(self, file.close)
            tiff = Tiff(file)
        self._refuse_fewer(len(tiff))
        return tiff, threading.Lock()

    def read(self, index: int) -> tuple[Samples, np.ndarray]:
        tiff, lock = self._handle()
        with lock, decoding():
            samples = tiff.samples(index)
        return samples, np.ascontiguousarray(samples.values)

    def all_square(self, names: Sequence[str]) -> bool:
        return all(map(self._is_square, range(len(names))))


class ArrayReader(StackReader):
    """The images along the N axis of an array in a ``.npy``, HDF5 or ``.mat`` file.

    Args:
        root: the file.
        count: the number of images.
        kind: one of ``STACK_CONTENTS``.
        axes: the array's axes, if they are not the usual ones with N first.
        variable: the array's name within the file.
        array: the array, if it has been opened already.
    """

    def __init__(
        self,
        root: str,
        count: int,
        kind: str,
        axes: str | None = None,
        variable: str | None = None,
        array: arrays.Array | None = None,
    ) -> None:
        super().__init__(root, count)
        self.kind, self.axes, self.variable, self._array = kind, axes, variable, array

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_array": None}

    @property
    def description(self) -> str:
        return f"images ({self.kind}) in {self.root or 'an array'}"

    @property
    def settings(self) -> dict[str, Any]:
        return {"stack": self.kind, "axes": self.axes, "variable": self.variable}

    def freeze(self, names: Sequence[str]) -> dict[str, Any]:
        return super().freeze(names) | {"axes": self.axes, "variable": self.variable}

    def array(self) -> arrays.Array:
        """The whole array. Forked processes share it, since an old ``.mat`` is all in memory."""
        if self._array is None:
            self._array = arrays.open_array(Path(self.root), self.variable)
        return self._array

    def _open(self) -> tuple[arrays.Slicer, str]:
        array = self.array()
        axes = checked(array.shape, self.axes or images_first(array.shape), self.root)
        size = sizes(array.shape, axes)
        refuse_too_large(size["W"], size["H"])
        self._refuse_fewer(size["N"])
        return array.along(max(0, axes.find("N"))), axes

    def read(self, index: int) -> tuple[Samples, np.ndarray]:
        slicer, axes = self._handle()
        index = range(self.count)[index]
        if "N" in axes:
            stored = np.ascontiguousarray(slicer(index))
        else:
            stored = np.array([slicer(row) for row in range(self.array().shape[0])])
        rest = axes.replace("N", "")
        order = [rest.index(letter) for letter in "HWC" if letter in rest]
        return Samples.of_array(stored.transpose(order)), stored

    def all_square(self, names: Sequence[str]) -> bool:
        return self._is_square(0)


class MemoryReader(ArrayReader):
    """The images along the N axis of ``values``, an array in memory."""

    def __init__(self, values: np.ndarray, count: int, kind: str, axes: str | None) -> None:
        super().__init__("", count, kind, axes)
        self.values = values

    def array(self) -> arrays.Array:
        return arrays.in_memory(self.values)

    def path(self, name: str) -> None:
        return None

    def freeze(self, names: Sequence[str]) -> dict[str, Any]:
        raise StimulusError("an array in memory cannot be frozen: save it as a .npy")
