"""The robustness study's measures in plain words."""

from ..report.terms import Term

TERMS = {
    "always_lax": Term(
        "Always prefers mid blur (lax)",
        "The unit meets the lax criterion with the original shapes, and also when they are"
        " shifted by a pixel, made 10% smaller or larger, or reversed in polarity.",
    ),
    "always_strict": Term(
        "Always prefers mid blur (strict)",
        "The unit meets the strict criterion with the original shapes, and also when they are"
        " shifted by a pixel, made 10% smaller or larger, or reversed in polarity.",
    ),
}

SHARES = {name.replace("_", " "): term for name, term in TERMS.items()}
