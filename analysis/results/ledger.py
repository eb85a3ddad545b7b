"""A folder's record of the files that we wrote, and of the results that each was made from.

Only what stands here is ever removed. Lines are only appended, and a file's last line counts. A
line that is lost makes its file count as the user's, which is the safe mistake.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import NamedTuple

NAME = ".written.jsonl"


class Entry(NamedTuple):
    """One file, by its path within the folder."""

    name: str
    #: The content's checksum. SEALED if the file holds one; UNKNOWN if we did not see it written.
    checksum: str
    #: The results that it shows. One in a subfolder is named as "untrained/blur".
    sources: tuple[str, ...] = ()
    #: Tells whether it is up to date; for a result, which weights made it.
    key: str = ""


SEALED, UNKNOWN, _REMOVED = "sealed", "unknown", "removed"


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._entries: dict[str, Entry] = {}
        self._last_line, self._read_to = b"", 0

    def entries(self) -> dict[str, Entry]:
        """The entries by name, with what other processes have added since the last call."""
        try:
            with self._path.open("rb") as file:
                file.seek(self._read_to - len(self._last_line))
                if file.read(len(self._last_line)) != self._last_line:  # the folder was replaced
                    self._entries, self._last_line, self._read_to = {}, b"", file.seek(0)
                for line in file:
                    if line.endswith(b"\n"):
                        self._take(line)
                        self._last_line, self._read_to = line, self._read_to + len(line)
        except (FileNotFoundError, NotADirectoryError):
            self._entries, self._last_line, self._read_to = {}, b"", 0
        return dict(self._entries)

    def _take(self, line: bytes) -> None:
        try:
            name, checksum, sources, key = json.loads(line)
            entry = Entry(name, checksum, tuple(sources), key)
        except (ValueError, TypeError):  # cut off by a full disk, or damaged
            return
        if checksum == _REMOVED:
            self._entries.pop(name, None)
        elif not os.path.isabs(name) and ".." not in name.split("/"):
            self._entries[name] = entry

    def add(self, entry: Entry) -> None:
        with self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            start = b"" if file.read(1) in (b"", b"\n") else b"\n"
            file.write(start + json.dumps(entry).encode() + b"\n")

    def forget(self, name: str) -> None:
        self.add(Entry(name, _REMOVED))
