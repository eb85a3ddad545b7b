"""Finding the images that a user means: in folders, archives and list files."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from .errors import ImageError
from .images import SUFFIXES
from .matching import as_on_disk
from .tables import FILE_COLUMNS, SUFFIX, TABLE, Table, as_utf8, plain, read_table

#: Given a folder, the names of the files and folders within it that are to be passed over.
Skip = Callable[[Path], Collection[str]]
_CAFFE_LINE = re.compile(rf'(?i)("?[^\t]+{SUFFIX}"?)\s+([^\s,;|]+)')


def natural_key(name: str) -> tuple[str, str]:
    """Orders 2.png before 10.png, and keeps a folder's files together."""
    padded = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name.casefold())
    return padded.replace("/", "\0"), name


def _hidden(part: str) -> bool:
    return (part.startswith(".") and part not in (".", "..")) or part == "__MACOSX"


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES and not any(map(_hidden, name.split("/")))


def is_table(name: str) -> bool:
    *folders, file = name.split("/")
    return file == TABLE and not any(map(_hidden, folders))


def images_and_tables(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The images and the tables among the names of an archive's files, in natural order."""
    ordered = sorted(names, key=natural_key)
    return list(filter(is_image, ordered)), list(filter(is_table, ordered))


def in_folder(
    root: Path, exclude: Collection[Path] = (), skip: Skip | None = None
) -> tuple[list[str], list[str]]:
    """The images under ``root`` in natural order, and its tables.

    Each folder is entered once, whatever links to it.
    """
    real = root.resolve()
    excluded = [Path(os.path.realpath(path)) for path in exclude]
    seen = {*real.parents, *excluded} - {real}
    unwanted = collections.defaultdict(set)
    for path in map(Path, exclude):  # a link is passed over under the link's name too
        unwanted[Path(os.path.realpath(path.parent))].add(path.name)
    names, tables, waiting = [], [], collections.deque([""])
    while waiting:
        prefix = waiting.popleft()
        if (folder := (root / prefix).resolve()) in seen:
            continue
        seen.add(folder)
        passed_over = {*unwanted.get(folder, ()), *(skip(folder) if skip else ())}
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name in passed_over or _hidden(entry.name):
                    continue
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
                    # Links wait, so that a folder goes by its real name.
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add(f"{prefix}{entry.name}/")
                elif is_image(entry.name):
                    names.append(prefix + entry.name)
                elif entry.name == TABLE:
                    tables.append(prefix + entry.name)
    return sorted(names, key=natural_key), tables


def in_text(content: bytes, path: Path) -> Table:
    """The files and labels of a list of paths, of Caffe's ``path label`` lines, or of a table."""
    text = as_utf8(content, path)
    lines = [
        line
        for line in map(str.strip, re.split(r"[\r\n]", text))
        if line and (not line.startswith("#") or _exists(line, path.parent))
    ]
    if not lines:
        raise ImageError(f"{path} lists no file: it is empty")
    names = [_unquoted(line) for line in lines]
    # The first line that is no image's name tells the forms apart.
    other = next((n for n, name in enumerate(names) if not _is_path(name, path.parent)), None)
    if other is None:
        table = Table(names, {})
    elif _CAFFE_LINE.fullmatch(lines[other]):
        table = _caffe_list(lines, path)
    elif other == 0 and re.search(r"[,;\t|]", lines[0]):
        table = read_table(text, path)
    elif any(_exists(name, path.parent) for name in names if _has_suffix(name) or other > 0):
        table = Table(names[1:] if other == 0 and _is_heading(names[0], path) else names, {})
    else:
        table = read_table(text, path)
    return table._replace(files=[_as_path(name, path.parent) for name in table.files])


def _caffe_list(lines: list[str], path: Path) -> Table:
    files, labels = [], []
    for line in lines:
        if not (match := _CAFFE_LINE.fullmatch(line)):
            raise ImageError(f"{path}: expected a path and one label on each line, got {line!r}")
        files.append(_unquoted(match[1]))
        labels.append(match[2])
    return Table(files, {"label": labels})


def _is_path(name: str, folder: Path) -> bool:
    return _has_suffix(name) or _exists(name, folder)


def _is_heading(line: str, path: Path) -> bool:
    in_table = path.suffix.lower() in (".csv", ".tsv")
    return plain(line) in FILE_COLUMNS or (in_table and "." not in line)


def _has_suffix(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


def _unquoted(line: str) -> str:
    if len(line) > 2 and line[0] == line[-1] == '"':  # from a spreadsheet or "Copy as path"
        return line[1:-1].replace('""', '"')
    return line


def _as_path(name: str, folder: Path) -> str:
    name = os.fsdecode(name.encode())  # the same bytes in any locale
    if "\\" in name and not os.path.exists(folder / name):
        name = name.replace("\\", "/")
    return os.path.expanduser(name.removeprefix("./"))


def _exists(name: str, folder: Path) -> bool:
    name = _as_path(name, folder)
    return os.path.isfile(folder / name) or os.path.isfile(name)


def start_of(files: list[str], path: Path) -> Path:
    """The folder that the paths in a list start from."""
    for root in path.parent, Path():  # `find photos > lists/a.txt` writes paths from here
        if any(os.path.isfile(root / as_on_disk(name, root)) for name in files):
            return root
    raise ImageError(
        f"{path} lists no file that exists, such as {files[0][:80]!r}: paths start from its own"
        " folder, or else from the current one"
    )


def refuse_repeats(names: Iterable[str], where: object) -> None:
    for name, count in collections.Counter(map(os.path.normpath, names)).items():
        if count > 1:
            raise ImageError(f"{where} names {name!r} {count} times: give each image once")
