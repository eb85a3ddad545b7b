"""Handing a job's shards to SLURM as an array, with one merge that waits for them."""

from __future__ import annotations

import dataclasses
import os
import time
from collections.abc import Callable, Iterator, Sequence

from ...results.errors import Refusal, refusal
from ...results.folder import Folder
from .. import shards
from ..jobs import Job
from ..shards import Shard, Survey, spans
from . import sbatch_options, scheduler, submissions
from .batches import Batch, Batches, Settings
from .scheduler import SlurmError
from .submissions import Queue, Submission

# SLURM's default KillWait: a cancelled task has this long to end.
SETTLE_SECONDS = 30
POLL_SECONDS = 1.0


def submit(
    folder: Folder,
    jobs: Sequence[Job],
    command: Sequence[str],
    count: int,
    settings: Settings,
    prepare: Callable[[], None] = lambda: None,
    inputs: Sequence[str] = (),
) -> Iterator[str]:
    """Queue each shard that is neither done nor in the queue, and see that one merge follows.

    It may be repeated at any moment, even after a kill. Nothing happens until it is iterated.

    Args:
        folder: where the result goes.
        jobs: those that the command runs, in its order. The last names the submission.
        command: the words that run the job from any folder. ``--shard I/N`` is added to them.
        count: the number of shards.
        settings: what to ask of SLURM.
        prepare: called just before shards are queued, and so never in a dry run or on a refusal.
        inputs: the paths that the job reads, kept for ``submissions.is_under_way``.

    Yields:
        The lines to print.

    Raises:
        Refusal: if another job is in the folder or the queue, or --wait ends with no result.
        InputError: if an option cannot be used, or SLURM refuses.
    """
    name, provenance = jobs[-1].name, jobs[-1].provenance
    sbatch_options.check(settings.options)
    batches = Batches(folder, name, command, count, settings)
    batches.array(range(count), settings.clusters)  # a bad option is refused before any change
    wanted = Submission(
        list(inputs), provenance.settings | {"shards": count}, provenance.about, count
    )
    if settings.dry_run or settings.given("test-only") is not None:
        yield from _rehearse(batches, jobs, wanted)
        return
    with shards.exclusive(folder, name, 0):  # the merge's slot, so no shard vanishes meanwhile
        plan = _plan(batches, jobs, wanted, _settled_queue(batches))
        # The result that --wait must not take for ours, unless the merge has just written it.
        replaced = None
        if folder.overwrite and (plan.todo or plan.queue.shards or not plan.queue.merging):
            replaced = _written(folder, name)
        if folder.is_done(name, provenance):  # merged since the caller looked
            said = [f"Already done: {folder.file(name)}"]
        else:
            said = _carry_out(plan, batches, wanted, prepare)
    yield from said  # only now, so that a closed pipe cannot part the merge from its array
    if settings.given("wait") is not None:
        yield _wait(folder, name, wanted, replaced)


@dataclasses.dataclass
class _Plan:
    queue: Queue
    clusters: str
    done: list[int]
    todo: list[int]
    merge: str | None  # one in the queue that will serve


def _settled_queue(batches: Batches) -> Queue:
    """The queue, after waiting to see whether COMPLETING tasks end or are queued again."""
    folder, name = batches.folder, batches.name
    deadline = time.monotonic() + SETTLE_SECONDS
    while True:
        try:
            queue = submissions.queued(folder, name, batches.settings.clusters)
        except SlurmError as error:
            earlier = Submission.load(folder, name)
            if earlier and earlier.clusters:
                raise SlurmError(
                    f"{error}\nThis job was last sent to {earlier.clusters}. If nothing of it is"
                    f" queued there, delete {submissions.record_path(folder, name)} and submit"
                    " again."
                ) from None
            raise
        if not queue.ending or time.monotonic() > deadline:
            return queue
        time.sleep(POLL_SECONDS)


