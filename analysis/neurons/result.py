"""What ``neurons.nc`` holds, from the recordings and the model's responses to their stimuli."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from stimuli.blur import serial_blas
from stimuli.labels import to_cell

from ..modulation.joint import LEAST_SHAPES
from ..recording import labels
from ..results.units import neuroids
from . import evidence, folds, population, shapes, subsets
from .ceiling import Ceiling, noise_ceiling, varies
from .evidence import ALPHA
from .fits import Fitted
from .recordings import Recordings

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = (
    "stimuli", "trials", "reliability", "ceiling", "p_tuned", "best_layer", "best_unit",
    "rectified", "agreement", "r", "r_norm", "ridge_layer", "ridge_r", "ridge_r_norm",
    "trusted", "narrow", "field_x", "field_y", "field_sd", "field_x_deg", "field_y_deg",
    "field_sd_deg", "best_x", "best_y",
)  # fmt: skip
_WHOLE = "best_unit", "shape_size"
#: No description of the neurons may take these names.
_RESERVED = "weights", "format_version", "shown", "level", "subset", *_COLUMNS, *shapes.MEASURES
_FLAGS = "lax", "strict", "joint_wins"


def compare_responses(
    recordings: Recordings,
    fitted: Fitted,
    describe_neurons: bool = True,
    split_by: str | None = None,
) -> xr.Dataset:
    """Every neuron's scores, and the population's.

    Args:
        recordings: the neurons.
        fitted: their fits.
        describe_neurons: whether to add the measures of shape and blur, which need no model.
        split_by: a description of the neurons. The population is also measured for each value.
    """
    import xarray as xr

    count, mean, variance = recordings.repeats, recordings.mean, recordings.variance
    with np.errstate(invalid="ignore"):
        sem = np.sqrt(variance / count)
    variables: dict[str, Any] = {
        "response": (("neuron", "stimulus"), mean.astype(np.float32)),
        "sem": (("neuron", "stimulus"), sem.astype(np.float32)),
        "repeats": (("neuron", "stimulus"), count),
        "stimuli": ("neuron", (count > 0).sum(axis=1)),
        "trials": ("neuron", count.sum(axis=1)),
    }
    ceilings = np.transpose(list(map(noise_ceiling, count, mean, variance)))
    variables |= {
        name: ("neuron", values) for name, values in zip(Ceiling._fields, ceilings, strict=True)
    }
    with serial_blas():
        variables |= fitted.variables
        scores = variables["layer_ridge_r"][1]

        def measure(neurons: np.ndarray | slice) -> dict[str, Any]:
            explained = population.explained_variance(scores[neurons], ceilings[0, neurons])
            means, errors = (x[neurons][:, fitted.compared] for x in (mean, sem))
            return explained | population.similarity(means, errors, fitted.patterns)

        variables |= measure(slice(None))
        if split_by:
            variables |= subsets.measured(recordings.descriptions[split_by], measure)
        if recordings.stimuli.shapes and describe_neurons:
            variables |= shapes.shape_measures(recordings, p_tuned=ceilings[2])
    coordinates: dict[str, Any] = {
        "neuron": np.array(recordings.neurons, object),
        "stimulus": np.array(recordings.stimuli.names, object),
        "model_layer": np.array(list(fitted.units), object),
        **{name: ("stimulus", values) for name, values in recordings.stimuli.shapes.items()},
        **neuroids(fitted.units),
    }
    result = xr.Dataset(variables, coordinates)
    # An untuned neuron's ceiling may be 0.
    ceiling = result["ceiling"].where((result["p_tuned"] < ALPHA) & (result["ceiling"] > 0))
    for name in "r", "ridge_r", "layer_ridge_r":
        result[f"{name}_norm"] = result[name] / ceiling
    by_neuron = {str(name): v for name, v in result.items() if v.dims == ("neuron",)}
    lacks = {name: variable.isnull().values for name, variable in by_neuron.items()}
    for name in by_neuron.keys() & {"p_shape_effect", "p_blur_effect"}:
        lacks[name] = by_neuron[name].values >= evidence.LEVEL
        lacks[name] |= result["p_tuned"].values >= ALPHA
    if "trusted" in result:
        lacks["trusted"] = ~result["trusted"].values & ~lacks["ridge_r"]
    seen = (np.flatnonzero(trials) for trials in count)
    lacks["difference"] = np.array([len(s) > 1 and not fitted.tells_apart(s) for s in seen])
    notes = [
        "; ".join(_reasons(count[n], mean[n], {name for name in lacks if lacks[name][n]}))
        for n in range(len(count))
    ]
    result = result.assign(note=("neuron", np.array(notes, object)))
    taken = {*map(str, result.variables), *map(str, result.dims), *_RESERVED}
    described = labels.coordinates(recordings.descriptions, taken)
    return result.assign_coords({name: ("neuron", values) for name, values in described.items()})


def with_degrees(result: xr.Dataset, about: dict[str, Any]) -> xr.Dataset:
    """With the fields in degrees to the right of and above the image's centre, if that is known."""
    if not (scale := about.get("pixels_per_degree")):
        return result
    column, row = about["image_centre"]
    return result.assign(
        field_x_deg=(result["field_x"] - column) / scale,
        field_y_deg=(row - result["field_y"]) / scale,
        field_sd_deg=result["field_sd"] / scale,
    )


