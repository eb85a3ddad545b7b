"""From what a user names to an ImageSet, with no guess about axes, range or order."""

from __future__ import annotations

import bisect
import dataclasses
import logging
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import arrays, levels, listing, tiffs
from . import axes as spelling
from .decoding import decoding
from .errors import ImageError
from .export import has_mapping
from .images import SUFFIXES
from .levels import Range
from .listing import Skip
from .matching import FileIndex, as_on_disk
from .readers import FileReader, FolderReader, TarReader, ZipReader, hash_of
from .sources import ImageSet, LabelSource, Paths, spread
from .stacks import STACK_CONTENTS, ArrayReader, MemoryReader, Numbered, TiffReader
from .tables import FILE_COLUMNS, TABLE, NoFileColumn, Table, plain

_FEW, _MANY = 16, 256  # images that are looked at to judge a set's range
_COMPRESSED = ".gz", ".tgz", ".bz2", ".xz", ".zst", ".npz"
log = logging.getLogger("alexnet_np")


def open_images(
    images: Paths | np.ndarray,
    *,
    stack: str | None = None,
    axes: str | None = None,
    range: Range | None = None,
    variable: str | None = None,
    exclude: Collection[Path] = (),
    skip: Skip | None = None,
) -> ImageSet:
    """Open a user's images. They are read one at a time, when they are needed.

    Where the axes or the range are in doubt, it stops and says which argument to give.

    Args:
        images: a folder with its subfolders; image files; a list of paths or of ``path label``
            lines; a conditions table; a zip or an uncompressed tar; a ``.npy``, ``.mat``, HDF5 or
            multi-page TIFF file; or an array.
        stack: what an array holds: "pixels" (RGB or grey) or "input" (BGR, mean removed). Unsigned
            types, and values with a ``range``, are pixels.
        axes: an array's axes, spelled with N, H, W and C, such as "HWN". For a ``.mat`` they are
            in the order that MATLAB shows.
        range: the stored values of black and white, such as (0, 1).
        variable: the array within an HDF5 or ``.mat`` file that holds several.
        exclude: files and folders to pass over within a folder.
        skip: is asked once about each folder that is entered, by its real path, and returns the
            names of the files and folders in it to pass over.

    Returns:
        The set, in its order, with the labels of its table if it has one.

    Raises:
        ImageError: if the images cannot be found, or their meaning is in doubt.

    >>> open_images(np.ones((96, 96, 8)), axes="HWN", range=(0, 1))
    <ImageSet: 8 images (pixels) in an array; axes HWN; range [0.0, 1.0]>
    """
    if stack is not None and stack not in STACK_CONTENTS:
        raise ImageError(f"expected --stack to be pixels or input, got {stack!r}")
    declared = None if range is None else levels.checked_range(range)
    if declared and stack == "input":
        raise ImageError("--range is for pixels, and does not go with --stack input")
    unchecked = find_images(
        images, kind=stack or "pixels", axes=axes, variable=variable, exclude=exclude, skip=skip
    )
    what = Path(unchecked.root).name or "the array"
    if isinstance(unchecked.reader, FolderReader) and len(unchecked) == 1:
        what = unchecked.names[0]
    if not isinstance(unchecked.reader, ArrayReader):
        if stack == "input" or (stack and not unchecked.is_stack):
            raise ImageError("--stack applies only to an array: a .npy, .mat or HDF5 file")
        return _with_range(unchecked, declared, what)
    first = unchecked.samples(0).values
    if stack == "input":
        order = unchecked.axes or spelling.images_first(unchecked.stored_array().shape)
        if first.ndim == 3 and axes is None and order != "NCHW":
            raise ImageError(
                f"expected network input (N, 3, H, W) or (N, H, W), but {what} has its channels"
                " elsewhere: give --stack pixels, or --axes if it really is BGR less the mean"
            )
        levels.refuse_pixels_as_input(_extent(list(_survey(unchecked, _FEW))), first.dtype, what)
        return unchecked
    if stack is None and declared is None and first.dtype.kind not in "bu":
        low, high = extent = _extent(list(_survey(unchecked, _FEW)))
        raise ImageError(
            f"say what {what} holds, as its values from {low:g} to {high:g} leave it open: --stack"
            " pixels (RGB in 0..255), pixels with other values for black and white (such as"
            f" {levels.likely_range(extent)}), or --stack input (BGR, mean removed)"
        )
    return _with_range(unchecked, declared, what)


