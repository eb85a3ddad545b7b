"""Figures as experiments declare them, and drawing those that are out of date."""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.units import layers_of

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

#: A figure, or the pages of one that is too long.
Drawing: TypeAlias = "Figure | list[Figure]"
FORMATS = "pdf", "png"
#: Raise it when the look of the figures changes, so that those in users' folders are redrawn.
STYLE_VERSION = 2


@dataclass(frozen=True)
class Plate:
    """A figure, with what the report says of it.

    Attributes:
        name: of its files in ``figures/``.
        title, caption: for the report.
        sources: the results that it shows. It goes when one of them is replaced.
        draw: makes the matplotlib figure, or a list of them if it needs several pages.
        shows_weights: False for a figure of stimuli alone, which then bears no model's name.
        beside_control: whether the report sets the control's version beside it.
        replaces: the names under which earlier releases drew it. Those files go once it is drawn.
        fallback: what to draw in its place, if it needs images or weights that are out of reach.
    """

    name: str
    title: str
    caption: str
    sources: Sequence[str]
    draw: Callable[[], Drawing]
    shows_weights: bool = True
    beside_control: bool = True
    replaces: Sequence[str] = ()
    fallback: Plate | None = None

    @property
    def files(self) -> list[str]:
        return files_of(self.name)


def files_of(*names: str) -> list[str]:
    """The paths in a folder of the figures with these names."""
    return [f"figures/{name}.{suffix}" for name in names for suffix in FORMATS]


def file_stem(*parts: object) -> str:
    """A name for a file, from parts such as a layer's name, which may hold anything."""
    return re.sub(r"[^\w-]", "_", "-".join(map(str, parts)))


def paged(draw: Callable[[xr.Dataset], Figure], result: xr.Dataset, most: int) -> Drawing:
    """A figure with a row for each layer, as pages of at most ``most`` layers."""
    layers = layers_of(result)
    if len(layers) <= most:
        return draw(result)
    groups = np.array_split(layers, -(-len(layers) // most))
    return [draw(result.isel(neuroid=np.isin(result["layer"].values, own))) for own in groups]


def _provenance(plate: Plate, results: Results) -> Provenance | None:
    return provenance_of(results[plate.sources[0]]) if plate.shows_weights else None


def _key(plate: Plate, results: Results) -> str:
    provenance = _provenance(plate, results)
    is_stamped = provenance is not None and (results.stamp or provenance.is_made_up)
    return f"{results.key(plate.sources)} style {STYLE_VERSION}{' stamped' if is_stamped else ''}"


def _explain_stamp(results: Results) -> None:
    logging.getLogger("alexnet_np").warning(
        "The figures of %s keep their stamp: its weights are untrained or made up.",
        results.folder.path,
    )


def _note_kept_stamp(plate: Plate, results: Results) -> None:
    if not results.stamp and (provenance := _provenance(plate, results)) and provenance.is_made_up:
        results.shared(_explain_stamp)


def save(plate: Plate, results: Results) -> Path:
    """Draw a figure as PDF and PNG, and return the PNG's path."""
    from . import printing, style

    provenance = _provenance(plate, results)
    _note_kept_stamp(plate, results)
    with style.styled():
        drawn = plate.draw()
        pages = drawn if isinstance(drawn, list) else [drawn]
        for page in pages:
            if provenance:
                style.stamped(page, provenance, results.stamp)
            printing.lay_out(page)
        for name, suffix in zip(plate.files, FORMATS, strict=True):
            with results.folder.writing(name, plate.sources, _key(plate, results)) as file:
                printing.write(pages, file, suffix, provenance)
    return results.folder.path / plate.files[-1]


def update(plates: Iterable[Plate], results: Results) -> list[Plate]:
    """Bring figures up to date, and return those that are."""
    drawn, folder = [], results.folder
    for plate in plates:
        _note_kept_stamp(plate, results)
        key = _key(plate, results)
        is_current = all(folder.is_current(name, key) for name in plate.files)
        if is_current or results.attempt(functools.partial(save, plate, results)):
            drawn.append(plate)
            for name in files_of(*plate.replaces):
                if name in folder.ledger.entries():
                    folder.remove(name)
        elif plate.fallback:
            drawn += update([plate.fallback], results)
    return drawn
