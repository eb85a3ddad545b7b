"""The lesion study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "change": Term(
        "Change under the lesion (SD)",
        "The RMS of the lesioned response less the intact one, over images and positions, in SDs"
        " of the intact response.",
        main=True,
    ),
    "change_random": Term(
        "Change under random lesions (SD)",
        "Its mean over random lesions of the same size, matched for activity.",
    ),
    "change_p": Term(
        "Lesion against random ones (p)",
        "The one-sided rank of this lesion's change among those of the random lesions.",
    ),
}