def reopen(origin: Mapping[str, Any], place: Paths | None = None) -> ImageSet:
    """Read again, by the same rules, images that were opened before.

    Args:
        origin: holds what ``ImageSet.origin`` gave, in this release or an earlier one.
        place: where the images are now, if they have moved.

    Returns:
        The images. Look files up by name, since their order and labels are not restored.
    """
    kind, reading = origin["images_kind"], origin.get("images_reading", {})
    if not (place or origin["images_root"]):
        raise ImageError("the images were an array in memory: save it, and give it with --images")
    paths = _existing(place or origin["images_root"])
    if kind in STACK_CONTENTS:
        if len(paths) > 1 or paths[0].suffix.lower() not in arrays.SUFFIXES:
            raise ImageError(f"expected the new place of {Path(origin['images_root']).name}")
        array = arrays.open_array(paths[0], reading.get("variable"))
        axes = reading.get("axes") or spelling.images_first(array.shape)
        images = _of_array(array, paths[0], kind, axes)
    else:
        images, _ = _of_paths(paths, (), None)
        reader = images.reader
        if kind == "tar" and isinstance(reader, TarReader) and not reading.get("tar_tables"):
            # The first release passed over a tar's tables, and its digests depend on that.
            images = ImageSet(TarReader(reader.root, reader.images, {}), images.names)
    declared = levels.checked_range(reading["range"]) if "range" in reading else None
    return dataclasses.replace(images, range=declared)


def find_images(
    images: Paths | np.ndarray,
    *,
    kind: str = "pixels",
    axes: str | None = None,
    variable: str | None = None,
    exclude: Collection[Path] = (),
    skip: Skip | None = None,
) -> ImageSet:
    """``open_images`` without a look at the values. An array is taken to hold ``kind``."""
    paths = [] if isinstance(images, np.ndarray) else _existing(images)
    suffix = paths[0].suffix.lower() if len(paths) == 1 and paths[0].is_file() else ""
    if variable is not None and (suffix not in arrays.SUFFIXES or suffix == ".npy"):
        raise ImageError("--variable applies only to a .mat or HDF5 file")
    if isinstance(images, np.ndarray):
        count, axes = _count_and_axes(arrays.in_memory(images), axes, "the array")
        return ImageSet(MemoryReader(images, count, kind, axes), Numbered("array", count))
    if suffix in arrays.SUFFIXES:
        return _of_array(arrays.open_array(paths[0], variable), paths[0], kind, axes)
    if axes is not None:
        raise ImageError("--axes applies only to an array: a .npy, .mat or HDF5 file")
    listed, tables = _of_paths(paths, exclude, skip)
    if tables and isinstance(listed.reader, FileReader):
        return _in_tables_order(listed.reader, listed.names, tables)
    return listed


def _existing(images: Paths) -> list[Path]:
    given = [images] if isinstance(images, str | os.PathLike) else images
    if not isinstance(given, Collection) or not len(given):
        raise ImageError(f"expected one or more paths, or an array, got {given!r}")
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise ImageError("expected paths, or one array: join several arrays with np.stack")
    paths = [Path(os.path.abspath(os.path.expanduser(path))) for path in given]
    for path in paths:
        if not os.path.exists(path):
            raise ImageError(f"{path} does not exist")
    return paths


def _of_array(array: arrays.Array, path: Path, kind: str, given_axes: str | None) -> ImageSet:
    what = f"{array.variable} in {path.name}" if array.variable else path.name
    count, axes = _count_and_axes(array, given_axes, what)
    reader = ArrayReader(str(path), count, kind, axes, array.variable, array)
    return ImageSet(reader, Numbered(path.name, count))


def _count_and_axes(array: arrays.Array, given: str | None, what: str) -> tuple[int, str | None]:
    """The number of images in an array, and its axes unless they are the usual ones."""
    if len(array.shape) not in (2, 3, 4) or not levels.is_real(array.dtype) or 0 in array.shape:
        raise ImageError(
            f"{what}: expected a stack of real numbers, such as (N, H, W) or (N, H, W, 3), got"
            f" {array.dtype} {array.shape}"
        )
    if given is None:
        axes = spelling.infer(array.shape, array.matlab, what)
    else:
        axes = spelling.checked(array.shape, given, what)
    unusual = None if axes == spelling.images_first(array.shape) else axes
    return spelling.sizes(array.shape, axes)["N"], unusual


