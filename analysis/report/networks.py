"""The networks of one run: a folder's own, its untrained control, and others in folders by name."""

from __future__ import annotations

from typing import NamedTuple

from weights import NETWORKS

from ..results.folder import CONTROL, Folder
from ..results.provenance import NETWORK_TITLES

PAGE = "index.html"


class Relative(NamedTuple):
    """Another network's report, by its path from this one."""

    name: str
    page: str


def relatives(folder: Folder) -> list[Relative]:
    """The reports of the other networks that were run with this folder's network.

    They go by their folders and not by their weights, which may be replaced after this page is
    written. The main report and the control's are written together, and perhaps after this one.
    """
    folder_name = folder.path.name
    above = Folder(folder.path.parent, checked=False)
    is_inside = folder_name in (CONTROL, *NETWORKS) and bool(above.held())
    top, up = (above, "../") if is_inside else (folder, "")
    others = [Relative("Main network", f"../{PAGE}")] if is_inside else []
    if top.control.held() and top.control.path != folder.path:
        others.append(Relative("Untrained control", f"{up}{CONTROL}/{PAGE}"))
    for name in NETWORKS:
        if (top.path / name / PAGE).exists() and top.path / name != folder.path:
            others.append(Relative(NETWORK_TITLES.get(name, name), f"{up}{name}/{PAGE}"))
    return others
