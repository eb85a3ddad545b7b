"""The synthesised stimuli's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "response": Term(
        "Response to its synthesised stimulus",
        "The unit's signed response to the picture that was made to excite it, or to suppress it.",
    ),
    "frequency_cpp": Term(
        "Synthesised frequency (cycles a pixel)",
        "The mean spatial frequency of the synthesised stimulus, weighted by power.",
    ),
    "colour_share": Term(
        "Synthesised colour share",
        "The share of the synthesised stimulus's power that lies in differences between red,"
        " green and blue.",
    ),
}
