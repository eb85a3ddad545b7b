"""The commands that only show what folders hold."""

from __future__ import annotations

from typing import Any

from ..registry import Entry
from ..report import contents, folders, viewing
from ..results.opening import Results
from ..running.common_options import ViewerOptions
from .options import ReportOptions, ShowOptions


def _moved(options: ViewerOptions) -> dict[str, Any]:
    return {"weights": options.weights, "images": options.images, "stamp": not options.no_stamp}


def report(options: ReportOptions) -> None:
    page = viewing.write_report(
        options.folder, pictures=options.pictures, measures=options.measures, labels=options.labels,
        **_moved(options),
    )  # fmt: skip
    print(f"Report: {page}")


def show(options: ShowOptions) -> None:
    paths = viewing.show(options.folder, options.units, labels=options.labels, **_moved(options))
    print(*paths, sep="\n")


def run(entry: Entry, options: Any) -> None:
    """The command of an experiment that is a viewer."""
    if hasattr(options, "out"):
        results = Results(folders.for_writing(options.out), stamp=not options.no_stamp)
    else:
        results = folders.for_viewing(options.folder, **_moved(options))
    contents.experiment_of(entry.result).view(options, results)
