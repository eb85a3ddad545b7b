"""The names of the blocks in shards of format 2, which stored only their order.

The numbers here describe that format. They stay as they are when an experiment changes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from stimuli.bars import bar_set
from stimuli.gratings import grating_set

from .responses import Name

_BLURS = 0, 1, 2, 4, 8, 16, 32
_CHANGES = (
    "a pixel up and left", "a pixel down and right", "10% smaller", "10% larger",
    "reversed polarity",
)  # fmt: skip
#: A set's name, its number of parts, and its number of groups of layers.
_Set = tuple[Name, int, int]


def format_2_blocks(
    job: str, settings: dict[str, Any], notes: dict[str, Any]
) -> list[tuple[Name, int, int]]:
    """The name, part and group of each block of a job, in order."""
    return [
        (name, part, group)
        for name, parts, groups in _sets(job, settings, notes)
        for part, group in itertools.product(range(parts), range(groups))
    ]


def _sets(job: str, settings: dict[str, Any], notes: dict[str, Any]) -> Iterator[_Set]:
    if job in ("blur", "colour"):
        factors = [settings[name] for name in ("colours", "sizes") if name in settings]
        for name in itertools.product(*factors, _BLURS):
            yield name, 4, notes["groups"]
    elif job == "robustness":
        for variant, blur in itertools.product(["original", *_CHANGES], _BLURS):
            yield (
                (variant, blur),
                4,
                notes["others" if variant in _CHANGES else "original"]["groups"],
            )
    elif job == "modulation":
        for name in itertools.product(settings["sizes"], range(9)):
            yield name, 1, notes["groups"]
    elif job == "boundary":
        yield from _assay(settings)
    elif job == "shortlist":
        for number, assay in enumerate(notes["assays"]):
            design = assay["provenance"]["settings"]
            yield from (((number, name), parts, 1) for name, parts, _ in _assay(design))
            yield from (((number, (layer, "shapes")), 14, 1) for layer in design["fields"])
    elif job == "hmax":
        for name in itertools.product(range(settings["sets"]), notes["models"]):
            yield name, 1, 1
    elif job == "fields":
        design = {name: settings[name] for name in ("lengths", "widths", "orientations")}
        for layer, field in settings["fields"].items():
            yield (layer, "grounds"), 1, 1
            yield (layer, "bars"), math.ceil(len(bar_set(field, **design, frame=field)) / 192), 1
            yield (layer, "gradients"), math.ceil(notes["layers"][layer]["units"] / 8), 1
    elif job == "gratings":
        for layer, field in settings["fields"].items():
            in_one_disc = len(grating_set(field, diameters=[field], frame=field))
            yield (layer, "blank"), 1, 1
            yield (layer, "full"), math.ceil(len(grating_set(field, frame=field)) / 192), 1
            yield (layer, "faint"), math.ceil(2 * 5 * in_one_disc / 192), 1
    elif job == "curvature":
        yield from ((("shapes", group), 16, 1) for group in range(len(notes["units"])))
    elif job == "paperclips":
        for name in itertools.product(settings["fields"], settings["seeds"]):
            yield name, 16, 1


def _assay(settings: dict[str, Any]) -> Iterator[_Set]:
    yield "natural", 32, 1
    yield from (((layer, "textures"), settings["textures"], 1) for layer in settings["fields"])
