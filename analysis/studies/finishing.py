"""Running jobs into a folder, and then writing their tables, summaries and figures."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from alexnet_np.kernels import allocation
from alexnet_np.network import Network

from .. import registry
from ..report import claims, contents
from ..report import figures as drawing
from ..results.errors import refusal, replaced_meanwhile
from ..results.folder import Folder
from ..results.old_meanings import old_meaning
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..running import processes as local
from ..running import runner
from ..running.jobs import Job


def network_of(job: Job) -> Network | None:
    return job.model if isinstance(job.model, Network) else None


def check(jobs: Sequence[Job], folder: Folder) -> None:
    """Raise any refusal before the work starts. The first job makes its checks as it starts."""
    for job in jobs[1:]:
        runner.is_done(job, folder, check_inputs=False)
    for job in jobs:
        for table in contents.experiment_of(job.name).tables(job.provenance):
            if folder.is_foreign(table) and not folder.overwrite:
                folder.provenance(job.name)  # an edited result would be the better reason
                raise refusal(f"{folder.path / table} is in the way, and is not our table")


def run(
    job: Job, folder: Folder, part: tuple[int, int] | None = None, processes: int | None = 0
) -> bool:
    """Call ``runner.run``, with no more default threads than the memory at hand allows.

    ``processes`` is 0 to stay in this one, or else ``--processes``, whose default is None.
    """
    needed: Callable[[int], int] = _without_a_network
    if net := network_of(job):
        allocation.fit(needed := functools.partial(job.memory_needed, net))
    if processes == 0:
        return runner.run(job, folder, part)
    return local.run(job, folder, processes, needed)


def _without_a_network(threads: int) -> int:
    """The bytes of a process that runs HMAX, with room to spare."""
    return (400 + 100 * threads) * 10**6


def finish(
    name: str,
    results: Results,
    computed: bool,
    asked: Provenance | None = None,
    awaits_controls: bool = False,
) -> None:
    """Write a result's tables, print its summary, and work out what is derived from it."""
    experiment, provenance = contents.experiment_of(name), provenance_of(results[name])
    if asked and provenance.differences(asked):
        raise replaced_meanwhile(results.folder.file(name))
    print(f"{'Wrote' if computed else 'Already done:'} {results.folder.file(name)}")
    contents.write_tables(name, results, asked)
    for line in experiment.summary(results[name], results):
        print(line)
    for note in filter(None, [*provenance.about.get("notes", ()), old_meaning(results[name])]):
        print(note)
    if not awaits_controls:  # some claims depend on them
        for line in claims.lines(
            contents.experiment_of(registry.find(name).result).claims(results)
        ):
            print(line)
    for derived in registry.find(name).followed_by:
        contents.derive(derived, results)


def draw(names: Sequence[str], results: Results) -> None:
    """Bring up to date the figures of these results, and of the results that follow them."""
    late = [entry.result for entry in registry.EXPERIMENTS if entry.draws_later]
    shown = {name for name in names if name not in late}
    shown.update(*(registry.find(name).followed_by for name in names))
    drawn = drawing.update(contents.figure_specs(results, shown), results)
    if len(drawn) == 1:
        print(f"{drawn[0].title}: {results.folder.path / drawn[0].files[-1]}")
    elif drawn:
        print(f"Figures are in {results.folder.path / 'figures'}")


def complete(
    jobs: Sequence[Job], folder: Folder, figures: bool = True, stamp: bool = True,
    processes: int | None = 0,
) -> None:  # fmt: skip
    """Run whole jobs, one after another. ``stamp`` is whether the figures name the model."""
    check(jobs, folder)
    names = [job.name for job in jobs]
    for job in jobs:
        computed = run(job, folder, None, processes)
        results = Results(folder, network_of(job), stamp=stamp)
        finish(job.name, results, computed, job.provenance, f"{job.name}-controls" in names)
    if figures:
        draw(names, results)
