"""The ``show`` command."""

from __future__ import annotations

import functools

from ..report import classes, contents, figures, folders
from ..report.figures import Plate, file_stem
from ..report.sheet import pages
from ..report.style import layer_title
from ..results.errors import Refusal
from ..results.units import find_unit
from .options import ShowOptions


def run(options: ShowOptions) -> None:
    results = folders.for_viewing(options)
    if not (counts := contents.unit_counts(results)):
        raise Refusal(f"{results.folder.path} holds no results on units: see alexnet-np status")
    units = [find_unit(text, counts) for text in options.units]
    names = classes.by_layer_of(results, options.labels)
    panels_of = functools.cache(functools.partial(contents.panels, results))
    for layer, unit in units:
        by_source = panels_of(layer)
        panels = [
            p for own in by_source.values() for p in own if p.units is None or unit in p.units
        ]
        if not panels:
            raise Refusal(f"these results have nothing to draw for unit {unit} of {layer}")
        heading = f"{layer_title(layer)} #{unit}"
        if layer in names:
            heading += f": {names[layer][unit]}"
        draw = functools.partial(pages, heading, panels, unit)
        plate = Plate(file_stem("unit", layer, unit), heading, "", list(by_source), draw)
        print(figures.save(plate, results))
    held = list(contents.held(results))
    late = {name for name, experiment, _ in held if experiment.draws_later}
    plates = [p for _, experiment, result in held for p in experiment.figures(result, results)]
    for plate in figures.update([p for p in plates if late & {*p.sources}], results):
        print(results.folder.path / plate.files[-1])
