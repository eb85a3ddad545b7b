"""The commands for clusters: fetch, submit, status and merge."""

from __future__ import annotations

import os
from argparse import Namespace

import weights

from .. import jobs, recording, scan, shards, slurm, submitting
from ..batches import Settings
from ..results import Folder, Refusal
from ..scheduler import SlurmError
from ..shards import Survey, spans
from . import common, images

_JOINS = {"scan": scan.join, "responses": recording.join}


def run_fetch(args: Namespace) -> None:
    names = [*args.names, *([args.weights] if args.weights else [])] or ["caffenet"]
    for name in names:
        if name not in weights.FILES:
            raise ValueError(f"expected one of {', '.join(weights.FILES)}, got {name!r}")
    for name in names:
        print(weights.fetch(name))
    if "labels" not in names:
        try:
            print(weights.fetch("labels"))
        except weights.DownloadError as error:
            common.log.warning("Classes will be given by number: %s.", error)


def run_merge(args: Namespace) -> None:
    folder = common.existing_folder(args)
    names = [name for name in _JOINS if shards.saved(folder, name) or folder.file(name).exists()]
    if not names:
        raise Refusal(f"{folder.path} holds no shards: run scan or record with --shard I/N first")
    problems = []
    for name in names:  # a recording that is still under way must not hold up a finished scan
        pending = bool(shards.saved(folder, name))
        try:
            jobs.merge(folder, name, _JOINS[name])
        except Refusal as error:
            problems.append(str(error))
            continue
        common.announce(folder, name, pending)
        if name == "scan":
            images.print_scan(folder)
    if problems:
        raise Refusal("\n".join(problems))


def run_status(args: Namespace) -> None:
    folder = common.existing_folder(args)
    lines = [
        f"{name}: done, in {folder.file(name).name}"
        for name in folder.held()
        if folder.provenance(name)
    ]
    started = {path.name for path in (folder.path / "shards").glob("*")}
    for name in sorted(started | set(_JOINS)):
        lines += _progress(folder, name)
    print("\n".join(lines) or f"{folder.path} holds no results and no work under way.")


def _progress(folder: Folder, name: str) -> list[str]:
    submitted, queue, unknown = slurm.Submission.load(folder, name), slurm.Queue(), ""
    if submitted:
        try:
            queue = slurm.queued(folder, name)
        except SlurmError as error:
            unknown = str(error)
    survey = Survey.of(folder, name)  # after the queue, so that a shard that ends is seen in one
    first = survey.first
    if submitted and queue and first and first.fingerprint.differences(submitted.fingerprint):
        survey = Survey(None, {}, {}, [])  # the queued job will replace these
    awaited = submitted and submitted.arrays and not folder.file(name).exists()
    if not (survey.first or survey.problems or queue or awaited):
        return []
    if queue.merging and not queue.shards:
        return [f"{name}: being merged in SLURM, by job {queue.merge}"]
    count = survey.first.count if survey.first else submitted.count if submitted else 0
    lines = [
        f"{name}: {len(survey.complete)} of {count} shards done",
        *(f"  {p}" for p in survey.problems),
    ]
    if survey.partial:
        lines.append(f"  started, with progress saved: {spans(survey.partial)}")
    if queue.shards:
        lines.append(f"  queued or running in SLURM: {spans(queue.shards)}")
    if queue.merge:
        lines.append(f"  the merge is queued, as job {queue.merge}")
    elif queue:
        lines.append("  no merge waits for them: the same submit adds one")
    rerun = sorted(set(survey.unfinished(count)) - set(queue.shards))
    if unknown:
        lines.append(f"  what is in the queue is unknown, as {unknown}")
    if rerun and unknown:
        lines.append(f"  not done: {spans(rerun)}")
    elif rerun:
        how = (
            "the same submit"
            if submitted
            else f"--shard I/{count}"
            if count > 1
            else "the same command"
        )
        lines.append(f"  to rerun, with {how}: {spans(rerun)}")
    elif not queue and not survey.problems:
        lines.append(
            f"  next: alexnet-np merge {folder.path}"
            if name in _JOINS
            else "  next: the same command"
        )
    return lines


def _job_arguments(args: Namespace, folder: Folder, name: str) -> list[str]:
    """The job's own command, with every path absolute."""
    source = args.weights
    if source not in (None, "caffenet", "alexnet", "untrained"):
        source = os.path.abspath(os.path.expanduser(source))
    values = {
        n: getattr(args, n, None)
        for n in ("threads", "stack", "resize", "top", "model", "s1", "border")
    }
    values |= {"weights": source, "out": folder.path, "frozen": slurm.frozen_path(folder, name)}
    values["layers"] = args.layers and ",".join(args.layers)
    return [
        args.job,
        *map(
            os.path.abspath, args.sources[:1]
        ),  # only for the log: the frozen list is what is read
        *(f"--{option}={value}" for option, value in values.items() if value is not None),
        *(f"--{flag}" for flag in ("maps", "overwrite") if getattr(args, flag, False)),
    ]


def run_submit(args: Namespace) -> None:
    folder, name = common.out_folder(args), "scan" if args.job == "scan" else "responses"
    sources, frozen = [os.path.abspath(s) for s in args.sources], slurm.frozen_path(folder, name)
    # Until the job is merged, its list stays frozen even if the folder of images changes.
    resumed = not args.overwrite and not folder.file(name).exists() and frozen.exists()
    if resumed and slurm.is_under_way(folder, name, sources):
        args.frozen = frozen
    found = images.open_images(args, folder)
    job = images.image_job(args.job, args, found)  # fetches the weights, and checks every option
    if jobs.is_done(job, folder):
        common.announce(folder, name, computed=False)
        return
    settings = Settings(
        partition=args.partition, account=args.account, time=args.time, mem=args.mem,
        cpus=args.cpus, at_once=args.at_once, dry_run=args.dry_run, options=args.sbatch,
    )  # fmt: skip

    def freeze() -> None:
        slurm.freeze(found, frozen)
        print(f"The job has {len(found):,} images.")

    command = _job_arguments(args, folder, name)
    for line in submitting.submit(
        folder, name, job.provenance, command, args.shards, settings, freeze, sources
    ):
        print(line, flush=True)
