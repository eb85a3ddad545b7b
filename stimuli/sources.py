"""A user's images as one ordered, named set, read one at a time from wherever they are."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import arrays
from .errors import ImageError, StimulusError
from .export import Exported
from .images import Picture
from .labels import typed
from .levels import MEAN_RGB, Range, Rgb, Samples
from .readers import Content, FileReader, FolderReader, Reader, TarReader, ZipReader
from .readings import Reading, Stored, in_groups
from .screen import Mapping
from .stacks import ArrayReader, Numbered, StackReader, TiffReader
from .tables import TABLE

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
#: Within ``ImageSet``, the name ``range`` is taken by an attribute.
Indices = range


def spread(length: int, count: int) -> list[int]:
    """Up to ``count`` indices from all over a set, out of step with any cycle of conditions."""
    if length <= count:
        return list(range(length))
    jitter = np.arange(count) * (5**0.5 - 1) / 2 % 1
    edges = np.arange(count + 1) * length // count
    return (edges[:-1] + (jitter * np.diff(edges)).astype(int)).tolist()


class LabelSource(NamedTuple):
    """A table or list that labels ``rows`` stimuli of a set, from the index ``start`` on."""

    name: str
    start: int
    rows: int
    files_hash: str


@dataclass(frozen=True, repr=False, eq=False)
class ImageSet:
    """Named images, with their labels. ``open_images`` makes one, and it never changes.

    Attributes:
        reader: reads the images from where they are stored.
        names: one for each stimulus. An image that is shown on several trials repeats its name.
        range: the stored values of black and white, if they are not those of the type.
        deep: whether the files hold 16 bits in a way that Pillow alone would misread.
        trials: the tables and lists that give labels.
        repeats: whether any image is shown on several trials.
        listed: whether a list file gave the order.
    """

    reader: Reader
    names: Sequence[str]
    range: Range | None = None
    deep: bool = False
    trials: Sequence[LabelSource] = ()
    repeats: bool = False
    listed: bool = False

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        details = [f"{name} {value}" for name, value in self.settings.items() if name != "stack"]
        if columns := self.cells(Indices(min(1, len(self)))):
            details.append(f"labels {', '.join(columns)}")
        return f"<ImageSet: {'; '.join([f'{len(self):,} {self.reader.description}', *details])}>"

    @property
    def kind(self) -> str:
        """One of "files", "tar", "zip", a TIFF's "pages", and an array's "pixels" or "input"."""
        return self.reader.kind

    @property
    def root(self) -> str:
        """The folder that the names start from, or the file that holds the images."""
        return self.reader.root

    @property
    def axes(self) -> str | None:
        """The axes of an array, if they are not the usual ones with N first."""
        return self.settings.get("axes")

    @property
    def variable(self) -> str | None:
        """The name of the array within an HDF5 or ``.mat`` file."""
        return self.settings.get("variable")

    @property
    def is_stack(self) -> bool:
        """Whether the images are numbered parts of one file or array."""
        return isinstance(self.reader, StackReader)

    @property
    def settings(self) -> dict[str, Any]:
        """How the images are read, as JSON. It leaves out whatever is at its default."""
        settings = self.reader.settings | {
            "range": list(self.range) if self.range else None,
            "bits": 16 if self.deep else None,
        }
        order = "stack", "axes", "range", "variable", "bits"
        return {name: settings[name] for name in order if settings.get(name) is not None}

    @property
    def origin(self) -> dict[str, Any]:
        """What ``reopen`` needs to read these images again, as JSON."""
        has_tables = isinstance(self.reader, TarReader) and self.reader.tables
        reading = self.settings | ({"tar_tables": True} if has_tables else {})
        origin = {"images_kind": self.kind, "images_root": self.root}
        return origin | ({"images_reading": reading} if reading else {})

    def freeze(self) -> dict[str, Any]:
        """The set as JSON, from which ``thaw`` makes it again whatever its folder gains."""
        names = self.names
        data = self.reader.freeze(names) | {
            "names": dataclasses.asdict(names) if isinstance(names, Numbered) else names,
            "range": self.range,
            "deep": self.deep,
            "trials": list(self.trials),
            "repeats": self.repeats,
            "listed": self.listed or None,
        }
        return {name: value for name, value in data.items() if value is not None}

    @classmethod
    def thaw(cls, data: dict[str, Any]) -> ImageSet:
        """The set that this or an earlier release froze as ``data``."""
        names = Numbered(**data["names"]) if isinstance(data["names"], dict) else data["names"]
        return cls(
            _thawed_reader(data, names),
            names,
            range=(data["range"][0], data["range"][1]) if data.get("range") else None,
            deep=data.get("deep", False),
            trials=[LabelSource(*source) for source in data.get("trials", ())],
            repeats=data.get("repeats", False),
            listed=data.get("listed", False),
        )

    def distinct(self) -> ImageSet:
        """Each image once, at its first trial. Labels of repeated trials are dropped."""
        if not self.repeats:
            return self
        first: dict[str, str] = {}
        for name in self.names:
            first.setdefault(os.path.normpath(name), name)
        return dataclasses.replace(self, names=list(first.values()), trials=(), repeats=False)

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
        _, decode = self.reader.fetch(index, self.names[index])
        return decode()

    def stored_array(self) -> arrays.Array:
        """The array behind a set of "pixels" or "input"."""
        if not isinstance(self.reader, ArrayReader):
            raise StimulusError(f"the {self.reader.description} are not an array")
        return self.reader.array()

    def all_square(self) -> bool:
        """Whether every image is square. It reads every file, but decodes none."""
        try:
            return self.reader.all_square(self.names)
        except ImageError:
            return False

    def digest(self, index: int) -> str:
        """A hash of the content of the image at ``index``; empty if its bytes cannot be had."""
        try:
            content = self.content(index)
        except ImageError:
            return ""
        return _digest(content, self.mapping(index))

    def stamp(self, index: int) -> str:
        """The size and time of the file at ``index``. While these stand, it need not be read."""
        if (path := self.reader.path(self.names[index])) is None:
            return self.digest(index)
        try:
            status = os.stat(path)
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {self.mapping(index)}"

    @property
    def labels(self) -> dict[str, np.ndarray]:
        """For each column of the set's table, a value for each stimulus: a number, or text."""
        return {name: typed(cells) for name, cells in self.cells(Indices(len(self))).items()}

    def cells(self, indices: Indices) -> dict[str, list[str]]:
        """The labels at consecutive ``indices`` as text, to be typed once all are together."""
        if not isinstance(self.reader, FileReader):
            return {}
        columns = self._exported_cells(indices)
        for source in self.trials:
            table, start = self.reader.conditions(source.name, source.files_hash), source.start
            low, high = max(indices.start, start), min(indices.stop, start + source.rows)
            for name, cells in table.columns.items():
                column = columns.setdefault(name, [""] * len(indices))
                if low < high:
                    wanted = cells[low - start : high - start]
                    column[low - indices.start : high - indices.start] = wanted
        return columns

    def mapping(self, index: int) -> Mapping | None:
        """How the pixels at ``index`` map to values. None unless the file was exported."""
        if (entry := self._exported_row(index)) is None:
            return None
        exported, row = entry
        return exported.mappings[row]

    def content(self, index: int) -> Content:
        """The bytes of the file of the image at ``index``; in a stack, its values in C order."""
        return self.reader.content(index, self.names[index])

    def table_content(self, name: str) -> bytes | None:
        """The bytes of the table ``name``, named as the images are. None if there is none."""
        return self.reader.table_content(name)

    def exported(self, index: int) -> Exported | None:
        """The table that ``export`` left in the folder of the image at ``index``."""
        return self.reader.exported(self.names[index])

    def _stored(self, behind: Rgb | None, index: int) -> Stored:
        content, decode = self.reader.fetch(index, self.names[index])
        mapping = self.mapping(index)
        interpret = functools.partial(self._interpret, mapping, behind or MEAN_RGB)
        size = len(content) if isinstance(content, bytes) else content.nbytes
        return Stored(size, _digest(content, mapping), decode, interpret)

    def _interpret(self, mapping: Mapping | None, behind: Rgb, samples: Samples) -> Picture:
        if self.kind == "input":
            return _as_input(samples.values)
        if mapping:
            return Picture(mapping.to_values(samples.pixels()), is_input=True)
        return Picture(samples.pixels(self.range, behind))

    def _exported_row(self, index: int) -> tuple[Exported, int] | None:
        """The exported table that lists the image at ``index``, and the number of its row."""
        # Faults of a table are no ImageError, for which a scan would skip one image and go on.
        try:
            exported = self.exported(index)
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
            if (entry := self._exported_row(index)) is None:
                return {}
            exported, row = entry
            rows.append((exported.table.columns, row))
        shared = [name for name in rows[0][0] if all(name in c for c, _ in rows)] if rows else []
        return {name: [columns[name][row] for columns, row in rows] for name in shared}


