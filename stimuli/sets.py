"""A labelled set of stimuli that are drawn only when they are needed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

FRAME = 227


@dataclass(frozen=True)
class StimulusSet:
    """``labels`` holds one value for each stimulus, and ``draw`` makes those at some indices.

    Stimuli are float32, (N, H, W) for grey or (N, 3, H, W) for BGR, with 0 as the mean colour.
    Index a set as you would an array: ``stimuli[:64]``.
    """

    labels: dict[str, np.ndarray]
    draw: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> np.ndarray:
        indices = np.arange(len(self))[which]
        return self.draw(indices) if indices.ndim else self.draw(indices[None])[0]


def crossed(**factors: Sequence[object] | np.ndarray) -> dict[str, np.ndarray]:
    """Labels for every combination of the factors; the last varies fastest."""
    grids = np.meshgrid(*map(np.asarray, factors.values()), indexing="ij")
    return {name: grid.ravel() for name, grid in zip(factors, grids, strict=True)}
