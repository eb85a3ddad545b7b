"""The run with no command: the routine experiments, controls, a deep network, and the report."""

from __future__ import annotations

import dataclasses
import gc
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import weights
from stimuli import ImageSet

from .. import registry
from ..report import folders, page
from ..results import files
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner
from ..running.common_options import JobOptions
from ..running.experiment import Entry, Routine
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from ..running.rig import Rig, convolutional_layers, open_images
from . import experiment
from .options import RoutineOptions

#: It comes from the hub, so that a user who cannot reach Caffe's host still gets a trained result.
_DEEP = "resnet18"
#: The convolutions of the untrained control, which is CaffeNet.
_CONTROLLED = {"conv1", "conv2", "conv3", "conv4", "conv5"}
#: The fewest controls that can give p < 0.05.
_SEEDS = 20
log = logging.getLogger("alexnet_np")


def _entries(routine: Routine, options: RoutineOptions) -> list[Entry]:
    usual = (entry for entry in registry.EXPERIMENTS if entry.experiment.routine == routine)
    return [entry for entry in usual if options.all or not entry.experiment.needs_all]


def _replicated() -> list[Entry]:
    return [entry for entry in registry.EXPERIMENTS if entry.experiment.replicates]


def _rig(folder: Folder, source: str | None = None, **network: Any) -> Rig:
    options = JobOptions(weights=source, **network, no_figures=True)
    return Rig(folder, options)  # the report draws the figures


@dataclasses.dataclass
class _RigWithImages(Rig):
    """Its images are open already: to list a large folder again could take minutes."""

    opened: ImageSet | None = None

    def images(self, sources: Sequence[str], reading: ReadingOptions) -> ImageSet:
        assert self.opened is not None
        return self.opened


def _jobs(
    entries: Sequence[Entry], rig: Rig, options: RoutineOptions, in_full: bool = False
) -> list[Job]:
    jobs: list[Job] = []
    for entry in entries:
        given = dict(entry.experiment.options_for_all) if in_full else {}
        if entry.experiment.routine == "with images":
            given = {"sources": options.images, **options.keywords()}
        jobs += entry.experiment.jobs(entry.module("options").CommandOptions(**given), rig)
    return jobs


def _study(entries: Sequence[Entry], rig: Rig, options: RoutineOptions) -> None:
    experiment.complete(_jobs(entries, rig, options), rig)


def _study_chosen(
    entries: Sequence[Entry], folder: Folder, options: RoutineOptions, images: ImageSet | None
) -> bool:
    """Returns whether the network is an AlexNet, as the untrained control is."""
    rig = _rig(folder, options.weights, preprocessing=options.preprocessing, lesion=options.lesion)
    rig = _RigWithImages(folder, rig.options, opened=images)
    is_alexnet = set(convolutional_layers(rig.network)) <= _CONTROLLED
    jobs, seeds = _jobs(entries, rig, options, in_full=options.all), options.controls
    if seeds is None:  # for a deep network they would take an hour
        seeds = _SEEDS if is_alexnet and options.weights != "untrained" else 0
    for entry in entries:
        own = entry.experiment.routine_controls(rig)
        is_users = options.controls is None and folder.file(entry.controls.result).exists()
        if seeds and own and (options.overwrite or not is_users):
            jobs.append(experiment.controls_job(entry, own, rig, seeds))
    replaced = {*folder.replaced, *(job.name for job in jobs)}
    rig.folder = Folder(folder.path, options.overwrite, replaced)
    experiment.complete(jobs, rig)
    return is_alexnet


def _compare(folder: Folder, options: RoutineOptions) -> Iterator[str]:
    """Yields why something was not run."""
    homes = folder.path, folder.control.path, folder.path / _DEEP
    replicated = [entry.result for entry in _replicated()]
    studied = [
        str(home) for home in homes if set(Folder(home, checked=False).held()) & {*replicated}
    ]
    if len(studied) < 2:
        return
    for entry in _entries("across networks", options):
        own = entry.module("options").CommandOptions(
            folders=studied, out=options.out, overwrite=options.overwrite, no_figures=True
        )
        try:
            entry.experiment.view(own, Results(folder))
        except Refusal as error:
            yield f"`{entry.command}` was NOT RUN: {error}"


def _replicate(folder: Folder, options: RoutineOptions) -> None:
    entries = _replicated()
    replaced = [entry.result for entry in entries]
    own = folders.for_writing(str(folder.path / _DEEP), options.overwrite, replaced)
    _study(entries, _rig(own, _DEEP), options)
    gc.collect()
    page.build(Results(own, stamp=not options.no_stamp))


def run(options: RoutineOptions) -> None:
    """It holds one network at a time."""
    on_networks, once = _entries("each network", options), _entries("once", options)
    on_chosen = [*on_networks, *_entries("the network", options)]
    on_images = _entries("with images", options) if options.images else []
    # Bad ones are refused now, even if the download then fails.
    images = open_images(options.images, options) if options.images else None
    if images is None:
        options.refuse([field.name for field in ReadingOptions.fields()], "without --images")
    replaced = [entry.result for entry in (*on_chosen, *on_images, *once)]
    folder = folders.for_writing(options.out, options.overwrite, replaced)
    for job in _jobs(once, _rig(folder), options):  # any refusal comes before the work
        runner.is_done(job, folder)
    if options.weights != "untrained":
        files.check_folder(folder.control.path)
    missed, has_control = [], options.weights != "untrained"
    try:
        if not _study_chosen([*on_chosen, *on_images], folder, options, images):
            has_control = False
            missed.append("The untrained control was NOT RUN: it is an AlexNet, and this is not.")
    except weights.DownloadError as error:
        if options.weights:
            raise
        nor = "".join(f", nor the {entry.command}" for entry in on_images)
        missed.append(
            f"The study on trained CaffeNet was NOT RUN{nor}: {error} (with make: make run"
            " WEIGHTS=FILE)."
        )
        log.warning("%s\nGoing on with the rest.\n", missed[-1])
    gc.collect()
    if has_control:
        control = folders.for_writing(str(folder.control.path), options.overwrite, replaced)
        _study(on_networks, _rig(control, "untrained"), options)
        gc.collect()
    _study(once, _rig(folder), options)
    try:
        if options.weights not in ("untrained", _DEEP):
            _replicate(folder, options)
    except weights.DownloadError as error:
        missed.append(f"The study on trained ResNet-18 was NOT RUN: {error}.")
    missed += _compare(folder, options)
    report = page.build(Results(folder, stamp=not options.no_stamp))
    print(*missed, f"Report: {report}", sep="\n")
