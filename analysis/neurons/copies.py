"""The distinct stimuli among the user's, and which of them share a fold.

Copies of a picture always share a fold. They are one stimulus unless a label tells them apart.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli import ImageSet, StimulusSet
from stimuli.presentation import central_square

from ..running.images import read
from .catalogue import Catalogue, exact_number, look_up
from .matching import SHAPE_LABELS, Match, Stimuli, in_words, quantity, shape_indices
from .options import MatchingOptions
from .recordings import NEARLY_ALL
from .trials import NAME, Trials, as_words, key, listed, marks_repeats


class Digest(NamedTuple):
    """Hashes of a picture's pixels: of all of them, and of the part that the model is shown."""

    whole: bytes
    seen: bytes


def _hash(values: np.ndarray) -> bytes:
    floats = np.ascontiguousarray(values, np.float32)  # whatever the file's depth
    return xxhash.xxh3_128_digest(floats.data) + repr(values.shape).encode()


def image_digests(images: ImageSet, is_cropped: bool, numbers: np.ndarray) -> list[Digest]:
    """Of decoded pixels, as two files may store one picture in different bytes."""

    def digest(number: int) -> Digest:
        picture, _ = read(images, number)
        whole, (height, width, _) = _hash(picture.values), picture.values.shape
        is_whole = height == width or not is_cropped
        return Digest(whole, whole if is_whole else _hash(central_square(picture).values))

    return list(threads.stream(digest, numbers.tolist()))


def set_digests(stimuli: StimulusSet, numbers: np.ndarray) -> list[Digest]:
    hashes = (_hash(picture) for batch in stimuli.subset(numbers).batches() for picture in batch)
    return [Digest(whole, whole) for whole in hashes]


def match_listed(
    trials: Trials,
    catalogue: Catalogue,
    digests_of: Callable[[np.ndarray], list[Digest]],
    options: MatchingOptions,
) -> Match:
    """Match trials to a set of stimuli. ``digests_of`` is given the numbers of some of them."""
    first = catalogue.first_rows(options)
    named, used = look_up(trials, catalogue, first, options)
    every, mentioned = np.unique(first), np.unique(named)
    is_nearly_all = len(mentioned) >= NEARLY_ALL * len(every)
    needed = every if is_nearly_all else mentioned
    digests = dict(zip(needed.tolist(), digests_of(needed), strict=True))
    conditions = catalogue.conditions(options) | _recorded_conditions(
        trials, named, used, len(first)
    )
    pooled_with = np.arange(len(first))
    firsts: dict[Hashable, int] = {}
    for number in dict.fromkeys([*mentioned.tolist(), *digests]):
        identity = digests[number].whole, *(cells[number] for cells in conditions.values())
        pooled_with[number] = firsts.setdefault(identity, number)
    distinct = np.unique(pooled_with[needed])
    grouping = _grouping(catalogue.labels, options.group)
    telling = _telling_apart(distinct.tolist(), digests, conditions)

    def describe(numbers: np.ndarray) -> Stimuli:
        rows = [tuple(catalogue.labels[name][n] for name in grouping) for n in numbers]
        # A stimulus with no label belongs to no group.
        labelled = [tuple(map(exact_number, row)) if any(row) else n for n, row in enumerate(rows)]
        groups = _linked(_codes(labelled), _codes(digests[n].seen for n in numbers))
        counts = collections.Counter(catalogue.names[n] for n in numbers)
        names = [catalogue.names[n] for n in numbers]
        for place, number in enumerate(numbers):
            if counts[names[place]] > 1:
                names[place] += f" ({in_words(telling, [conditions[c][number] for c in telling])})"
        return Stimuli(names, groups, _as_shapes(catalogue.labels, numbers))

    remark = trials.remarks.append
    if grouping:
        remark(f"Stimuli with the same {' and '.join(grouping)} share a fold.")
    if copies := len(needed) - len(distinct):
        remark(f"{copies:,} stimuli are copies of others, and are pooled with them as repeats.")
    if telling:
        remark(
            f"Identical pictures that differ in {listed(telling)} share a fold, but are not pooled."
            f" If they are repeats, give --ignore-columns {as_words(telling)}."
        )
    whole, seen = (len(set(hashes)) for hashes in zip(*digests.values(), strict=True))
    if seen < whole:
        remark(
            f"Of {whole:,} different pictures, the model sees only {seen:,}: the rest differ only"
            " outside the central square. Those that look the same share a fold."
        )
    if unused := np.setdiff1d(every, named).tolist():
        few = listed(catalogue.names[n] for n in unused)
        remark(f"The recordings do not mention {len(unused):,} stimuli: {few}.")
    shown = pooled_with[named]
    return Match(named, shown, used, describe, lambda seen: distinct if is_nearly_all else seen)


def _recorded_conditions(
    trials: Trials, named: np.ndarray, used: Sequence[str], count: int
) -> dict[str, Sequence[str]]:
    """The recordings' other columns that have one value for each stimulus."""
    conditions: dict[str, Sequence[str]] = {}
    for heading, cells in trials.columns.items():
        is_condition = not (heading in used or key(heading) in NAME or marks_repeats(heading))
        if is_condition and (codes := cells.in_each(named)) is not None:
            texts = [cells.texts[code] for code in codes]  # any, where a stimulus is not mentioned
            conditions[heading] = texts + texts[:1] * (count - len(texts))
    return conditions


def _grouping(labels: Mapping[str, Sequence[str]], group: Sequence[str] | None) -> list[str]:
    if unknown := [name for name in group or () if key(name) not in labels]:
        raise InputError(
            f"--group: the stimuli have no label {unknown[0]!r}; they have {[*labels]}"
        )
    if group:
        return list(map(key, group))
    # Alone, a label "shape" may be a category, such as round.
    has_shapes = "shape" in labels and ("rotation" in labels or "blur" in labels)
    return [name for name in ("shape", "rotation") if has_shapes and name in labels]


def _telling_apart(
    numbers: list[int], digests: Mapping[int, Digest], conditions: Mapping[str, Sequence[str]]
) -> list[str]:
    """The labels that differ between identical pictures."""
    pictures = len({digests[n].whole for n in numbers})
    return [
        name
        for name, cells in conditions.items()
        if len({(digests[n].whole, cells[n]) for n in numbers}) > pictures
    ]


def _codes(values: Iterable[Hashable]) -> np.ndarray:
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values])


def _linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that keep whole the groups of both kinds."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(first)
    links = coo_array((np.ones(count), (first, count + second)), (2 * count, 2 * count))
    return _codes(connected_components(links, directed=False)[1][first].tolist())


def _as_shapes(labels: Mapping[str, Sequence[str]], numbers: np.ndarray) -> dict[str, np.ndarray]:
    """The labels of stimuli such as ``export shapes`` writes; empty for any others."""
    if not set(SHAPE_LABELS) <= labels.keys():
        return {}
    given = {name: np.array([quantity(labels[name][n]) for n in numbers]) for name in SHAPE_LABELS}
    table = np.column_stack(list(given.values()))
    is_sound = np.isfinite(table).all() and given["size"].min() > 0 and given["blur"].min() >= 0
    if not is_sound or len(np.unique(table, axis=0)) < len(table):
        return {}
    return given if shape_indices(*table[:, 2:].T.tolist()).min() >= 0 else {}
