"""Field mapping's measures in plain words."""

from ..report.terms import Term

_MAPS = {
    "excitatory": "the map of the bars that excite the unit",
    "suppressive": "the map of the bars that suppress the unit",
    "gradient": "the map of the unit's gradient on white noise",
}


def _of_fit(kind: str) -> dict[str, Term]:
    field, fit = f"{kind.capitalize()} field", f"a Gaussian fitted to {_MAPS[kind]}"
    return {
        f"{kind}_sd": Term(
            f"{field}'s SD (pixels)",
            f"The geometric mean of the two SDs of {fit}. A poor fit gives none.",
            main=kind == "excitatory",
        ),
        f"{kind}_explained": Term(
            f"{field}'s fit", f"The share of the variance that is explained by {fit}."
        ),
        f"{kind}_x": Term(f"{field}'s x (pixels)", f"The centre of {fit}, right of the field's."),
        f"{kind}_y": Term(f"{field}'s y (pixels)", f"The centre of {fit}, above the field's."),
    }


TERMS = {
    "largest_rise": Term("Largest rise to a bar", "The most that any bar raises the response."),
    "largest_fall": Term("Largest fall to a bar", "The most that any bar lowers the response."),
    **{name: term for kind in _MAPS for name, term in _of_fit(kind).items()},
    "bars_gradient_r": Term(
        "Bar map against gradient map (r)",
        "The correlation of the field that excitatory bars map with the one that gradients map.",
    ),
}
