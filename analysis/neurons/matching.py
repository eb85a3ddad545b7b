"""Which stimulus each presentation showed. One that matches none is named, and never dropped."""

from __future__ import annotations

import collections
import math
import posixpath
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import BLURS
from stimuli.matching import FileIndex
from stimuli.pasupathy import rotated_shapes

from ..blur.options import SIZES
from ..curvature.descriptors import SHAPES
from .trials import NAME, TRIAL, Trials, as_name, combinations, key, listed

SHAPE_LABELS = "size", "blur", "shape", "rotation"
#: The keys by which recordings may tell of the shapes. Beta is twice the blur over the size.
SHAPE_KEYS = *SHAPE_LABELS, "beta", *NAME
#: Is given some cells of a row of the recordings, and returns the stimuli that they fit.
_Search = Callable[[Sequence[str]], set[int]]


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
        shown: each presentation's stimulus.
        describe: from stimuli's numbers, what is known of them.
        whole: from the stimuli that a neuron saw, what it would have seen with no trial missing.
    """

    shown: np.ndarray
    describe: Callable[[np.ndarray], Stimuli]
    whole: Callable[[np.ndarray], np.ndarray]


def shape_indices(shapes: Sequence[float], rotations: Sequence[float]) -> np.ndarray:
    """The places of rotated shapes among the 362; -1 for any that is not one of them."""
    places: dict[tuple[float, float], int] = {
        (shape, rotation): n for n, (shape, rotation, _) in enumerate(rotated_shapes())
    }
    turns = (degrees % 360 if abs(degrees) <= 360 else -1 for degrees in rotations)
    return np.array([places.get(pair, -1) for pair in zip(shapes, turns, strict=True)])


def _number(text: str) -> float:
    """A label's number, to six digits unless it is whole, as it may have been through float32."""
    try:
        value = math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan
    return value if value.is_integer() else float(f"{value:.6g}")


def _in_words(names: Sequence[str], row: Sequence[str]) -> str:
    return ", ".join(f"{name} {cell or '(empty)'}" for name, cell in zip(names, row, strict=True))


def _mismatch(trials: Trials, unmatched: Sequence[str], expected: str) -> InputError:
    return InputError(
        f"{trials.where}: {len(unmatched):,} of its stimuli cannot be matched. Expected {expected},"
        f" got: {listed(unmatched)}"
    )


def _places(trials: Trials, count: int, what: str) -> np.ndarray:
    assert trials.places is not None
    if (length := trials.places.max() + 1) != count:
        raise InputError(
            f"{trials.where} has {length:,} stimuli along its axis, and there are {count:,} {what}."
            " Check --recorded-axes, and put NaN for a stimulus that was not shown"
        )
    return trials.places