def _plan(batches: Batches, jobs: Sequence[Job], wanted: Submission, queue: Queue) -> _Plan:
    """Decide what to submit. ``queue`` is read before the disk, so no ending shard is missed."""
    folder, name, clusters = batches.folder, batches.name, batches.settings.clusters
    if queue:
        earlier = Submission.load(folder, name)
        change = (
            earlier.fingerprint.differences(wanted.fingerprint) if earlier else "it has no record"
        )
        if change:
            raise Refusal(
                f"another job for {folder.file(name)} is still in SLURM ({change}): choose another"
                f" --out, or first run {queue.cancel_command}"
            )
        if clusters and not {queue.cluster, "all"} & set(clusters.split(",")):
            raise Refusal(
                f"this job is queued on {queue.cluster or 'the local cluster'}, and a merge cannot"
                f" wait across clusters: leave out --clusters, or first run {queue.cancel_command}"
            )
        clusters = queue.cluster
    # A new run with --overwrite sends every shard, to check its saved work against the inputs.
    afresh = folder.overwrite and not queue
    finished = set.intersection(*(_finished(job, folder, wanted.count) for job in jobs))
    done = [] if afresh else sorted(finished - set(queue.shards))
    todo = sorted(set(range(wanted.count)) - set(done) - set(queue.shards))
    if queue.merging and not queue.shards and folder.file(name).exists():
        todo = []  # it has written the result, and removed the shards
    return _Plan(queue, clusters, done, todo, None if todo else queue.merge)


def _finished(job: Job, folder: Folder, count: int) -> set[int]:
    """The shards of a job that need no run. Refuses if those on the disk are another job's."""
    survey = Survey.of(folder, job.name)
    wanted = Shard(None, job.provenance, job.length, count=count).fingerprint
    change = survey.first.fingerprint.differences(wanted) if survey.first else ""
    if change and not folder.overwrite:
        raise refusal(f"{folder.path} holds unmerged work with other settings ({change})")
    if survey.problems and not folder.overwrite:
        raise Refusal(survey.problems[0])
    if change:
        return set()
    return {index for index, path in survey.complete.items() if not job.needs_rerun(path)}


def _rehearse(batches: Batches, jobs: Sequence[Job], wanted: Submission) -> Iterator[str]:
    """--dry-run prints the scripts, and --test-only has sbatch judge them."""
    folder, name, settings = batches.folder, batches.name, batches.settings
    queue = Queue()
    if Submission.load(folder, name):
        try:
            queue = submissions.queued(folder, name, settings.clusters)
        except SlurmError as error:
            yield f"# Taking the queue to be empty, as {' '.join(str(error).split())}"
    plan = _plan(batches, jobs, wanted, queue)
    after = queue.jobs_before_merge
    if not plan.todo:
        yield "# No shard is left to submit.\n"
    elif settings.dry_run:
        yield batches.array(plan.todo, plan.clusters).script
        after = [*after, "ARRAY_JOB_ID"]
    else:
        array = batches.array(plan.todo, plan.clusters)
        try:
            yield f"Shards {spans(plan.todo)}: {scheduler.estimate(array.options, array.script)}"
        except SlurmError as error:
            raise _explained(error, batches, plan.clusters) from None
    merge = batches.merge(after, plan.clusters)
    if plan.merge:
        yield f"# The merge is already in the queue, as job {plan.merge}."
    elif settings.dry_run:
        yield merge.script.rstrip("\n")
    else:
        yield f"The merge: {scheduler.estimate(merge.options, merge.script)}"
    if not settings.dry_run:
        yield "Nothing was submitted, because of --test-only."


