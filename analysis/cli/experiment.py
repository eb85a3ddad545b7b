"""The command of any experiment."""

from __future__ import annotations

from collections.abc import Sequence

from ..registry import Entry
from ..report import contents, folders
from ..results.folder import Folder
from ..running.common_options import JobOptions
from ..running.context import Context
from ..running.jobs import Job
from ..running.options import Options
from ..studies import finishing
from ..studies.base import Study


def prepare(entry: Entry, chosen: Options, options: JobOptions) -> tuple[Folder, Sequence[Job]]:
    """A command's folder and jobs. ``chosen`` are the experiment's options. All are checked."""
    folder = folders.for_writing(options.out, options.overwrite)
    context = Context(folder, options, chosen.layers_asked())
    jobs = list(contents.experiment_of(entry.result).jobs(chosen, context))
    if options.controls or options.layer_controls:
        assert isinstance(jobs[0], Study)
        jobs.append(jobs[0].controls_job(options.controls, options.layer_controls))
    return Folder(options.out, options.overwrite, [job.name for job in jobs]), jobs


def run(entry: Entry, chosen: Options, options: JobOptions) -> None:
    folder, jobs = prepare(entry, chosen, options)
    if options.part is None:
        figures, stamp = not options.no_figures, not options.no_stamp
        finishing.complete(jobs, folder, figures, stamp, options.processes)
        return
    finishing.check(jobs, folder)
    computed = [finishing.run(job, folder, options.part) for job in jobs]
    if any(computed):
        print(f"Shard {options.shard} is done. Once all are: alexnet-np merge {folder.path}")
    else:
        print(f"Already done: {folder.file(jobs[0].name)}")
