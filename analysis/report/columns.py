"""Every measure of every unit, gathered from the experiments, for the atlas and ``unit_table``."""

from __future__ import annotations

import collections
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError

from .. import registry
from ..results import neurons
from ..results.opening import Results, ResultsInMemory
from ..results.provenance import provenance_of
from ..results.units import by_layer, layers_of
from . import contents, folders
from .arguments import check_same_weights
from .panels import Column

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass
class Measure:
    """One experiment's columns of one name.

    Attributes:
        result: the name of the result that it comes from.
        first: its first column, which stands for the others' name, type and choices.
        values: by the level of its condition, or "", and then by layer: units and their values.
    """

    result: str
    first: Column
    values: dict[str, dict[str, tuple[np.ndarray, np.ndarray]]] = field(default_factory=dict)


def measures(results: Results) -> Iterator[Measure]:
    """All measures of units, in the registry's order and then that of each experiment's terms."""
    counts = contents.unit_counts(results)
    yield from _of_neurons(results)
    for name, experiment, result in contents.held(results):
        by_name: dict[str, Measure] = {}
        for layer, at in by_layer(result):
            for column in experiment.columns(at, results):
                values = np.asarray(column.values)
                units = np.asarray(at["unit"].values if column.units is None else column.units)
                assert values.shape == units.shape, f"{name}.{column.name} is misshapen"
                if units.max() >= counts[layer]:
                    results.leave_out(f"{name}.nc has more units of {layer} than the other results")
                    continue
                level = str(column.condition[1]) if column.condition else ""
                measure = by_name.setdefault(column.name, Measure(name, column))
                measure.values.setdefault(level, {})[layer] = units, values
        yield from (
            by_name[n] for n in dict.fromkeys([*experiment.terms, *by_name]) if n in by_name
        )


def _of_neurons(results: Results) -> Iterator[Measure]:
    """A twin's names and fits, under the first result that has its neurons."""
    for name, _, result in contents.held(results):
        about = provenance_of(result).about
        if (layer := about.get("neurons", {}).get("layer")) in layers_of(result):
            units = np.arange(len(about["neurons"]["names"]))
            for label, values in neurons.labels(about, layer, units).items():
                yield Measure(name, Column(label, values), {"": {layer: (units, values)}})
            return


def layers_by_depth(results: Results) -> list[str]:
    """The layers from the input up. Each result has its layers in that order, but may skip some."""
    order: list[str] = []
    for _, _, result in contents.held(results):
        layers = layers_of(result)
        for number, layer in enumerate(layers):
            if layer not in order:
                deeper = (order.index(later) for later in layers[number:] if later in order)
                order.insert(next(deeper, len(order)), layer)
    return order


def unit_table(results: str | os.PathLike[str] | xr.Dataset | Iterable[xr.Dataset]) -> pd.DataFrame:
    """Join all measures of all units into one table, under the names that the atlas has for them.

    A name that two experiments share has the result's name before it, as in ``boundary.class``. A
    measure that was taken under several conditions has the condition after it, as in ``lax@31``
    and ``lax@155``.

    Args:
        results: a folder; or one or more results of one model, from ``measure`` or ``load``.

    Returns:
        A row for each unit of each layer, with the columns ``layer`` and ``unit`` first. A value
        that was not measured is missing.
    """
    import pandas as pd

    opened = _opened(results)
    counts, every = contents.unit_counts(opened), list(measures(opened))
    if not counts:
        raise InputError("these results have no measures of units")
    rows = [(layer, unit) for layer in layers_by_depth(opened) for unit in range(counts[layer])]
    index = pd.MultiIndex.from_tuples(rows, names=["layer", "unit"])
    uses, columns = collections.Counter(measure.first.name for measure in every), {}
    for measure in every:
        name = measure.first.name
        name = f"{measure.result}.{name}" if uses[name] > 1 else name
        for level, by_layer_name in measure.values.items():
            series = pd.concat({x: pd.Series(v, units) for x, (units, v) in by_layer_name.items()})
            if series.dtype == bool and len(series) < len(index):
                series = series.astype("boolean")  # which can be missing, and still filters
            columns[f"{name}@{level}" if len(measure.values) > 1 else name] = series.reindex(index)
    return pd.DataFrame(columns, index).reset_index()


def _opened(results: Any) -> Results:
    import xarray as xr

    if isinstance(results, str | os.PathLike):
        return folders.for_viewing(results)
    datasets = [results] if isinstance(results, xr.Dataset) else list(results)
    by_name = {}
    for result in datasets:
        if not isinstance(result, xr.Dataset) or "settings" not in result.attrs:
            raise InputError("expected a folder, or results as `measure` and `load` give them")
        check_same_weights(datasets[0], result)
        # Results before format 3 are known only by their files' names.
        stem = Path(result.encoding.get("source", "")).stem
        name = provenance_of(result).about.get("result", stem)
        if name not in registry.result_names() or name in by_name:
            raise InputError(f"expected one result of each of our experiments, got {name!r}")
        by_name[name] = result
    return ResultsInMemory(by_name)