def _carry_out(
    plan: _Plan, batches: Batches, wanted: Submission, prepare: Callable[[], None]
) -> list[str]:
    folder, name, queue = batches.folder, batches.name, plan.queue
    earlier = Submission.load(folder, name)
    wanted.clusters, wanted.users = plan.clusters, [os.getuid()]
    if earlier and queue:
        wanted.arrays, wanted.users = earlier.arrays, sorted({*earlier.users, os.getuid()})
    if plan.todo:
        prepare()
    submissions.working_folder(folder, name).mkdir(parents=True, exist_ok=True)
    wanted.save(folder, name)  # first, so that whatever reaches the queue is on record
    said, after = [], queue.jobs_before_merge
    if plan.todo:
        try:
            array, cluster = _send(batches.array(plan.todo, plan.clusters), batches, queue.jobs)
        except SlurmError as error:
            raise _explained(error, batches, plan.clusters) from None
        wanted.arrays, wanted.clusters = [*wanted.arrays, array], cluster or plan.clusters
        wanted.save(folder, name)
        after = [*after, array]
        where = f" on {cluster}" if cluster else ""
        said.append(f"Submitted shards {spans(plan.todo)} of {wanted.count} as job {array}{where}.")
    if queue.shards:
        said.append(f"Shards {spans(queue.shards)} are already queued or running.")
    if folder.overwrite and plan.done:
        said.append(
            f"Shards {spans(plan.done)} are done, and are kept. If their inputs have changed,"
            " cancel the job and submit it again."
        )
    for early in queue.pending_merges:
        if early != plan.merge:
            said.append(_cancel(early, queue.cluster))
    if plan.merge:
        said.append(f"The merge is already queued or running, as job {plan.merge}.")
    else:
        try:
            batch = batches.merge(after, wanted.clusters or "")
            merge, cluster = _send(batch, batches, [*queue.jobs, *after])
        except SlurmError as error:
            advice = "To add it, run the same submit again; no shard will be doubled."
            raise SlurmError(
                "\n".join([f"the merge was not queued: {error}", *said, advice])
            ) from None
        wanted.clusters = cluster or wanted.clusters
        wanted.save(folder, name)
        said.append(f"Submitted the merge as job {merge}.")
    return [*said, *_advice(batches)]


def _send(batch: Batch, batches: Batches, known: Sequence[str]) -> tuple[str, str]:
    """Submit a batch, and return its job's ID and cluster. If sbatch is unclear, ask the queue."""
    try:
        if answer := scheduler.sbatch(batch.options, batch.script):
            return answer
        failure = SlurmError(
            "sbatch gave no job ID that could be read, and the job is not in the queue"
        )
    except SlurmError as error:  # a busy controller may take a job, and time out in saying so
        failure = error
    try:
        queue = submissions.queued(batches.folder, batches.name)
    except SlurmError:
        raise failure from None
    for job in queue.jobs:
        if job not in known:
            return job, queue.cluster
    raise failure


def _explained(error: SlurmError, batches: Batches, clusters: str) -> SlurmError:
    if "Invalid job array specification" not in str(error):
        return error
    limit = scheduler.array_limit(clusters)
    if limit == 0:
        return SlurmError("this cluster allows no job arrays: run each --shard I/N as its own job")
    if limit is None:
        return SlurmError(f"{error}\nTry fewer --shards: the site's MaxArraySize limits them.")
    if limit < batches.count:
        return SlurmError(
            f"this cluster allows {limit} tasks in an array (MaxArraySize or max_array_tasks),"
            f" not {batches.count}: use --shards {limit} or fewer"
        )
    return error


def _cancel(merge: str, cluster: str) -> str:
    try:
        scheduler.cancel_pending(merge, cluster)
    except SlurmError as error:  # it does no harm: a merge refuses while a shard is missing
        return f"The earlier merge, job {merge}, stays in the queue and may fail ({error})."
    return f"Cancelled the earlier merge, job {merge}, so that only one runs."


def _advice(batches: Batches) -> Iterator[str]:
    for option in "ntasks", "ntasks-per-node", "nodes":
        if batches.settings.given(option) not in (None, "1", "1-1"):
            yield f"A shard is one process, which --{option} does not speed up. --cpus does."
    logs = batches.settings.given("output") or submissions.home(batches.folder)
    yield f"Logs go to {logs}. For progress: alexnet-np status {batches.folder.path}"


def _wait(folder: Folder, name: str, wanted: Submission, replaced: int | None) -> str:
    """Wait for the result. sbatch's --wait would not queue the merge until the array had ended."""
    pause = POLL_SECONDS
    while (queue := submissions.queued(folder, name)) or queue.ending:
        time.sleep(pause)
        pause = min(2 * pause, 30 * POLL_SECONDS)
    stored = folder.provenance(name)
    ours = stored and stored.settings | {"shards": wanted.count} == wanted.settings
    if not ours or _written(folder, name) == replaced:
        raise Refusal(f"the job ended without its result: see alexnet-np status {folder.path}")
    return f"Done: {folder.file(name)}"


def _written(folder: Folder, name: str) -> int | None:
    """When the result was written, if there is one."""
    return folder.file(name).stat().st_mtime_ns if folder.file(name).exists() else None
