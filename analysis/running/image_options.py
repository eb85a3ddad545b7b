"""The options of every command that takes a user's images."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from alexnet_np.resizing import RESIZE_RULES

from .options import Option, Options


def resize_option(note: str = "") -> Option:
    return Option(f"how images come to the network's size{note}", choices=RESIZE_RULES)


@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Options):
    stack: Annotated[
        str | None,
        Option("what an array holds: pixels, or network input", choices=("pixels", "input")),
    ] = None
    axes: Annotated[
        str | None, Option("an array's axes, spelled with N, H, W and C, such as HWN")
    ] = None
    range: Annotated[
        tuple[float, float] | None,
        Option("the stored values of black and white, such as 0 1", metavar="LOW HIGH"),
    ] = None
    variable: Annotated[
        str | None, Option("the array to read from a .mat or HDF5 file", metavar="NAME")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """These options as keywords for ``stimuli.open_images``."""
        return self.values_of(ReadingOptions)


@dataclass(frozen=True, kw_only=True)
class SourceOptions(ReadingOptions):
    sources: Annotated[
        Sequence[str],
        Option(
            "a folder, files, a list, a conditions table, a .zip, .tar, .npy, .mat, HDF5 or TIFF",
            metavar="IMAGES",
            positional=True,
            is_path=True,
        ),
    ]
