"""What an experiment may assume about a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np


class Model(Protocol):
    """``alexnet_np.Network`` and ``hmax.HMAX`` both fit. So does any class with these three."""

    @property
    def layers(self) -> Sequence[str]: ...

    @property
    def input_size(self) -> int: ...

    def record(self, batch: np.ndarray, layers: Sequence[str]) -> dict[str, np.ndarray]:
        """(N, units) for each layer. It is called from several threads at once."""


def neuroids(units: Mapping[str, int]) -> dict[str, tuple[str, np.ndarray]]:
    """Coordinates for the units of several layers laid end to end, as in Brain-Score."""
    return {
        "layer": ("neuroid", np.repeat(list(units), list(units.values()))),
        "unit": ("neuroid", np.concatenate([np.arange(count) for count in units.values()])),
    }


def unit_counts(model: Model, layers: Sequence[str]) -> dict[str, int]:
    blank = np.zeros((1, model.input_size, model.input_size), np.float32)
    responses = model.record(blank, layers)
    return {layer: responses[layer].shape[1] for layer in layers}
