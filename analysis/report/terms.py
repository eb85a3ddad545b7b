"""Stored names in plain words, as experiments declare them for the report."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Term(NamedTuple):
    """What the report calls a measure or a criterion.

    Attributes:
        heading: a few plain words, with any unit. They stand alone among other experiments'.
        meaning: a sentence or two, shown on request.
        main: whether its column comes among the first in the atlas.
        jargon: the short word for it in claims and captions, where it then carries its meaning.
    """

    heading: str
    meaning: str = ""
    main: bool = False
    jargon: str = ""


#: Terms by stored name, in the order of the atlas's columns.
Terms = Mapping[str, Term]
#: Every result of a twin has these.
_OF_TWINS = {
    "neuron": Term("Recorded neuron", "The neuron whose responses this twin predicts."),
    "held_out_r": Term(
        "Twin's held-out r",
        "How its predictions correlate with the responses to images that it was not fitted to.",
        main=True,
    ),
    "trusted": Term("Twin fits well enough", "If not, do not believe its results.", main=True),
}


def term_for(name: str, terms: Terms) -> Term:
    """The term for a name. A name that has no term stands for itself."""
    return terms.get(name) or _OF_TWINS.get(name) or Term(name.replace("_", " "), main=True)
