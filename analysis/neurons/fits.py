"""Each neuron's scores, with the layer too chosen without the scored stimuli."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..running.statistics import TIE
from .targets import ROWS, Targets


class LayerFit(NamedTuple):
    """One layer's fits to some ``Targets``.

    Attributes:
        predicted: (stimuli, neurons), each from the fit that left out its fold.
        error: (ROWS, neurons), the squared error by which fits are chosen; infinite for no fit.
        unit: (ROWS, neurons), the number of the best single unit.
        merit: (ROWS, neurons), its correlation, times a factor that is the same for all layers.
        rectified: (neurons,), whether the unit that was chosen with all the stimuli is.
        unit_held_out: (stimuli, neurons), the responses of the unit chosen without each fold.
        unit_final: (stimuli, neurons), those of the unit chosen with all the stimuli.
    """

    predicted: np.ndarray
    error: np.ndarray
    unit: np.ndarray
    merit: np.ndarray
    rectified: np.ndarray
    unit_held_out: np.ndarray
    unit_final: np.ndarray


class Fitted(NamedTuple):
    """All that a result needs of the model.

    Attributes:
        variables: those of the result that come from the fits.
        units: the number in each layer.
        patterns: for each layer, (stimuli, units), from which its dissimilarities are taken.
        compared: which stimuli those are.
        tells_apart: whether the model's responses to some stimuli differ.
    """

    variables: dict[str, Any]
    units: Mapping[str, int]
    patterns: Mapping[str, np.ndarray]
    compared: Sequence[int] | slice
    tells_apart: Callable[[np.ndarray], bool]


def tells_apart(layers: Mapping[str, np.ndarray], stimuli: np.ndarray) -> bool:
    """Whether any layer's responses to these stimuli differ by more than rounding."""
    for x in layers.values():
        first = x[stimuli[0]]
        if any(abs(x[other] - first).max() > TIE * abs(first).max() for other in stimuli[1:]):
            return True
    return False


def across_layers(
    by_layer: Mapping[str, LayerFit], targets: Targets, predicted: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The scores, each with a row for each target.

    ``predicted`` is what ``ridge_r`` scores. By default it comes from the best single layer.
    """
    names, fits = np.array(list(by_layer), object), list(by_layer.values())

    def pick(arrays: list[np.ndarray], layer: np.ndarray) -> np.ndarray:
        """Each element from the layer that was chosen for it."""
        return np.select([layer == number for number in range(len(arrays))], arrays, arrays[0])

    errors = np.array([fit.error for fit in fits])
    if predicted is None:
        predicted = targets.chosen([fit.predicted for fit in fits], errors.argmin(axis=0))
    is_fold = np.arange(ROWS)[:, None] <= targets.folds.max(axis=0)
    unit_layer = np.argmax([fit.merit for fit in fits], axis=0)
    unit = pick([fit.unit for fit in fits], unit_layer)
    agrees = (unit_layer == unit_layer[-1]) & (unit == unit[-1])
    return {
        "best_layer": names[unit_layer[-1]],
        "best_unit": unit[-1],
        "rectified": pick([fit.rectified for fit in fits], unit_layer[-1]),
        "ridge_layer": names[errors.sum(axis=1, where=is_fold).argmin(axis=0)],
        "fold": targets.folds.T,
        "r": targets.score(targets.chosen([fit.unit_held_out for fit in fits], unit_layer)),
        "agreement": agrees.mean(axis=0, where=is_fold),
        "ridge_r": targets.score(predicted),
        "layer_unit_r": np.transpose([targets.score(fit.unit_held_out) for fit in fits]),
        "layer_ridge_r": np.transpose([targets.score(fit.predicted) for fit in fits]),
        "unit_response": np.float32(pick([fit.unit_final for fit in fits], unit_layer[-1]).T),
        "ridge_prediction": np.float32(predicted.T),
    }


def as_variables(
    values: Mapping[str, np.ndarray], numbers: np.ndarray, neurons: int
) -> dict[str, Any]:
    """Values for the neurons with these ``numbers``, as variables over all ``neurons``."""
    variables = {}
    for name, own in values.items():
        empty = {"O": "", "b": False, "i": -1, "f": np.nan}[own.dtype.kind]
        whole = np.full((neurons, *own.shape[1:]), empty, own.dtype)
        whole[numbers] = own
        second = "model_layer" if name.startswith("layer_") else "stimulus"
        second = f"{name}_part" if name.startswith("readout") else second
        variables[name] = ("neuron", second)[: own.ndim], whole
    return variables
