"""From what a user names to an ImageSet, with no guess about axes, range or order."""

from __future__ import annotations

import bisect
import dataclasses
import logging
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import arrays, levels, listing
from . import axes as spelling
from .errors import ImageError
from .export import has_mapping
from .images import SUFFIXES
from .levels import Range
from .listing import Skip
from .sources import STACK_CONTENTS, ImageSet, Paths, hash_of, spread
from .stacks import Numbered, PageStack
from .tables import FILE_COLUMNS, TABLE, NoFileColumn, Table, plain

_FEW, _MANY = 16, 256  # images that are looked at to judge a set's range
_COMPRESSED = ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".npz"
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
            lines; a conditions table; an uncompressed tar; a ``.npy``, ``.mat``, HDF5 or multi-page
            TIFF file; or an array.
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
    found = find_images(images, axes=axes, variable=variable, exclude=exclude, skip=skip)
    what = Path(found.root).name or "the array"
    if found.kind == "files" and len(found) == 1:
        what = found.names[0]
    if found.kind not in STACK_CONTENTS:
        if stack == "input" or (stack and found.kind != "pages"):
            raise ImageError("--stack applies only to an array: a .npy, .mat or HDF5 file")
        return _with_range(found, declared, what)
    first = found.samples(0).values
    if stack == "input":
        if first.ndim == 3 and axes is None and not _has_channels_first(found):
            raise ImageError(
                f"expected network input (N, 3, H, W) or (N, H, W), but {what} has its channels"
                " elsewhere: give --stack pixels, or --axes if it really is BGR less the mean"
            )
        levels.refuse_pixels_as_input(_extent(list(_survey(found, _FEW))), first.dtype, what)
        found.kind = "input"
        return found
    if stack is None and declared is None and first.dtype.kind not in "bu":
        low, high = extent = _extent(list(_survey(found, _FEW)))
        raise ImageError(
            f"say what {what} holds, as its values from {low:g} to {high:g} leave it open: --stack"
            " pixels (RGB in 0..255), pixels with other values for black and white (such as"
            f" {levels.likely_range(extent)}), or --stack input (BGR, mean removed)"
        )
    return _with_range(found, declared, what)


def _has_channels_first(images: ImageSet) -> bool:
    if images.axes:
        return images.axes == "NCHW"
    return spelling.images_first(images.stored_array().shape) == "NCHW"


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
        found = _of_array(array, str(paths[0]), axes)
        found.kind = kind
    else:
        found = _of_paths(paths, (), None, conditions=False)
        if kind == "tar" and not reading.get("tar_tables"):
            found.tar_tables = {}
    found.range = levels.checked_range(reading["range"]) if "range" in reading else None
    return found


def find_images(
    images: Paths | np.ndarray,
    *,
    axes: str | None = None,
    variable: str | None = None,
    exclude: Collection[Path] = (),
    skip: Skip | None = None,
) -> ImageSet:
    """``open_images`` without a look at the values."""
    paths = [] if isinstance(images, np.ndarray) else _existing(images)
    suffix = paths[0].suffix.lower() if len(paths) == 1 and paths[0].is_file() else ""
    if variable is not None and (suffix not in arrays.SUFFIXES or suffix == ".npy"):
        raise ImageError("--variable applies only to a .mat or HDF5 file")
    if isinstance(images, np.ndarray):
        return dataclasses.replace(_of_array(arrays.in_memory(images), "", axes), array=images)
    if suffix in arrays.SUFFIXES:
        return _of_array(arrays.open_array(paths[0], variable), str(paths[0]), axes)
    if axes is not None:
        raise ImageError("--axes applies only to an array: a .npy, .mat or HDF5 file")
    return _of_paths(paths, exclude, skip)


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


def _of_array(array: arrays.Array, root: str, given: str | None) -> ImageSet:
    stem = Path(root).name or "array"
    what = f"{array.variable} in {stem}" if array.variable else Path(root).name or "the array"
    if len(array.shape) not in (2, 3, 4) or not levels.is_real(array.dtype) or 0 in array.shape:
        raise ImageError(
            f"{what}: expected a stack of real numbers, such as (N, H, W) or (N, H, W, 3), got"
            f" {array.dtype} {array.shape}"
        )
    if given is None:
        axes = spelling.infer(array.shape, array.matlab, what)
    else:
        axes = spelling.checked(array.shape, given, what)
    names = Numbered(stem, spelling.sizes(array.shape, axes)["N"])
    unusual = None if axes == spelling.images_first(array.shape) else axes
    return ImageSet("pixels", root, names, axes=unusual, variable=array.variable)


