"""The options of the ``compare`` command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..running.common_options import FigureOptions, OutOptions
from ..running.options import Option


@dataclass(frozen=True, kw_only=True)
class CommandOptions(FigureOptions, OutOptions):
    folders: Annotated[
        Sequence[str],
        Option(
            "each network's results of blur, boundary or neurons", metavar="DIR", positional=True
        ),
    ]
