"""The interface to stored images, and its readers for files: in a folder, a tar or a zip.

``stacks`` has the readers for images that are numbered parts of one file or array.
"""

from __future__ import annotations

import abc
import hashlib
import os
import tarfile
import threading
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import listing
from .decoding import damaged, decoding, refuse_too_many_bytes
from .errors import ImageError, StimulusError
from .export import Exported, read_exported
from .extents import PositionalFile, read_extent
from .images import decoder, is_square
from .levels import Samples
from .tables import TABLE, Table

#: The bytes that identify an image: its file, or its values in C order.
Content = bytes | np.ndarray
#: An offset and a length, in bytes.
Extent = tuple[int, int]


class Reader(abc.ABC):
    """One kind of storage. It can be used by several threads, after a fork, and after pickling.

    An image is asked for by its index and its name in a set. A reader uses the one that it needs.

    Attributes:
        kind: what stored results and frozen lists call this storage.
        root: the folder that the names start from, or the file that holds the images.
    """

    kind: str

    def __init__(self, root: str) -> None:
        self.root = root
        self._opened: dict[int, Any] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}, "_locks": {}}

    @property
    def description(self) -> str:
        """What the images are, as in "20 files in photos"."""
        return f"files in {self.root}"

    @property
    def settings(self) -> dict[str, Any]:
        """The reader's part of ``ImageSet.settings``."""
        return {}

    def freeze(self, names: Sequence[str]) -> dict[str, Any]:
        """The reader's part of ``ImageSet.freeze``, for a set with these names."""
        return {"kind": self.kind, "root": self.root, "extents": [], "tar_tables": {}}

    def path(self, name: str) -> str | None:
        """The file on disk that holds an image. None if it is in memory."""
        return self.root

    @abc.abstractmethod
    def content(self, index: int, name: str) -> Content:
        """The bytes that identify an image."""

    @abc.abstractmethod
    def fetch(self, index: int, name: str) -> tuple[Content, Callable[[], Samples]]:
        """An image's content, and a function that decodes it."""

    @abc.abstractmethod
    def all_square(self, names: Sequence[str]) -> bool:
        """Whether every image of a set with these names is square."""

    def table_content(self, name: str) -> bytes | None:
        """The bytes of the table ``name``, named as the images are. None if there is none."""
        return None

    def exported(self, name: str) -> Exported | None:
        """The table that ``export`` left in the folder of the image ``name``."""
        return None

    def _open(self) -> Any:
        """Make the open files and locks that reading needs."""
        raise NotImplementedError

    def _handle(self) -> Any:
        """What ``_open`` made in this process.

        A forked process must not use its parent's: an open file would share one position with the
        parent, and a lock that was held at the fork would never be released.
        """
        process = os.getpid()
        if process not in self._opened:
            with self._locks.setdefault(process, threading.Lock()):
                if process not in self._opened:
                    self._opened[process] = self._open()
        return self._opened[process]