def _of_paths(
    paths: list[Path], exclude: Collection[Path], skip: Skip | None, conditions: bool = True
) -> ImageSet:
    if len(paths) == 1 and not paths[0].is_dir():
        found, tables = _of_file(paths[0])
    else:
        found, tables = _gather(paths, exclude, skip)
    if not found.names:
        raise ImageError(f"no images in {', '.join(map(str, paths))}")
    return _in_tables_order(found, tables) if conditions and tables else found


def _is_image_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _gather(
    paths: list[Path], exclude: Collection[Path], skip: Skip | None
) -> tuple[ImageSet, list[str]]:
    root = os.path.commonpath([path if path.is_dir() else path.parent for path in paths])
    names: list[str] = []
    tables: list[str] = []
    for path in paths:
        own = path.relative_to(root).as_posix()
        if path.is_dir():
            prefix = "" if own == "." else f"{own}/"
            images, found = listing.in_folder(path, exclude, skip)
            if not images:
                raise ImageError(f"no images in {path}")
            names += [prefix + name for name in images]
            tables += [prefix + name for name in found]
        elif _is_image_file(path):
            names.append(own)
        elif path.name == TABLE and any(
            other.parent == path.parent for other in paths if other != path
        ):
            tables.append(own)  # as in `record set/*`
        else:
            raise ImageError(
                f"{path} is not a folder or an image in a format that we read. A list, table, tar"
                " or stack must be given on its own; to pass over other files, give their folder"
            )
    if len(paths) > 1:
        listing.refuse_repeats(names, "the command")
    return ImageSet("files", root, names), tables


def _of_file(path: Path) -> tuple[ImageSet, list[str]]:
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff") and (pages := _page_count(path)) > 1:
        return ImageSet("pages", str(path), Numbered(path.name, pages)), []
    if _is_image_file(path):
        return ImageSet("files", str(path.parent), [path.name]), []
    if suffix == ".tar":
        extents = listing.in_tar(path)
        tables = {name: extents.pop(name) for name in list(extents) if listing.is_table(name)}
        found = ImageSet("tar", str(path), [*extents], [*extents.values()], tar_tables=tables)
        return found, list(tables)
    if suffix in _COMPRESSED:
        raise ImageError(f"{path} is compressed: unpack it, or give an uncompressed .tar or .npy")
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ImageError(f'{path} is a workbook: save its table of conditions as "CSV UTF-8"')
    with path.open("rb") as file:
        start = file.read(4096)
        if b"\0" in start and suffix not in (".csv", ".tsv", ".txt"):
            raise ImageError(
                f"{path} is not an image or a stack in a format that we read, nor a list saved as"
                " UTF-8 text"
            )
        table = listing.in_text(start + file.read(), path)
    root = os.path.abspath(listing.start_of(table.files, path))
    names = [listing.as_on_disk(file, root) for file in table.files]
    found = ImageSet("files", root, names, repeats=_has_repeats(names))
    if table.columns:
        found.trials = [(str(path), 0, len(table.files), hash_of(table.files))]
    _refuse_stray_mapping(found, table, 0, path)
    return found, []


def _has_repeats(names: list[str]) -> bool:
    return len(set(map(os.path.normpath, names))) < len(names)


def _refuse_stray_mapping(images: ImageSet, table: Table, index: int, path: Path) -> None:
    if has_mapping(table) and not images.exported(index):
        raise ImageError(
            f"{path} maps pixels to values, which holds only for a table named {TABLE} in the"
            " images' own folder: put it there"
        )


def _page_count(path: Path) -> int:
    try:
        return len(PageStack(path))
    except ImageError:
        return 1  # reading it as one image names the fault


