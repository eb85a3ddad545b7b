"""The terms of a readout: what some neurons take from one layer's map."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .errors import WeightsError
from .parameters import seal, sealed


@dataclass(frozen=True, eq=False)
class Term:
    """What some neurons of a ``Readout`` take from one layer.

    It adds ``einsum("ncrs,rh,sw,chw->n", weights, rows, columns, map)`` to those neurons. A layer
    without a map counts as a map of 1 x 1.

    Attributes:
        source: the name of the layer that it reads, whose map is (C, H, W).
        rows: (R, H), read-only float32. It pools the map's rows.
        columns: (S, W), read-only float32. It pools the map's columns.
        units: (n,), the numbers of the neurons, without repeats.
        weights: (n, C, R, S), read-only float32.
    """

    source: str
    rows: np.ndarray = field(repr=False)
    columns: np.ndarray = field(repr=False)
    units: np.ndarray = field(repr=False)
    weights: np.ndarray = field(repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.source, str):
            raise WeightsError(f"expected a term's source to be a name, got {self.source!r}")
        object.__setattr__(self, "source", str(self.source))
        what = f"a term on {self.source}"
        for part in "rows", "columns", "weights":
            object.__setattr__(self, part, sealed(getattr(self, part), f"the {part} of {what}"))
        units = np.asarray(self.units)
        is_list = units.ndim == 1 and units.size and units.dtype.kind in "iu"
        if not is_list or units.min() < 0 or len(np.unique(units)) < len(units):
            raise WeightsError(f"expected {what} to list one or more distinct neurons, from 0")
        object.__setattr__(self, "units", seal(units.astype(np.int64)))
        rows, columns, shape = self.rows.shape, self.columns.shape, self.weights.shape
        has_axes = (len(rows), len(columns), len(shape)) == (2, 2, 4) and 0 not in shape
        if not has_axes or shape != (len(units), shape[1], rows[0], columns[0]):
            raise WeightsError(
                f"expected {what} to have rows (R, H), columns (S, W) and weights"
                f" ({len(units)}, C, R, S), got {rows}, {columns} and {shape}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles and copies go through the constructor, which seals their arrays again.
        return type(self), (self.source, *self.arrays().values())

    def arrays(self) -> dict[str, np.ndarray]:
        """Its four arrays, by name."""
        return {name: getattr(self, name) for name in ("rows", "columns", "units", "weights")}
