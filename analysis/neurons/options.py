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
        Option("an array's neurons, stimuli, trials and bins, such as NSTB", metavar="AXES"),
    ] = None
    recorded_variable: Annotated[
        str | None, Option("the array or sheet, in a file with several", metavar="NAME")
    ] = None
    neuron_columns: Annotated[
        Sequence[str] | None, Option("those that together identify a neuron", metavar="COLUMN")
    ] = None
    stimulus_column: Annotated[
        str | None, Option("the one that names or numbers the images", metavar="COLUMN")
    ] = None
    response_columns: Annotated[
        Sequence[str] | None,
        Option("the responses' column; in a wide table several, such as 'ch*'", metavar="COLUMN"),
    ] = None
    ignore_columns: Annotated[
        Sequence[str] | None,
        Option("those that tell no neurons, stimuli or time windows apart", metavar="COLUMN"),
    ] = None
    keep: Annotated[
        Sequence[str] | None,
        Option("the rows to use, such as area=V4 or depth=0..500", metavar="COLUMN=VALUE"),
    ] = None
    window: Annotated[
        Sequence[str] | None,
        Option("the time bins to average, such as time=70..170", metavar="COLUMN=VALUE"),
    ] = None
    baseline: Annotated[
        Sequence[str] | None,
        Option("the time bins to subtract on each trial, as for --window", metavar="COLUMN=VALUE"),
    ] = None
    split_by: Annotated[
        str | None,
        Option("also measure the population for each value, such as each area", metavar="COLUMN"),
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
    image_degrees: Annotated[
        float | None,
        Option("the images' width on the screen, for fields in degrees", 0.01, metavar="WIDTH"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions(PlacementOptions, MatchingOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class _InputOptions(Options):
    recordings: Annotated[
        str,
        Option(
            "a table (.csv, .csv.gz, .xlsx), an array (.npy, .npz, .mat, HDF5) or a labelled .nc",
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
