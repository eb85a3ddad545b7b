"""Recorded trials as they were given, before they are matched to stimuli."""

from __future__ import annotations

import collections
import re
import shlex
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli.labels import from_cell
from stimuli.tables import FILE_COLUMNS, plain

#: Headings and dimensions, as ``key`` gives them. Of several that are present, the first serves.
NEURON = "neuron", "neuronid", "neuroidid", "neuroid", "cell", "cellid", "unit", "unitid"
NAME = *FILE_COLUMNS, "imagefilename", "stimulusid", "imageid"
#: The heading that we give to the places along an array's axis of stimuli.
PLACE = "trial (place in the array)"
_TRIAL = re.compile(
    "(trial|repetition|repeat|rep|presentation)s?(n|no|nr|num|number|id|idx|index|thisn|thisrepn)?"
)
_SUMMARIES = "total", "totals", "grandtotal", "subtotal", "sum", "mean", "average"
_SPACES = dict.fromkeys([0xA0, 0x2007, 0x2009, 0x202F], " ")
_MOST_NAMED, _MOST_TYPED = 20, 100


def key(heading: object) -> str:
    """A heading without its case, its punctuation, and a unit in brackets."""
    return plain(re.sub(r"[(\[].*[)\]]", "", str(heading)))


def numbers_trials(heading: str) -> bool:
    return bool(_TRIAL.fullmatch(key(heading)))


def marks_repeats(heading: str) -> bool:
    """Whether rows that differ only under this heading are repeats."""
    return numbers_trials(heading) or key(heading) in ("block", "run")


def find_heading(name: str, headings: Collection[str], flag: str, where: str) -> str:
    """The heading that an option names: as it is written, or else in another case."""
    alike = [h for h in headings if h == name] or [h for h in headings if key(h) == key(name)]
    if len(alike) != 1:
        raise InputError(f"{flag}: {where} has no column {name!r}; it has: {listed(headings)}")
    return alike[0]


def as_words(headings: Iterable[str]) -> str:
    """Headings as they are typed after an option."""
    return shlex.join(list(headings)[:_MOST_TYPED])


def as_name(value: object) -> str:
    """A cell as text. Accents and spaces that only look alike must not split a neuron in two."""
    text = value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFC", from_cell(text.strip())).translate(_SPACES)


def listed(names: Iterable[str]) -> str:
    """Some of many names, for a message."""
    every = list(names)
    more = f"; and {len(every) - _MOST_NAMED:,} more" if len(every) > _MOST_NAMED else ""
    return "; ".join(name[:120] for name in every[:_MOST_NAMED]) + more


class Cells(NamedTuple):
    """A column of labels, as its distinct texts and each row's index into them."""

    codes: np.ndarray
    texts: list[str]

    @classmethod
    def of(cls, values: Any) -> Cells:
        """In order of appearance. A missing value is an empty text."""
        import pandas as pd

        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        texts = ["" if pd.isna(value) else as_name(value) for value in distinct]
        merged, distinct = pd.factorize(np.array(texts, object))
        return cls(merged.astype(np.min_scalar_type(len(distinct)))[codes], list(distinct))

    @classmethod
    def joined(cls, parts: Sequence[Cells]) -> Cells:
        """End to end."""
        places: dict[str, int] = {}
        renumbered = [[places.setdefault(text, len(places)) for text in p.texts] for p in parts]
        kind = np.min_scalar_type(len(places))
        codes = [np.array(new, kind)[p.codes] for new, p in zip(renumbered, parts, strict=True)]
        return cls(np.concatenate(codes), list(places))

    @classmethod
    def counting(cls, codes: np.ndarray, first: int = 0) -> Cells:
        """Places along an axis, which are called by numbers from ``first``."""
        return cls(codes, [str(first + place) for place in range(codes.max() + 1)])

    def at(self, rows: np.ndarray) -> Cells:
        """Some of the rows. The texts of the others remain."""
        return self._replace(codes=self.codes[rows])

    def numbers(self) -> np.ndarray:
        """Each text as a number, or NaN."""
        import pandas as pd

        return np.asarray(pd.to_numeric(np.array(self.texts, object), errors="coerce"), float)

    def in_each(self, groups: np.ndarray) -> np.ndarray | None:
        """The code that all the rows of each group have; None if some group's rows differ."""
        codes = np.full(int(groups.max()) + 1, -1)
        codes[groups] = self.codes
        return codes if (codes[groups] == self.codes).all() else None


def row_codes(columns: Iterable[np.ndarray], length: int) -> np.ndarray:
    """A number for each distinct row of some columns of codes, in order of appearance."""
    import pandas as pd

    codes = np.zeros(length, np.int64)
    for column in columns:
        codes, _ = pd.factorize(codes * (int(column.max()) + 2) + column + 1)  # a code may be -1
    return codes


def combinations(columns: Sequence[Cells]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Each row's index into the distinct rows of some columns, and those rows."""
    codes = row_codes((column.codes for column in columns), len(columns[0].codes))
    example = np.empty(codes.max() + 1, int)
    example[codes] = np.arange(len(codes))
    cells = ([column.texts[code] for code in column.codes[example]] for column in columns)
    return codes, list(zip(*cells, strict=True))


@dataclass
class Trials:
    """Responses to presentations, each of which showed one stimulus.

    Attributes:
        where: what to call the recordings in a message.
        neurons: their names.
        of: from a neuron's number, its presentations' numbers and its responses to them. NaN is a
            missing trial.
        columns: by heading, what may tell the presentations apart.
        ignored: the columns that the user said do not.
        identifiers: the headings of the columns that name the neurons.
        neuron_of_row: equal for presentations that belong to the same neurons.
        descriptions: by heading, a text for each neuron, such as its area.
        remarks: on how the recordings were read, for the user to check.
    """

    where: str
    neurons: list[str]
    of: Callable[[int], tuple[np.ndarray, np.ndarray]]
    columns: dict[str, Cells]
    ignored: dict[str, Cells]
    identifiers: list[str]
    neuron_of_row: np.ndarray
    descriptions: dict[str, list[str]]
    remarks: list[str] = field(default_factory=list)

    def headings(self, keys: Iterable[str]) -> dict[str, str]:
        """For each of these keys that the recordings have, its heading."""
        headings = {}
        for name in keys:
            alike = [heading for heading in self.columns if key(heading) == name]
            if len(alike) > 1:
                raise InputError(
                    f"{self.where} has the columns {alike[0]!r} and {alike[1]!r}: give one of them"
                    " to --ignore-columns"
                )
            if alike:
                headings[name] = alike[0]
        return headings

    def __post_init__(self) -> None:
        if "" in self.neurons:
            raise InputError(f"{self.where}: expected a name for every neuron, but one has none")
        for name, count in collections.Counter(self.neurons).items():
            if count > 1:
                raise InputError(
                    f"{self.where} has {count} neurons named {name!r}: rename them, or give the"
                    " --neuron-columns that tell them apart"
                )
            if key(name) in _SUMMARIES:
                raise InputError(
                    f"{self.where}: {name!r} looks like no neuron: remove or rename it"
                )
