"""The command of an experiment that only shows what a folder holds."""

from __future__ import annotations

from ..running.common_options import ViewerOptions
from ..running.experiment import Entry
from . import folders


def run(entry: Entry, options: ViewerOptions) -> None:
    entry.experiment.view(options, folders.for_viewing(options))
