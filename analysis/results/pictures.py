"""Telling our own pictures from a user's images, in any folder of results."""

from __future__ import annotations

import contextlib
from pathlib import Path

from . import netcdf
from .errors import Refusal
from .ledger import Ledger


def our_pictures(folder: Path) -> set[str]:
    """The names of the files in ``folder`` that we drew."""
    if folder.name not in ("figures", "atlas"):
        return set()
    if entries := Ledger(folder.parent).entries():
        return {Path(name).name for name in entries if name.startswith(f"{folder.name}/")}
    if not _holds_a_result(folder.parent):
        return set()
    # Release 0.1 kept no record. It wrote every figure as both PDF and PNG.
    figures = {path.with_suffix(".png").name for path in folder.glob("*.pdf")}
    return figures | {path.name for path in folder.glob(f"{'[0-9a-f]' * 16}-*-*-??.jpg")}


def _holds_a_result(folder: Path) -> bool:
    for path in sorted(folder.glob("*.nc"), key=lambda path: path.lstat().st_size):
        with contextlib.suppress(Refusal, OSError):
            return bool(netcdf.read_provenance(path))
    return False
