"""Lists of items that are not units, such as recorded neurons, with a page for each item."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike, NDArray

from .panels import Curve
from .terms import Terms


@dataclass(frozen=True)
class Scatter:
    """Points, of which none is NaN."""

    title: str
    x_label: str
    y_label: str
    x: ArrayLike
    y: ArrayLike
    colour: str


@dataclass(frozen=True)
class Section:
    """Plots under a heading. A curve's arrays have one row, for this page."""

    heading: str
    parts: Sequence[Curve | Scatter]
    note: str = ""


@dataclass(frozen=True)
class ItemList:
    """A list that can be sorted and searched, and a page for each of its members.

    Attributes:
        noun: what one is called. With an s it heads the list, and starts the pages' addresses.
        names: one for each. They may be any text.
        measures: for each name, an array of objects: numbers, flags, words, or None.
        listed: the measures that the list shows. A page shows all.
        linked: the measure that names a unit, such as "conv2:118", and leads to it in the atlas.
        notes: a text for the top of each page, which may be empty.
        marks: a word beside each name in the list, such as "untuned", which may be empty.
        ranked: the measures with which the first page shows the best and the worst members. The
            first one ranks them.
        page: from a member's number, its sections.
        terms: the measures in plain words.
    """

    noun: str
    names: NDArray
    measures: Mapping[str, NDArray]
    listed: Sequence[str]
    linked: str
    notes: NDArray
    page: Callable[[int], Iterable[Section]]
    terms: Terms = field(default_factory=dict)
    marks: NDArray | None = None
    ranked: Sequence[str] = ()
