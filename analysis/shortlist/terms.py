"""The shortlist's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "class": Term(
        "Class for the shortlist",
        "The unit's class of blur selectivity, from the boundary assay that the shortlist ran for"
        " itself.",
    ),
    "identified": Term(
        "Identified by the shortlist",
        "How often noisy responses to the shortlist give this unit its own class, when the unit"
        " is held out.",
    ),
}
