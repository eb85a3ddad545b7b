"""The command of any experiment: run its jobs, then write their tables, summaries and figures."""

from __future__ import annotations

from collections.abc import Sequence

from alexnet_np.kernels.errors import InputError

from .. import registry
from ..report import claims, contents, figures, folders
from ..results.errors import refusal, replaced_meanwhile
from ..results.folder import Folder
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..running import controls, runner
from ..running.common_options import JobOptions
from ..running.experiment import Entry
from ..running.jobs import Job
from ..running.options import Options
from ..running.rig import Rig


def prepare(entry: Entry, own: Options, options: JobOptions) -> tuple[Rig, Sequence[Job]]:
    """A command's jobs, with every option checked."""
    rig = Rig(folders.for_writing(options.out, options.overwrite), options, own.layers_asked())
    jobs = list(entry.experiment.jobs(own, rig))
    if options.controls:
        jobs.append(controls_job(entry, own, rig, options.controls))
    rig.folder = Folder(options.out, options.overwrite, [job.name for job in jobs])
    return rig, jobs


def controls_job(entry: Entry, own: Options, rig: Rig, seeds: int) -> Job:
    if not entry.experiment.has_controls:
        raise InputError(f"--controls does not apply to `{entry.command}`")
    return controls.job_class(entry.experiment)(own, rig, seeds)


def check(jobs: Sequence[Job], folder: Folder) -> None:
    """Any refusal comes before the work. The first job makes its own checks as it starts."""
    for job in jobs[1:]:
        runner.is_done(job, folder, check_inputs=False)
    for job in jobs:
        for table in registry.find(job.name).experiment.tables(job.provenance):
            if folder.is_foreign(table) and not folder.overwrite:
                folder.provenance(job.name)  # an edited result would be the better reason
                raise refusal(f"{folder.path / table} is in the way, and is not our table")


def finish(name: str, results: Results, computed: bool, asked: Provenance | None = None) -> None:
    """Once a result is here: its tables, what is derived from it, and its summary."""
    experiment = registry.find(name).experiment
    if asked and provenance_of(results[name]).differences(asked):
        raise replaced_meanwhile(results.folder.file(name))
    print(f"{'Wrote' if computed else 'Already done:'} {results.folder.file(name)}")
    contents.write_tables(name, results, asked)
    for line in experiment.summary(results[name], results):
        print(line)
    for note in provenance_of(results[name]).about.get("notes", ()):
        print(note)
    for line in claims.lines(experiment.claims(results)):
        print(line)
    for derived in experiment.followed_by:
        contents.derive(derived, results)


def draw(names: Sequence[str], results: Results) -> None:
    """Bring up to date the figures of these results, and of those derived from them."""
    shown = {*names, *(d for name in names for d in registry.find(name).experiment.followed_by)}
    drawn = []
    for entry in registry.results():
        if entry.result in shown and not entry.experiment.draws_later:
            result = results.get(entry.result)
            if result is not None:
                drawn += figures.update(entry.experiment.figures(result, results), results)
    if len(drawn) == 1:
        print(f"{drawn[0].title}: {results.folder.path / drawn[0].files[-1]}")
    elif drawn:
        print(f"Figures are in {results.folder.path / 'figures'}")


def _run(job: Job, rig: Rig, part: tuple[int, int] | None = None) -> bool:
    rig.fit_threads(job)
    return runner.run(job, rig.folder, part)


def complete(jobs: Sequence[Job], rig: Rig) -> None:
    """Run whole jobs, one after another."""
    check(jobs, rig.folder)
    for job in jobs:
        computed = _run(job, rig)
        results = Results(rig.folder, rig.loaded_network, stamp=not rig.options.no_stamp)
        finish(job.name, results, computed, job.provenance)
    if not rig.options.no_figures:
        draw([job.name for job in jobs], results)


def run(entry: Entry, own: Options, options: JobOptions) -> None:
    rig, jobs = prepare(entry, own, options)
    if options.part is None:
        complete(jobs, rig)
        return
    check(jobs, rig.folder)
    computed = [_run(job, rig, options.part) for job in jobs]
    if any(computed):
        print(f"Shard {options.shard} is done. Once all are: alexnet-np merge {rig.folder.path}")
    else:
        print(f"Already done: {rig.folder.file(jobs[0].name)}")