def _of_paths(
    paths: list[Path], exclude: Collection[Path], skip: Skip | None
) -> tuple[ImageSet, list[str]]:
    """The images at ``paths``, and the name of each ``stimuli.csv`` among them."""
    if len(paths) == 1 and not paths[0].is_dir():
        images, tables = _of_file(paths[0])
    else:
        images, tables = _gather(paths, exclude, skip)
    if not images.names:
        raise ImageError(f"no images in {', '.join(map(str, paths))}")
    return images, tables


def _is_image_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _gather(
    paths: list[Path], exclude: Collection[Path], skip: Skip | None
) -> tuple[ImageSet, list[str]]:
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    names: list[str] = []
    tables: list[str] = []
    for path in paths:
        relative = path.relative_to(root).as_posix()
        if path.is_dir():
            prefix = "" if relative == "." else f"{relative}/"
            images, folder_tables = listing.in_folder(path, exclude, skip)
            if not images:
                raise ImageError(f"no images in {path}")
            names += [prefix + name for name in images]
            tables += [prefix + name for name in folder_tables]
        elif _is_image_file(path):
            names.append(relative)
        elif path.name == TABLE and any(
            other.parent == path.parent for other in paths if other != path
        ):
            tables.append(relative)  # as in `record set/*`
        else:
            raise ImageError(
                f"{path} is not a folder or an image in a format that we read. A list, table, tar,"
                " zip or stack must be given on its own; to pass over other files, give their"
                " folder"
            )
    if len(paths) > 1:
        listing.refuse_repeats(names, "the command")
    return ImageSet(FolderReader(root), names), tables


def _of_file(path: Path) -> tuple[ImageSet, list[str]]:
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff") and (count := _count_in_tiff(path)) > 1:
        return ImageSet(TiffReader(str(path), count), Numbered(path.name, count)), []
    if _is_image_file(path):
        return ImageSet(FolderReader(str(path.parent)), [path.name]), []
    if suffix == ".tar":
        tar = TarReader.open(path)
        return ImageSet(tar, list(tar.images)), list(tar.tables)
    if suffix == ".zip":
        archive = ZipReader(str(path))
        names, tables = archive.names()
        return ImageSet(archive, names), tables
    if suffix in _COMPRESSED:
        raise ImageError(f"{path} is compressed: unpack it, or give a .zip, a plain .tar or a .npy")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ImageError(f'{path} is a workbook: save its table of conditions as "CSV UTF-8"')
    return _of_list(path), []


def _of_list(path: Path) -> ImageSet:
    """The images that a list or a conditions table names."""
    with path.open("rb") as file:
        start = file.read(4096)
        if b"\0" in start and path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise ImageError(
                f"{path} is not an image or a stack in a format that we read, nor a list saved as"
                " UTF-8 text"
            )
        table = listing.in_text(start + file.read(), path)
    reader = FolderReader(os.path.abspath(listing.start_of(table.files, path)))
    names = [as_on_disk(file, reader.root) for file in table.files]
    _refuse_stray_mapping(reader, table, names[0], path)
    trials = [LabelSource(str(path), 0, len(names), hash_of(table.files))] if table.columns else []
    return ImageSet(reader, names, trials=trials, repeats=_has_repeats(names), listed=True)


def _has_repeats(names: list[str]) -> bool:
    return len(set(map(os.path.normpath, names))) < len(names)


def _refuse_stray_mapping(reader: FileReader, table: Table, image: str, path: Path) -> None:
    if has_mapping(table) and not reader.exported(image):
        raise ImageError(
            f"{path} maps pixels to values, which holds only for a table named {TABLE} in the"
            " images' own folder: put it there"
        )


def _count_in_tiff(path: Path) -> int:
    """The number of images in a file that is named as a TIFF."""
    with path.open("rb") as file:
        if not file.read(4).startswith(tiffs.MAGIC):
            return 1  # another format, under the wrong suffix
        try:
            with decoding():
                return len(tiffs.Tiff(file))
        except ImageError as error:
            raise ImageError(f"{path}: {error}") from None


