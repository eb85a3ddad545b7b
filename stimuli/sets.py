"""A labelled set of stimuli that are drawn only when they are needed."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec

import numpy as np

from .errors import StimulusError

#: The default side of a stimulus, which is CaffeNet's input.
FRAME = 227
LARGEST_FRAME = 2048
_BATCH_VALUES = 4_000_000
Draw = Callable[[np.ndarray], np.ndarray]
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class StimulusSet:
    """Stimuli with labels. Index a set as you would an array: ``stimuli[:64]``.

    Stimuli are float32, (N, H, W) for grey or (N, 3, H, W) for BGR, with 0 as the mean colour. The
    built-in sets can be pickled, and so can yours if its ``draw`` can.

    Attributes:
        labels: for each name, one value for each stimulus.
        draw: makes the stimuli at an array of indices.
        redraw: makes the same set in another ``frame`` and on another ``centre``. None for a set
            that stays where it is. ``placeable`` sets it.

    >>> levels = np.float32([-50, 0, 50])
    >>> StimulusSet({"level": levels}, lambda i: levels[i, None, None] * np.ones((227, 227), "f"))
    <StimulusSet: 3 stimuli; level (3 values)>
    """

    labels: dict[str, np.ndarray]
    draw: Draw
    redraw: Callable[..., StimulusSet] | None = None

    def __post_init__(self) -> None:
        lengths = {name: len(values) for name, values in self.labels.items()}
        if len(set(lengths.values())) != 1:
            raise StimulusError(f"expected one or more labels of equal length, got {lengths}")

    def __repr__(self) -> str:
        factors = []
        for name, values in self.labels.items():
            distinct = set(map(str, values))
            one = len(distinct) == 1
            factors.append(
                f"{name} {distinct.pop()}" if one else f"{name} ({len(distinct)} values)"
            )
        return f"<StimulusSet: {len(self):,} stimuli; {', '.join(factors)}>"

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> np.ndarray:
        indices = np.arange(len(self))[which]
        return self.draw(indices) if indices.ndim else self.draw(indices[None])[0]

    def batches(self) -> Iterator[np.ndarray]:
        """All the stimuli in order, in batches of about 16 MB."""
        size = max(1, _BATCH_VALUES // max(1, self[:1].size))
        return (self[start : start + size] for start in range(0, len(self), size))

    def subset(self, which: slice | Sequence[int] | np.ndarray) -> StimulusSet:
        """Some of the stimuli with their labels, still undrawn.

        Args:
            which: a slice, indices in the order wanted, or a mask.
        """
        indices = np.arange(len(self))[which]
        labels = {name: np.asarray(values)[indices] for name, values in self.labels.items()}
        redraw = self.redraw and functools.partial(_redrawn_subset, self.redraw, indices)
        return StimulusSet(labels, Recipe(_drawing_some, self.draw, indices), redraw)

    def labelled(self, **labels: Any) -> StimulusSet:
        """The same stimuli with more labels.

        Args:
            **labels: for each name, one value for all the stimuli or one for each.
        """
        more = {n: np.full(len(self), v) if np.ndim(v) == 0 else v for n, v in labels.items()}
        redraw = self.redraw and functools.partial(_redrawn_labelled, self.redraw, more)
        return StimulusSet(self.labels | more, self.draw, redraw)


def placeable(make: Callable[Arguments, StimulusSet]) -> Callable[Arguments, StimulusSet]:
    """Decorate a maker of sets, so that its sets are drawn on each recorded layer's field.

    Args:
        make: takes the keywords ``frame``, the side of each stimulus in pixels, and ``centre``, the
            row and column of the stimuli. A set that is given either stays where it is.

    Returns:
        The same function. Its sets have a ``redraw``.
    """
    signature = inspect.signature(make)

    @functools.wraps(make)
    def decorated(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> StimulusSet:
        made, given = make(*arguments, **keywords), signature.bind(*arguments, **keywords).arguments
        if any(given.get(name) is not None for name in ("frame", "centre", "crop")):
            return made
        return dataclasses.replace(
            made, redraw=functools.partial(decorated, *arguments, **keywords)
        )

    return decorated


def _redrawn_subset(
    redraw: Callable[..., StimulusSet], indices: np.ndarray, **place: int
) -> StimulusSet:
    return redraw(**place).subset(indices)


def _redrawn_labelled(
    redraw: Callable[..., StimulusSet], labels: dict[str, Any], **place: int
) -> StimulusSet:
    return redraw(**place).labelled(**labels)


def _drawing_some(draw: Draw, chosen: np.ndarray) -> Draw:
    return lambda indices: draw(chosen[indices])


class Recipe:
    """The ``draw`` that ``make(*arguments)`` returns, pickled as that call."""

    def __init__(self, make: Callable[..., Draw], *arguments: Any) -> None:
        self._call, self._draw = (make, *arguments), make(*arguments)

    def __call__(self, indices: np.ndarray) -> np.ndarray:
        return self._draw(indices)

    def __reduce__(self) -> tuple[type[Recipe], tuple[Any, ...]]:
        return Recipe, self._call


def centre_in(frame: int, centre: int | None = None) -> int:
    """The pixel, along both axes, on which a stimulus is centred; by default the frame's middle.

    >>> centre_in(227), centre_in(224), centre_in(224, 96)
    (113, 111, 96)
    """
    if not (isinstance(frame, numbers.Integral) and 1 <= frame <= LARGEST_FRAME):
        raise StimulusError(f"expected a frame of 1 to {LARGEST_FRAME} whole pixels, got {frame}")
    if centre is None:
        return (frame - 1) // 2
    if not (isinstance(centre, numbers.Integral) and 0 <= centre < frame):
        raise StimulusError(f"expected a centre from pixel 0 to {frame - 1}, got {centre}")
    return int(centre)


def crossed(**factors: Sequence[object] | np.ndarray) -> dict[str, np.ndarray]:
    """Labels for every combination of the ``factors``; the last varies fastest."""
    grids = np.meshgrid(*map(np.asarray, factors.values()), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(factors, grids, strict=True)}


def runs(*keys: np.ndarray) -> list[slice]:
    """The stretches over which no key changes. Stimuli that are drawn together free the GIL.

    >>> runs(np.array([5, 5, 5, 7]), np.array([0, 1, 1, 1]))
    [slice(0, 1, None), slice(1, 3, None), slice(3, 4, None)]
    """
    is_bound = np.ones(len(keys[0]) + 1, bool)
    is_bound[1:-1] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return [slice(*bounds) for bounds in itertools.pairwise(np.flatnonzero(is_bound).tolist())]
