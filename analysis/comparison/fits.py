"""Several models' fits to the same neurons, with a paired test over the neurons."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from stimuli.labels import to_cell

from ..results.errors import Refusal
from ..running.statistics import interval, resampled_sums

if TYPE_CHECKING:
    import xarray as xr

_PAIRED = "first", "second", "neurons", "second_wins", "gain", "gain_low", "gain_high", "p"


def side_by_side(fits: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Each fit's ``ridge_r``, and for each pair of fits the second's mean gain over the first."""
    import xarray as xr

    (name, first), *others = fits.items()
    for other, fit in others:
        if difference := _difference(first, fit):
            raise Refusal(f"the fits of {name} and {other} cannot be paired: {difference}")
    scores = {name: fit["ridge_r"].values for name, fit in fits.items()}
    pairs = [(a, b, *_paired(scores[a], scores[b])) for a, b in itertools.combinations(fits, 2)]
    columns = zip(_PAIRED, zip(*pairs, strict=True), strict=True)
    variables = {f"pair_{name}": ("pair", list(values)) for name, values in columns}
    return xr.Dataset(
        {"ridge_r": (("fit", "neuron"), list(scores.values())), **variables},
        {"fit": list(fits), "neuron": first["neuron"].values},
    )


def _difference(first: xr.Dataset, second: xr.Dataset) -> str:
    if first["neuron"].values.tolist() != second["neuron"].values.tolist():
        return "their neurons differ"
    if not np.array_equal(first["response"], second["response"], equal_nan=True):
        return "their neurons' responses differ"
    both = (first["ridge_r"].notnull() & second["ridge_r"].notnull()).values
    if not both.any():
        return "no neuron has a fit in both"
    if not np.array_equal(first["fold"].values[both], second["fold"].values[both]):
        return "their folds differ, as they do with another --group"
    return ""


def _paired(first: np.ndarray, second: np.ndarray) -> tuple[float, ...]:
    from scipy.stats import wilcoxon

    gains = (second - first)[~np.isnan(first + second)]
    if not len(gains):
        return 0, 0, np.nan, np.nan, np.nan, np.nan
    low, high = interval(resampled_sums(gains[:, None]))[:, 0] / len(gains)
    p = float(wilcoxon(gains).pvalue) if gains.any() else 1.0
    return len(gains), int((gains > 0).sum()), gains.mean(), low, high, p


def lines(result: xr.Dataset) -> Iterator[str]:
    for name, median in zip(result["fit"].values, result["ridge_r"].median("neuron"), strict=True):
        yield f"The median held-out r of {name} is {float(median):.3f}."
    for first, second, neurons, wins, gain, low, high, p in zip(
        *_pairs(result).values(), strict=True
    ):
        yield (
            f"{second} is better than {first} for {wins:,} of {neurons:,} neurons. Its mean gain"
            f" is {gain:+.3f} ({low:+.3f} to {high:+.3f}; Wilcoxon's signed-rank p = {p:.2g})."
        )


def _pairs(result: xr.Dataset) -> dict[str, np.ndarray]:
    return {name: result[f"pair_{name}"].values for name in _PAIRED}


def pair_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``compare-fits.csv``."""
    pairs = _pairs(result)
    yield pairs | {name: list(map(to_cell, pairs[name])) for name in ("first", "second")}
