"""Which stimulus each presentation showed. One that matches none is named, and never dropped."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import BLURS
from stimuli.pasupathy import rotated_shapes
from stimuli.tables import plain

from ..blur.options import SIZES
from ..curvature.descriptors import SHAPES
from .trials import NAME, PLACE, Trials, as_words, combinations, key, listed

SHAPE_LABELS = "size", "blur", "shape", "rotation"
#: The keys by which recordings may tell of the shapes. Beta is twice the blur over the size.
SHAPE_KEYS = *SHAPE_LABELS, "beta", *NAME
_PIXELS, _DEGREES = "pixels|pixel|pix|px", "degrees|degree|deg"
_UNITS = {"size": _PIXELS, "blur": _PIXELS, "rotation": _DEGREES}


class Stimuli(NamedTuple):
    """Distinct stimuli.

    Attributes:
        names: one for each.
        groups: a number that is equal for stimuli that must share a fold.
        shapes: their ``SHAPE_LABELS``, if they are the built-in shapes; else empty.
    """

    names: list[str]
    groups: np.ndarray
    shapes: dict[str, np.ndarray]


class Match(NamedTuple):
    """Stimuli have numbers here, of which only some may be in use.

    Attributes:
        named: each presentation's stimulus, as the recordings name it.
        shown: the same, with one number for copies of a picture that are pooled.
        used: the headings by which they were matched.
        describe: from stimuli's numbers, what is known of them.
        whole: from the stimuli that a neuron saw, what it would have seen with no trial missing.
    """

    named: np.ndarray
    shown: np.ndarray
    used: Collection[str]
    describe: Callable[[np.ndarray], Stimuli]
    whole: Callable[[np.ndarray], np.ndarray]


def shape_indices(shapes: Sequence[float], rotations: Sequence[float]) -> np.ndarray:
    """The places of rotated shapes among the 362; -1 for any that is not one of them."""
    places: dict[tuple[float, float], int] = {
        (shape, rotation): n for n, (shape, rotation, _) in enumerate(rotated_shapes())
    }
    turns = (degrees % 360 if abs(degrees) <= 360 else -1 for degrees in rotations)
    return np.array([places.get(pair, -1) for pair in zip(shapes, turns, strict=True)])


def quantity(text: str) -> float:
    """A size, blur or angle: whole, or to six digits, as it may have been through float32."""
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan
    return value if value.is_integer() else float(f"{value:.6g}")


def in_words(names: Sequence[str], row: Sequence[str]) -> str:
    return ", ".join(f"{name} {cell or '(empty)'}" for name, cell in zip(names, row, strict=True))


def mismatch(trials: Trials, unmatched: Sequence[str], expected: str) -> InputError:
    return InputError(
        f"{trials.where}: {len(unmatched):,} of its stimuli cannot be matched. Expected {expected},"
        f" got: {listed(unmatched)}"
    )


def places(trials: Trials, count: int, what: str) -> np.ndarray:
    """Each presentation's place along an array's axis, if nothing else describes that axis."""
    along = trials.columns[PLACE]
    for heading, cells in trials.columns.items():
        if heading != PLACE and np.ptp(cells.codes) and cells.in_each(along.codes) is not None:
            word = as_words([heading])
            raise InputError(
                f"{trials.where}: {heading!r} has a value for each stimulus, so their order is in"
                f" doubt. If it names or numbers them, give --stimulus-column {word}. If they are"
                f" in the set's order, give --ignore-columns {word}"
            )
    if len(along.texts) != count:
        raise InputError(
            f"{trials.where} has {len(along.texts):,} stimuli along its axis, and there are"
            f" {count:,} {what}. Check --recorded-axes, and put NaN for one that was not shown"
        )
    return along.codes


def _refuse_other_units(trials: Trials, headings: dict[str, str], size: int | None) -> None:
    """A heading such as size (deg) or size_deg must be neither taken for pixels nor passed over."""
    for name, units in _UNITS.items():
        alike = [headings[name]] if name in headings else trials.columns
        for heading in () if name == "size" and size and name not in headings else alike:
            is_ours = name in headings and re.fullmatch(f"{name}({units})?", plain(heading))
            if key(heading).startswith(name) and not is_ours:
                raise InputError(
                    f"{trials.where}: expected {name} in {units.split('|')[0]}, but the heading is"
                    f" {heading!r}. Convert the column and call it {name}, or give"
                    f" --ignore-columns {as_words([heading])}"
                    + (" and a --size" if name == "size" else "")
                )


def match_shapes(trials: Trials, size: int | None, blurs: Sequence[float] | None) -> Match:
    """Match trials to the built-in shapes. ``size`` is for recordings that give no size."""
    headings = trials.headings(SHAPE_LABELS)
    if "blur" not in headings:
        headings |= trials.headings(["beta"])
    _refuse_other_units(trials, headings, size)
    if size and "size" in headings:
        raise InputError(f"--size does not apply to {trials.where}, which gives the shapes' size")
    if not size and "size" not in headings:
        size = SIZES[0]
        trials.remarks.append(f"The recordings give no size, so it is {size} pixels: see --size.")
    if PLACE in trials.columns and not headings:
        levels = blurs or BLURS
        what = f"shapes: all {SHAPES} at each of the --blurs {' '.join(f'{b:g}' for b in levels)}"
        rows = places(trials, SHAPES * len(levels), what)
        conditions = np.c_[np.full(SHAPES * len(levels), size), np.repeat(levels, SHAPES)]
        indices = np.tile(np.arange(SHAPES), len(levels))
    elif blurs:
        raise InputError(f"--blurs does not apply to {trials.where}, which labels its stimuli")
    else:
        rows, conditions, indices = _labelled_shapes(trials, headings, size)
    conditions, condition = np.unique(conditions.astype(float), axis=0, return_inverse=True)

    def describe(numbers: np.ndarray) -> Stimuli:
        sizes, levels = conditions[numbers // SHAPES].T
        pairs = np.array([entry[:2] for entry in rotated_shapes()])[numbers % SHAPES]
        labels = dict(zip(SHAPE_LABELS, (sizes.astype(int), levels, *pairs.T), strict=True))
        cells = zip(*([f"{v:g}" for v in values] for values in labels.values()), strict=True)
        return Stimuli([in_words(SHAPE_LABELS, row) for row in cells], numbers % SHAPES, labels)

    def whole(seen: np.ndarray) -> np.ndarray:
        return np.add.outer(np.unique(seen // SHAPES) * SHAPES, np.unique(seen % SHAPES)).ravel()

    shown = (condition.ravel() * SHAPES + indices)[rows]
    return Match(shown, shown, headings.values(), describe, whole)


def _labelled_shapes(
    trials: Trials, headings: dict[str, str], size: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each presentation's distinct row of labels; and each such row's size and blur, and shape."""
    names = [name for name in SHAPE_LABELS if name in headings]
    if not {"shape", "rotation"} <= set(names):
        raise InputError(
            f"{trials.where}: expected the labels shape and rotation, with blur and size, for"
            " --stimuli shapes. For stimuli that go by name, give their folder, such as ./shapes"
        )
    if "blur" not in names and "beta" in headings:
        names.append("beta")
    elif "blur" not in names:
        trials.remarks.append("The recordings give no blur, so the shapes are sharp.")
    rows, distinct = combinations([trials.columns[headings[name]] for name in names])
    given = dict(zip(names, np.array([[*map(quantity, row)] for row in distinct]).T, strict=True))
    sizes = given.get("size", np.full(len(distinct), size))
    blurs = given["blur"] if "blur" in given else given.get("beta", 0) * sizes / 2
    indices = shape_indices(given["shape"].tolist(), given["rotation"].tolist())
    is_known = (indices >= 0) & (sizes >= 1) & (sizes == np.floor(sizes)) & (blurs >= 0)
    is_known &= np.isfinite(sizes + blurs)
    if not is_known.all():
        raise mismatch(
            trials,
            [in_words(names, distinct[row]) for row in np.flatnonzero(~is_known)],
            "a shape from 1 to 51, one of its distinct rotations in degrees, a blur of 0 or more"
            " and a size in whole pixels, as `export shapes` lists them",
        )
    return rows, np.c_[sizes, blurs], indices
