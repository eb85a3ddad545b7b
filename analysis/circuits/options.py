"""The options of the ``circuit`` command."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from ..running.common_options import UnitOptions
from ..running.options import Option

#: The stimuli that a circuit can take, and the result that each comes from, in order of preference.
SOURCES = {"boundary": "boundary", "shapes": "blur", "photos": "scan"}


@dataclass(frozen=True, kw_only=True)
class CommandOptions(UnitOptions):
    stimuli: Annotated[
        str | None, Option("default: the first that DIR holds for the unit", choices=tuple(SOURCES))
    ] = None
