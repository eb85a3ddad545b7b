"""Blur pooling, and its transpose."""

from __future__ import annotations

import numpy as np

from .jit import kernel
from .vector import LANES, any_unequal, load, maximum, pointer, splat, store


@kernel
def blur_pool(
    x: np.ndarray, floor: float, rows: np.ndarray, columns: np.ndarray, taps: np.ndarray,
    transposed: bool, out: np.ndarray,
) -> bool:  # fmt: skip
    """Fill ``out`` with each window's sum of ``x``, raised to ``floor``, weighted by ``taps``.

    ``rows`` and ``columns`` list the cells of each window. If ``transposed``, each cell of ``x`` is
    spread over its window of ``out`` instead. Returns False if a sum has overflowed.
    """
    _, height, width, _ = out.shape if transposed else x.shape
    least, overflow, pooled = splat(floor), splat(0), 0
    out[...] = 0
    for image in range(len(x)):
        for i in range(len(rows)):
            for j in range(len(columns)):
                for r in range(len(taps)):
                    for c in range(len(taps)):
                        cell = (image * height + rows[i, r]) * width + columns[j, c]
                        source = pointer(x) + (pooled if transposed else cell) * x.shape[3]
                        target = pointer(out) + (cell if transposed else pooled) * out.shape[3]
                        tap = splat(taps[r] * taps[c])
                        for k in range(0, out.shape[3], LANES):
                            total = load(target + k) + tap * maximum(load(source + k), least)
                            store(target + k, total)
                            overflow = overflow + (total - total)
                pooled += 1
    return not any_unequal(overflow, splat(0))
