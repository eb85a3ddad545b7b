"""Finding the files that belong with a file of weights, such as its ``config.json``.

The hub's cache and DataLad keep each file in a store, under another name, and link to it. There
the files that belong together lie beside the link, and not beside the real file.
"""

from __future__ import annotations

import os
from pathlib import Path


def names_of(path: Path) -> list[Path]:
    """The real file, and then each link that leads to it from ``path`` or in the hub's cache."""
    names = [path.parent.resolve() / path.name]
    while names[0].is_symlink():
        target = names[0].parent / names[0].readlink()
        names.insert(0, target.parent.resolve() / target.name)
    real = names[0]
    if real.parent.name == "blobs":  # stored results name the real file
        links = sorted(real.parent.parent.glob("snapshots/**/*"))
        names += [link for link in links if os.path.realpath(link) == str(real)]
    return names


def link_beside(path: Path, companion: str) -> Path | None:
    """The first of ``names_of(path)`` whose folder has ``companion``, even as a broken link."""
    return next((x for x in names_of(path) if os.path.lexists(x.parent / companion)), None)