class FileReader(Reader):
    """Storage with a file for each image, and perhaps tables beside them."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._exported: dict[str, Exported | None] = {}
        self._conditions: dict[str, Table] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_exported": {}, "_conditions": {}}

    @abc.abstractmethod
    def read(self, name: str) -> bytes:
        """The bytes of the image file ``name``."""

    def content(self, index: int, name: str) -> bytes:
        return self.read(name)

    def fetch(self, index: int, name: str) -> tuple[Content, Callable[[], Samples]]:
        content = self.read(name)
        return content, decoder(content)

    def all_square(self, names: Sequence[str]) -> bool:
        return all(is_square(self.read(name)) for name in names)

    def exported(self, name: str) -> Exported | None:
        folder = os.path.dirname(name)
        if folder not in self._exported:
            table = os.path.join(folder, TABLE)
            content, exported = self.table_content(table), None
            if content is not None:
                try:
                    image = self.read(name)
                except ImageError:  # it is reported when its turn comes
                    image = b""
                exported = read_exported(content, Path(self.root, table), image)
            self._exported[folder] = exported
        return self._exported[folder]

    def conditions(self, name: str, files_hash: str) -> Table:
        """The table or list ``name``, whose files must still have ``files_hash``.

        A frozen list does not hold the labels, so that a corrected label is used.
        """
        if name not in self._conditions:
            path, content = Path(self.root, name), self.table_content(name)
            table = None if content is None else listing.in_text(content, path)
            if table is None or hash_of(table.files) != files_hash:
                raise StimulusError(
                    f"{path} no longer lists the images that this job began with: restore it, or"
                    " start again with --overwrite"
                )
            self._conditions[name] = table
        return self._conditions[name]


class FolderReader(FileReader):
    """Files on disk, named by their paths from ``root``."""

    kind = "files"

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def read(self, name: str) -> bytes:
        return _read_bytes(self.path(name), None)

    def table_content(self, name: str) -> bytes | None:
        return self.read(name) if os.path.isfile(self.path(name)) else None


class TarReader(FileReader):
    """An uncompressed tar, with the extent of each of its ``images`` and ``tables`` by name."""

    kind = "tar"

    def __init__(self, root: str, images: dict[str, Extent], tables: dict[str, Extent]) -> None:
        super().__init__(root)
        self.images, self.tables = images, tables

    @classmethod
    def open(cls, path: Path) -> TarReader:
        """Read the headers of the tar at ``path``."""
        extents: dict[str, Extent] = {}
        try:
            with path.open("rb") as file, tarfile.open(fileobj=file, mode="r:") as archive:
                while member := archive.next():
                    archive.members.clear()  # type: ignore[attr-defined]  # it keeps every header
                    name = member.name.removeprefix("./")
                    if (listing.is_image(name) or listing.is_table(name)) and not member.isdir():
                        extents[name] = _extent_of(member, extents)
                # tarfile takes a damaged header for the end. After the true end, all is zero.
                file.seek(archive.offset)
                if len(rest := file.read(1 << 20)) < tarfile.BLOCKSIZE:
                    raise tarfile.ReadError("no end-of-archive mark")
                while rest:
                    if rest.strip(b"\0"):
                        raise tarfile.ReadError(f"no header at byte {archive.offset:,}")
                    rest = file.read(1 << 20)
        except tarfile.TarError as error:
            raise ImageError(
                f"{path} is cut off or damaged, or is not an uncompressed tar ({error})"
            ) from None
        images, tables = listing.images_and_tables(extents)
        return cls(str(path), {n: extents[n] for n in images}, {n: extents[n] for n in tables})

    def freeze(self, names: Sequence[str]) -> dict[str, Any]:
        extents = [self.images[name] for name in names]
        return super().freeze(names) | {"extents": extents, "tar_tables": self.tables}

    def read(self, name: str) -> bytes:
        return _read_bytes(self.root, self.images[name])

    def table_content(self, name: str) -> bytes | None:
        return _read_bytes(self.root, self.tables[name]) if name in self.tables else None


def _extent_of(member: tarfile.TarInfo, earlier: dict[str, Extent]) -> Extent:
    """Where a member's bytes lie. A link gives its target's, if that is an ``earlier`` member."""
    if member.issparse():
        raise tarfile.ReadError(f"{member.name} is stored without its zeros: omit --sparse")
    if member.isfile():
        return member.offset_data, member.size
    start = os.path.dirname(member.name) if member.issym() else ""
    return earlier.get(os.path.normpath(os.path.join(start, member.linkname)), (0, 0))


class ZipReader(FileReader):
    """A zip archive. Each file is compared with its checksum as it is read."""

    kind = "zip"

    def _open(self) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
        try:
            archive = zipfile.ZipFile(PositionalFile(self.root))
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise ImageError(
                f"{self.root} is cut off or damaged, or is not a zip ({error})"
            ) from None
        # Some programs on Windows write backslashes.
        members = {
            member.filename.replace("\\", "/").removeprefix("./"): member
            for member in archive.infolist()
        }
        return archive, members

    def names(self) -> tuple[list[str], list[str]]:
        """The names of the archive's images, and of its tables."""
        return listing.images_and_tables(self._handle()[1])

    def read(self, name: str) -> bytes:
        archive, members = self._handle()
        if (member := members.get(name)) is None:
            raise ImageError("is no longer in the zip")
        if member.flag_bits & 1:
            raise ImageError("needs a password: unpack the zip")
        refuse_too_many_bytes(member.file_size)
        with decoding(), archive.open(member) as file:
            return file.read(member.file_size)

    def table_content(self, name: str) -> bytes | None:
        try:
            return self.read(name) if name in self._handle()[1] else None
        except ImageError as error:
            raise ImageError(f"{Path(self.root, name)}: {error}") from None


def hash_of(files: Sequence[str]) -> str:
    """A short hash of a table's column of files."""
    return hashlib.sha256(os.fsencode("\0".join(files))).hexdigest()[:16]


def _read_bytes(path: str, extent: Extent | None) -> bytes:
    """An extent of a file, or all of it."""
    try:
        offset, length = extent or (0, os.stat(path).st_size)
        refuse_too_many_bytes(length)
        if length == 0:  # also a named pipe, which would never answer
            return b""
        content = read_extent(path, offset, length)
    except OSError as error:
        raise ImageError(error.strerror) from error
    if len(content) < length:
        raise damaged(f"only {len(content):,} of its {length:,} bytes are there")
    return content
