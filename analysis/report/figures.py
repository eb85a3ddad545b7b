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
STYLE_VERSION = 3


@dataclass(frozen=True)
class FigureSpec:
    """A figure, with what the report says of it.

    Attributes:
        name: of its files in ``figures/``.
        title, caption: for the report.
        sources: the results that it shows. It goes when one of them is replaced.
        draw: makes the matplotlib figure, or a list of them if it needs several pages.
        shows_weights: False for a figure of stimuli alone, which then bears no model's name.
        beside_control: whether the report sets the control's version beside it.
        leads: whether the report's first page opens with it.
        fallback: what to draw in its place, if it needs images or weights that are out of reach.
            The report sets it, to an earlier experiment's figure of the same name.
    """

    name: str
    title: str
    caption: str
    sources: Sequence[str]
    draw: Callable[[], Drawing]
    shows_weights: bool = True
    beside_control: bool = True
    leads: bool = False
    fallback: FigureSpec | None = None

    @property
    def files(self) -> list[str]:
        return [f"figures/{self.name}.{suffix}" for suffix in FORMATS]


def file_stem(*parts: object) -> str:
    """A name for a file, from parts such as a layer's name, which may hold anything."""
    return re.sub(r"[^\w-]", "_", "-".join(map(str, parts)))


def paged(draw: Callable[[xr.Dataset], Figure], result: xr.Dataset, most: int) -> Drawing:
    """A figure with a row for each layer, as pages of at most ``most`` layers."""
    layers = layers_of(result)
    if len(layers) <= most:
        return draw(result)
    groups = np.array_split(layers, -(-len(layers) // most))
    return [draw(result.isel(neuroid=np.isin(result["layer"].values, group))) for group in groups]


def _provenance(spec: FigureSpec, results: Results) -> Provenance | None:
    return provenance_of(results[spec.sources[0]]) if spec.shows_weights else None


def _key(spec: FigureSpec, results: Results) -> str:
    provenance = _provenance(spec, results)
    is_stamped = provenance is not None and (results.stamp or provenance.is_made_up)
    return f"{results.key(spec.sources)} style {STYLE_VERSION}{' stamped' if is_stamped else ''}"


def _explain_stamp(results: Results) -> None:
    logging.getLogger("alexnet_np").warning(
        "The figures of %s keep their stamp: its weights are untrained or made up.",
        results.folder.path,
    )


def _note_kept_stamp(spec: FigureSpec, results: Results) -> None:
    if not results.stamp and (provenance := _provenance(spec, results)) and provenance.is_made_up:
        results.shared(_explain_stamp)


def save(spec: FigureSpec, results: Results) -> Path:
    """Draw a figure as PDF and PNG, and return the PNG's path."""
    from . import printing, style

    provenance = _provenance(spec, results)
    _note_kept_stamp(spec, results)
    with style.styled():
        drawn = spec.draw()
        pages = drawn if isinstance(drawn, list) else [drawn]
        for page in pages:
            if provenance:
                style.stamped(page, provenance, results.stamp)
            printing.lay_out(page)
        for name, suffix in zip(spec.files, FORMATS, strict=True):
            with results.folder.writing(name, spec.sources, _key(spec, results)) as file:
                printing.write(pages, file, suffix, provenance)
    return results.folder.path / spec.files[-1]


def update(specs: Iterable[FigureSpec], results: Results) -> list[FigureSpec]:
    """Bring figures up to date, and return those that are."""
    drawn, folder = [], results.folder
    for spec in specs:
        _note_kept_stamp(spec, results)
        key = _key(spec, results)
        is_current = all(folder.is_current(name, key) for name in spec.files)
        if is_current or results.attempt(functools.partial(save, spec, results)):
            drawn.append(spec)
        elif spec.fallback:
            drawn += update([spec.fallback], results)
    return drawn
