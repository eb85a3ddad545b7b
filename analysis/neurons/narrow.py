"""Narrow readouts: a neuron as one unit at one position, or as a sum of a small pool's units.

The search proposes them without each fold. A second pass over the images gathers their responses.
"""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from alexnet_np.kernels import threads
from stimuli.sources import spread

from .maps import Maps, Source
from .population import MOST_COMPARED
from .search import Place, Search, axis_weights, search, searched_shape
from .targets import ROWS, Targets

#: As multiples of the summed variance of a pool's units, each scaled to an SD of 1.
_PENALTIES = np.logspace(-3, 1, 5)
#: A layer's pool is fitted if it seems to explain this much of what the best layer's does.
_PROMISING = 0.7
#: The pools whose units stand for a layer in the representational similarity.
_COMPARED_POOLS = 8
#: A pool of more units than this is fitted only if there are two images for each.
_FEW_UNITS = 512
_GATHERED_BYTES = 2 << 30
#: A source's number in its group, and a place in it.
_Pool = tuple[int, Place]


class Fit(NamedTuple):
    """The narrow readouts in one source. The last row, and the weights, are from all the images.

    Attributes:
        predicted: (images, neurons), each from the fit that left out its fold.
        error: (ROWS, neurons), the squared error that stands against other fits.
        place: (neurons, 3), the row, column and SD of the final fit's pool.
        weights: (neurons, units), on that pool.
        intercept: (neurons,).
        unit: (ROWS, neurons), the best single unit, as ``Search`` has it.
        merit: (ROWS, neurons), its correlation, times a factor that is the same for all layers.
        unit_held_out: (images, neurons), the responses of the unit chosen without each fold.
        unit_final: (images, neurons), those of the unit chosen with all the images.
        patterns: (compared images, units), the units of the pools that most neurons chose.
    """

    predicted: np.ndarray
    error: np.ndarray
    place: np.ndarray
    weights: np.ndarray
    intercept: np.ndarray
    unit: np.ndarray
    merit: np.ndarray
    unit_held_out: np.ndarray
    unit_final: np.ndarray
    patterns: np.ndarray


def fit(maps: Maps, group: Sequence[Source], targets: Targets) -> list[Fit]:
    """The narrow readouts of some neurons, in each source of a group."""
    searches = search(maps, group, targets)
    wanted = _proposed(group, searches, maps.count)
    fits: list[Fit] = []
    for pools in _within_memory(list(wanted), group, maps.count):
        gathered = _Gathered(group, pools, None if fits else searches, maps.count)
        for part, batch in maps.batches(group):
            gathered.add(part, batch)
        fits = fits or gathered.single_units(targets)
        # One thread takes all of a neuron's pools in a source, as they compete for one place.
        tasks = collections.defaultdict(list)
        for pool in pools:
            for neuron, rows in wanted[pool].items():
                tasks[pool[0], neuron].append((pool, neuron, rows))
        each = functools.partial(_fit_pools, fits, group, gathered.values, targets)
        threads.each(each, list(tasks.values()))
        del gathered, each
    return fits


