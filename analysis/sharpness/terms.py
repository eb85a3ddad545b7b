"""The measures of the check on photographs in plain words."""

from ..report.terms import Term

TERMS = {
    "photo_sharpness": Term(
        "Sharpness of best patches (octaves)",
        "That of the unit's most excitatory natural patches, less that of its most suppressive"
        " ones. Sharpness is the RMS difference between neighbouring pixels.",
    ),
    "photo_half_contrast": Term(
        "Sharpness contrast in best patches",
        "How much sharper one half of the most excitatory patches is than the other, against the"
        " most suppressive patches, in octaves.",
    ),
    "photo_sharp_side_deg": Term(
        "Sharp side in best patches (degrees)",
        "The direction of that sharper half, anticlockwise from the right.",
    ),
}
