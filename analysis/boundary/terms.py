"""The boundary assay's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "class": Term(
        "Class of blur selectivity",
        "The first that fits of: boundary (needs a sharp texture beside a blurred one), gradient"
        " (prefers blur, and a luminance ramp in one direction), blur region (prefers blur),"
        " sharp-preferring, and none.",
        main=True,
    ),
    "index": Term(
        "Boundary index (d')",
        "How far the best boundary between a sharp and a blurred texture beats both a wholly"
        " sharp and a wholly blurred field. d' is a difference in SDs across textures.",
        main=True,
    ),
    "sharp_side_deg": Term(
        "Sharp side (degrees)",
        "Where the unit prefers the sharp half of a boundary, anticlockwise from the right.",
    ),
    "effect": Term(
        "Boundary effect size",
        "The mean response to the best boundary less that to the best uniform texture, in SDs of"
        " the responses to naturalistic images.",
    ),
    "seam": Term(
        "Boundary over seam (d')",
        "The best boundary against the best seam between two sharp textures.",
    ),
    "polarity": Term(
        "Boundary over its opposite (d')",
        "The best boundary against the same one with its sharp and blurred sides swapped.",
    ),
    "blur_preference": Term(
        "Blurred over sharp texture (d')",
        "A wholly blurred texture against a wholly sharp one. Below 0, the unit prefers the sharp"
        " one.",
    ),
    "contrast_edge": Term(
        "Contrast edge over sharp (d')",
        "The best edge between high and low contrast, against a wholly sharp texture.",
    ),
    "luminance_edge": Term(
        "Response to a luminance edge",
        "That to the best step, less that to the best uniform texture, in SDs across uniform"
        " textures.",
    ),
    "gradient": Term(
        "Response to a luminance ramp",
        "That to the best ramp, less that to the best uniform texture, in SDs across uniform"
        " textures.",
    ),
    "gradient_tuning": Term(
        "Tuning to a ramp's direction",
        "The first harmonic over the direction of a luminance ramp, from peak to trough, in SDs"
        " across uniform textures.",
    ),
    "index_low": Term(
        "Boundary index, lower limit", "Of its 95% bootstrap interval over textures."
    ),
    "index_high": Term(
        "Boundary index, upper limit", "Of its 95% bootstrap interval over textures."
    ),
    "response_sd": Term("SD across textures", "The SD of the responses to uniform textures."),
    "natural_sd": Term("SD across images", "The SD of the responses to naturalistic images."),
}

SHARES = {
    "boundary": Term(
        "Boundary units",
        "They respond far more to a sharp texture beside a blurred one than to either alone, or"
        " to a seam between two sharp ones.",
    ),
    "boundary by index alone": Term(
        "Boundary units, by the index alone",
        "The rule of format 1: an index of 1, with no effect size and no seam.",
    ),
    "gradient": Term(
        "Gradient units",
        "They prefer blurred textures, and are tuned to the direction of a luminance ramp.",
    ),
    "blur region": Term(
        "Blur-region units",
        "The other units that prefer a blurred texture to a sharp one, by a d' of 1.",
    ),
    "sharp-preferring": Term(
        "Sharp-preferring units", "They prefer a sharp texture to a blurred one, by a d' of 1."
    ),
    "none": Term("Units in no class", "They meet none of the assay's rules."),
}
