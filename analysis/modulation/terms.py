"""The modulation study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "blur_tuning": Term(
        "Kind of blur tuning",
        "As V4's cells were classed. A peak has a modulation index of 0 or more, and a trough"
        " less. Either is intermediate if the blur of largest effect is 0.1 to 0.32, and high-blur"
        " above that.",
        main=True,
    ),
    "modulation_index": Term(
        "Blur modulation index",
        "The integral over blur of the change in the response to the preferred shapes. Above 0,"
        " blur raises the response.",
    ),
    "extremal_beta": Term(
        "Blur of largest effect",
        "The blur factor at which the response to the preferred shapes is farthest from the sharp"
        " one. A blur factor is the Gaussian's SD over the large circle's radius.",
    ),
    "joint_wins": Term(
        "Blur improves the shape model",
        "A model of shape and blur together predicts held-out shapes better than one of shape"
        " alone. That holds for most random filters too.",
    ),
    "beta_peak": Term(
        "Fitted best blur factor",
        "The centre of the blur tuning in the model of shape and blur together.",
    ),
    "beta_sd": Term(
        "Fitted width of blur tuning",
        "In the model of shape and blur together, on a log scale of blur.",
    ),
    "shape_error": Term(
        "Error of the shape model",
        "The root mean square error over held-out shapes, of the model of shape alone.",
    ),
    "joint_error": Term(
        "Error of the shape and blur model",
        "The root mean square error over held-out shapes, of the model of both together.",
    ),
}

SHARES = {
    "intermediate peak": Term(
        "Peak at mid blur, by V4's rule",
        "Blur raises the response to the preferred shapes, and most of all at a blur factor of"
        " 0.1 to 0.32.",
    ),
}
