"""Which image a name in a table means, however its path and its accents are written."""

from __future__ import annotations

import collections
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal


class FileIndex:
    """The names of images, which start from ``root``. Each search returns the names that fit.

    >>> index = FileIndex(["a/1.png", "b/1.png", "b/2.png"], "/photos")
    >>> index.at("1.png", "/photos/b"), index.ending_with("2"), len(index.ending_with("1.png"))
    ({'b/1.png'}, {'b/2.png'}, 2)
    """

    def __init__(self, names: Iterable[str], root: str | Path = "") -> None:
        self._names, self._root = set(names), root
        self._paths: dict[str, list[str]] = {}
        self._endings: dict[str, set[str]] = collections.defaultdict(set)
        for name in self._names:
            self._paths.setdefault(_key(os.path.join(root, name)), []).append(name)

    def at(self, file: str, folder: str | Path = "") -> set[str]:
        """The images at the path ``file``, which starts from ``folder``."""
        path = os.path.normpath(os.path.join(folder, file))
        names = self._paths.get(_key(path), [])
        # On Linux, two files may differ only in how their accents are stored.
        exact = {n for n in names if os.path.normpath(os.path.join(self._root, n)) == path}
        return exact or set(names)

    def ending_with(self, file: str) -> set[str]:
        """The images whose paths end with ``file``, which may lack the suffix."""
        if not self._endings:  # most callers never need them
            for name in self._names:
                parts = _key(name).split("/")
                for ending in ("/".join(parts[start:]) for start in range(len(parts))):
                    self._endings[ending].add(name)
                    self._endings[os.path.splitext(ending)[0]].add(name)
        return self._endings.get(_key(file), set())

    def moved(self, files: Iterable[str]) -> dict[str, str]:
        """For images that have moved since a table listed them: the image that each file now is.

        A file's name must be unique both among ``files`` and among the images.
        """
        distinct = set(files)
        sharers = collections.Counter(map(_last_part, distinct))
        images = {}
        for file in distinct:
            last = _last_part(file)
            names = [name for name in self.ending_with(last) if _last_part(name) == last]
            if sharers[last] == len(names) == 1:
                folders = {_last_part(os.path.dirname(path)) for path in (file, names[0])}
                if len(folders - {os.curdir}) < 2:  # cats/1.png is not dogs/1.png
                    images[file] = names[0]
        return images


def as_on_disk(name: str, root: str | Path) -> str:
    """``name``, with its accents composed or decomposed if only then it exists under ``root``."""
    if name.isascii():
        return name
    spellings = name, _with_accents("NFC", name), _with_accents("NFD", name)
    return next((each for each in spellings if os.path.exists(Path(root, each))), name)


def _with_accents(form: Literal["NFC", "NFD"], name: str) -> str:
    """A file's name in a normal form of Unicode, whatever the locale is."""
    text = name.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return os.fsdecode(unicodedata.normalize(form, text).encode(errors="surrogateescape"))


def _key(path: str) -> str:
    """One spelling of a path, whether Windows, macOS or Linux wrote it."""
    path = os.path.normpath(path.replace("\\", "/"))
    return path if path.isascii() else _with_accents("NFC", path)


def _last_part(path: str) -> str:
    return os.path.basename(_key(path))
