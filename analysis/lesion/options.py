"""The options of the lesion study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..running.common_options import ClassOptions, layers_option
from ..running.image_options import ReadingOptions, SourceOptions, resize_option
from ..running.options import Option


@dataclass(frozen=True, kw_only=True)
class LesionOptions(ReadingOptions):
    hold: Annotated[
        str, Option("what the units give: 0, or their mean", choices=("zero", "mean"))
    ] = "zero"
    random: Annotated[
        int, Option("matched random lesions, to compare with", least=1, most=999, metavar="N")
    ] = 39
    seed: Annotated[int, Option("of the random lesions", least=0, most=2**32, metavar="N")] = 0
    resize: Annotated[str | None, resize_option(" (default: the network's own)")] = None


@dataclass(frozen=True, kw_only=True)
class CommandOptions(ClassOptions, LesionOptions, SourceOptions):
    units: Annotated[
        Sequence[str],
        Option(
            "such as conv2:6,58-60; or from DIR's results, such as conv2:strict, conv2:strict@31"
            " for one size, or conv2:boundary"
        ),
    ]
    select_from: Annotated[
        str | None,
        Option("the results to select from (default: --out)", metavar="DIR", is_path=True),
    ] = None
    classes: Annotated[
        str | None,
        Option("a table of file,class, with classes from 0", metavar="FILE", is_path=True),
    ] = None
    layers: Annotated[Sequence[str] | None, layers_option("the main ones above the lesion")] = None
