"""The ``submit`` command."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Sequence

from alexnet_np.network import Network

from ..registry import Entry
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner
from ..running.common_options import JobOptions
from ..running.jobs import Job
from ..running.options import Options
from ..running.slurm import submissions, submitting
from ..running.slurm.batches import Settings
from ..studies import finishing
from . import experiment
from .options import SubmitOptions

_LEAST_GB = 2
_BESIDE_THE_NETWORK = 1 << 29  # bytes, for the images' names, the results and the merge


def _memory(net: Network | None, jobs: Sequence[Job], threads: int) -> str:
    """The memory that a shard needs, in the form that sbatch takes."""
    needed = 0
    for job in jobs:
        if net is not None:
            needed = max(needed, job.memory_needed(net, threads) + _BESIDE_THE_NETWORK)
    return f"{max(_LEAST_GB, math.ceil(needed / 2**30))}G"


def run(
    submit: SubmitOptions, sbatch: Sequence[str], entry: Entry, chosen: Options, options: JobOptions
) -> None:
    folder, name = Folder(options.out), entry.result
    sources = [os.path.abspath(source) for source in getattr(chosen, "sources", ())]
    frozen = submissions.frozen_path(folder, name)
    # Until the job is merged, its list stays frozen even if the folder of images changes.
    resumed = not options.overwrite and not folder.file(name).exists() and frozen.exists()
    if resumed and submissions.is_under_way(folder, name, sources):
        options = dataclasses.replace(options, frozen=str(frozen))
    folder, jobs = experiment.prepare(entry, chosen, options)  # fetches the weights, too
    net, images = finishing.network_of(jobs[0]), jobs[0].images
    finishing.check(jobs, folder)
    pending = [job for job in jobs if not runner.is_done(job, folder)]
    if not pending:
        for job in jobs:
            if submit.dry_run:
                print(f"Already done: {folder.file(job.name)}")
            else:
                results = Results(folder, net)
                finishing.finish(job.name, results, computed=False, asked=job.provenance)
        return
    for job in pending:
        runner.check_room(job, folder)

    def freeze() -> None:
        if images is not None:
            submissions.freeze(images, frozen)
            print(f"The job has {len(images):,} images.")

    # Every path is absolute, as the tasks run in a folder of their own.
    options = dataclasses.replace(options, out=str(folder.path))
    if net:
        source = net.model.source  # which holds its preprocessing and its lesion
        options = dataclasses.replace(options, weights=source, preprocessing=None, lesion=None)
    if images is not None:  # one source is enough for the log: the frozen list is what is read
        options = dataclasses.replace(options, frozen=str(frozen))
        chosen = type(chosen)(**vars(chosen) | {"sources": sources[:1]})
    command = [entry.command, *chosen.words(), *options.words()]
    asked = {name: value for name, value in vars(submit).items() if name != "shards"}
    memory = _memory(net, pending, options.threads or submit.cpus)
    asked |= {"no_figures": options.no_figures, "no_stamp": options.no_stamp}
    settings = Settings(**asked, options=sbatch, usual_mem=memory)
    for line in submitting.submit(
        folder, pending, command, submit.shards, settings, freeze, sources
    ):
        print(line, flush=True)
