"""The command of an experiment that only shows what folders hold."""

from __future__ import annotations

from ..report import folders
from ..results.opening import Results
from ..running.common_options import OutOptions, StampOptions, ViewerOptions
from ..running.experiment import Entry


def run(entry: Entry, options: ViewerOptions | OutOptions) -> None:
    if isinstance(options, OutOptions):
        no_stamp = isinstance(options, StampOptions) and options.no_stamp
        results = Results(folders.for_writing(options.out), stamp=not no_stamp)
    else:
        results = folders.for_viewing(options)
    entry.experiment.view(options, results)
