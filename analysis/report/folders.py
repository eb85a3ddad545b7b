"""Opening the folder that a command names."""

from __future__ import annotations

import os
from collections.abc import Collection

from alexnet_np.network import Network
from stimuli.sources import Paths

from .. import registry
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from .registration import register

Place = str | os.PathLike[str]


def for_writing(path: Place, overwrite: bool = False, replaced: Collection[str] = ()) -> Folder:
    """Open a folder for writing, with all its results on record and nothing left half written."""
    folder = Folder(path, overwrite, replaced)
    register(folder)
    folder.clear_partials()
    return folder


def existing(path: Place) -> Place:
    if not (location := Folder(path).path).exists():
        raise Refusal(f"{location} does not exist")
    return path


def for_viewing(
    path: Place,
    weights: Network | str | None = None,
    images: Paths | None = None,
    stamp: bool = True,
) -> Results:
    """The results in a folder that exists. The arguments are as for ``Results``."""
    results = Results(for_writing(existing(path)), weights, images, stamp)
    for name in registry.result_names():
        if results.folder.is_foreign(f"{name}.nc"):
            why = "is damaged, was saved by another program, or is not our result"
            results.leave_out(f"{results.folder.file(name)} {why}")
    return results
