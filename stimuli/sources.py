"""A user's images as one ordered, named set, read one at a time from wherever they are."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import arrays, listing
from .axes import checked, images_first
from .errors import ImageError, StimulusError
from .export import Exported, read_exported
from .extents import read_extent
from .images import Picture, decoder, is_square
from .labels import typed
from .levels import MEAN_RGB, Range, Rgb, Samples
from .readings import Reading, Stored, in_groups
from .screen import Mapping
from .stacks import ArrayStack, Numbered, PageStack
from .tables import TABLE, Table

STACK_CONTENTS = "pixels", "input"
_LARGEST_FILE = 1 << 30
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Indices = range


def spread(length: int, count: int) -> list[int]:
    """Up to ``count`` indices from all over a set, out of step with any cycle of conditions."""
    if length <= count:
        return list(range(length))
    jitter = np.arange(count) * (5**0.5 - 1) / 2 % 1
    edges = np.arange(count + 1) * length // count
    return (edges[:-1] + (jitter * np.diff(edges)).astype(int)).tolist()


@dataclass(repr=False, eq=False)
class ImageSet:
    """Named images, with their labels. ``open_images`` makes one.

    Attributes:
        kind: "files", "tar", "pages" of a TIFF, or an array that holds "pixels" or "input".
        root: the folder that the names start from, or the file that holds the images.
        names: one for each stimulus. An image that is shown on several trials repeats its name.
        extents: the offset and length of each image in a tar.
        axes: of an array, if they are not the usual ones with N first.
        range: the stored values of black and white, if they are not those of the type.
        variable: the array within an HDF5 or ``.mat`` file.
        deep: whether the files hold 16 bits in a way that Pillow alone would misread.
        trials: each table or list that gives labels, with the index of its first row, the number of
            its rows, and a hash of its files.
        repeats: whether any image is shown on several trials.
        tar_tables: the offset and length of each ``stimuli.csv`` in a tar.
        array: the images, if they are in memory.
    """

    kind: str
    root: str
    names: Sequence[str]
    extents: list[tuple[int, int]] = field(default_factory=list)
    axes: str | None = None
    range: Range | None = None
    variable: str | None = None
    deep: bool = False
    trials: list[tuple[str, int, int, str]] = field(default_factory=list)
    repeats: bool = False
    tar_tables: dict[str, tuple[int, int]] = field(default_factory=dict)
    array: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        form = {"files": "files in", "tar": "files in", "pages": "pages of"}
        where = f"{form.get(self.kind, f'images ({self.kind}) in')} {self.root or 'an array'}"
        details = [f"{name} {value}" for name, value in self.settings.items() if name != "stack"]
        if columns := self.cells(Indices(min(1, len(self)))):
            details.append(f"labels {', '.join(columns)}")
        return f"<ImageSet: {'; '.join([f'{len(self):,} {where}', *details])}>"

    def __getstate__(self) -> dict[str, Any]:  # without open files and locks
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    @property
    def is_stack(self) -> bool:
        """Whether the images are numbered parts of one file or array."""
        return self.kind not in ("files", "tar")

    @property
    def settings(self) -> dict[str, Any]:
        """How the images are read, as JSON. It leaves out whatever is at its default."""
        settings = {
            "stack": self.kind if self.kind in STACK_CONTENTS else None,
            "axes": self.axes,
            "range": list(self.range) if self.range else None,
            "variable": self.variable,
            "bits": 16 if self.deep else None,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def origin(self) -> dict[str, Any]:
        """What ``reopen`` needs to read these images again, as JSON."""
        reading = self.settings | ({"tar_tables": True} if self.tar_tables else {})
        origin = {"images_kind": self.kind, "images_root": self.root}
        return origin | ({"images_reading": reading} if reading else {})

    def freeze(self) -> dict[str, Any]:
        """The set as JSON, from which ``thaw`` makes it again whatever its folder gains."""
        if self.array is not None:
            raise StimulusError("an array in memory cannot be frozen: save it as a .npy")
        data = {name: value for name, value in self.__getstate__().items() if value is not None}
        if isinstance(self.names, Numbered):
            data["names"] = dataclasses.asdict(self.names)
        return data

    @classmethod
    def thaw(cls, data: dict[str, Any]) -> ImageSet:
        """The set that this or an earlier release froze as ``data``."""
        images = cls(**data)
        if isinstance(data["names"], dict):
            images.names = Numbered(**data["names"])
        images.range = (images.range[0], images.range[1]) if images.range else None
        return images

    def distinct(self) -> ImageSet:
        """Each image once, at its first trial. Labels of repeated trials are dropped."""
        if not self.repeats:
            return self
        first: dict[str, int] = {}
        for index, name in enumerate(self.names):
            first.setdefault(os.path.normpath(name), index)
        names = [self.names[index] for index in first.values()]
        extents = [self.extents[index] for index in first.values()] if self.extents else []
        return dataclasses.replace(self, names=names, extents=extents, trials=[], repeats=False)

    def picture(self, index: int, behind: Rgb | None = None) -> tuple[Picture, str]:
        """Read one image. It may be called from several threads at once.

        Args:
            index: its place in the set.
            behind: the colour that shows through transparent pixels; by default the mean colour.

        Returns:
            The picture, and the digest of its content.

        Raises:
            ImageError: with the cause alone, if this image cannot be used.
        """
        stored = self._stored(behind, index)
        return stored.interpret(stored.decode()), stored.digest

    def readings(self, indices: Indices, behind: Rgb | None = None) -> Iterator[list[Reading]]:
        """Read many images, with less Python for each than ``picture`` needs.

        Args:
            indices: their places in the set.
            behind: as for ``picture``.

        Returns:
            A few at a time, in order. Each has its ``index`` and ``digest``, and a ``picture`` or
            else a ``fault``. A list is emptied when the next is asked for.
        """
        return in_groups(functools.partial(self._stored, behind), indices)

    def samples(self, index: int) -> Samples:
        """The values of the image at ``index``, as they are stored."""
        return self._stack.read(index)[0] if self.is_stack else decoder(self.content(index))()

    def stored_array(self) -> arrays.Array:
        """The array behind a set of "pixels" or "input"."""
        if self.array is not None:
            return arrays.in_memory(self.array)
        return arrays.open_array(Path(self.root), self.variable)

    def all_square(self) -> bool:
        """Whether every image is square. It reads every file, but decodes none."""
        try:
            if not self.is_stack:
                return all(is_square(self.content(index)) for index in Indices(len(self)))
            count = len(self) if self.kind == "pages" else 1
            return all(len(set(self.samples(i).values.shape[:2])) == 1 for i in Indices(count))
        except ImageError:
            return False

    def digest(self, index: int) -> str:
        """A hash of the content of the image at ``index``; empty if its bytes cannot be had."""
        try:
            content = self._stack.read(index)[1] if self.is_stack else self.content(index)
        except ImageError:
            return ""
        return _digest(content, self.mapping(index))

    def stamp(self, index: int) -> str:
        """The size and time of the file at ``index``. While these stand, it need not be read."""
        if self.array is not None:
            return self.digest(index)
        try:
            status = os.stat(self._path(index))
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {self.mapping(index)}"

    @property
    def labels(self) -> dict[str, np.ndarray]:
        """For each column of the set's table, a value for each stimulus: a number, or text."""
        return {name: typed(cells) for name, cells in self.cells(Indices(len(self))).items()}

    def cells(self, indices: Indices) -> dict[str, list[str]]:
        """The labels at consecutive ``indices`` as text, to be typed once all are together."""
        if self.is_stack:
            return {}
        columns = self._exported_cells(indices)
        for start, table in self._trials:
            low, high = max(indices.start, start), min(indices.stop, start + len(table.files))
            for name, cells in table.columns.items():
                column = columns.setdefault(name, [""] * len(indices))
                if low < high:
                    own = cells[low - start : high - start]
                    column[low - indices.start : high - indices.start] = own
        return columns

    def mapping(self, index: int) -> Mapping | None:
        """How the pixels at ``index`` map to values. None unless the file was exported."""
        found = self._exported_row(index)
        return found[0].mappings[found[1]] if found else None

    def content(self, index: int) -> bytes:
        """The bytes of the file of the image at ``index``."""
        return _read_bytes(self._path(index), self.extents[index] if self.extents else None)

    def table_content(self, name: str) -> bytes | None:
        """The bytes of the table ``name``, named as the images are. None if there is none."""
        if self.kind == "tar":
            extent = self.tar_tables.get(name)
            return _read_bytes(self.root, extent) if extent else None
        path = os.path.join(self.root, name)
        return _read_bytes(path, None) if os.path.isfile(path) else None

    def exported(self, index: int) -> Exported | None:
        """The table that ``export`` left in the folder of the image at ``index``."""
        folder = os.path.dirname(self.names[index])
        if folder not in self._exported:
            name = os.path.join(folder, TABLE)
            content, found = self.table_content(name), None
            if content is not None:
                found = read_exported(content, Path(self.root, name), lambda: self._head(index))
            self._exported[folder] = found
        return self._exported[folder]

    def _head(self, index: int) -> bytes:
        try:
            return self.content(index)
        except ImageError:
            return b""

    def _path(self, index: int) -> str:
        return os.path.join(self.root, self.names[index]) if self.kind == "files" else self.root

    def _stored(self, behind: Rgb | None, index: int) -> Stored:
        content: bytes | np.ndarray
        if self.is_stack:
            samples, content = self._stack.read(index)
            size, decode = content.nbytes, lambda: samples
        else:
            content = self.content(index)
            size, decode = len(content), decoder(content)
        mapping = self.mapping(index)
        interpret = functools.partial(self._interpret, mapping, behind or MEAN_RGB)
        return Stored(size, _digest(content, mapping), decode, interpret)

    def _interpret(self, mapping: Mapping | None, behind: Rgb, samples: Samples) -> Picture:
        if self.kind == "input":
            return _as_input(samples.values)
        if mapping:
            return Picture(mapping.to_values(samples.pixels()), is_input=True)
        return Picture(samples.pixels(self.range, behind))

    def _exported_row(self, index: int) -> tuple[Exported, int] | None:
        # Faults of a table are no ImageError, for which a scan would skip one image and go on.
        try:
            exported = None if self.is_stack else self.exported(index)
        except ImageError as error:
            raise StimulusError(str(error)) from None
        if exported is None:
            return None
        folder, file = os.path.split(self.names[index])
        if file not in exported.rows:
            raise StimulusError(
                f"{Path(self.root, folder, TABLE)} has no row for {file}, so we cannot tell how its"
                " pixels map to values: add the row, or move the file"
            )
        return exported, exported.rows[file]

    def _exported_cells(self, indices: Indices) -> dict[str, list[str]]:
        """The columns that every one of these images has in an exported table."""
        rows = []
        for index in indices:
            if (found := self._exported_row(index)) is None:
                return {}
            rows.append((found[0].table.columns, found[1]))
        shared = [name for name in rows[0][0] if all(name in c for c, _ in rows)] if rows else []
        return {name: [columns[name][row] for columns, row in rows] for name in shared}

    @functools.cached_property
    def _exported(self) -> dict[str, Exported | None]:
        return {}

    @functools.cached_property
    def _trials(self) -> list[tuple[int, Table]]:
        """Read afresh for a thawed set, so that a corrected label is used."""
        tables = []
        for name, start, _, files in self.trials:
            path, content = Path(self.root, name), self.table_content(name)
            table = None if content is None else listing.in_text(content, path)
            if table is None or hash_of(table.files) != files:
                raise StimulusError(
                    f"{path} no longer lists the images that this job began with: restore it, or"
                    " start again with --overwrite"
                )
            tables.append((start, table))
        return tables

    @functools.cached_property
    def _stack(self) -> ArrayStack | PageStack:
        stack: ArrayStack | PageStack
        if self.kind == "pages":
            stack = PageStack(Path(self.root))
        else:
            array = self.stored_array()
            axes = checked(array.shape, self.axes or images_first(array.shape), self.root)
            stack = ArrayStack(array, axes)
        if len(stack) < len(self):
            raise StimulusError(
                f"{self.root} held {len(self):,} images, and now has {len(stack):,}"
            )
        return stack