def match_shapes(trials: Trials, size: int | None, blurs: Sequence[float] | None) -> Match:
    """Match trials to the built-in shapes. ``size`` is for recordings that give no size."""
    if size and "size" in trials.labels:
        raise InputError(f"--size does not apply to {trials.where}, which gives the shapes' size")
    if not size and "size" not in trials.labels:
        size = SIZES[0]
        trials.remarks.append(f"The recordings give no size, so it is {size} pixels: see --size.")
    if trials.places is not None:
        levels = blurs or BLURS
        what = f"shapes: all {SHAPES} at each of the --blurs {' '.join(f'{b:g}' for b in levels)}"
        rows = _places(trials, SHAPES * len(levels), what)
        conditions = np.c_[np.full(SHAPES * len(levels), size), np.repeat(levels, SHAPES)]
        indices = np.tile(np.arange(SHAPES), len(levels))
    elif blurs:
        raise InputError(f"--blurs does not apply to {trials.where}, which labels its stimuli")
    else:
        rows, conditions, indices = _labelled_shapes(trials, size)
    conditions, condition = np.unique(conditions.astype(float), axis=0, return_inverse=True)

    def describe(numbers: np.ndarray) -> Stimuli:
        sizes, levels = conditions[numbers // SHAPES].T
        pairs = np.array([entry[:2] for entry in rotated_shapes()])[numbers % SHAPES]
        labels = dict(zip(SHAPE_LABELS, (sizes.astype(int), levels, *pairs.T), strict=True))
        cells = zip(*([f"{v:g}" for v in values] for values in labels.values()), strict=True)
        return Stimuli([_in_words(SHAPE_LABELS, row) for row in cells], numbers % SHAPES, labels)

    def whole(seen: np.ndarray) -> np.ndarray:
        return np.add.outer(np.unique(seen // SHAPES) * SHAPES, np.unique(seen % SHAPES)).ravel()

    return Match((condition.ravel() * SHAPES + indices)[rows], describe, whole)


def _labelled_shapes(trials: Trials, size: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each presentation's distinct row of labels; and each such row's size and blur, and shape."""
    names = [name for name in SHAPE_LABELS if name in trials.labels]
    if not {"shape", "rotation"} <= set(names):
        raise InputError(
            f"{trials.where}: expected the labels shape and rotation, with blur and size, for"
            " --stimuli shapes. For stimuli that go by name, give their folder, such as ./shapes"
        )
    if "blur" not in names and "beta" in trials.labels:
        names.append("beta")
    elif "blur" not in names:
        trials.remarks.append("The recordings give no blur, so the shapes are sharp.")
    rows, distinct = combinations([trials.labels[name] for name in names])
    given = dict(zip(names, np.array([[*map(_number, row)] for row in distinct]).T, strict=True))
    sizes = given.get("size", np.full(len(distinct), size))
    blurs = given["blur"] if "blur" in given else given.get("beta", 0) * sizes / 2
    indices = shape_indices(given["shape"].tolist(), given["rotation"].tolist())
    is_known = (indices >= 0) & (sizes >= 1) & (sizes == np.floor(sizes)) & (blurs >= 0)
    is_known &= np.isfinite(sizes + blurs)
    if not is_known.all():
        raise _mismatch(
            trials,
            [_in_words(names, distinct[row]) for row in np.flatnonzero(~is_known)],
            "a shape from 1 to 51, one of its distinct rotations in degrees, a blur of 0 or more"
            " and a size in whole pixels, as `export shapes` lists them",
        )
    return rows, np.c_[sizes, blurs], indices


def match_listed(
    trials: Trials,
    names: Sequence[str],
    cells: Mapping[str, Sequence[str]],
    group: Sequence[str] | None,
) -> Match:
    """Match trials to a set of stimuli: by place, by a file's name, or by shared labels.

    Args:
        trials: the recordings.
        names: of the set's stimuli. One that it repeats has the number of its first place.
        cells: the set's labels.
        group: the labels whose stimuli share a fold; by default its shape and rotation, if any.
    """
    labels = {key(name): [*map(_canonical, column)] for name, column in cells.items()}
    firsts: dict[str, int] = {}
    first = np.array([firsts.setdefault(posixpath.normpath(x), n) for n, x in enumerate(names)])
    if trials.places is not None:
        shown = first[_places(trials, len(names), "stimuli in the set")]
    else:
        shown = _by_name_or_label(trials, names, labels, first)
    if unknown := [name for name in group or () if key(name) not in labels]:
        raise InputError(f"--group: the stimuli have no label {unknown[0]!r}; they have {[*cells]}")
    grouping = [*map(key, group)] if group else [n for n in ("shape", "rotation") if n in labels]
    if not group and not {"shape", "blur"} <= labels.keys():
        grouping = []
    distinct = np.unique(first)

    def describe(numbers: np.ndarray) -> Stimuli:
        rows = [tuple(labels[name][n] for name in grouping) for n in numbers]
        # A stimulus with no label belongs to no group.
        keys = [row if any(row) else (n,) for n, row in zip(numbers, rows, strict=True)]
        return Stimuli([names[n] for n in numbers], _codes(keys), _as_shapes(labels, numbers))

    if grouping:
        trials.remarks.append(f"Stimuli with the same {' and '.join(grouping)} share a fold.")
    if unused := np.setdiff1d(distinct, shown).tolist():
        few = listed(names[n] for n in unused)
        trials.remarks.append(f"The recordings do not mention {len(unused):,} stimuli: {few}.")
    return Match(shown, describe, lambda _: distinct)


def _codes(rows: Sequence[tuple[object, ...]]) -> np.ndarray:
    codes: dict[tuple[object, ...], int] = {}
    return np.array([codes.setdefault(row, len(codes)) for row in rows])


def _canonical(cell: str) -> str:
    """One spelling for each number. 007 and very long numbers are identifiers."""
    text = as_name(cell)
    is_number = math.isfinite(_number(text)) and not (
        text.isdigit() and text != str(int(text[:15]))
    )
    return repr(_number(text)) if is_number else text


def _as_shapes(labels: Mapping[str, Sequence[str]], numbers: np.ndarray) -> dict[str, np.ndarray]:
    """The labels of stimuli such as ``export shapes`` writes; empty for any others."""
    if not set(SHAPE_LABELS) <= labels.keys():
        return {}
    given = {name: np.array([_number(labels[name][n]) for n in numbers]) for name in SHAPE_LABELS}
    table = np.column_stack(list(given.values()))
    is_sound = np.isfinite(table).all() and given["size"].min() > 0 and given["blur"].min() >= 0
    if not is_sound or len(np.unique(table, axis=0)) < len(table):
        return {}
    return given if shape_indices(*table[:, 2:].T.tolist()).min() >= 0 else {}


def _by_name_or_label(
    trials: Trials, names: Sequence[str], labels: Mapping[str, Sequence[str]], first: np.ndarray
) -> np.ndarray:
    """Each presentation's stimulus, by the first way of matching that leaves no doubt."""
    attempts = []
    if name_columns := [name for name in NAME if name in trials.labels]:
        by_name = _search_by_name(names, first)
        attempts += [([column], by_name, "a name such as") for column in name_columns]
    if shared := [name for name in labels if name in trials.labels and name not in TRIAL]:
        by_label = _search_by_label([labels[name] for name in shared], first)
        attempts.append((shared, by_label, "the labels of one, such as"))
    if not attempts:
        raise InputError(
            f"{trials.where}: expected its stimuli by a file's name under 'stimulus', or by the"
            f" set's labels: {listed(labels) or 'it has none'}"
        )
    failures = []
    for columns, search, form in attempts:
        codes, distinct = combinations([trials.labels[name] for name in columns])
        matches = [search(row) for row in distinct]
        if all(len(fitting) == 1 for fitting in matches):
            return np.array([min(fitting) for fitting in matches])[codes]
        unmatched = [
            _in_words(columns, row) + (f" (fits {len(fitting)})" if fitting else "")
            for row, fitting in zip(distinct, matches, strict=True)
            if len(fitting) != 1
        ]
        failures.append((len(unmatched) / len(matches), unmatched, f"{form} {names[0]}"))
    _, unmatched, expected = min(failures)
    raise _mismatch(trials, unmatched, expected)


def _search_by_name(names: Sequence[str], first: np.ndarray) -> _Search:
    """A file goes by its path, or else by the end of its path, with or without the suffix."""
    numbers = collections.defaultdict(set)
    for name, number in zip(names, first.tolist(), strict=True):
        numbers[as_name(name)].add(number)
    index = FileIndex(numbers)

    def search(row: Sequence[str]) -> set[int]:
        files = index.at(row[0]) or index.ending_with(row[0])
        return {number for file in files for number in numbers[file]}

    return search


def _search_by_label(columns: Sequence[Sequence[str]], first: np.ndarray) -> _Search:
    numbers = collections.defaultdict(set)
    for row, number in zip(zip(*columns, strict=True), first.tolist(), strict=True):
        numbers[row].add(number)
    return lambda row: numbers[tuple(map(_canonical, row))]
