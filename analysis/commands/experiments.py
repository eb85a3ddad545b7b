"""The commands on generated stimuli: blur, hmax, boundary, and the run with no command."""

from __future__ import annotations

import collections
import gc
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

import alexnet_np
import stimuli
import weights
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli import textures

from .. import blur, boundary, circuits, claims, colour, jobs, memo, scan
from ..reading import Results
from ..results import Folder, in_layer, is_trained_caffenet, layers_of, weights_label
from . import common
from .images import print_scan, reading

if TYPE_CHECKING:
    import xarray as xr


def _complete(job: jobs.Job, folder: Folder) -> xr.Dataset:
    common.announce(folder, job.name, jobs.run(job, folder))
    result = folder.open(job.name)
    assert result is not None
    return result


def _draw(folder: Folder, group: str) -> None:
    from .. import catalogue

    results = Results(folder)
    if group == "boundary":
        results.measure_sharpness()
    catalogue.draw(results, [group])
    print(f"Figures are in {folder.path / 'figures'}")


def _print_claims(found: Sequence[claims.Claim]) -> None:
    for claim in found:
        if claim.verdict != claims.NOT_RUN:
            print(f"  {claim.verdict:<11} {claim.claim}: {claim.measured} (paper: {claim.paper})")
    if missing := [claim for claim in found if claim.verdict == claims.NOT_RUN]:
        layers = dict.fromkeys(claim.claim.split(",")[0] for claim in missing)
        print(f"  {claims.NOT_RUN:<11} {len(missing)} claims on {', '.join(layers)}")


def _blur_job(
    net: Network, layers: Sequence[str] | None = None, sizes: Sequence[int] = blur.SIZES
) -> blur.BlurStudy:
    chosen = common.chosen_layers(net, layers, net.main_layers[1:] or net.main_layers)
    job = blur.BlurStudy(net, chosen, sizes)
    mapped = filter(net.has_map, net.main_layers[1:])
    job.provenance.about["fields"] = {layer: net.receptive_field(layer).size for layer in mapped}
    return job


def _blur(job: blur.BlurStudy, folder: Folder) -> xr.Dataset:
    result = _complete(job, folder)
    folder.table("blur-units.csv", result, blur.unit_table)
    print(f"Blur study, {weights_label(result)}:")
    for layer in layers_of(result):
        at = in_layer(result, layer)
        counts = zip(
            at["size"].values, at["lax"].values.sum(1), at["strict"].values.sum(1), strict=True
        )
        sizes = "".join(
            f"   size {size}: {lax:>4} lax, {strict:>3} strict" for size, lax, strict in counts
        )
        print(f"  {layer:<6} {at.sizes['neuroid']:>5} units{sizes}")
    if is_trained_caffenet(result):
        folder.table("blur-claims.csv", result, claims.table)
        _print_claims(claims.blur_claims(result))
    return result


def run_blur(args: Namespace) -> None:
    net, folder = common.network(args), common.out_folder(args)
    job = _blur_job(net, args.layers, args.size)
    pairs = list(colour.STANDARD) if args.colours else []
    if args.foreground or args.background:
        pairs.append((args.foreground or "shape", args.background or "mean"))
    coloured = (
        colour.ColourStudy(net, job.layers, args.size, list(dict.fromkeys(pairs)))
        if pairs
        else None
    )
    if coloured:
        jobs.is_done(coloured, folder)  # any refusal comes before the work
    grey = _blur(job, folder)
    if coloured:
        result = _complete(coloured, folder)
        folder.table("colour-units.csv", result, colour.unit_table)
        for (size, layer), found in colour.recoveries(grey, result).items():
            print(
                f"  {layer}, size {size}: grey shapes only suppress {found['suppressed'].sum()}"
                " units,"
                f" and {found['responds'].sum()} of them respond to colour"
            )
    if not args.no_figures:
        _draw(folder, "blur")


def _memo(job: memo.MemoExperiment, folder: Folder) -> None:
    result = _complete(job, folder)
    folder.table("hmax-correlations.csv", result, memo.correlation_table)
    print(
        f"Rank correlations, {weights_label(result)} (the memo:"
        f" {', '.join(f'{v:g}' for v in memo.PUBLISHED)}):"
    )
    for number, model in enumerate(result["model"].values):
        means = memo.set_means(result, number)
        figures = ", ".join(
            f"{t} {m:.2f}" for t, m in zip(memo.TRANSFORMS, means.mean(axis=0), strict=True)
        )
        print(
            f"  {model}: {figures}; {memo.in_order(means).sum()} of {len(means)} sets in the"
            " memo's order"
        )


