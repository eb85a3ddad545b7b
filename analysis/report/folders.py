"""Opening the folder that a command names."""

from __future__ import annotations

from collections.abc import Collection

from .. import registry
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..running.common_options import ViewerOptions
from .adoption import adopt


def for_writing(path: str, overwrite: bool = False, replaced: Collection[str] = ()) -> Folder:
    """With all its results on record, and nothing left half written."""
    folder = Folder(path, overwrite, replaced)
    adopt(folder)
    folder.clear_partials()
    return folder


def existing(path: str) -> str:
    if not (found := Folder(path).path).exists():
        raise Refusal(f"{found} does not exist")
    return path


def for_viewing(options: ViewerOptions) -> Results:
    folder = for_writing(existing(options.folder))
    results = Results(folder, options.weights, options.images, stamp=not options.no_stamp)
    for entry in registry.results():
        if results.folder.is_foreign(f"{entry.result}.nc"):
            why = "is damaged, was saved by another program, or is not our result"
            results.leave_out(f"{results.folder.file(entry.result)} {why}")
    return results
