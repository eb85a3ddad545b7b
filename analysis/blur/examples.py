"""The paper's example units, and its Figures 2 and 6. A scan adds their patches."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..results.provenance import is_trained_caffenet

if TYPE_CHECKING:
    import xarray as xr


class Example(NamedTuple):
    """One figure: the letters of its curves and of its patches, its units, and patches in a row."""

    number: int
    title: str
    curves: str
    patches: str
    units: tuple[int, ...]
    ranks: int

    @property
    def name(self) -> str:
        return f"blur-figure-{self.number}"

    @property
    def heading(self) -> str:
        return f"Figure {self.number}. {self.title}"


EXAMPLES = FIGURE_2, FIGURE_6 = (
    Example(2, "Three kinds of response to blur", "ABC", "DEF", (118, 19, 164), 4),
    Example(6, "Boundary units that the shapes miss", "AB", "CD", (115, 203), 5),
)
#: The units that the paper's text discusses with Figure 5.
DISCUSSED = {
    "conv2": (118, 58, 6, 77, 41, 27, 103, 80, 99),
    "conv3": (159, 52, 302, 48),
    "conv4": (177, 162),
    "conv5": (26, 99, 39),
}


def has_papers_units(study: xr.Dataset) -> bool:
    """Whether its Figure 5 is the paper's: the same network, and shapes of the same size."""
    return is_trained_caffenet(study) and int(study["size"][0]) == 31


def span(letters: str) -> str:
    return f"{letters[0]}-{letters[-1]}"


def other_weights_caveat(result: xr.Dataset) -> str:
    if is_trained_caffenet(result):
        return ""
    return " These are other weights, so the units share only numbers with the paper's."


def curves_caption(example: Example) -> str:
    return (
        f"{span(example.curves)}: bars span the responses to the 362 shapes at each blur, and the"
        " line joins their means."
    )
