"""The scan's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "maximum": Term(
        "Largest response to an image", "Over all the scanned images and positions.", main=True
    ),
    "minimum": Term(
        "Lowest response to an image",
        "Over all the scanned images and positions. Below 0 is suppression, which a rectifier"
        " would hide.",
    ),
}