def _thawed_reader(data: dict[str, Any], names: Sequence[str]) -> Reader:
    root = data["root"]
    match data["kind"]:
        case FolderReader.kind:
            return FolderReader(root)
        case ZipReader.kind:
            return ZipReader(root)
        case TarReader.kind:
            extents = dict(zip(names, data["extents"], strict=True))
            return TarReader(root, extents, data.get("tar_tables", {}))
        case TiffReader.kind:
            return TiffReader(root, len(names))
        case kind:
            return ArrayReader(root, len(names), kind, data.get("axes"), data.get("variable"))


def _digest(content: Content, mapping: Mapping | None) -> str:
    digest = hashlib.sha256(content if isinstance(content, bytes) else content.data)
    digest.update(repr(mapping).encode())
    return digest.hexdigest()[:16]


def _as_input(values: np.ndarray) -> Picture:
    bgr = np.atleast_3d(values)
    if bgr.shape[2] not in (1, 3):
        raise ImageError(f"expected network input with 1 or 3 channels, got {bgr.shape[2]}")
    with np.errstate(over="ignore"):
        rgb = np.broadcast_to(bgr, (*bgr.shape[:2], 3))[..., ::-1].astype(np.float32)
    if values.dtype.kind in "bu" or not np.isfinite(rgb).all():
        raise ImageError(f"expected network input to be signed and finite, got {values.dtype}")
    return Picture(rgb, is_input=True)
