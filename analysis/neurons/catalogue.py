"""The user's stimuli by name and label, and which of them each presentation showed."""

from __future__ import annotations

import collections
import decimal
import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import ImageSet, StimulusSet
from stimuli.listing import natural_key
from stimuli.matching import FileIndex

from ..results.files import printable
from .matching import in_words, mismatch, places
from .options import MatchingOptions
from .trials import (
    NAME,
    PLACE,
    Trials,
    as_name,
    combinations,
    find_heading,
    key,
    listed,
    marks_repeats,
)

#: From each distinct text in a column of the recordings, the stimuli that it fits.
_Fits = dict[str, set[int]]
#: A larger label is taken for an identifier, which is never rounded.
_LARGEST_MEASURE = 10_000
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


class Catalogue(NamedTuple):
    """A set of stimuli.

    Attributes:
        names: one for each. A picture that is listed several times repeats its name.
        labels: by ``key``, a text for each.
        root: the folder or archive that holds the files; None if the stimuli are only numbered.
        is_ordered: whether the user gave their order, and it did not come from sorting names.
    """

    names: Sequence[str]
    labels: Mapping[str, Sequence[str]]
    root: str | None
    is_ordered: bool

    @classmethod
    def of_images(cls, images: ImageSet, is_listed: bool) -> Catalogue:
        """``is_listed`` is whether the user named each file."""
        cells = images.cells(range(len(images)))
        labels = {key(name): list(map(as_name, column)) for name, column in cells.items()}
        is_ordered = is_listed or images.listed or images.is_stack
        is_ordered |= sum(table.rows for table in images.trials) == len(images)
        root = None if images.is_stack else images.root
        return cls(list(map(printable, images.names)), labels, root, is_ordered)

    @classmethod
    def of_set(cls, stimuli: StimulusSet) -> Catalogue:
        labels = {key(name): list(map(as_name, column)) for name, column in stimuli.labels.items()}
        return cls(list(map(str, range(len(stimuli)))), labels, None, True)

    def conditions(self, options: MatchingOptions) -> dict[str, Sequence[str]]:
        """The labels that can tell two showings of one picture apart."""
        others = *NAME, *map(key, (*(options.ignore_columns or ()), options.stimulus_column or ""))
        return {n: c for n, c in self.labels.items() if n not in others and not marks_repeats(n)}

    def first_rows(self, options: MatchingOptions) -> np.ndarray:
        """For each stimulus, the first that has the same name and conditions."""
        files = map(posixpath.normpath, self.names)
        rows = zip(files, *self.conditions(options).values(), strict=True)
        firsts: dict[tuple[str, ...], int] = {}
        return np.array([firsts.setdefault(row, n) for n, row in enumerate(rows)])


def exact_number(text: str) -> decimal.Decimal | str:
    """Equal for 3 and 3.0, with no rounding. Any other text, such as 007, stays as it is."""
    return decimal.Decimal(text) if _NUMBER.fullmatch(text) else text


def look_up(
    trials: Trials, catalogue: Catalogue, first: np.ndarray, options: MatchingOptions
) -> tuple[np.ndarray, list[str]]:
    """Each presentation's stimulus among ``first``, and the headings that told. All must agree."""
    naming = list(trials.headings(NAME).values())
    if given := options.stimulus_column:
        naming = [find_heading(given, trials.columns, "--stimulus-column", trials.where)]
    shared = trials.headings(name for name in catalogue.labels if not marks_repeats(name))
    fits: dict[str, _Fits] = {}
    for heading in dict.fromkeys([*naming, *shared.values()]):
        cells = trials.columns[heading]
        texts = [cells.texts[code] for code in np.unique(cells.codes)]
        fits[heading] = _by_label(texts, catalogue.labels.get(key(heading), ()))
        if heading in naming and not any(fits[heading].values()):
            by_name = _by_number if catalogue.root is None else _by_file
            fits[heading] = by_name(texts, catalogue, f"{trials.where}: {heading!r}")
    if not fits:
        return first[_by_place(trials, catalogue)], []
    # A column of names that fits nothing is about something else, such as the lab's database.
    used = [h for h in fits if h not in naming or any(fits[h].values())] or list(fits)
    codes, rows = combinations([trials.columns[heading] for heading in used])
    matches = []
    for row in rows:
        each = sorted((fits[h][text] for h, text in zip(used, row, strict=True)), key=len)
        matches.append({int(first[number]) for number in set.intersection(*each)})
    unmatched = [
        in_words(used, row) + (f" (fits {len(fitting)})" if fitting else "")
        for row, fitting in zip(rows, matches, strict=True)
        if len(fitting) != 1
    ]
    if unmatched:
        expected = f"a name such as {catalogue.names[0]}"
        if catalogue.labels:
            expected += f", or labels that fit one stimulus ({listed(catalogue.labels)})"
        if catalogue.labels or len(used) > 1:
            expected += ", with any that do not matter given to --ignore-columns"
        raise mismatch(trials, unmatched, expected)
    return np.array([min(fitting) for fitting in matches])[codes], used


