"""The commands for clusters: fetch, submit, status and merge."""

from __future__ import annotations

import os
from argparse import Namespace

import weights

from .. import jobs, recording, scan, shards, slurm
from ..results import Folder, Provenance, Refusal, refusal
from ..shards import Shard, Survey, spans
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
        else:
            images.print_recording(folder)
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
    survey, submitted = Survey.of(folder, name), slurm.Submission.load(folder, name)
    active = submitted.active() if submitted else {}
    if not (
        survey.first or survey.problems or active or (submitted and not folder.file(name).exists())
    ):
        return []
    count = survey.first.count if survey.first else submitted.count if submitted else 0
    lines = [
        f"{name}: {len(survey.complete)} of {count} shards done",
        *(f"  {p}" for p in survey.problems),
    ]
    if survey.partial:
        lines.append(f"  started, with progress saved: {spans(survey.partial)}")
    if active:
        lines.append(f"  queued or running in SLURM: {spans(active)}")
    if rerun := [index for index in survey.unfinished(count) if index not in active]:
        how = (
            "the same submit"
            if submitted
            else f"--shard I/{count}"
            if count > 1
            else "the same command"
        )
        lines.append(f"  to rerun, with {how}: {spans(rerun)}")
    elif not active and not survey.problems:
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
    placing = []
    if args.job == "record":  # how to read the images is frozen with their list
        values |= {n: getattr(args, n) for n in ("blank", "size", "aperture")}
        values["relative-to"] = args.relative_to
        placing = ["--offset", *map(str, args.offset)] if any(args.offset) else []
    flags = "maps", "overwrite", "csv", "interior"
    values |= {"weights": source, "out": folder.path, "frozen": slurm.frozen_path(folder, name)}
    values["layers"] = args.layers and ",".join(args.layers)
    return [
        args.job,
        *map(
            os.path.abspath, args.sources[:1]
        ),  # only for the log: the frozen list is what is read
        *(f"--{option}={value}" for option, value in values.items() if value is not None),
        *(f"--{flag}" for flag in flags if getattr(args, flag, False)),
        *placing,
    ]


def run_submit(args: Namespace) -> None:
    slurm.check_options(args.sbatch)
    folder, name = common.out_folder(args), "scan" if args.job == "scan" else "responses"
    sources, earlier = (
        [os.path.abspath(s) for s in args.sources],
        slurm.Submission.load(folder, name),
    )
    active = earlier.active() if earlier else {}
    # Until the job is merged, its list stays frozen even if the folder of images changes.
    if (
        earlier
        and earlier.images == sources
        and not args.overwrite
        and not folder.file(name).exists()
    ):
        args.frozen = slurm.frozen_path(folder, name)
    found = images.open_images(args, folder)
    job = images.image_job(args.job, args, found)  # fetches the weights, and checks every option
    if jobs.is_done(job, folder):
        common.announce(folder, name, computed=False)
        if args.job == "record" and args.csv and not args.dry_run:
            images.print_recording(folder, csv=True, figures=False)
        return
    wanted = Provenance(job.provenance.settings | {"shards": args.shards}, job.provenance.about)
    survey = Survey.of(folder, name)
    others = [survey.first.fingerprint] if survey.first else []
    others += [Provenance(earlier.settings, earlier.about)] if earlier and active else []
    changes = [
        change for other in others if (change := other.differences(wanted))
    ] + survey.problems
    if changes and active:
        raise Refusal(
            f"shards {spans(active)} of another job are still in SLURM ({changes[0]}): scancel"
            " them first"
        )
    if changes and not args.overwrite:
        raise refusal(f"{folder.path} holds unmerged work with other settings ({changes[0]})")
    complete = set() if args.overwrite else set(survey.complete)
    if isinstance(job, recording.Recording):
        complete = {i for i in complete if not job.needs_rerun(Shard.load(survey.complete[i]))}
    todo = [i for i in range(args.shards) if i not in active and i not in complete]
    given = {
        "partition": args.partition,
        "account": args.account,
        "time": args.time,
        "mem": args.mem or "2G",
    }
    if any(option.startswith("--mem-per-") for option in args.sbatch) and not args.mem:
        del given["mem"]
    options = [*(f"--{key}={value}" for key, value in given.items() if value), *args.sbatch]
    array = slurm.array_batch(
        folder, name, _job_arguments(args, folder, name), todo, args.shards,
        [f"--cpus-per-task={args.cpus}", *options], args.at_once,
    )  # fmt: skip
    arrays = sorted(set(active.values()))
    if args.dry_run:
        print(array.script() if todo else "# No shard is left to run.\n")
        print(
            slurm.merge_batch(folder, arrays + ["ARRAY_JOB_ID"] * bool(todo), options).script(),
            end="",
        )
        return
    slurm.freeze(found, slurm.frozen_path(folder, name))
    if todo:
        arrays.append(array.submit(folder))
        print(
            f"Submitted shards {spans(todo)} of {args.shards}, on {len(found):,} images, as job"
            f" {arrays[-1]}."
        )
    slurm.Submission(sources, wanted.settings, wanted.about, args.shards, arrays).save(folder, name)
    if active:
        print(f"Shards {spans(active)} are already queued or running.")
    print(
        f"Submitted the merge as job {slurm.merge_batch(folder, arrays, options).submit(folder)}."
    )
    print(f"Logs go to {slurm.home(folder)}. For progress: alexnet-np status {folder.path}")
