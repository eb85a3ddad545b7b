"""The curvature study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "apc_r": Term(
        "Curvature model's fit (r)",
        "The correlation of the responses to the shapes with the best model of angular position"
        " and curvature (APC). Pure noise gives about 0.16.",
        main=True,
        jargon="APC r",
    ),
    "ti": Term(
        "Translation invariance",
        "How alike the unit's shape preferences are across positions, as a normalised covariance."
        " At 1 they are the same.",
        main=True,
        jargon="TI",
    ),
    "apc_cv_r": Term(
        "Curvature model's held-out fit (r)",
        "The correlation with the model's predictions for shapes that it was not fitted to. Pure"
        " noise gives about 0.",
    ),
    "mu_c": Term(
        "Best curvature",
        "The model's preferred curvature of the outline, from -0.5 (concave) to 1 (a sharp convex"
        " point).",
    ),
    "sd_c": Term("Width of curvature tuning", "The model's SD in curvature."),
    "mu_a_deg": Term(
        "Best place on the outline (degrees)",
        "Where the model prefers that curvature, about the shape's centre and anticlockwise from"
        " the right.",
    ),
    "sd_a_deg": Term(
        "Width of angular tuning (degrees)", "The model's SD in the place on the outline."
    ),
    "ti_positions": Term(
        "Positions counted for invariance",
        "Those around which the unit is driven for 32 pixels either way. Translation invariance"
        " needs three.",
    ),
    "kurtosis": Term(
        "Sparseness over shapes (kurtosis)",
        "The fourth central moment of the responses, over their variance squared. It is high if"
        " few shapes drive the unit.",
    ),
    "v4_kurtosis": Term(
        "As sparse as V4", "The kurtosis is within the range of V4's cells, 2.9 to 42."
    ),
    "shapes_answered": Term("Shapes answered", "How many of the 362 shapes change the response."),
}

SHARES = {
    "APC r over 0.5": Term(
        "Fit by the curvature model (r over 0.5)",
        "The responses to the shapes correlate above 0.5 with the best model of angular position"
        " and curvature.",
    ),
}
