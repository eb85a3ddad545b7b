"""HMAX behind the same ``record`` as the network, so that an experiment can take either."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels.arguments import layer_names
from alexnet_np.kernels.errors import InputError

from . import centre, stages


@dataclass(frozen=True)
class HMAX:
    """HMAX with its options chosen, behind the network's ``forward`` and ``record``.

    Attributes:
        s1: "contrast" or "standard", as in ``hmax.c2``.
        border: "zero" or "edge", as in ``hmax.c2``.
        input_size: the side of the frames that experiments show it. The default is the memo's;
            the model itself takes any size.

    >>> HMAX(border="edge")
    HMAX(s1='contrast', border='edge', input_size=128)
    """

    s1: str = "contrast"
    border: str = "zero"
    input_size: int = 128
    name: ClassVar[str] = "HMAX"
    layers: ClassVar[tuple[str, ...]] = "s1", "c1", "s2", "c2"

    def __post_init__(self) -> None:
        stages.check_options(self.s1, self.border)
        if not isinstance(self.input_size, numbers.Integral) or self.input_size < stages.SMALLEST:
            raise InputError(
                f"expected an input size of {stages.SMALLEST} or more, got {self.input_size!r}"
            )

    def select(self, layers: str | Iterable[str] | None) -> list[str]:
        """Check layer names.

        Args:
            layers: one of "s1", "c1", "s2" and "c2", several, or None for C2.

        Returns:
            The names in the order given, without repeats.
        """
        return layer_names("c2" if layers is None else layers, self.layers, self.name)

    def forward(
        self, batch: ArrayLike, layers: str | Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """The whole maps of some stages.

        Args:
            batch: grey images, (N, H, W) or (N, 1, H, W), integer or float.
            layers: as in ``select``.

        Returns:
            float32 (N, units, rows, columns), and (N, 256) for C2. S1's 48 units go by size, then
            orientation. C1 and S2 come by band, as ``c1_band0`` and so on.
        """
        names, images = self.select(layers), stages.check(batch, self.s1, self.border)
        options = {"s1": self.s1, "border": self.border}
        bands = stages.c1(images, **options) if {"c1", "s2"} & set(names) else []
        by_layer: dict[str, np.ndarray] = {}
        for name in names:
            if name == "s1":
                by_layer[name] = stages.s1(images, **options).reshape(-1, 48, *images.shape[1:])
            elif name != "c2":
                maps = bands if name == "c1" else map(stages.s2_of_band, bands)
                by_layer |= {f"{name}_band{number}": band for number, band in enumerate(maps)}
            elif bands:
                each = [stages.c2_of_bands(list(image)) for image in zip(*bands, strict=True)]
                by_layer[name] = np.array(each, np.float32).reshape(-1, 256)
            else:
                by_layer[name] = stages.c2(images, **options)
        return by_layer

    def record(
        self, batch: ArrayLike, layers: str | Iterable[str] | None = None
    ) -> dict[str, np.ndarray]:
        """The units at the centre (index n // 2) of each of ``forward``'s maps, bit for bit.

        Below C2, only the middle of each image is filtered.

        Args:
            batch: grey images, (N, H, W) or (N, 1, H, W), integer or float.
            layers: as in ``select``.

        Returns:
            For each layer, float32 (N, units), with C1's and S2's bands side by side.

        >>> {k: v.shape for k, v in HMAX().record(np.eye(32)[None], HMAX.layers).items()}
        {'s1': (1, 48), 'c1': (1, 16), 's2': (1, 1024), 'c2': (1, 256)}
        """
        names, images = self.select(layers), stages.check(batch, self.s1, self.border)
        return {name: _CENTRE_UNITS[name](images, self.s1, border=self.border) for name in names}


_CENTRE_UNITS: dict[str, Callable[..., np.ndarray]] = {
    "s1": centre.s1,
    "c1": centre.c1,
    "s2": centre.s2,
    "c2": stages.c2,
}