def run_hmax(args: Namespace) -> None:
    folder = common.out_folder(args)
    silhouettes = (
        stimuli.read_silhouettes(args.shapes, folder.own_folders()) if args.shapes else None
    )
    if args.model == "hmax":
        import hmax

        common.refuse_options(args, ["weights"], "to HMAX: add --model alexnet")
        model, (layer,) = None, hmax.Model().select((args.layer or "c2").lower())
    else:
        model = common.network(args)
        if not args.layer:
            raise ValueError(f"--model alexnet needs --layer, one of {', '.join(model.layers)}")
        (layer,) = model.select(common.layer_name(args.layer, model.layers))
    options = {"sets": args.sets, "afferents": args.afferents, "sigma": args.sigma}
    _memo(memo.MemoExperiment(model, layer, silhouettes=silhouettes, **options), folder)
    if not args.no_figures:
        _draw(folder, "memo")


def _fields(net: Network, layers: Sequence[str] | None = None) -> dict[str, int]:
    """Each layer's receptive field, which must be centred on the stimulus."""
    mapped, fields = list(filter(net.has_map, net.main_layers)), {}
    for layer in common.chosen_layers(net, layers, mapped[1:] or mapped):
        pixels = net.receptive_field(layer).pixels(net.map_size(layer)[0] // 2)
        if pixels[len(pixels) // 2] != net.input_size // 2:
            raise ValueError(
                f"{layer} has no unit on the centre of the image, where the boundary lies"
            )
        fields[layer] = min(len(pixels), net.input_size)
    return fields


def _boundary(job: boundary.BoundaryAssay, net: Network, folder: Folder) -> None:
    result = _complete(job, folder)
    folder.table("boundary-units.csv", result, boundary.unit_table)
    if not folder.file("circuits").exists():
        found = circuits.of_boundary_assay(net, result)
        if found is not None:
            folder.save("circuits", found)
    print(f"Boundary assay, {weights_label(result)}:")
    for layer in layers_of(result):
        counts = collections.Counter(in_layer(result, layer)["class"].values.tolist())
        print(f"  {layer:<6} " + ", ".join(f"{counts[name]} {name}" for name in boundary.CLASSES))
    if is_trained_caffenet(result) and "conv2" in layers_of(result):
        _print_claims(claims.boundary_claims(result))


def run_boundary(args: Namespace) -> None:
    net, folder = common.network(args), common.out_folder(args)
    options = {name: getattr(args, name) for name in textures.OPTIONS}
    _boundary(boundary.BoundaryAssay(net, _fields(net, args.layers), **options), net, folder)
    if not args.no_figures:
        _draw(folder, "boundary")


def _study(net: Network, folder: Folder, images: stimuli.ImageSet | None = None) -> None:
    study, assay = _blur_job(net), boundary.BoundaryAssay(net, _fields(net))
    search = scan.Scan(net, images, net.main_layers) if images else None
    for job in filter(None, (study, assay, search)):  # any refusal comes before the work
        jobs.is_done(job, folder)
    _blur(study, folder)
    _boundary(assay, net, folder)
    if search:
        common.announce(folder, search.name, jobs.run(search, folder))
        print_scan(folder)


def run_all(args: Namespace) -> None:
    """Both papers, the boundary assay, the control and the report, with one network at a time."""
    replaced = ["blur", "boundary", "hmax", *["scan"] * bool(args.images)]
    folder = Folder(args.out or "results", args.overwrite, replaced)
    if reading(args) and not args.images:
        raise InputError(f"--{next(iter(reading(args)))} needs --images")
    images = args.images and stimuli.open_images(
        args.images, **reading(args), exclude=folder.own_folders()
    )
    experiment, missed = memo.MemoExperiment(), ""
    jobs.is_done(experiment, folder)
    try:
        _study(common.network(args), folder, images)
    except weights.DownloadError as error:
        if args.weights:
            raise
        left_out = "The study on trained CaffeNet was NOT RUN" + ", nor the scan" * bool(images)
        missed = f"{left_out}: {error} (with make: make run WEIGHTS=FILE).\n"
        common.log.warning("%sGoing on with the untrained control and HMAX.\n", missed)
    if args.weights != "untrained":
        gc.collect()
        _study(
            alexnet_np.load("untrained"),
            Folder(folder.path / "untrained", args.overwrite, replaced),
        )
    gc.collect()
    _memo(experiment, folder)
    from ..report import build

    print(f"{missed}Report: {build(Results(folder))}")
