"""The run with no command: the routine experiments, the untrained control, and the report."""

from __future__ import annotations

import gc
import logging
from collections.abc import Sequence

import weights

from .. import registry
from ..report import page
from ..results import files
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner
from ..running.common_options import JobOptions
from ..running.experiment import Entry
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from ..running.rig import Rig, open_images
from . import experiment, folders
from .options import RoutineOptions


def _entries(routine: str) -> list[Entry]:
    return [entry for entry in registry.EXPERIMENTS if entry.experiment.routine == routine]


def _rig(folder: Folder, source: str | None = None) -> Rig:
    return Rig(folder, JobOptions(weights=source, no_figures=True))  # the report draws them


def _jobs(entries: Sequence[Entry], rig: Rig, options: RoutineOptions) -> list[Job]:
    jobs: list[Job] = []
    for entry in entries:
        given = {}
        if entry.experiment.routine == "with images":
            given = {"sources": options.images, **options.keywords()}
        jobs += entry.experiment.jobs(entry.module("options").CommandOptions(**given), rig)
    return jobs


def _study(entries: Sequence[Entry], rig: Rig, options: RoutineOptions) -> None:
    experiment.complete(_jobs(entries, rig, options), rig)


def run(options: RoutineOptions) -> None:
    """It holds one network at a time."""
    on_networks, once = _entries("each network"), _entries("once")
    on_images = _entries("with images") if options.images else []
    if options.images:
        open_images(options.images, options)  # refused now, even if the download then fails
    else:
        options.refuse([field.name for field in ReadingOptions.fields()], "without --images")
    replaced = [entry.result for entry in (*on_networks, *on_images, *once)]
    folder = folders.for_writing(options.out, options.overwrite, replaced)
    for job in _jobs(once, _rig(folder), options):  # any refusal comes before the work
        runner.is_done(job, folder)
    if options.weights != "untrained":
        files.check_folder(folder.control.path)
    missed = ""
    try:
        _study([*on_networks, *on_images], _rig(folder, options.weights), options)
    except weights.DownloadError as error:
        if options.weights:
            raise
        nor = "".join(f", nor the {entry.command}" for entry in on_images)
        missed = (
            f"The study on trained CaffeNet was NOT RUN{nor}: {error} (with make: make run"
            " WEIGHTS=FILE).\n"
        )
        log = logging.getLogger("alexnet_np")
        log.warning("%sGoing on with the untrained control and HMAX.\n", missed)
    gc.collect()
    if options.weights != "untrained":
        control = folders.for_writing(str(folder.control.path), options.overwrite, replaced)
        _study(on_networks, _rig(control, "untrained"), options)
        gc.collect()
    _study(once, _rig(folder), options)
    print(f"{missed}Report: {page.build(Results(folder))}")
