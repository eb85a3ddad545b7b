"""The paper's example units, and its Figures 2 and 6, with the panels that a folder can give."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..report.figures import Plate
from ..results.opening import Results
from ..results.provenance import is_trained_caffenet, provenance_of
from .claims import has_examples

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

    def old_name(self, letters: str) -> str:
        """Release 0.1 drew the curves and the patches as two figures."""
        return f"blur-figure-{self.number}{letters.lower()}"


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


def _span(letters: str) -> str:
    return f"{letters[0]}-{letters[-1]}"


def _whose(result: xr.Dataset) -> str:
    if is_trained_caffenet(result):
        return ""
    return " These are other weights, so the units share only numbers with the paper's."


def _of_curves(example: Example) -> str:
    return (
        f"{_span(example.curves)}: bars span the responses to the 362 shapes at each blur, and the"
        " line joins their means."
    )


def _of_patches(example: Example, scan: xr.Dataset) -> str:
    return (
        f"{_span(example.patches)}: the most excitatory and most suppressive patches in"
        f" {provenance_of(scan).about['images_read']:,} images, with their deconv pictures. Grey"
        " lies beyond the image."
    )


def with_curves(example: Example, study: xr.Dataset, results: Results) -> Iterator[Plate]:
    """The blur study's figure: its curves, above the patches if the folder has a scan."""
    from . import figures

    if not has_examples(study):
        return
    curves = Plate(
        f"blur-figure-{example.number}",
        f"Figure {example.number}. {example.title}",
        f"{_of_curves(example)} Panels {_span(example.patches)} need a scan.{_whose(study)}",
        ["blur"],
        functools.partial(figures.example_units, study, example.units),
        replaces=[example.old_name(example.curves)],
    )
    scan = results.get("scan")
    if scan is None or not has_examples(scan):
        yield curves
        return
    from ..scan.figures import tuning_and_patches
    from ..scan.patches import Illustrator

    illustrator = results.shared(Illustrator.of)
    yield dataclasses.replace(
        curves,
        caption=f"{_of_curves(example)} {_of_patches(example, scan)}{_whose(study)}",
        sources=["blur", "scan"],
        draw=functools.partial(
            tuning_and_patches, study, illustrator, example.units, ranks=example.ranks
        ),
        replaces=[*curves.replaces, example.old_name(example.patches)],
        fallback=curves,
    )


def without_curves(example: Example, scan: xr.Dataset, results: Results) -> Iterator[Plate]:
    """The scan's figure: the patches alone, where no blur study draws them."""
    from ..scan.figures import example_patches
    from ..scan.patches import Illustrator

    study = results.get("blur")
    if has_examples(scan) and (study is None or not has_examples(study)):
        draw = functools.partial(example_patches, results.shared(Illustrator.of), example.units)
        yield Plate(
            f"blur-figure-{example.number}",
            f"Figure {example.number}. {example.title}",
            f"{_of_patches(example, scan)} Panels {_span(example.curves)} need the blur study."
            f"{_whose(scan)}",
            ["scan"],
            functools.partial(draw, ranks=example.ranks, first_letter=example.patches[0]),
            replaces=[example.old_name(example.patches)],
        )
