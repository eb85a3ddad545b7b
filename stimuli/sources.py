"""A user's images as one ordered, named set, read one at a time from wherever they are."""

from __future__ import annotations

import functools
import hashlib
import io
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from . import listing
from .export import TABLE, Mapping, read_table
from .images import SUFFIXES, ImageError, Picture, decode, from_array, refuse_unit_range

STACK_CONTENTS = "pixels", "input"
_LARGEST_FILE = 1 << 30
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass
class ImageSet:
    """Named images in a folder, in a tar, or in a stack that holds "pixels" or "input".

    The fields are plain data, so that a set can be frozen as JSON.
    """

    kind: str  # "files", "tar", or one of STACK_CONTENTS
    root: str
    names: list[str] = field(repr=False)
    extents: list[tuple[int, int]] = field(default_factory=list, repr=False)

    def __len__(self) -> int:
        return len(self.names)

    def picture(self, index: int) -> tuple[Picture, str]:
        """An image and the digest of its content. Raises ImageError with the cause alone."""
        content = self._content(index)
        if self.kind in STACK_CONTENTS:
            picture = _from_stack(self._stack[index], self.kind)
        elif mapping := self._mapping(index):
            picture = Picture(mapping.to_values(decode(io.BytesIO(content))), is_input=True)
        else:
            picture = Picture(decode(io.BytesIO(content)))
        return picture, self._digest(index, content)

    def digest(self, index: int) -> str:
        """A hash of an image's content; empty if its bytes cannot be had."""
        try:
            return self._digest(index, self._content(index))
        except ImageError:
            return ""

    def stamp(self, index: int) -> str:
        """Sizes and modification times. While these stand, the content need not be read."""
        try:
            status = os.stat(self._path(index))
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {self._mapping(index)}"

    def labels(self, indices: range) -> dict[str, list[str]]:
        """The columns of the table that came with exported stimuli, if it covers these images."""
        rows = [self._row(index) for index in indices]
        shared = [column for column in (rows or [{}])[0] if all(column in row for row in rows)]
        return {column: [row[column] for row in rows] for column in shared if column != "file"}

    def _path(self, index: int) -> str:
        return os.path.join(self.root, self.names[index]) if self.kind == "files" else self.root

    def _content(self, index: int) -> bytes:
        if self.kind in STACK_CONTENTS:
            return self._stack[index].tobytes()
        try:
            whole = os.stat(self._path(index)).st_size
            offset, length = self.extents[index] if self.extents else (0, whole)
            if length > _LARGEST_FILE:
                raise ImageError("larger than the limit of 1 GiB")
            if length == 0:  # also a named pipe, which would never answer
                return b""
            with open(self._path(index), "rb") as file:
                file.seek(offset)
                return file.read(length)
        except OSError as error:
            raise ImageError(error.strerror) from error

    def _digest(self, index: int, content: bytes) -> str:
        digest = hashlib.sha256(content)
        digest.update(repr(self._mapping(index)).encode())
        return digest.hexdigest()[:16]

    def _row(self, index: int) -> dict[str, str]:
        if self.kind != "files":
            return {}
        folder, file = os.path.split(self._path(index))
        if folder not in self._tables:
            self._tables[folder] = read_table(Path(folder, TABLE))
        table = self._tables[folder]
        if table and file not in table:
            raise ValueError(
                f"{Path(folder, TABLE)} has no row for {file}, so we cannot tell how its pixels map"
                " to values: add the row, or move the file"
            )
        return table.get(file, {})

    def _mapping(self, index: int) -> Mapping | None:
        row = self._row(index)
        return Mapping.from_row(row) if row else None

    @functools.cached_property
    def _tables(self) -> dict[str, dict[str, dict[str, str]]]:
        return {}

    @property
    def _stack(self) -> np.ndarray:
        # Mapped anew each time, so that the pages already read do not count as our memory.
        return _open_stack(Path(self.root))


