"""What experiments put in the atlas: columns of measures, and panels of curves, maps and pictures.

Each describes one layer, and its arrays have the units first. The atlas draws them in the browser
and ``show`` with matplotlib, so an experiment needs neither.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .palette import INK


@dataclass(frozen=True)
class Column:
    """One measure of every unit. Its name need be unique only within its experiment.

    The experiment's ``terms`` give it a heading and a meaning.

    Attributes:
        values: numbers, flags or words, one for each unit that the result has in the layer.
        condition: what they depend on, such as ("shape size", 31). The atlas offers the choice.
        choices: for numbers that are filtered as categories, each one's name and values.
        units: the numbers of the units that have a value, if only some do.
    """

    name: str
    values: ArrayLike
    condition: tuple[str, object] | None = None
    choices: Mapping[str, Sequence[object]] | None = None
    units: ArrayLike | None = None


def response_label(responses: Iterable[ArrayLike]) -> str:
    """For an axis of a layer's responses, which are in arbitrary units."""
    is_signed = any((np.asarray(values) < 0).any() for values in responses)
    return "Signed response (a.u.)" if is_signed else "Response (a.u.)"


@dataclass(frozen=True)
class Line:
    """One line of a curve: ``values`` is (units, points), ``look`` "solid", "dashed" or "dots"."""

    label: str
    values: ArrayLike
    colour: str = INK
    look: str = "solid"


@dataclass(frozen=True)
class Curve:
    """Lines over evenly spaced points.

    Attributes:
        title: one text, or one for each unit.
        ticks: a label for each point, which may be empty.
        span: the label, and the low and high ends (units, points), of a bar at each point.
        y_label: by default, a response that is called signed if any value is below 0.
        condition: what it was measured under, as for a ``Column``. The gallery follows the choice.
    """

    title: str | Sequence[str]
    ticks: Sequence[object]
    x_label: str
    lines: Sequence[Line]
    span: tuple[str, ArrayLike, ArrayLike] | None = None
    y_label: str = ""
    condition: tuple[str, object] | None = None

    @property
    def response_label(self) -> str:
        drawn = [*(line.values for line in self.lines), *(self.span[1:] if self.span else ())]
        return self.y_label or response_label(drawn)


@dataclass(frozen=True)
class Texts:
    """A row of captions (units, places). One such as "conv1:5" links to that unit if ``links``."""

    label: str
    values: ArrayLike
    links: bool = False


@dataclass(frozen=True)
class Maps:
    """A row of signed maps (units, places, rows, columns): red above 0 and blue below.

    ``limits`` (units,) is the value of the deepest colour; by default a unit's largest.
    """

    label: str
    values: ArrayLike
    limits: ArrayLike | None = None

    def deepest(self) -> NDArray:
        """The limit of each unit's colour scale."""
        if self.limits is not None:
            return np.asarray(self.limits)
        return np.asarray(abs(np.nan_to_num(np.asarray(self.values, float))).max(axis=(1, 2, 3)))

    def scaled(self) -> NDArray:
        """The values, scaled to lie from -1 to 1."""
        values, limits = np.nan_to_num(np.asarray(self.values, float)), self.deepest()
        return np.clip(values / np.where(limits > 0, limits, 1)[:, None, None, None], -1, 1)


@dataclass(frozen=True)
class Icons:
    """A row of small pictures that units share. ``draw`` gives uint8 pixels for one of ``keys``.

    ``keys`` is (units, places) of integers.
    """

    label: str
    keys: ArrayLike
    draw: Callable[[int], NDArray]


class Spot(NamedTuple):
    """Where a picture goes. ``picture_set`` is the name of a ``PictureSet``."""

    picture_set: str
    unit: int
    band: str
    place: int


#: Takes uint8 RGB (N, H, W, 3) and the spots of each picture, on any thread.
Keep = Callable[[NDArray, Sequence[Sequence[Spot]]], None]


@dataclass(frozen=True, eq=False)
class PictureSet:
    """Pictures that differ for each unit and are slow to make, so the atlas draws only some.

    Attributes:
        name: starts its files' names, and differs for every result and layer.
        sides: each band's name, and the side in pixels at which the atlas keeps it.
        places: the pictures in a band.
        draw: from a unit, each band's uint8 RGB (places, H, W, 3). Threads call it at once.
        prepare: is called once before that.
        usual: the units that are drawn unless the user chooses.
        fine: whether every pixel's colour matters.
        together: a quicker way than ``draw`` to many units, for all the sets that share it. It
            is given each picture set's units and a ``Keep``, and yields counts of the spots filled.
    """

    name: str
    sides: Mapping[str, int]
    places: int
    draw: Callable[[int], Mapping[str, NDArray]]
    prepare: Callable[[], object]
    usual: Collection[int]
    fine: bool = False
    together: Callable[[Mapping[PictureSet, Sequence[int]], Keep], Iterable[int]] | None = None


@dataclass(frozen=True)
class Pictures:
    """A row that is one band of a ``PictureSet``.

    ``boxes`` (units, places, 4) marks top, left, bottom and right, as shares of a picture's side.
    """

    label: str
    picture_set: PictureSet
    band: str
    boxes: ArrayLike | None = None


Row = Texts | Maps | Icons | Pictures


@dataclass(frozen=True)
class Strip:
    """Rows of equal length, one above another. ``condition`` is as for a ``Curve``."""

    rows: Sequence[Row]
    condition: tuple[str, object] | None = None

    @property
    def places(self) -> int:
        first = self.rows[0]
        if isinstance(first, Pictures):
            return first.picture_set.places
        return int(np.shape(first.keys if isinstance(first, Icons) else first.values)[1])


@dataclass(frozen=True)
class Panel:
    """Curves and strips under a heading. ``note`` is one text, or one for each unit.

    ``units`` are those that have this panel, if not all do. Its arrays still cover the whole layer.
    """

    heading: str
    parts: Sequence[Curve | Strip]
    note: str | Sequence[str] = ""
    units: Collection[int] | None = None

    def picture_sets(self) -> list[PictureSet]:
        rows = [row for part in self.parts if isinstance(part, Strip) for row in part.rows]
        return list(dict.fromkeys(row.picture_set for row in rows if isinstance(row, Pictures)))
