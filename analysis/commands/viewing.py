"""The commands that show what a folder holds: show, circuit and report."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import catalogue, circuits, report
from ..figures import boundary, natural, style
from ..patches import field_of, network_of
from ..reading import Results
from ..results import CIRCUIT_STIMULI, Provenance, in_layer, layers_of, weights_label, write_table
from . import common

if TYPE_CHECKING:
    import xarray as xr


def _results(args: Namespace) -> Results:
    return Results(common.existing_folder(args), args.weights, args.images)


def _holding(
    results: Results, text: str, names: Sequence[str]
) -> tuple[str, int, dict[str, xr.Dataset]]:
    """A unit's layer and number, and those of the named results that hold it."""
    held = {name: found for name in names if (found := results.get(name)) is not None}
    if not held:
        raise ValueError(f"{results.folder.path} holds no {' or '.join(f'{n}.nc' for n in names)}")
    known = list(dict.fromkeys(layer for found in held.values() for layer in layers_of(found)))
    layer, unit = common.parse_unit(text, known)
    held = {name: found for name, found in held.items() if layer in layers_of(found)}
    if not held:
        raise ValueError(f"these results have no layer {layer!r}; they have {', '.join(known)}")
    count = in_layer(next(iter(held.values())), layer).sizes["neuroid"]
    if unit >= count:
        raise ValueError(f"{layer} has units 0 to {count - 1}, not {unit}")
    return layer, unit, held


def _stem(prefix: str, layer: str, unit: int) -> str:
    return re.sub(r"[^\w-]", "_", f"{prefix}-{layer}-{unit}")


def _class_names(results: Results, file: str | None) -> dict[str, list[str]]:
    """For the layer of classes, if the results reach it."""
    for found in map(results.get, ("scan", "blur")):
        for layer in layers_of(found) if found is not None else ():
            if found is not None and layer.startswith("fc8"):
                count = in_layer(found, layer).sizes["neuroid"]
                names = common.class_names(file, found.attrs["weights_sha256"], count)
                return {layer: names, "prob": names} if names else {}
    return {}


def run_show(args: Namespace) -> None:
    results = _results(args)
    units = [_holding(results, text, ("blur", "scan")) for text in args.units]
    classes = _class_names(results, args.labels)
    for layer, unit, held in units:
        tuning = in_layer(held["blur"], layer).isel(neuroid=unit) if "blur" in held else None
        pictures = results.illustrator.pictures(layer, unit) if "scan" in held else None
        heading = f"{style.layer_title(layer)} #{unit}"
        if layer in classes:
            heading += f": {classes[layer][unit]}"
        elif "scan" in held and field_of(held["scan"], layer).stride:
            heading += f" (receptive field {field_of(held['scan'], layer).size} pixels)"
        stem = results.folder.path / "figures" / _stem("unit", layer, unit)
        with style.styled():
            label = weights_label(next(iter(held.values())))
            print(style.save(natural.sheet(heading, tuning, pictures), stem, label))
    for entry in catalogue.draw(results, ["natural"]):
        print(entry.png(results.folder))


def run_circuit(args: Namespace) -> None:
    results = _results(args)
    names = [name for name, stimuli in CIRCUIT_STIMULI.items() if args.stimuli in (None, stimuli)]
    units = [_holding(results, text, names) for text in args.units]
    net = network_of(next(iter(units[0][2].values())), args.weights)
    for layer, unit, held in units:
        name, found = next(iter(held.items()))
        if name == "scan":
            probe = circuits.photo_probe(found, results.illustrator.images, layer, [unit])
        else:
            probe = (circuits.shape_probe if name == "blur" else circuits.boundary_probe)(
                found, layer, [unit]
            )
        circuit = circuits.with_provenance(
            circuits.measure(net, probe), net, Provenance.of(net)
        ).isel(neuroid=0)
        stimuli = CIRCUIT_STIMULI[name]
        stem = results.folder.path / "figures" / f"{_stem('circuit', layer, unit)}-{stimuli}"
        write_table(stem.with_suffix(".csv"), circuit, circuits.table)
        with style.styled():
            print(style.save(boundary.circuit(circuit), stem, weights_label(found)))
        print(stem.with_suffix(".csv"))


def _pictured(results: Results, words: Sequence[str] | None) -> dict[str, set[int]] | None:
    if words is None or words == ["none"]:
        return None if words is None else {}
    scan = results.get("scan")
    if scan is None:
        raise ValueError(f"--pictures needs a scan, and {results.folder.path} holds none")
    chosen: dict[str, set[int]] = {}
    for word in layers_of(scan) if words == ["all"] else words:
        layer, unit, _ = _holding(results, word if ":" in word else f"{word}:0", ["scan"])
        units = [unit] if ":" in word else range(in_layer(scan, layer).sizes["neuroid"])
        chosen.setdefault(layer, set()).update(units)
    return chosen


def run_report(args: Namespace) -> None:
    results = _results(args)
    if not results.folder.held() and not results.control.folder.held():
        raise ValueError(f"{results.folder.path} holds no finished results: see alexnet-np status")
    page = report.build(
        results, _pictured(results, args.pictures), _class_names(results, args.labels)
    )
    print(f"Report: {page}")
