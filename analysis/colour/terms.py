"""The colour study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "best_colour": Term(
        "Best colour", "The colours of shape and background that give the largest response."
    ),
    "colour_maximum": Term(
        "Largest response to a coloured shape", "Over all the colours, shapes and blurs."
    ),
    "grey_only_suppresses": Term(
        "Grey shapes only suppress",
        "No grey shape excites the unit by a tenth of the deepest suppression, relative to a"
        " blank field.",
    ),
    "responds_to_colour": Term(
        "Only colour excites",
        "Grey shapes only suppress the unit, and a coloured shape excites it by half of that"
        " suppression, to above 0.",
    ),
}
