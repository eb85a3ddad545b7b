"""The options of a comparison with recorded neurons."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..recording.options import ModelOptions, PlacementOptions
from ..running.options import Option, Options

#: As ``--stimuli``, this word always means the built-in shapes. A folder is ``./shapes``.
BUILT_IN = "shapes"


@dataclass(frozen=True, kw_only=True)
class MatchingOptions(Options):
    recorded_axes: Annotated[
        str | None,
        Option("a recorded array's neurons, stimuli and trials, such as NST", metavar="AXES"),
    ] = None
    recorded_variable: Annotated[
        str | None, Option("the recorded array, in a file with several", metavar="NAME")
    ] = None
    blurs: Annotated[
        Sequence[float] | None,
        Option("of the shapes in an array, in pixels (default: 0 1 2 4 8 16 32)", 0, metavar="SD"),
    ] = None
    group: Annotated[
        Sequence[str] | None,
        Option(
            "stimuli that agree in these labels share a fold (default: shape rotation)",
            metavar="LABEL",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(PlacementOptions, MatchingOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class _InputOptions(Options):
    recordings: Annotated[
        str,
        Option(
            "a table of trials, a wide table, a .npy or .mat array, or a labelled .nc",
            metavar="RECORDINGS",
            positional=True,
            is_path=True,
        ),
    ]
    sources: Annotated[
        Sequence[str],
        Option(
            f"{BUILT_IN}, or your images as `record` takes them",
            flag="stimuli",
            metavar="IMAGES",
            is_path=True,
        ),
    ]


@dataclass(frozen=True, kw_only=True)
class CommandOptions(ModelOptions, ComparisonOptions, _InputOptions):
    @property
    def is_built_in(self) -> bool:
        return list(self.sources) == [BUILT_IN]

    def words(self) -> list[str]:
        if not self.is_built_in:
            return super().words()
        # A folder of that name here must not turn the word into a path.
        words = dataclasses.replace(self, sources=[""]).words()
        words[words.index("--stimuli") + 1] = BUILT_IN
        return words
