"""The options of the scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..running.common_options import layers_option
from ..running.image_options import SourceOptions, resize_option
from ..running.options import Option, Options


@dataclass(frozen=True, kw_only=True)
class ScanOptions(Options):
    top: Annotated[int, Option("patches of each kind", least=1, most=200, metavar="K")] = 10
    resize: Annotated[str | None, resize_option(" (default: lab, or a twin's own)")] = None
    interior: Annotated[bool, Option("leave out patches that the image's edge clips")] = False


@dataclass(frozen=True, kw_only=True)
class CommandOptions(ScanOptions, SourceOptions):
    layers: Annotated[Sequence[str] | None, layers_option("conv1 to fc8")] = None
