"""The blur study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "b_max": Term(
        "Best blur (pixels)",
        "The blur, as a Gaussian's SD, at which the unit gives its largest response to any of the"
        " shapes. 0 is sharp, and 32 is the most blurred.",
        main=True,
        jargon="b_max",
    ),
    "lax": Term(
        "Prefers mid blur (lax)",
        "The best blur is intermediate, and the mean response there exceeds the mean responses to"
        " the sharp and to the most blurred shapes.",
        main=True,
        jargon="lax",
    ),
    "strict": Term(
        "Prefers mid blur (strict)",
        "The best blur is intermediate, and the mean response there exceeds every response to a"
        " sharp or a most blurred shape.",
        main=True,
        jargon="strict",
    ),
    "above_sharp": Term(
        "Peak above sharp",
        "The mean response to the shapes at the best blur, less that to the sharp shapes.",
        main=True,
    ),
    "above_blurriest": Term(
        "Peak above most blurred",
        "The mean response to the shapes at the best blur, less that to the most blurred shapes.",
    ),
    "shape_maximum": Term("Largest response to a shape", "Over all 362 shapes and every blur."),
    "dynamic_range": Term(
        "Dynamic range",
        "The largest less the least response to the 362 shapes, at the blur where that is widest.",
    ),
    "b_range": Term(
        "Blur of the widest range (pixels)",
        "The blur at which the responses to the shapes span the widest range.",
    ),
}
