"""From responses to the result: the list, its read-out, and its scores beside the controls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..boundary.assay import stimulus_sets
from ..boundary.measures import CLASSES
from ..results.provenance import Provenance
from . import scoring
from .decoding import choose, mean_counts
from .scoring import CHOICES, FOLDS, Population

if TYPE_CHECKING:
    import xarray as xr

HELD_OUT, OTHER = "held-out units", "other network"


class Recorded(NamedTuple):
    """A model's units: their ``class`` in the assay, and their responses (units, stimuli)."""

    classes: xr.DataArray
    textures: np.ndarray
    shapes: np.ndarray

    def common(self, among: list[str]) -> list[str]:
        """The classes, of ``among``, that have enough units to be scored."""
        return [name for name in among if np.count_nonzero(self.classes == name) >= FOLDS]

    def population(
        self, names: list[str], candidates: np.ndarray, peak: float
    ) -> tuple[np.ndarray, Population]:
        """The units of these classes, as a mask and as neurons with one gain for both pools."""
        scored = np.isin(self.classes.values, self.common(names))
        means = mean_counts(np.hstack([self.textures[:, candidates], self.shapes])[scored], peak)
        pools = {"assay": means[:, : len(candidates)], "shapes": means[:, len(candidates) :]}
        classes = [names.index(name) for name in self.classes.values[scored]]
        return scored, Population(np.array(classes, int), pools)


def outcome(
    provenance: Provenance, recorded: Recorded, other: Recorded | None = None
) -> xr.Dataset:
    """The result. A model needs two classes to tell apart.

    Without them, ``recorded`` has only its units' classes in the result, and ``other`` no scores.
    """
    import xarray as xr

    settings, result = provenance.settings, xr.Dataset({"class": recorded.classes})
    names, count, seed = recorded.common(list(CLASSES)), settings["count"], settings["seed"]
    if len(names) < 2:
        return result
    # A luminance edge is the same picture on every texture, and is offered only once.
    candidates = np.sort(np.unique(recorded.textures, axis=1, return_index=True)[1])
    count = min(count, len(candidates))
    peak = settings["rate"] * settings["duration"] * settings["repeats"]
    scored, units = recorded.population(names, candidates, peak)
    guessed = scoring.held_out_guesses(units, count, seed)
    tests = {HELD_OUT: _scores(guessed, units.classes, seed)}
    identified = np.full((len(CHOICES), len(scored)), np.nan)
    identified[:, scored] = scoring.hits(guessed[:, -1], units.classes)
    result["identified"] = ("choice", "neuroid"), identified
    result["silent"] = "neuroid", recorded.textures.max(axis=1) <= 0
    if other is not None and len(other.common(names)) >= 2:
        _, strangers = other.population(names, candidates, peak)
        guessed = scoring.guesses(units, strangers, count, [seed, 3])
        tests[OTHER] = _scores(guessed, strangers.classes, seed)
    result.update(xr.concat(list(tests.values()), "tested"))

    listed = choose(units.means["assay"], units.classes, count)
    read_out = scoring.read_out(units, listed, np.random.default_rng([seed, 4]))
    result["centre"], result["weight"] = (
        ("rank", read_out.centre),
        (("rank", "guess"), read_out.weights),
    )
    shown = next(iter(stimulus_sets(provenance).values())).subset(candidates[listed])
    labels = {"stimulus": candidates[listed], **shown.labels}
    return result.assign_coords(
        {name: ("rank", values) for name, values in labels.items()},
    ).assign_coords(
        rank=np.arange(1, count + 1), choice=list(CHOICES), size=scoring.sizes_up_to(count),
        tested=list(tests), actual=names, guess=names,
    )  # fmt: skip


def _scores(guessed: np.ndarray, classes: np.ndarray, seed: int) -> xr.Dataset:
    """The accuracies and confusions, from guessed shares (choices, sizes, units, classes)."""
    import xarray as xr

    hits, kinds = scoring.hits(guessed, classes), guessed.shape[-1]
    variables: dict[str, Any] = {}
    for name, values in ("accuracy", hits), ("advantage", hits[:1] - hits):
        estimates = scoring.balanced_mean(values, classes, seed)
        for suffix, estimate in zip(("", "_low", "_high"), estimates, strict=True):
            variables[name + suffix] = ("choice", "size"), estimate
    sizes = np.bincount(classes, minlength=kinds)
    confusion = np.eye(kinds)[classes].T @ guessed[0, -1] / np.where(sizes, sizes, np.nan)[:, None]
    variables |= {"units": ("actual", sizes), "confusion": (("actual", "guess"), confusion)}
    return xr.Dataset(variables | {"chance": 1 / np.count_nonzero(sizes)})
