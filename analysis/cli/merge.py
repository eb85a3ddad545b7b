"""The ``merge`` command."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from .. import registry
from ..report import folders
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner, shards
from ..running.experiment import Entry
from . import experiment
from .options import MergeOptions


def _jobs(names: Collection[str]) -> list[Entry]:
    return [e for e in registry.results() if e.result in names and e.experiment.job]


def _lacks_a_table(entry: Entry, folder: Folder) -> bool:
    with contextlib.suppress(Refusal):  # a damaged result need not hold up the others
        if found := folder.provenance(entry.result):
            tables = entry.experiment.tables(found)
            return not all((folder.path / table).exists() for table in tables)
    return False


def run(options: MergeOptions) -> None:
    folder = folders.for_writing(folders.existing(options.folder), options.overwrite)
    pending, held = _jobs(shards.under_way(folder)), _jobs(folder.held())
    # An earlier merge may have been killed between a result and its tables.
    wanted = [*pending, *(e for e in held if not pending or _lacks_a_table(e, folder))]
    entries = [entry for entry in registry.results() if entry in wanted]
    if not entries:
        raise Refusal(f"{folder.path} holds no shards: run an experiment with --shard I/N first")
    merged, problems = [], []
    for entry in entries:  # a job that is still under way must not hold up a finished one
        assert entry.experiment.job is not None
        try:
            computed = runner.merge(entry.experiment.job, folder)
        except Refusal as error:
            problems.append(str(error))
            continue
        experiment.finish(entry.result, Results(folder), computed)
        merged.append(entry.result)
    if not options.no_figures:
        experiment.draw(merged, Results(folder, stamp=not options.no_stamp))
    if problems:
        raise Refusal("\n".join(problems))