def hash_of(files: Sequence[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(files))).hexdigest()[:16]


def _digest(content: bytes | np.ndarray, mapping: Mapping | None) -> str:
    digest = hashlib.sha256(content if isinstance(content, bytes) else content.data)
    digest.update(repr(mapping).encode())
    return digest.hexdigest()[:16]


def _read_bytes(path: str, extent: tuple[int, int] | None) -> bytes:
    try:
        offset, length = extent or (0, os.stat(path).st_size)
        if length > _LARGEST_FILE:
            raise ImageError("larger than the limit of 1 GiB")
        if length == 0:  # also a named pipe, which would never answer
            return b""
        return read_extent(path, offset, length)
    except OSError as error:
        raise ImageError(error.strerror) from error


def _as_input(values: np.ndarray) -> Picture:
    bgr = np.atleast_3d(values)
    if bgr.shape[2] not in (1, 3):
        raise ImageError(f"expected network input with 1 or 3 channels, got {bgr.shape[2]}")
    with np.errstate(over="ignore"):
        rgb = np.broadcast_to(bgr, (*bgr.shape[:2], 3))[..., ::-1].astype(np.float32)
    if values.dtype.kind in "bu" or not np.isfinite(rgb).all():
        raise ImageError(f"expected network input to be signed and finite, got {values.dtype}")
    return Picture(rgb, is_input=True)
