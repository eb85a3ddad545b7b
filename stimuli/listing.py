"""Finding the images that a user means: in folders, list files and tar archives."""

from __future__ import annotations

import collections
import os
import re
import tarfile
from collections.abc import Collection, Iterable
from pathlib import Path

from .images import SUFFIXES, ImageError


def natural_key(name: str) -> tuple[str, str]:
    """Orders 2.png before 10.png, and keeps a folder's files together."""
    padded = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name.casefold())
    return padded.replace("/", "\0"), name


def _hidden(part: str) -> bool:
    return (part.startswith(".") and part not in (".", "..")) or part == "__MACOSX"


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES and not any(map(_hidden, name.split("/")))


def in_folder(root: Path, exclude: Collection[Path] = ()) -> list[str]:
    """Images under ``root`` in natural order. Each folder is entered once, whatever links to it."""
    real = root.resolve()
    seen = {*real.parents, *(path.resolve() for path in exclude)} - {real}
    names, waiting = [], collections.deque([""])
    while waiting:
        prefix = waiting.popleft()
        if (folder := (root / prefix).resolve()) in seen:
            continue
        seen.add(folder)
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
                    names += [prefix + entry.name] * is_image(entry.name)
                elif not _hidden(entry.name):  # links wait, so that a folder keeps its own name
                    add = waiting.append if entry.is_symlink() else waiting.appendleft
                    add(f"{prefix}{entry.name}/")
    return sorted(names, key=natural_key)


def in_list_file(path: Path) -> tuple[Path, list[str]]:
    """The folder that the lines start from, and the lines in their order."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ImageError(f"{path} is not an image, a .tar, a .npy, or a list saved as UTF-8 text")
    names = []
    for line in map(str.strip, text.split("\n")):
        if not line or (line.startswith("#") and not (path.parent / line).exists()):
            continue
        if len(line) > 2 and line[0] == line[-1] == '"':  # from a spreadsheet or "Copy as path"
            line = line[1:-1].replace('""', '"')
        if "\\" in line and not (path.parent / line).exists():
            line = line.replace("\\", "/")
        names.append(os.path.expanduser(line.removeprefix("./")))
    refuse_repeats(names, path)
    for root in path.parent, Path():  # `find photos > lists/a.txt` writes paths from here
        if any(os.path.isfile(root / name) for name in names):
            return root, names
    example = f", such as {names[0][:80]!r}," if names else ""
    raise ImageError(f"{path} lists no file that exists{example}: expected one path on each line")


def in_tar(path: Path) -> tuple[list[str], list[tuple[int, int]]]:
    """Names in natural order, and the offset and length of each in the archive."""
    extents: dict[str, tuple[int, int]] = {}
    try:
        with tarfile.open(path, "r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
                name, target = member.name.removeprefix("./"), member.linkname.removeprefix("./")
                if member.issym():
                    target = os.path.normpath(os.path.join(os.path.dirname(name), target))
                if is_image(name) and not member.isdir():
                    own = member.offset_data, member.size
                    extents[name] = own if member.isfile() else extents.get(target, (0, 0))
            if archive.offset + tarfile.BLOCKSIZE > path.stat().st_size:
                raise tarfile.ReadError("no end-of-archive mark")
    except tarfile.TarError as error:
        raise ImageError(f"{path} is cut off, or is not an uncompressed tar ({error})") from None
    names = sorted(extents, key=natural_key)
    return names, [extents[name] for name in names]


def refuse_repeats(names: Iterable[str], where: object) -> None:
    for name, count in collections.Counter(map(os.path.normpath, names)).items():
        if count > 1:
            raise ImageError(f"{where} names {name!r} {count} times: give each image once")
