"""Kernels on the table of what every APC model predicts, which each fit builds for its shapes."""

from __future__ import annotations

import numpy as np

from alexnet_np.kernels.jit import kernel


@kernel
def fill(angular: np.ndarray, curving: np.ndarray, out: np.ndarray) -> None:
    """For each pair of terms, their largest product over a shape's elements, scaled to a peak of 1.

    The terms are (terms, elements, shapes), and ``out`` is (curving, angular, shapes).
    """
    _, elements, shapes = angular.shape
    for c in range(len(curving)):
        for a in range(len(angular)):
            row, peak = out[c, a], np.float32(0)
            for shape in range(shapes):
                row[shape] = 0
            for element in range(elements):
                first, second = angular[a, element], curving[c, element]
                for shape in range(shapes):
                    row[shape] = max(row[shape], first[shape] * second[shape])
            for shape in range(shapes):
                peak = max(peak, row[shape])
            for shape in range(shapes):
                row[shape] /= peak


@kernel
def standardise(
    models: np.ndarray, flat: float, edges: np.ndarray, least_variance: float, scales: np.ndarray
) -> None:
    """Give each row of ``models`` a mean of 0 and a length of 1; or all 0, if it is ``flat``.

    ``scales`` (parts, models) gets 1 over a row's length about its mean, without the part that lies
    between two ``edges``; or 0, if no more than ``least_variance`` is left.
    """
    shapes = models.shape[1]
    x = np.empty(shapes)
    for model in range(len(models)):
        row, total, squares = models[model], 0.0, 0.0
        low = high = np.float64(row[0])
        for shape in range(shapes):
            x[shape] = row[shape]
            total, low, high = total + x[shape], min(low, x[shape]), max(high, x[shape])
        for shape in range(shapes):
            x[shape] -= total / shapes
            squares += x[shape] ** 2
        length = np.inf if high - low <= flat * high else np.sqrt(squares)
        for shape in range(shapes):
            x[shape] /= length
            row[shape] = x[shape]
        for part in range(len(scales)):
            total, variance = 0.0, squares / length**2
            for shape in range(edges[part], edges[part + 1]):
                total, variance = total + x[shape], variance - x[shape] ** 2
            variance -= total**2 / (shapes - (edges[part + 1] - edges[part]))
            scales[part, model] = variance**-0.5 if variance > least_variance else 0
