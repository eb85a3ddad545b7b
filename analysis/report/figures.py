"""Figures as experiments declare them, and drawing those that are out of date."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..results.opening import Results
from ..results.provenance import weights_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = "pdf", "png"


@dataclass(frozen=True)
class Plate:
    """A figure, with what the report says of it.

    Attributes:
        name: of its files in ``figures/``.
        title, caption: for the report.
        sources: the results that it shows. It goes when one of them is replaced.
        draw: makes the matplotlib figure.
        shows_weights: False for a figure of stimuli alone, which then bears no model's name.
        beside_control: whether the report sets the control's version beside it.
    """

    name: str
    title: str
    caption: str
    sources: Sequence[str]
    draw: Callable[[], Figure]
    shows_weights: bool = True
    beside_control: bool = True

    @property
    def files(self) -> list[str]:
        return [f"figures/{self.name}.{suffix}" for suffix in FORMATS]


def file_stem(*parts: object) -> str:
    """A name for a file, from parts such as a layer's name, which may hold anything."""
    return re.sub(r"[^\w-]", "_", "-".join(map(str, parts)))


def save(plate: Plate, results: Results) -> Path:
    """Draw a figure as PDF and PNG, and return the PNG's path."""
    from . import style

    with style.styled():
        figure = plate.draw()
        if plate.shows_weights:
            style.stamp(figure, weights_label(results[plate.sources[0]]))
        for name, suffix in zip(plate.files, FORMATS, strict=True):
            with results.folder.writing(name, plate.sources, results.key(plate.sources)) as file:
                style.write(figure, file, suffix)
    return results.folder.path / plate.files[-1]


def update(plates: Iterable[Plate], results: Results) -> list[Plate]:
    """Bring figures up to date, and return those that are."""
    drawn = []
    for plate in plates:
        key = results.key(plate.sources)
        is_current = all(results.folder.is_current(name, key) for name in plate.files)
        if is_current or results.attempt(functools.partial(save, plate, results)):
            drawn.append(plate)
    return drawn