def _proposed(
    group: Sequence[Source], searches: Sequence[Search], count: int
) -> dict[_Pool, dict[int, list[int]]]:
    """The pools that are worth a fit, and for each the rows of each neuron that ask for it.

    Where a narrow pool looks better than any broad one, the cell of the best unit is tried too.
    """
    wanted: dict[_Pool, dict[int, list[int]]] = collections.defaultdict(dict)
    best = np.max([each.share for each in searches], axis=0)
    best[best < np.max([each.broad_share for each in searches], axis=0)] = 0
    best_layer = np.argmax([each.merit for each in searches], axis=0)
    for number, (source, each) in enumerate(zip(group, searches, strict=True)):
        if source.shape[2] > max(_FEW_UNITS, count / 2):  # the fit would be slow, and mostly noise
            continue
        for row, neuron in np.argwhere(best > 0):
            places = set()
            if each.share[row, neuron] >= _PROMISING * best[row, neuron]:
                places.add(_place(source, each.cell[row, neuron], each.sd[row, neuron]))
            if best_layer[row, neuron] == number and source.size > source.shape[2]:
                places.add(_place(source, each.unit[row, neuron] // source.shape[2], 0))
            for place in sorted(places):
                wanted[number, place].setdefault(neuron, []).append(row)
    return wanted


def joined(blocks: Sequence[Fit]) -> Fit:
    """The fits of several blocks of neurons as one. The patterns are those of the first."""
    parts = {
        name: np.concatenate(values, 0 if name in ("place", "weights") else -1)
        for name, *values in zip(Fit._fields, *blocks, strict=True)
        if name != "patterns"
    }
    return blocks[0]._replace(**parts)


def _place(source: Source, cell: int, sd: float) -> Place:
    return Place(*divmod(int(cell), searched_shape(source)[1]), float(sd))


def _within_memory(
    pools: list[_Pool], group: Sequence[Source], count: int
) -> Iterator[list[_Pool]]:
    """The pools that can be gathered in one pass. There is always a first, for the single units."""
    some: list[_Pool] = []
    held = 0
    for pool in pools:
        size = 4 * count * group[pool[0]].shape[2]
        if some and held + size > _GATHERED_BYTES:
            yield some
            some, held = [], 0
        some.append(pool)
        held += size
    yield some


def _pool_values(maps: np.ndarray, source: Source, place: Place) -> np.ndarray:
    """(images, units), from a source's own maps."""
    rows, columns = axis_weights(source, place)
    down, across = (slice(*np.flatnonzero(x)[[0, -1]] + [0, 1]) for x in (rows, columns))
    return np.asarray(rows[down] @ (columns[across] @ maps[:, down, across]))


class _Gathered:
    """The responses of some pools; and, if the ``searches`` are given, of the single units."""

    def __init__(
        self,
        group: Sequence[Source],
        pools: Sequence[_Pool],
        searches: Sequence[Search] | None,
        count: int,
    ) -> None:
        self.group, self.searches, self.count = group, searches or (), count
        compared = [
            (number, place)
            for number, each in enumerate(self.searches)
            for place in self._commonest(group[number], each)
        ]
        self.compared = compared
        self.values = {
            pool: np.empty((count, group[pool[0]].shape[2]), np.float32)
            for pool in (*pools, *compared)
        }
        self.units = [np.empty((count, each.unit.size), np.float32) for each in self.searches]

    @staticmethod
    def _commonest(source: Source, searched: Search) -> list[Place]:
        places = map(functools.partial(_place, source), searched.cell[-1], searched.sd[-1])
        return [place for place, _ in collections.Counter(places).most_common(_COMPARED_POOLS)]

    def add(self, part: slice, batch: Sequence[np.ndarray]) -> None:
        def gather(pool: _Pool) -> None:
            number, place = pool
            self.values[pool][part] = _pool_values(batch[number], self.group[number], place)

        threads.each(gather, list(self.values))
        for source, maps, each, out in zip(
            self.group, batch, self.searches, self.units, strict=False
        ):
            cells, units = np.divmod(each.unit.ravel(), source.shape[2])
            if searched_shape(source) == tuple(source.shape):
                out[part] = maps.reshape(len(maps), -1)[:, each.unit.ravel()]
                continue
            for column, (cell, unit) in enumerate(zip(cells, units, strict=True)):
                one = maps[..., unit : unit + 1]
                out[part, column] = _pool_values(one, source, _place(source, cell, 0))[:, 0]

    def single_units(self, targets: Targets) -> list[Fit]:
        """Each source's fits, with every readout a line through the best single unit."""
        fits, compared = [], spread(self.count, MOST_COMPARED)
        for number, (source, each) in enumerate(zip(self.group, self.searches, strict=True)):
            x = self.units[number].T.reshape(ROWS, -1, self.count).astype(float)
            lines = _lines(x, targets)
            cells, units = np.divmod(each.unit[-1], source.shape[2])
            weights = np.zeros((len(units), source.shape[2]), np.float32)
            weights[range(len(units)), units] = lines.slope
            rows = np.broadcast_to(np.arange(ROWS)[:, None], each.unit.shape)
            patterns = np.zeros((len(compared), _COMPARED_POOLS, source.shape[2]), np.float32)
            for slot, pool in enumerate(pool for pool in self.compared if pool[0] == number):
                patterns[:, slot] = self.values[pool][compared]
            fit = Fit(
                predicted=targets.chosen(lines.predicted.swapaxes(1, 2), rows).astype(np.float32),
                error=lines.error * _cost_of_search(math.prod(searched_shape(source)), targets),
                place=np.array([_place(source, cell, 0) for cell in cells], float),
                weights=weights,
                intercept=lines.intercept,
                unit=each.unit,
                merit=lines.merit,
                unit_held_out=targets.chosen(x.swapaxes(1, 2), rows).astype(np.float32),
                unit_final=x[-1].T.astype(np.float32),
                patterns=patterns.reshape(len(compared), -1),
            )
            fits.append(fit)
        return fits


def _cost_of_search(candidates: int, targets: Targets) -> np.ndarray:
    """The factor by which the best of so many candidates flatters its error, if all are noise."""
    return np.asarray(np.exp(2 * math.log(candidates) / targets.training.sum(axis=2).clip(1)))


class _Lines(NamedTuple):
    """The slope and the intercept are the last row's. The others have every row."""

    predicted: np.ndarray
    error: np.ndarray
    merit: np.ndarray
    slope: np.ndarray
    intercept: np.ndarray


def _lines(x: np.ndarray, targets: Targets) -> _Lines:
    """Least squares on x (ROWS, neurons, images)."""
    training, y = targets.training, np.nan_to_num(targets.mean.T)
    count = training.sum(axis=2, keepdims=True).clip(1)
    mean_x, mean_y = ((z * training).sum(axis=2, keepdims=True) / count for z in (x, y))
    across = (x - mean_x) * training
    spread_x = np.square(across).sum(axis=2, keepdims=True)
    slope = (across * y).sum(axis=2, keepdims=True) / np.where(spread_x > 0, spread_x, np.inf)
    predicted = mean_y + slope * (x - mean_x)
    # As if each image had been left out, which is how the other fits are judged.
    error = (np.square(y - predicted) * training).sum(axis=2) / (1 - 2 / count[..., 0].clip(3)) ** 2
    error[~training.any(axis=2)] = np.inf
    merit = (slope * np.sqrt(spread_x))[..., 0].astype(np.float32)  # so rounding breaks no tie
    return _Lines(predicted, error, merit, slope[-1, :, 0], (mean_y - slope * mean_x)[-1, :, 0])


def _fit_pools(
    fits: list[Fit],
    group: Sequence[Source],
    values: dict[_Pool, np.ndarray],
    targets: Targets,
    tasks: list[tuple[_Pool, int, list[int]]],
) -> None:
    """Fit a neuron to each pool for some rows, and keep each fit that is the best so far."""
    for (number, place), neuron, rows in tasks:
        x, folds, kept = values[number, place], targets.folds[:, neuron], fits[number]
        regression = _Regression(x, targets.mean[:, neuron], folds)
        height, width, _ = searched_shape(group[number])
        for row in rows:
            error, weights, intercept = regression.without(row)
            count = ((folds != row) & regression.seen).sum()
            error *= math.exp(2 * math.log(height * width) / max(count, 1))
            if error < kept.error[row, neuron]:
                kept.error[row, neuron] = error
                kept.predicted[folds == row, neuron] = x[folds == row] @ weights + intercept
                if row == ROWS - 1:
                    kept.place[neuron], kept.weights[neuron] = place, weights
                    kept.intercept[neuron] = intercept


class _Regression:
    """Ridge regression of one neuron on a pool's units, from each fold's sums of products."""

    def __init__(self, x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> None:
        self.seen = (folds >= 0) & ~np.isnan(y)
        self.mean, sd = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float)
        self.gain = 1 / np.where(sd > 1e-6 * abs(self.mean), sd, np.inf)
        self.sums = {}
        for fold in np.unique(folds[self.seen]):
            rows = self.seen & (folds == fold)
            z = np.c_[(x[rows] - self.mean) * self.gain, np.ones(rows.sum()), y[rows]]
            self.sums[fold] = z.T @ z
        self._lines: dict[tuple[frozenset[int], float], np.ndarray] = {}

    def _solved(self, folds: frozenset[int], penalty: float) -> np.ndarray:
        """The weights and the intercept from these folds, and then -1 for the neuron itself."""
        if (folds, penalty) in self._lines:
            return self._lines[folds, penalty]
        sums = np.sum([self.sums[fold] for fold in sorted(folds)], axis=0)
        units = np.arange(len(self.gain))
        sums[units, units] += penalty * len(units)
        solution = cho_solve(cho_factor(sums[:-1, :-1], check_finite=False), sums[:-1, -1])
        return self._lines.setdefault((folds, penalty), np.r_[solution, -1])

    def without(self, row: int) -> tuple[float, np.ndarray, float]:
        """The error, weights and intercept from the other folds, which choose the penalty too."""
        training = frozenset(self.sums) - {row}
        if len(training) < 2:
            return np.inf, np.zeros(len(self.gain)), 0
        errors = [
            sum(
                (line := self._solved(training - {fold}, penalty)) @ self.sums[fold] @ line
                for fold in sorted(training)
            )
            for penalty in _PENALTIES
        ]
        *scaled, constant, _ = self._solved(training, _PENALTIES[np.argmin(errors)])
        weights = np.array(scaled) * self.gain
        return min(errors), weights, constant - weights @ self.mean
