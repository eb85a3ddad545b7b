"""The commands on users' images: scan, record and classify."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import hmax
import stimuli
from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli import ImageSet
from stimuli.levels import MEAN_RGB

from .. import jobs, recording, response_table, scan, shards, shown, slurm
from ..files import printable
from ..image_jobs import ImageJob
from ..results import Folder, Provenance, Refusal, provenance_of, refusal, weights_label
from . import common


def reading(args: Namespace) -> dict[str, Any]:
    """The options given that say how to read IMAGES."""
    options = {name: getattr(args, name) for name in ("stack", "axes", "range", "variable")}
    return {name: value for name, value in options.items() if value is not None}


def open_images(args: Namespace, folder: Folder) -> ImageSet:
    frozen = slurm.thaw(Path(args.frozen)) if getattr(args, "frozen", None) else None
    if frozen and args.command != "submit":
        return frozen
    if frozen and not (frozen.is_stack or frozen.range or args.range):
        return frozen
    found = stimuli.open_images(args.sources, **reading(args), exclude=folder.own_folders())
    if frozen and (change := Provenance(frozen.settings).differences(Provenance(found.settings))):
        raise refusal(f"{folder.path} holds unmerged work with other settings ({change})")
    return frozen or found


def _default_resize(images: ImageSet, folder: Folder) -> str:
    """Square images come out the same under antialias, so work begun with that rule goes on."""
    earlier = None
    try:
        if not folder.overwrite:
            saved = shards.saved(folder, "responses")
            earlier = shards.Shard.load(saved[0], True).provenance if saved else None
            earlier = earlier or folder.provenance("responses")
    except (Refusal, FileNotFoundError):
        pass  # the job itself deals with a damaged or vanished file
    if earlier and earlier.settings.get("resize") == "antialias" and images.all_square():
        return "antialias"
    return "crop"


def image_job(command: str, args: Namespace, images: ImageSet) -> ImageJob:
    if command == "scan":
        net = common.network(args)
        layers = common.chosen_layers(net, args.layers, net.main_layers)
        return scan.Scan(net, images, layers, args.top, args.resize or "lab", args.interior)
    folder = common.out_folder(args)
    if args.csv:
        response_table.refuse_if_in_the_way(folder)
    placing = {name: getattr(args, name) for name in ("blank", "size", "offset", "aperture")}
    if args.model == "hmax":
        common.refuse_options(
            args, ["weights", "resize"], "to HMAX, which takes images as they are"
        )
        if args.relative_to:
            raise InputError("--relative-to does not apply to HMAX: give --size in pixels")
        model = hmax.Model(args.s1 or "contrast", args.border or "zero")
        layers = common.chosen_layers(model, args.layers, ["c2"])  # type: ignore[arg-type]
        presentation = stimuli.Presentation(**placing)
        return recording.Recording(
            model, images, layers, args.maps, presentation=presentation, csv=args.csv
        )
    common.refuse_options(args, ["s1", "border"], "to the network: add --model hmax")
    net = common.network(args)
    layers = common.chosen_layers(net, args.layers, net.main_layers)
    reference = args.relative_to and common.layer_name(args.relative_to, net.layers)
    presentation = recording.presentation_for(net, layers, relative_to=reference, **placing)
    resize = args.resize or _default_resize(images, folder)
    return recording.Recording(net, images, layers, args.maps, resize, presentation, args.csv)


def print_recording(folder: Folder, csv: bool = False, figures: bool = True) -> None:
    """Say what the model saw, and write the contact sheet and the table if they are missing."""
    provenance, kept = folder.provenance("responses"), shown.load(folder.file("responses"))
    assert provenance is not None
    settings, about = provenance.settings, provenance.about
    noun = "stimulus" if kept.total == 1 else "stimuli"
    print(f"Recorded {kept.total:,} {noun}, {provenance.label}.")
    if about.get("cropped"):
        whole = "; --resize antialias squashes them instead" if "resize" in settings else ""
        print(f"Cropped {about['cropped']:,} of them to the central square{whole}.")
    # The network removes the mean colour. HMAX pads with black.
    blank = settings.get("blank", MEAN_RGB if "resize" in settings else (0, 0, 0))
    border = about.get("border")
    if border and not np.allclose(border, blank, atol=0.01):
        option = ",".join(f"{level:g}" for level in (border[:1] if len({*border}) == 1 else border))
        print(
            f"They share the border colour {option}, which is not the model's blank and so drives"
            f" units. If it is their background, add --blank {option}."
        )
    if csv or about.get("csv"):
        print(f"Table: {response_table.write(folder)}")
    sheet = folder.path / "figures" / f"{recording.SHEET}.png"
    if figures and kept.pictures and not sheet.exists():
        from ..figures import contact_sheet, style

        with style.styled():
            figure = contact_sheet.contact_sheet(kept, about.get("fields", {}))
            style.save(figure, sheet.with_suffix(""), provenance.label)
    if kept.pictures and sheet.exists():
        print(f"What the model saw: {sheet}")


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
    elif not args.shard:
        print_recording(folder, args.csv, figures=not args.no_figures)


run_scan = run_record = _run


def run_classify(args: Namespace) -> None:
    images, net = stimuli.open_images(args.sources, **reading(args)), common.network(args)
    layer = net.main_layers[-1]
    if net.has_map(layer):
        raise InputError(f"{net.model.name} ends at {net.layers[-1]}, so it has no classes")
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