def _by_place(trials: Trials, catalogue: Catalogue) -> np.ndarray:
    if PLACE not in trials.columns:
        raise InputError(
            f"{trials.where}: expected its stimuli by a file's name under 'stimulus' or under the"
            " --stimulus-column, or by the set's labels:"
            f" {listed(catalogue.labels) or 'it has none'}"
        )
    shown = places(trials, len(catalogue.names), "stimuli in the set")
    if not catalogue.is_ordered:
        orders = sorted(catalogue.names, key=natural_key), sorted(catalogue.names)
        for natural, alphabetical in zip(*orders, strict=True):
            if natural != alphabetical:
                raise InputError(
                    f"{trials.where} does not name its stimuli, and their order is in doubt, as"
                    f" programs differ on whether {natural} or {alphabetical} comes first. Give"
                    " --stimuli a text file that lists the images in the array's order"
                )
    return shown


def _index(texts: Sequence[str], spelling: Callable[[str], object]) -> dict[object, set[int]]:
    index = collections.defaultdict(set)
    for number, text in enumerate(texts):
        index[spelling(text)].add(number)
    return index


def _by_label(texts: Sequence[str], labels: Sequence[str]) -> _Fits:
    """The same text; or else the same number; or else that number after a trip through float32."""
    same, equal = _index(labels, str), _index(labels, exact_number)
    rounded: dict[object, set[int]] = collections.defaultdict(set)
    for number, stimuli in equal.items():
        if isinstance(number, decimal.Decimal) and abs(number) < _LARGEST_MEASURE:
            single = np.float32(str(number))
            for spelling in str(single), str(float(single)):
                rounded[exact_number(spelling)] |= stimuli
    return {t: same[t] or equal[exact_number(t)] or rounded[exact_number(t)] for t in texts}


def _by_file(texts: Sequence[str], catalogue: Catalogue, where: str) -> _Fits:
    """A file goes by its path, or else by the end of its path, with or without the suffix."""
    names, root = list(map(as_name, catalogue.names)), catalogue.root or ""
    numbers, index = _index(names, str), FileIndex(names, root)
    stems = _index(names, lambda name: exact_number(os.path.splitext(os.path.basename(name))[0]))
    moved = index.moved(texts)
    fits = {}
    for text in texts:
        files = index.at(text, root) or index.ending_with(text)
        files = files or index.at(text, os.path.dirname(root)) or {moved.get(text, "")}
        fits[text] = {n for file in files for n in numbers[file]} or stems[exact_number(text)]
    return fits


def _by_number(texts: Sequence[str], catalogue: Catalogue, where: str) -> _Fits:
    """Places in a stack count from 0 or from 1, which only its first or last image can show."""
    count, numbers = len(catalogue.names), {text: exact_number(text) for text in texts}
    starts = [start for start, proof in enumerate((0, count)) if proof in numbers.values()]
    is_counted = any(isinstance(n, decimal.Decimal) and 0 <= n <= count for n in numbers.values())
    if is_counted and len(starts) != 1:
        raise InputError(
            f"{where} may count the {count:,} stimuli from 0 or from 1, as it has"
            f" {'both 0 and' if starts else 'neither 0 nor'} {count}. Number them from 0, and if"
            " stimulus 0 was not shown, give it an empty response"
        )
    if is_counted:
        place_of: dict[object, int] = {starts[0] + place: place for place in range(count)}
        return {t: {place_of[n]} if n in place_of else set() for t, n in numbers.items()}
    by_name = _index(catalogue.names, str)
    return {text: by_name[text] for text in texts}