def _reasons(count: np.ndarray, mean: np.ndarray, lacks: set[str]) -> Iterator[str]:
    """Why a neuron lacks some measures."""
    if not count.any():
        yield "no result: every trial is missing"
        return
    if not varies(mean):
        yield "no result: the mean response is the same for every stimulus"
        return
    if "ceiling" in lacks:
        yield "no ceiling: with a single trial of each stimulus, noise cannot be told from signal"
    elif (count > 1).sum() < (count > 0).sum() / 2:
        yield "the ceiling assumes that the few repeated stimuli are as noisy as the rest"
    if "difference" in lacks:
        yield "no fit: the model responded alike to all the stimuli, so check what it saw"
    elif "r" in lacks:
        yield (
            f"no fit: that takes {2 * folds.LEAST_STIMULI} stimuli, in {2 * folds.LEAST_GROUPS}"
            " shapes or groups"
        )
    elif "r_norm" in lacks and "ceiling" not in lacks:
        yield "no score over the ceiling: the stimuli's effect is not clear of the noise"
    if "trusted" in lacks:
        yield "the fit is too poor for its field and its predictions to be believed"
    if "b_max" in lacks:
        yield "no blur tuning: that takes a shape at 3 blurs"
    elif "p_blur_effect" in lacks:
        yield "no kind of blur tuning: the effect of blur is not clear of the noise"
    elif "modulation_index" in lacks:
        yield "no modulation index: that takes sharp shapes that differ, and an effect of blur"
    if "p_shape_effect" in lacks:
        yield "no APC fit: the effect of shape is not clear of the noise"
    elif "apc_r" in lacks and "apc_chance_r" not in lacks:
        yield "no APC fit: it is not clearly better than a fit to shuffled responses"
    elif "apc_r" in lacks:
        yield f"no APC fit: that takes {LEAST_SHAPES} sharp shapes whose responses differ"


def _names(result: xr.Dataset) -> np.ndarray:
    """Whole numbers stay numbers. Any other name that a spreadsheet would change is guarded."""
    names = result["neuron"].values.tolist()
    is_counted = all(re.fullmatch("0|[1-9][0-9]{0,10}", name) for name in names)
    return np.array(names if is_counted else list(map(to_cell, names)), object)


def measures(result: xr.Dataset) -> dict[str, np.ndarray]:
    """The values for each neuron, in the order of the table, with None where one has none."""
    columns = {}
    for name in filter(result.__contains__, (*_COLUMNS, *shapes.MEASURES)):
        values = result[name].values
        kind = int if name in _WHOLE else bool if name in _FLAGS else values.dtype
        is_missing = values == "" if values.dtype.kind in "OUT" else np.isnan(values)
        if name in ("best_unit", "rectified", "trusted", "narrow"):
            is_missing = result["best_unit"].values < 0
        columns[name] = np.full(len(values), None)
        columns[name][~is_missing] = values[~is_missing].astype(kind).tolist()
    return columns


def descriptions(result: xr.Dataset) -> dict[str, np.ndarray]:
    """The columns that describe the neurons, such as their area, with None where one has none."""
    return {
        str(name): np.where(values.isnull().values, np.array(None), values.values.astype(object))
        for name, values in result["neuron"].coords.items()
        if name != "neuron"
    }


def neuron_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``neurons.csv``."""
    described = {
        name: np.array([to_cell(cell) if isinstance(cell, str) else cell for cell in cells], object)
        for name, cells in descriptions(result).items()
    }
    yield {"neuron": _names(result), **described, **measures(result), "note": result["note"].values}


def fit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``neurons-fits.csv``: each neuron with each layer."""
    scores = {
        name: result[f"layer_{name}"].values for name in ("unit_r", "ridge_r", "ridge_r_norm")
    }
    yield {"neuron": _names(result)[:, None], "layer": result["model_layer"].values, **scores}


def layer_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``neurons-layers.csv``."""
    by_layer = {str(n): v.values for n, v in result.data_vars.items() if v.dims == ("model_layer",)}
    yield {"layer": result["model_layer"].values, **by_layer}
