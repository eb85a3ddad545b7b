"""The kernels of a readout, besides its matrix product."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, load, maximum, pointer, splat, store


@kernel
def pool(
    x: np.ndarray, floor: float, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out`` with ``einsum("rh,sw,nhwc->nrsc", rows, columns, x)``, with x raised to floor.

    Most of ``rows`` and ``columns`` is 0, and is skipped.
    """
    images, height, width, pixel = x.shape
    target, least = pointer(out), splat(floor)
    for image in range(images):
        for r in range(len(rows)):
            for s in range(len(columns)):
                for c in range(0, pixel, LANES):
                    store(target + c, splat(0))
                for h in range(height):
                    if rows[r, h] == 0:
                        continue
                    for w in range(width):
                        if columns[s, w] == 0:
                            continue
                        share = splat(rows[r, h] * columns[s, w])
                        source = pointer(x) + ((image * height + h) * width + w) * pixel
                        for c in range(0, pixel, LANES):
                            value = maximum(load(source + c), least)
                            store(target + c, load(target + c) + share * value)
                target = target + pixel


@kernel
def add_to_units(sums: np.ndarray, units: np.ndarray, out: np.ndarray) -> bool:
    """Add the first columns of ``sums`` to the columns ``units`` of ``out``. False on overflow."""
    finite = True
    for image in range(len(out)):
        for column in range(len(units)):
            out[image, units[column]] += sums[image, column]
            finite &= np.isfinite(out[image, units[column]])
    return finite
