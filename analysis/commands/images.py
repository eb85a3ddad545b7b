"""The commands on users' images: scan, record and classify."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import numpy as np

import hmax
import stimuli
from alexnet_np.kernels import threads
from stimuli import ImageSet

from .. import jobs, recording, scan, slurm
from ..files import printable
from ..image_jobs import ImageJob
from ..results import Folder, provenance_of, weights_label
from . import common


def open_images(args: Namespace, folder: Folder) -> ImageSet:
    if getattr(args, "frozen", None):
        return slurm.thaw(Path(args.frozen))
    return stimuli.open_images(args.sources, stack=args.stack, exclude=folder.own_folders())


def image_job(command: str, args: Namespace, images: ImageSet) -> ImageJob:
    if command == "record" and args.model == "hmax":
        common.refuse_options(
            args, ["weights", "resize"], "to HMAX, which takes images as they are"
        )
        model = hmax.HMAX(args.s1 or "contrast", args.border or "zero")
        layers = common.chosen_layers(model, args.layers, ["c2"])  # type: ignore[arg-type]
        return recording.Recording(model, images, layers, args.maps)
    if command == "record":
        common.refuse_options(args, ["s1", "border"], "to the network: add --model hmax")
    net = common.network(args)
    layers = common.chosen_layers(net, args.layers, net.main_layers)
    if command == "scan":
        return scan.Scan(net, images, layers, args.top, args.resize or "lab")
    return recording.Recording(net, images, layers, args.maps, args.resize or "antialias")


def print_scan(folder: Folder) -> None:
    result = scan.write_tables(folder)
    read, skipped = provenance_of(result).about["images_read"], result.sizes["skipped"]
    print(
        f"Scanned {read:,} images for {result.sizes['neuroid']:,} units, {weights_label(result)}."
    )
    if skipped:
        print(f"Skipped {skipped:,} unreadable: see {folder.path / 'scan-skipped.csv'}")


def _run(args: Namespace) -> None:
    folder = common.out_folder(args)
    job = image_job(args.command, args, open_images(args, folder))
    computed = jobs.run(job, folder, args.shard)
    if args.shard and computed:
        print(
            f"Shard {args.shard[0]}/{args.shard[1]} is done. Once all are: alexnet-np merge"
            f" {folder.path}"
        )
        return
    common.announce(folder, job.name, computed)
    if job.name == "scan" and not args.shard:
        print_scan(folder)


run_scan = run_record = _run


def run_classify(args: Namespace) -> None:
    images, net = stimuli.open_images(args.sources, stack=args.stack), common.network(args)
    layer = net.main_layers[-1]
    if net.has_map(layer):
        raise ValueError(f"{net.model.name} ends at {net.layers[-1]}, so it has no classes")
    names = common.class_names(args.labels, net.model.sha256, net.units[layer])

    def scores(part: slice) -> np.ndarray:
        batch, _ = recording.input_batch(
            net, images, range(len(images))[part], args.resize or "lab"
        )
        return net.forward(batch, layer)[layer]

    parts = threads.chunks(len(images), 48)
    # A lone part stays in this thread, so that the kernels can share out its work.
    found = map(scores, parts) if len(parts) == 1 else threads.stream(scores, parts)
    tag = " (UNTRAINED weights)" * (net.model.name == "untrained")
    for name, row in zip(images.names, (row for rows in found for row in rows), strict=True):
        odds = np.exp(row.astype(np.float64) - row.max())
        print(printable(name) + tag)
        for index in np.argsort(-row, kind="stable")[:5]:
            label = f"  {names[index]}" if names else ""
            print(f"  {odds[index] / odds.sum():.4f}  {index:>4}{label}")
