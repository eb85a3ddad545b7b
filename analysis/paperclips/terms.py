"""The paperclip study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "rotation_range_deg": Term(
        "Range of rotation (degrees)",
        "The rotations in depth over which the unit's own paperclip beats the best distractor.",
        main=True,
    ),
    "size_range_octaves": Term(
        "Range of size (octaves)",
        "The sizes over which the unit's own paperclip beats the best distractor.",
        main=True,
    ),
    "position_range_deg": Term(
        "Range of position (degrees)",
        "The shifts over which the unit's own paperclip beats the best distractor, as the mean of"
        " horizontal and vertical.",
        main=True,
    ),
    "clutter": Term(
        "Recognised in clutter",
        "The share of the other 20 targets beside which the unit still recognises its own"
        " paperclip.",
    ),
    "scrambled": Term(
        "Recognised when scrambled",
        "The share of the four scramblings of its paperclip that the unit still recognises.",
    ),
}
