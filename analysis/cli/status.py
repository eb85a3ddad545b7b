"""The ``status`` command. It changes nothing."""

from __future__ import annotations

from collections.abc import Iterator

from .. import registry
from ..report import folders
from ..results.errors import Damaged
from ..results.folder import Folder
from ..results.provenance import Provenance
from ..running.common_options import FolderOptions
from ..running.shards import Survey, spans
from ..running.slurm import submissions
from ..running.slurm.scheduler import SlurmError
from ..running.slurm.submissions import Queue, Submission


def run(options: FolderOptions) -> None:
    folder, lines = Folder(folders.existing(options.folder)), []
    done: dict[str, Provenance] = {}
    for name in registry.result_names():
        try:
            if provenance := folder.provenance(name):
                done[name] = provenance
                lines.append(f"{name}: done, in {folder.file(name).name}")
        except Damaged as error:
            lines.append(f"{name}: {error}")
    for name in registry.result_names():
        lines += _progress(folder, name, done.get(name))
    print("\n".join(lines) or f"{folder.path} holds no results and no work under way.")


def _progress(folder: Folder, name: str, done: Provenance | None) -> Iterator[str]:
    submitted, queue, unknown = Submission.load(folder, name), Queue(), ""
    if submitted:
        try:
            queue = submissions.queued(folder, name)
        except SlurmError as error:
            unknown = str(error)
    survey = Survey.of(folder, name)  # after the queue, so that a shard that ends is seen in one
    first = survey.first
    if submitted and queue and first and first.fingerprint.differences(submitted.fingerprint):
        survey = Survey()  # the queued job will replace these
    awaited = submitted and submitted.arrays and not folder.file(name).exists()
    if not (survey.count or survey.problems or queue or awaited):
        return
    if queue.merging and not queue.shards:
        yield f"{name}: being merged in SLURM, by job {queue.merge}"
        return
    if done and first and not (queue or first.overwrite or done.differences(first.provenance)):
        yield f"{name}: some shards are left over. To remove them: alexnet-np merge {folder.path}"
        return
    count = survey.count or (submitted.count if submitted else 0)
    yield f"{name}: {len(survey.complete)} of {count} shards done"
    yield from (f"  {problem}" for problem in survey.problems)
    yield from (f"  {path} is damaged" for path in survey.damaged[:5])
    if survey.partial:
        yield f"  started, with progress saved: {spans(survey.partial)}"
    if queue.shards:
        yield f"  queued or running in SLURM: {spans(queue.shards)}"
    if queue.merge:
        yield f"  the merge is queued, as job {queue.merge}"
    elif queue:
        yield "  no merge waits for them: the same submit adds one"
    rerun = sorted(set(survey.unfinished(count)) - set(queue.shards))
    if unknown:
        yield f"  what is in the queue is unknown, as {unknown}"
    if rerun and unknown:
        yield f"  not done: {spans(rerun)}"
    elif rerun and submitted:
        yield f"  to rerun, with the same submit: {spans(rerun)}"
    elif rerun:
        how = f"--shard I/{count}" if count > 1 else "the same command"
        yield f"  to rerun, with {how}: {spans(rerun)}"
    elif not queue and not survey.problems:
        yield f"  next: alexnet-np merge {folder.path}"
