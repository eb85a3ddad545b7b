"""What an experiment may assume about a model, and the check that a model keeps to it."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli import StimulusSet

#: The most stimuli that are drawn at once, unless more have no more than these pixels.
_BATCH, _BATCH_PIXELS = 96, 96 * 227**2
_PARTS = {
    "layers": "`layers`, the names of its layers",
    "input_size": "`input_size`, the side of its images in pixels",
    "record": "a method `record(batch, layers)` that gives (N, units) for each layer",
}


class Model(Protocol):
    """What the experiments need of a model. ``alexnet_np.Network`` and ``hmax.HMAX`` both fit."""

    @property
    def layers(self) -> Sequence[str]: ...

    @property
    def input_size(self) -> int: ...

    def record(self, batch: np.ndarray, layers: Sequence[str]) -> dict[str, np.ndarray]:
        """(N, units) for each layer. It is called from several threads at once."""


def check_parts(model: Model) -> None:
    """Refuse a model that lacks part of the protocol, and say which."""
    name = type(model).__name__
    if isinstance(model, type | str):
        raise InputError(f"expected a model, such as alexnet_np.load(...) gives, got {model!r}")
    if missing := [what for part, what in _PARTS.items() if not hasattr(model, part)]:
        raise InputError(f"{name} is not a model: it lacks {'; and '.join(missing)}")
    wrong = {
        "layers": isinstance(model.layers, str) or not hasattr(model.layers, "__len__"),
        "input_size": not isinstance(model.input_size, numbers.Integral) or model.input_size < 1,
        "record": not callable(model.record),
    }
    for part in filter(wrong.get, wrong):
        raise InputError(f"{name} needs {_PARTS[part]}, but has {getattr(model, part)!r}")


def check_layers(model: Model, layers: str | Sequence[str]) -> list[str]:
    """The names as a list without repeats, if the model is one and has them all."""
    check_parts(model)
    names = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers))
    unknown = [name for name in names if name not in model.layers]
    if unknown or not names:
        asked = f"has no layer {unknown[0]!r}" if unknown else "was asked for no layer"
        raise InputError(f"{type(model).__name__} {asked}; it has {', '.join(model.layers)}")
    return names


def record(model: Model, batch: np.ndarray, layers: Sequence[str]) -> list[np.ndarray]:
    """Each layer's responses (N, units), checked against the protocol."""
    if batch.ndim == 3 and len(batch) == 3:  # a network could take these for one colour image
        halves = record(model, batch[:2], layers), record(model, batch[2:], layers)
        return [np.concatenate(pair) for pair in zip(*halves, strict=True)]
    return _checked(model, "record", batch, layers)


def maps(model: Model, batch: np.ndarray, layers: Sequence[str]) -> list[np.ndarray]:
    """Each layer's whole maps, from a model that has the optional method ``maps``."""
    responses = _checked(model, "maps", batch, layers)
    for layer, values in zip(layers, responses, strict=True):
        if not np.isfinite(values).all():
            raise InputError(f"expected finite maps from {type(model).__name__}, for {layer!r}")
    return responses


def _checked(
    model: Model, method: str, batch: np.ndarray, layers: Sequence[str]
) -> list[np.ndarray]:
    recorded, name = getattr(model, method)(batch, layers), f"{type(model).__name__}.{method}"
    if not isinstance(recorded, Mapping):
        raise InputError(f"expected {name} to give a dict by layer, got {type(recorded).__name__}")
    responses = []
    axes, more = ((2, 4), ", rows, columns") if method == "maps" else ((2,), "")
    for layer in layers:
        if layer not in recorded:
            raise InputError(f"{name} was asked for {layer!r}, and gave only {list(recorded)}")
        values = np.asarray(recorded[layer])
        has_shape = values.ndim in axes and len(values) == len(batch) and values.size
        if not has_shape or values.dtype.kind not in "buif":
            raise InputError(
                f"expected {name} to give real numbers ({len(batch)}, units{more}) for {layer!r},"
                f" got {values.dtype} {values.shape}"
            )
        responses.append(values)
    return responses


def responses_to(
    model: Model, layers: Sequence[str], stimuli: StimulusSet, shown: range | None = None
) -> np.ndarray:
    """Float responses (stimuli, units) to a set or a range of it, with the layers side by side."""
    shown = range(len(stimuli)) if shown is None else shown
    batches, most = [], max(_BATCH, _BATCH_PIXELS // model.input_size**2)
    for part in threads.split(len(shown), -(-len(shown) // most)):
        by_layer = record(model, stimuli[shown[part].start : shown[part].stop], layers)
        check_finite(model, dict(zip(layers, by_layer, strict=True)), shown[part])
        dtype = np.result_type(*by_layer, np.float32)
        batches.append(np.concatenate(by_layer, axis=1, dtype=dtype))
    return batches[0] if len(batches) == 1 else np.concatenate(batches)


def check_finite(model: Model, by_layer: Mapping[str, np.ndarray], shown: range) -> None:
    """Refuse responses to the stimuli ``shown`` that hold NaN or infinity."""
    if type(model) is Network:  # its kernels have checked
        return
    for layer, responses in by_layer.items():
        if not np.isfinite(responses).all():
            stimulus, unit, *_ = place = tuple(np.argwhere(~np.isfinite(responses))[0])
            raise InputError(
                f"expected finite responses, but {type(model).__name__} gave {responses[place]} for"
                f" {layer}:{unit} on stimulus {shown[stimulus]}"
            )


def blank_responses(model: Model, layers: Sequence[str]) -> dict[str, np.ndarray]:
    """Each layer's responses (units,) to a blank."""
    blank = np.zeros((1, model.input_size, model.input_size), np.float32)
    responses = record(model, blank, layers)
    return {layer: values[0] for layer, values in zip(layers, responses, strict=True)}


def check_model(model: Model, layers: str | Sequence[str] | None = None) -> dict[str, int]:
    """Check that an outside model fits the experiments, by showing it two blank images.

    Args:
        model: any object with ``layers``, ``input_size`` and ``record(batch, layers)``.
        layers: those to try; by default all.

    Returns:
        The number of units in each of those layers.

    Raises:
        alexnet_np.InputError: with what is missing or wrong.
    """
    check_parts(model)
    names = check_layers(model, model.layers if layers is None else layers)
    blanks = np.zeros((2, model.input_size, model.input_size), np.float32)
    responses = record(model, blanks, names)
    return {name: values.shape[1] for name, values in zip(names, responses, strict=True)}
