"""The grating study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "orientation_deg": Term(
        "Best orientation (degrees)",
        "Of a grating's stripes, anticlockwise from horizontal, from 0 to 180.",
        main=True,
    ),
    "frequency_cpp": Term(
        "Best frequency (cycles a pixel)",
        "The peak of the tuning to a grating's spatial frequency.",
        main=True,
    ),
    "circular_variance": Term(
        "Circular variance",
        "Of the tuning to orientation: 0 for a unit that answers only one orientation, and 1 for"
        " one that answers all alike.",
        jargon="circular variance",
    ),
    "orientation_bandwidth": Term(
        "Orientation bandwidth (degrees)",
        "Half the width of the tuning curve, at 0.707 of its peak.",
    ),
    "frequency_bandwidth_octaves": Term(
        "Frequency bandwidth (octaves)",
        "The whole width of the tuning to spatial frequency, at 0.707 of its peak.",
    ),
    "f1_f0": Term(
        "Phase modulation (F1/F0)",
        "The first harmonic of the response over a grating's phase, over its mean. Above 1 is"
        " like a simple cell, and below it like a complex one.",
        jargon="F1/F0",
    ),
    "f2_f0": Term(
        "Frequency doubling (F2/F0)",
        "The second harmonic of the response over a grating's phase, over its mean.",
        jargon="F2/F0",
    ),
    "suppression": Term(
        "Surround suppression",
        "The share of the peak response that is lost with the largest disc of grating.",
    ),
    "saturating_diameter": Term(
        "Saturating diameter (pixels)", "The smallest disc of grating that gives 95% of the peak."
    ),
    "summation_diameter": Term(
        "Summation diameter (pixels)",
        "The saturating diameter, only where surround suppression is over 0.1.",
    ),
    "c50": Term(
        "Half-response contrast (C50)",
        "The contrast that first gives half the peak response.",
        jargon="C50",
    ),
    "f0": Term(
        "Response to the best grating (F0)",
        "The mean over phase of the rectified response, less that to a blank.",
    ),
    "blank": Term("Response to a blank", "Before rectification."),
}
