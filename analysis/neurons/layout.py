"""Which columns of a table hold the responses, as far as its headings and the options tell."""

from __future__ import annotations

import collections
import fnmatch
import os
import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from alexnet_np.kernels.errors import InputError
from stimuli.listing import is_image
from stimuli.tables import refuse_repeated_headings

from .options import MatchingOptions
from .pooling import RECORDING_SITE
from .selection import column_of
from .trials import NEURON, as_words, find_heading, key, listed, marks_repeats

RESPONSE = "response", "rate", "firingrate", "spikerate", "spikes", "spikecount", "count"
FORMS = (
    "expected a row for each trial under the headings neuron, response, and either stimulus or"
    " size, blur, shape, rotation; or a wide table, with a column for each neuron or each stimulus."
    " For other headings, give --neuron-columns, --response-columns and --stimulus-column"
)
_ROW_NUMBER = re.compile(r"(index|unnamed\d+)?")
_TIMES = "time", "onset", "duration"


class Layout(NamedTuple):
    """The numbers of a table's columns of ``responses``.

    Attributes:
        form: whether there is one such column for all the trials, or one for each of the neurons,
            or one for each of the stimuli.
        is_guessed: whether they are merely the columns that have no other use.
    """

    where: str
    headings: Sequence[str]
    responses: list[int]
    form: Literal["trials", "neurons", "stimuli"]
    is_guessed: bool = False

    @classmethod
    def of(
        cls, headings: Sequence[str], known: Collection[str], options: MatchingOptions, where: str
    ) -> Layout:
        """The ``known`` keys label stimuli."""
        refuse_repeated_headings(headings, where)
        conditions = *(options.keep or ()), *(options.window or ())
        named = *(options.neuron_columns or ()), *map(column_of, conditions), options.split_by or ""
        ignored = set(map(key, options.ignore_columns or ()))
        keys = {key(heading) for heading in headings} - ignored
        has_neurons = bool(keys & set(NEURON))
        has_stimuli = any(name in known and not marks_repeats(name) for name in keys)
        taken = {*known, *NEURON, *ignored, *map(key, named)}
        free = [n for n, heading in enumerate(headings) if _is_free(heading, taken)]
        responses = _chosen(headings, free, options.response_columns or (), where)
        if not responses and (has_neurons or options.neuron_columns):
            responses = [n for n in free if key(headings[n]) in RESPONSE]
        if has_stimuli and len(responses) == 1 and (has_neurons or options.neuron_columns):
            return cls(where, headings, responses, "trials")
        is_wide = bool(options.response_columns or (free and not responses))
        if is_wide and has_stimuli and not has_neurons:
            return cls(where, headings, responses or free, "neurons", not responses)
        if has_stimuli and responses:
            several = " and ".join(repr(headings[n]) for n in responses[:5])
            raise InputError(
                f"{where} has the columns {several}: choose one, with --response-columns"
            )
        if is_wide and not has_stimuli and (has_neurons or options.neuron_columns):
            return cls(where, headings, responses or free, "stimuli", not responses)
        raise InputError(f"{where}: {FORMS}. Its headings are: {listed(headings)}")

    def checked(self, words: Collection[int]) -> Layout:
        """Without the columns of ``words``. Neurons' headings must differ only in their numbers."""
        responses = [n for n in self.responses if n not in words] or self.responses
        patterns = {self.headings[n]: re.sub(r"\d+", "0", self.headings[n]) for n in responses}
        counts = collections.Counter(patterns.values())
        if self.form == "neurons" and len(counts) > 1:
            usual = max(counts, key=lambda pattern: ("0" in pattern, counts[pattern]))
            odd = [heading for heading, pattern in patterns.items() if pattern != usual]
            raise InputError(
                f"{self.where}: we cannot tell which columns are neurons, as their headings are not"
                f" alike. If these are not neurons, give --ignore-columns {as_words(odd)}. If all"
                " are, give --response-columns '*'. With a row for each neuron's trial, give the"
                " --neuron-columns"
            )
        files = [heading for heading in patterns if is_image(heading)]
        if self.form == "stimuli" and 0 < len(files) < len(patterns):
            raise InputError(
                f"{self.where}: only some headings name images. If the others describe the neurons,"
                f" give --response-columns {as_words(['*' + os.path.splitext(files[0])[1]])}"
            )
        return self._replace(responses=responses)

    def labels(self) -> list[int]:
        """The other columns, except those that merely count the rows."""
        responses = set(self.responses)
        return [
            n
            for n, heading in enumerate(self.headings)
            if n not in responses and not _ROW_NUMBER.fullmatch(key(heading))
        ]


def _is_free(heading: str, taken: Collection[str]) -> bool:
    name = key(heading)
    is_bookkeeping = _ROW_NUMBER.fullmatch(name) or RECORDING_SITE.fullmatch(name) or name in _TIMES
    return not (is_bookkeeping or name in taken or marks_repeats(heading))


def _chosen(
    headings: Sequence[str], free: list[int], patterns: Sequence[str], where: str
) -> list[int]:
    """The columns of ``--response-columns``. A wildcard finds only those with no other use."""
    chosen: set[int] = set()
    for pattern in patterns:
        fitting = [n for n in free if fnmatch.fnmatchcase(headings[n], pattern)]
        if pattern in headings or not fitting:
            fitting = [headings.index(find_heading(pattern, headings, "--response-columns", where))]
        chosen.update(fitting)
    return sorted(chosen)