def open_images(
    images: Paths, *, stack: str | None = None, exclude: Collection[Path] = ()
) -> ImageSet:
    """A folder with its subfolders, image files, a list file, an uncompressed tar or a ``.npy``.

    ``stack`` says what a ``.npy`` holds: "pixels" (RGB in 0..255) or "input" (BGR, mean removed).
    """
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = [Path(os.path.abspath(os.path.expanduser(path))) for path in given]
    for path in paths:
        if not path.exists():
            raise ImageError(f"{path} does not exist")
    others = [path for path in paths if not path.is_dir() and not _is_image_file(path)]
    if others and len(paths) > 1:  # `photos/*` may sweep up a stray file, but not a whole set
        for path in others:
            if path.suffix.lower() in (".npy", ".tar"):
                raise ImageError(f"{path} must be given on its own")
        paths, others = [path for path in paths if path not in others], []
    found = _open_file(others[0], stack) if others else _gather(paths, exclude)
    if stack and found.kind not in STACK_CONTENTS:
        raise ImageError("--stack applies only to a .npy file")
    if not found.names:
        raise ImageError(f"no images in {', '.join(map(str, given))}")
    return found


def _is_image_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _gather(paths: list[Path], exclude: Collection[Path]) -> ImageSet:
    root = os.path.commonpath([p if p.is_dir() else p.parent for p in paths] or [Path(os.sep)])
    names: list[str] = []
    for path in paths:
        own = path.relative_to(root).as_posix()
        prefix = "" if own == "." else f"{own}/"
        names += [prefix + n for n in listing.in_folder(path, exclude)] if path.is_dir() else [own]
    if len(paths) > 1:
        listing.refuse_repeats(names, "the command")
    return ImageSet("files", root, names)


def _open_file(path: Path, stack: str | None) -> ImageSet:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        if stack not in STACK_CONTENTS:
            raise ImageError(
                f"say what {path.name} holds: --stack pixels (RGB in 0..255) or --stack input"
                " (BGR, mean removed)"
            )
        array = _open_stack(path)
        if stack == "pixels":
            refuse_unit_range(array[:: len(array) // 16 + 1])
        return ImageSet(stack, str(path), [f"{path.name}[{i}]" for i in range(len(array))])
    if suffix == ".tar":
        return ImageSet("tar", str(path), *listing.in_tar(path))
    if suffix in (".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".npz"):
        raise ImageError(f"{path} is compressed: unpack it, or give an uncompressed .tar or .npy")
    if path.name == TABLE and (rows := read_table(path)):
        return ImageSet("files", str(path.parent), list(rows))
    root, names = listing.in_list_file(path)
    return ImageSet("files", os.path.abspath(root), names)


def _open_stack(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise ImageError(f"{path} is not a whole .npy array of numbers ({error})") from None
    if (
        array.ndim not in (3, 4)
        or array.dtype.kind not in "buif"
        or array.shape[2:] in ((3,), (4,))
    ):
        raise ImageError(
            f"{path}: expected a stack (N, H, W), (N, H, W, 3) or (N, 3, H, W), got {array.dtype}"
            f" {array.shape}"
        )
    return array


def _from_stack(image: np.ndarray, holds: str) -> Picture:
    channels_first = image.ndim == 3 and len(image) in (1, 3) and image.shape[2] > 4
    last = np.moveaxis(image, 0, -1) if channels_first else image
    if holds == "pixels":
        return Picture(from_array(np.array(last)))
    if image.ndim == 3 and not channels_first:
        raise ImageError(f"expected network input (3, H, W) or (H, W), got {image.shape}")
    if image.dtype.kind in "bu" or not np.isfinite(image).all():
        raise ImageError(f"expected network input to be signed and finite, got {image.dtype}")
    bgr = np.broadcast_to(np.atleast_3d(last), (*last.shape[:2], 3))
    return Picture(bgr[..., ::-1].astype(np.float32), is_input=True)
