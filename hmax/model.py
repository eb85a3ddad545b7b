"""HMAX behind the same ``record`` as the network, so that an experiment can take either."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from . import stages


@dataclass(frozen=True)
class HMAX:
    """``s1`` and ``border`` are as in ``hmax.c2``. ``input_size`` is the memo's; any size works."""

    s1: str = "contrast"
    border: str = "zero"
    input_size: int = 128
    name: ClassVar[str] = "HMAX"
    layers: ClassVar[tuple[str, ...]] = "s1", "c1", "s2", "c2"

    def select(self, layers: str | Iterable[str] | None) -> list[str]:
        """Check layer names, and drop repeats. The default is C2."""
        names = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers or ["c2"]))
        for name in names:
            if name not in self.layers:
                raise ValueError(f"HMAX has no layer {name!r}; it has {', '.join(self.layers)}")
        return names

    def forward(
        self, batch: ArrayLike, layers: str | Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """Whole maps (N, units, rows, columns), and (N, 256) for C2.

        S1's 48 units go by size, then orientation. C1 and S2 come as ``c1_band0`` and so on.
        """
        found: dict[str, np.ndarray] = {}
        for name in self.select(layers):
            maps = getattr(stages, name)(batch, s1=self.s1, border=self.border)
            if isinstance(maps, list):
                found |= {f"{name}_band{number}": band for number, band in enumerate(maps)}
            else:
                found[name] = maps.reshape(len(maps), 48, *maps.shape[3:]) if name == "s1" else maps
        return found

    def record(
        self, batch: ArrayLike, layers: str | Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """The unit at the centre of each map: (N, units), with C1's and S2's bands side by side."""
        images, found = np.asarray(batch), {}
        for name in self.select(layers):
            # One image at a time where there are maps, so that memory does not grow with the batch.
            parts = [images] if name == "c2" or images.ndim != 3 else images[:, None]
            found[name] = np.concatenate(
                [np.hstack([*map(_centre, self.forward(part, name).values())]) for part in parts]
            )
        return found


def _centre(maps: np.ndarray) -> np.ndarray:
    if 0 in maps.shape[2:]:  # the image is too small for this band to have an S2 unit
        return np.full(maps.shape[:2], np.nan, np.float32)
    return maps[:, :, maps.shape[2] // 2, maps.shape[3] // 2] if maps.ndim == 4 else maps
