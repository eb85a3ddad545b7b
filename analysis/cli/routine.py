"""The run with no command: the routine experiments, controls, a deep network, and the report."""

from __future__ import annotations

import gc
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import weights
from alexnet_np.network import Network
from stimuli import ImageSet

from .. import registry
from ..report import contents, folders, page
from ..results import files
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner
from ..running.arguments import chosen_images, convolutional_layers, later_convolutions
from ..running.common_options import JobOptions
from ..running.context import Context
from ..running.image_options import ReadingOptions
from ..running.jobs import Job
from ..studies import finishing
from ..studies.base import Study
from .options import RoutineOptions

# What is run, by the names of the results: usually, and in addition with --all.
_ON_EVERY_NETWORK = ["blur", "boundary"], ["modulation", "fields", "gratings", "curvature"]
_ON_THE_CHOSEN_NETWORK = ["robustness"], ["synthesis", "shortlist"]
_ON_HMAX = ["hmax"], ["paperclips"]
#: It comes from the hub, so that a user who cannot reach Caffe's host still gets a trained result.
_DEEP = "resnet18"
#: The convolutions of the untrained control, which is CaffeNet.
_CONTROLLED = {"conv1", "conv2", "conv3", "conv4", "conv5"}
#: The fewest controls that can give p < 0.05.
_SEEDS = 20
#: A layer with no more weights than these gets more controls of its own, as they take seconds.
_LAYER_SEEDS, _FEW_WEIGHTS = 200, 400_000
log = logging.getLogger("alexnet_np")


def _jobs(names: Sequence[str], context: Context, **options: Any) -> list[Job]:
    """The jobs of some experiments' commands, with their default options or these."""
    jobs: list[Job] = []
    for name in names:
        chosen = registry.find(name).module("options").CommandOptions(**options)
        jobs += contents.experiment_of(name).jobs(chosen, context)
    return jobs


def _study(names: Sequence[str], folder: Folder, source: str | None = None) -> None:
    jobs = _jobs(names, Context(folder, JobOptions(weights=source)))
    finishing.complete(jobs, folder, figures=False)  # the report draws them


def _layer_seeds(net: Network) -> dict[str, int]:
    sizes = {x.name: sum(array.size for array in x.arrays()) for x in net.model.layers}
    layers = later_convolutions(net)
    return {x: _LAYER_SEEDS if sizes[x] <= _FEW_WEIGHTS else _SEEDS for x in layers}


def _study_chosen(
    names: Sequence[str], folder: Folder, options: RoutineOptions, images: ImageSet | None
) -> bool:
    """Study the chosen network. Returns whether it is an AlexNet, as the untrained control is."""
    network = {name: getattr(options, name) for name in ("weights", "preprocessing", "lesion")}
    context = Context(folder, JobOptions(**network))
    net, seeds = context.network, options.controls
    is_alexnet = set(convolutional_layers(net)) <= _CONTROLLED and not net.model.readout
    jobs = _jobs(["blur"], context, colours=options.all)
    jobs += _jobs([name for name in names if name != "blur"], context)
    if images is not None:
        scan: Any = contents.experiment_of("scan").job
        jobs.append(scan(net, images))
    layer_seeds: int | dict[str, int] | None = options.layer_controls
    if seeds is None:  # for a deep network they would take an hour
        is_users = folder.file("blur-controls").exists() and not options.overwrite
        seeds = _SEEDS if is_alexnet and options.weights != "untrained" and not is_users else 0
        if seeds and layer_seeds is None:
            layer_seeds = _layer_seeds(net)
    if seeds or layer_seeds:
        (small,) = _jobs(["blur"], context, sizes=[31], layers=later_convolutions(net))
        assert isinstance(small, Study)
        jobs.append(small.controls_job(seeds, layer_seeds))
    replaced = {*folder.replaced, *(job.name for job in jobs)}
    finishing.complete(jobs, Folder(folder.path, options.overwrite, replaced), figures=False)
    return is_alexnet


def _replicate(folder: Folder, options: RoutineOptions) -> None:
    deep = folders.for_writing(folder.path / _DEEP, options.overwrite, ["blur"])
    _study(["blur"], deep, _DEEP)
    gc.collect()
    page.build(Results(deep, stamp=not options.no_stamp))


def _compare(folder: Folder, options: RoutineOptions) -> Iterator[str]:
    """Run ``compare`` on the networks that were studied. Yields the reason if it is refused."""
    homes = folder.path, folder.control.path, folder.path / _DEEP
    studied = [str(home) for home in homes if "blur" in Folder(home, checked=False).held()]
    if len(studied) < 2:
        return
    kind = registry.find("compare").module("options").CommandOptions
    chosen = kind(folders=studied, out=options.out, overwrite=options.overwrite, no_figures=True)
    try:
        contents.experiment_of("compare").view(chosen, Results(folder))
    except Refusal as error:
        yield f"`compare` was NOT RUN: {error}"


def run(options: RoutineOptions) -> None:
    """Run the routine experiments, with one network in memory at a time."""
    on_networks, on_chosen, on_hmax = (
        [*usual, *(more if options.all else ())]
        for usual, more in (_ON_EVERY_NETWORK, _ON_THE_CHOSEN_NETWORK, _ON_HMAX)
    )
    # Bad images are refused now, even if the download then fails.
    images = chosen_images(options.images, options) if options.images else None
    if images is None:
        options.refuse([field.name for field in ReadingOptions.fields()], "without --images")
    replaced = [*on_networks, *on_chosen, *on_hmax, *(["scan"] if options.images else [])]
    folder = folders.for_writing(options.out, options.overwrite, replaced)
    for job in _jobs(on_hmax, Context(folder, JobOptions())):  # any refusal comes before the work
        runner.is_done(job, folder)
    if options.weights != "untrained":
        files.check_folder(folder.control.path)
    missed, has_control = [], options.weights != "untrained"
    try:
        if not _study_chosen([*on_networks, *on_chosen], folder, options, images):
            has_control = False
            missed.append("The untrained control was NOT RUN: it is an AlexNet, and this is not.")
    except weights.DownloadError as error:
        if options.weights:
            raise
        nor = ", nor the scan" if options.images else ""
        missed.append(
            f"The study on trained CaffeNet was NOT RUN{nor}: {error} (with make: make run"
            " WEIGHTS=FILE)."
        )
        log.warning("%s\nGoing on with the rest.\n", missed[-1])
    gc.collect()
    if has_control:
        control = folders.for_writing(folder.control.path, options.overwrite, replaced)
        _study(on_networks, control, "untrained")
        gc.collect()
    _study(on_hmax, folder)
    try:
        if options.weights not in ("untrained", _DEEP):
            _replicate(folder, options)
    except weights.DownloadError as error:
        missed.append(f"The study on trained ResNet-18 was NOT RUN: {error}.")
    missed += _compare(folder, options)
    report = page.build(Results(folder, stamp=not options.no_stamp))
    print(*missed, f"Report: {report}", sep="\n")