def _in_tables_order(found: ImageSet, tables: list[str]) -> ImageSet:
    """Put the rows of each ``stimuli.csv`` of conditions in the place of its folder's images."""
    index_of = {name: index for index, name in enumerate(found.names)}
    ordered = sorted(found.names)
    replaced: dict[int, tuple[str, Table, list[str]]] = {}
    covered: set[str] = set()
    for name in sorted(tables, key=len):  # the outermost first
        folder = name.removesuffix(TABLE)
        low, high = (bisect.bisect_left(ordered, folder + end) for end in ("", "\U0010ffff"))
        under = ordered[low:high]
        beside = next((n for n in under if "/" not in n[len(folder) :]), None)
        if not under or under[0] in covered or (beside and found.exported(index_of[beside])):
            continue
        if trials := _conditions(found, name, under):
            replaced[min(index_of[image] for image in under)] = name, *trials
            covered.update(under)
    names: list[str] = []
    places = []
    for index, name in enumerate(found.names):
        if index in replaced:
            source, table, shown = replaced[index]
            places.append((source, len(names), len(shown), hash_of(table.files)))
            names += shown
        elif name not in covered:
            names.append(name)
    extents = [found.extents[index_of[name]] for name in names] if found.extents else []
    repeats = _has_repeats(names)
    return dataclasses.replace(found, names=names, extents=extents, trials=places, repeats=repeats)


def _conditions(found: ImageSet, name: str, under: list[str]) -> tuple[Table, list[str]] | None:
    """A folder's own table, and the image of each row. None if it is about something else."""
    path, held = Path(found.root, name), set(under)
    try:
        table = listing.in_text(found.table_content(name) or b"", path)
    except NoFileColumn:
        log.warning("%s has no column of image files, so it gives no labels.", path)
        return None
    shown = []
    for file in table.files:
        # An experiment's script often names them from the folder above.
        places = (
            os.path.relpath(os.path.join(start, each), found.root)
            for start in (path.parent, path.parent.parent)
            for each in listing.spellings(file)
        )
        shown.append(next((place for place in places if place in held), file))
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
    _refuse_stray_mapping(found, table, found.names.index(shown[0]), path)
    return table, shown


@dataclasses.dataclass
class _Seen:
    extent: Range
    white: float | None
    beyond_pillow: bool
    unsigned: bool


def _survey(images: ImageSet, count: int) -> Iterator[_Seen]:
    """Some of the images whose range is for us to judge."""
    for index in spread(len(images), count):
        if images.mapping(index):
            continue
        try:
            samples = images.samples(index)
            unsigned = samples.values.dtype.kind in "bu"
            yield _Seen(samples.extent(), samples.white, samples.beyond_pillow, unsigned)
        except ImageError:
            continue  # it is reported when its turn comes


def _extent(seen: list[_Seen]) -> Range:
    lows, highs = zip(*(each.extent for each in seen), strict=True) if seen else ([0], [0])
    return min(lows), max(highs)


def _with_range(found: ImageSet, declared: Range | None, what: str) -> ImageSet:
    if declared and found.mapping(0):
        raise ImageError(f"--range does not apply to exported stimuli: their {TABLE} gives it")
    lossy = (".jpg", ".jpeg", ".jpe", ".jfif")  # always 8 bits, and never a mask of 0 and 1
    if not declared and all(
        found.names[i].lower().endswith(lossy) for i in spread(len(found), _FEW)
    ):
        return found
    seen = list(_survey(found, _FEW))
    found.deep = any(each.beyond_pillow for each in seen)
    if declared:
        if not (seen and all(each.unsigned and declared == (0, each.white) for each in seen)):
            found.range = declared
        return found
    if not seen:
        return found
    # Files of several depths are judged by the deepest, unless that is one odd file.
    white = max((each.white for each in seen), key=lambda white: white or np.inf)
    alike = [each for each in seen if each.white == white]
    if len(alike) == 1 and len(seen) > 1:
        return found
    if white is None and len(alike) < len(seen):
        return found
    if white and levels.is_dark(_extent(alike), white) and len(found) > _FEW:
        for each in _survey(found, _MANY):  # most stimuli may be blank, or dark
            if each.white == white:
                alike.append(each)
                if not levels.is_dark(each.extent, white):
                    break
    levels.refuse_doubtful_pixels(_extent(alike), white, what)
    return found
