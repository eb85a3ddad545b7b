"""The ``merge`` command."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from .. import registry
from ..report import contents, folders
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.opening import Results
from ..running import runner, shards
from ..studies import finishing
from .options import MergeOptions


def _with_a_job(names: Collection[str]) -> list[str]:
    return [n for n in registry.result_names() if n in names and contents.experiment_of(n).job]


def _lacks_a_table(name: str, folder: Folder) -> bool:
    with contextlib.suppress(Refusal):  # a damaged result need not hold up the others
        if provenance := folder.provenance(name):
            tables = contents.experiment_of(name).tables(provenance)
            return not all((folder.path / table).exists() for table in tables)
    return False


def run(options: MergeOptions) -> None:
    folder = folders.for_writing(folders.existing(options.folder), options.overwrite)
    pending, held = _with_a_job(shards.under_way(folder)), _with_a_job(folder.held())
    # An earlier merge may have been killed between a result and its tables.
    names = _with_a_job([*pending, *(n for n in held if not pending or _lacks_a_table(n, folder))])
    if not names:
        raise Refusal(f"{folder.path} holds no shards: run an experiment with --shard I/N first")
    merged, problems = [], []
    for name in names:  # a job that is still under way must not hold up a finished one
        job = contents.experiment_of(name).job
        assert job is not None
        try:
            computed = runner.merge(job, folder)
        except Refusal as error:
            problems.append(str(error))
            continue
        finishing.finish(name, Results(folder), computed, None, f"{name}-controls" in names)
        merged.append(name)
    if not options.no_figures:
        finishing.draw(merged, Results(folder, stamp=not options.no_stamp))
    if problems:
        raise Refusal("\n".join(problems))