def _in_tables_order(reader: FileReader, images: Sequence[str], tables: list[str]) -> ImageSet:
    """Put the rows of each ``stimuli.csv`` of conditions in the place of its folder's images."""
    index_of = {name: index for index, name in enumerate(images)}
    ordered = sorted(images)
    replaced: dict[int, tuple[str, Table, list[str]]] = {}
    covered: set[str] = set()
    for name in sorted(tables, key=len):  # the outermost first
        folder = name.removesuffix(TABLE)
        low, high = (bisect.bisect_left(ordered, folder + end) for end in ("", "\U0010ffff"))
        under = ordered[low:high]
        beside = next((n for n in under if "/" not in n[len(folder) :]), None)
        if not under or under[0] in covered or (beside and reader.exported(beside)):
            continue
        if conditions := _conditions(reader, name, under):
            replaced[min(index_of[image] for image in under)] = name, *conditions
            covered.update(under)
    names: list[str] = []
    trials = []
    for index, name in enumerate(images):
        if index in replaced:
            source, table, shown = replaced[index]
            trials.append(LabelSource(source, len(names), len(shown), hash_of(table.files)))
            names += shown
        elif name not in covered:
            names.append(name)
    return ImageSet(reader, names, trials=trials, repeats=_has_repeats(names))


def _conditions(reader: FileReader, name: str, under: list[str]) -> tuple[Table, list[str]] | None:
    """A folder's table, and the image of each row. None if it is not about the images ``under``."""
    path, held = Path(reader.root, name), set(under)
    try:
        table = listing.in_text(reader.table_content(name) or b"", path)
    except NoFileColumn:
        log.warning("%s has no column of image files, so it gives no labels.", path)
        return None
    # An experiment's script often names the files from the folder above.
    index, here, above = FileIndex(under, reader.root), str(path.parent), str(path.parent.parent)
    shown = [min(index.at(file, here) or index.at(file, above) or [file]) for file in table.files]
    unlisted, absent = held - set(shown), [image for image in shown if image not in held]
    if unlisted and table.heading and plain(table.heading) not in FILE_COLUMNS:
        log.warning("%s has no column 'file' and omits some images, so it gives no labels.", path)
        return None
    if absent:
        raise ImageError(f"{path} names {absent[0]}, which is not among the images in its folder")
    if unlisted:
        raise ImageError(
            f"{path} has no row for {min(unlisted, key=listing.natural_key)} ({len(unlisted):,} in"
            " all): add the rows, or give the table itself to use only the images that it names"
        )
    _refuse_stray_mapping(reader, table, shown[0], path)
    return table, shown


@dataclasses.dataclass
class _Levels:
    """What one image tells of a set's range."""

    extent: Range
    white: float | None
    beyond_pillow: bool
    unsigned: bool


def _survey(images: ImageSet, count: int) -> Iterator[_Levels]:
    """The levels of up to ``count`` images, without exported and unreadable ones."""
    for index in spread(len(images), count):
        if images.mapping(index):
            continue
        try:
            samples = images.samples(index)
            unsigned = samples.values.dtype.kind in "bu"
            yield _Levels(samples.extent(), samples.white, samples.beyond_pillow, unsigned)
        except ImageError:
            continue  # it is reported when its turn comes


def _extent(seen: list[_Levels]) -> Range:
    lows, highs = zip(*(each.extent for each in seen), strict=True) if seen else ([0], [0])
    return min(lows), max(highs)


def _with_range(images: ImageSet, declared: Range | None, what: str) -> ImageSet:
    """The set with its range and depth. It is refused if its values leave the range in doubt."""
    if declared and images.mapping(0):
        raise ImageError(f"--range does not apply to exported stimuli: their {TABLE} gives it")
    lossy = (".jpg", ".jpeg", ".jpe", ".jfif")  # always 8 bits, and never a mask of 0 and 1
    if not declared and all(
        images.names[i].lower().endswith(lossy) for i in spread(len(images), _FEW)
    ):
        return images
    seen = list(_survey(images, _FEW))
    if seen and not declared:
        _refuse_doubtful_range(images, seen, what)
    if seen and all(each.unsigned and declared == (0, each.white) for each in seen):
        declared = None  # it is the range of the type
    deep = any(each.beyond_pillow for each in seen)
    return dataclasses.replace(images, range=declared, deep=deep)


def _refuse_doubtful_range(images: ImageSet, seen: list[_Levels], what: str) -> None:
    # Files of several depths are judged by the deepest, unless that is one odd file.
    white = max((each.white for each in seen), key=lambda white: white or np.inf)
    alike = [each for each in seen if each.white == white]
    if len(alike) < len(seen) and (len(alike) == 1 or white is None):
        return
    if white and levels.is_dark(_extent(alike), white) and len(images) > _FEW:
        for each in _survey(images, _MANY):  # most stimuli may be blank, or dark
            if each.white == white:
                alike.append(each)
                if not levels.is_dark(each.extent, white):
                    break
    levels.refuse_doubtful_pixels(_extent(alike), white, what)
