"""The report, units' sheets and a user's own measures, for Python and for the commands."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from stimuli.sources import Paths
from weights.units import Units

from .. import registry
from ..results.errors import Refusal
from . import added_measures, classes, contents, figures, folders, page
from .figures import FigureSpec, file_stem

if TYPE_CHECKING:
    import pandas as pd

    from alexnet_np.network import Network

    from ..running.protocol import Model


def write_report(
    folder: str | os.PathLike[str],
    *,
    pictures: Units | None = None,
    measures: pd.DataFrame | str | os.PathLike[str] | None = None,
    labels: str | None = None,
    weights: Network | str | None = None,
    images: Paths | None = None,
    stamp: bool = True,
) -> Path:
    """Write a folder's report and atlas, as the ``report`` command does.

    Args:
        folder: of results.
        pictures: the units whose pictures to draw, or "all" or "none"; by default the usual ones.
        measures: a table to add first, as for ``add_measures``.
        labels: a file of class names, one on each line.
        weights, images: where those are now, if they have moved.
        stamp: whether the figures name the model in a corner.

    Returns:
        The path of ``index.html``.
    """
    results = folders.for_viewing(folder, weights, images, stamp)
    if measures is not None:
        added_measures.store(results, measures)
    if not results.folder.held() and not results.control_names():
        raise Refusal(f"{results.folder.path} holds no finished results: see alexnet-np status")
    pictured = None
    if pictures is not None:
        is_none = pictures in ("none", ["none"], ("none",))
        pictured = {} if is_none else contents.chosen_units(results, pictures)
    return page.build(results, pictured, classes.by_layer_of(results, labels))


def add_measures(
    folder: str | os.PathLike[str],
    measures: pd.DataFrame | str | os.PathLike[str],
    model: Model | None = None,
) -> Path:
    """Put your own measures of units into a folder's atlas. Later reports keep them.

    They are stored in ``measures.nc``. A column replaces an earlier one of the same name, in the
    layers that the new table has.

    Args:
        folder: of results. It is made if it does not exist.
        measures: a DataFrame, or the path of a table, with the columns ``layer`` and ``unit``. Each
            other column holds numbers, flags or text. Units and values may be missing.
        model: whose units these are. By default it is the network of the folder's results.

    Returns:
        The path of the report, which is written again.
    """
    (path := folders.for_writing(folder).path).mkdir(parents=True, exist_ok=True)
    results = folders.for_viewing(path)
    added_measures.store(results, measures, model)
    return page.build(results, None, classes.by_layer_of(results, None))


def show(
    folder: str | os.PathLike[str],
    units: Units,
    *,
    labels: str | None = None,
    weights: Network | str | None = None,
    images: Paths | None = None,
    stamp: bool = True,
) -> list[Path]:
    """Draw a sheet for each of some units, with all that a folder holds, as ``show`` does.

    Args:
        folder: of results.
        units: such as "conv2:118" or ``{"conv2": [6, 58]}``.
        labels, weights, images, stamp: as for ``write_report``.

    Returns:
        The PNG file of each sheet, and then of any figure that was waiting for the images.
    """
    from .sheet import pages
    from .style import layer_title

    results = folders.for_viewing(folder, weights, images, stamp)
    if not contents.unit_counts(results):
        raise Refusal(f"{results.folder.path} holds no results on units: see alexnet-np status")
    chosen, names = contents.chosen_units(results, units), classes.by_layer_of(results, labels)
    paths = []
    for layer, numbers in chosen.items():
        by_source = contents.panels(results, layer)
        every = [panel for panels in by_source.values() for panel in panels]
        for unit in numbers:
            panels = [panel for panel in every if panel.units is None or unit in panel.units]
            if not panels:
                raise Refusal(f"these results have nothing to draw for unit {unit} of {layer}")
            heading = f"{layer_title(layer)} #{unit}"
            if layer in names:
                heading += f": {names[layer][unit]}"
            draw = functools.partial(pages, heading, panels, unit)
            sheet = FigureSpec(file_stem("unit", layer, unit), heading, "", list(by_source), draw)
            paths.append(figures.save(sheet, results))
    late = {entry.result for entry in registry.EXPERIMENTS if entry.draws_later}
    waiting = [spec for spec in contents.figure_specs(results) if late & {*spec.sources}]
    return paths + [results.folder.path / x.files[-1] for x in figures.update(waiting, results)]
