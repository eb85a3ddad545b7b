"""What a folder holds, gathered from its experiments through the registry."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from weights.units import Units

from .. import registry
from ..results import units
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.tables import write_table
from ..results.units import in_layer, layers_of
from .controls import Controls
from .experiment import Experiment
from .figures import FigureSpec
from .panels import Panel

if TYPE_CHECKING:
    import xarray as xr


@functools.cache
def experiment_of(name: str) -> Experiment:
    """The declaration of the experiment that writes the result ``name``."""
    entry = registry.find(name)
    experiment: Experiment = entry.module("experiment").EXPERIMENT
    assert experiment.job is None or experiment.job.name == entry.result, "its job is misnamed"
    return experiment if name == entry.result else Controls(experiment, entry.result)


def held(
    results: Results, names: Collection[str] | None = None
) -> Iterator[tuple[str, Experiment, xr.Dataset]]:
    """The name, experiment and data of each result, or of some, in the registry's order."""
    for name in registry.result_names():
        if (names is None or name in names) and (result := results.get(name)) is not None:
            yield name, experiment_of(name), result


def figure_specs(results: Results, names: Collection[str] | None = None) -> list[FigureSpec]:
    """The figures of a folder's results, or of some. Of those that share a name, the last leads."""
    specs: dict[str, FigureSpec] = {}
    for _, experiment, result in held(results, names):
        for spec in experiment.figures(result, results):
            specs[spec.name] = dataclasses.replace(spec, fallback=specs.get(spec.name))
    return list(specs.values())


def chosen_units(results: Results, given: Units) -> dict[str, list[int]]:
    """By layer, the units that a user means, among the layers of a folder's results."""
    return units.units_in([result for _, _, result in held(results)], given)


def unit_counts(results: Results) -> dict[str, int]:
    """The units in each layer that some result holds."""
    return units.unit_counts(result for _, _, result in held(results))


def panels(results: Results, layer: str) -> dict[str, list[Panel]]:
    """A layer's panels, by the result that they come from."""
    by_source = {
        name: list(experiment.panels(in_layer(result, layer), results))
        for name, experiment, result in held(results)
        if layer in layers_of(result)
    }
    return {name: panels for name, panels in by_source.items() if panels}


def write_tables(name: str, results: Results, asked: Provenance | None = None) -> None:
    """Write a result's tables, except those that are here: the user may have added to them.

    ``asked`` is the provenance of a rerun, whose options may ask for one more.
    """
    result, experiment = results[name], experiment_of(name)
    provenance = provenance_of(result)
    tables = {**experiment.tables(provenance), **experiment.tables(asked or provenance)}
    for table, rows in tables.items():
        if not results.folder.is_current(table, provenance.key):
            with results.folder.writing(table, [name], provenance.key) as file:
                write_table(file, result, rows)

    def write(path: str, make: Callable[[], bytes]) -> None:
        content = make()  # first, as it may need weights that are out of reach
        with results.folder.writing(path, [name], provenance.key) as file:
            file.write(content)

    for path, make in experiment.files(result, results).items():
        if not results.folder.is_current(path, provenance.key):
            results.attempt(functools.partial(write, path, make))


def derive(name: str, results: Results) -> None:
    """Work out a result that follows from others, if those are here and it is not."""
    experiment, folder = experiment_of(name), results.folder
    if not experiment.sources or any(results.get(source) is None for source in experiment.sources):
        return
    if folder.is_foreign(f"{name}.nc"):
        results.leave_out(f"{folder.file(name)} is not our result, and ours needs its name")
        return
    results.attempt(functools.partial(_derive, name, experiment, results))
    if results.get(name) is not None:
        write_tables(name, results)


def _derive(name: str, experiment: Experiment, results: Results) -> None:
    if (result := experiment.derive(results)) is not None:
        with results.folder.saving(name, provenance_of(result), experiment.sources) as file:
            file.write(result.to_netcdf(engine="h5netcdf"))
        results.read(name)
