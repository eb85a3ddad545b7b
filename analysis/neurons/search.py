"""Where each neuron looks in a layer: its best single unit, and its best small pool of cells.

Everything comes from the covariance of each unit, at each position, with each neuron. That is
summed in one pass over the images, once without each fold and once with all of them.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from stimuli.sources import spread

from .maps import Maps, Source, averaging, gaussians, pooled
from .targets import ROWS, Targets

#: A larger stack of maps is averaged down before it is searched.
MOST_SEARCHED = 450_000
#: The SDs of the pools, in cells. A pool is narrow if its SD is within an eighth of the map's side.
_SDS = 0, 1, 2, 4
#: The covariance between units is taken from so many images, at so many cells along each side.
_SAMPLE, _SAMPLED_CELLS = 600, 5
#: Added to each direction's variance before the units are decorrelated.
_SHRINKAGE = 0.1
#: A unit's variance at a cell is taken to be at least this share of its mean over the cells.
_LEAST_VARIANCE = 0.3
#: A pool must beat what noise gives by this many SDs. Among thousands, the best of noise has 4.
_SIGNIFICANT = 6
_COLUMNS = 4096


class Place(NamedTuple):
    """A Gaussian pool of searched cells. An SD of 0 is one cell."""

    row: int
    column: int
    sd: float

    @classmethod
    def of(cls, stored: np.ndarray) -> Place:
        return cls(int(stored[0]), int(stored[1]), float(stored[2]))


class Search(NamedTuple):
    """What was found in one source. Each array is (ROWS, neurons).

    Attributes:
        unit: the best single unit, by its place in the flattened (rows, columns, units).
        merit: its covariance with the neuron, over its own SD in all the images.
        cell, sd: the best pool's place in the flattened (rows, columns), and its SD.
        share: the part of the neuron's variance that this pool seems to explain. It is 0 unless
            the pool is narrow, and clear of the noise.
        broad_share: the same for the best broad pool, whatever it is.
    """

    unit: np.ndarray
    merit: np.ndarray
    cell: np.ndarray
    sd: np.ndarray
    share: np.ndarray
    broad_share: np.ndarray


def searched_shape(source: Source) -> tuple[int, int, int]:
    height, width, units = source.shape
    factor = math.ceil(math.sqrt(source.size / MOST_SEARCHED))
    return math.ceil(height / factor), math.ceil(width / factor), units


@functools.lru_cache(maxsize=8192)
def axis_weights(source: Source, place: Place) -> tuple[np.ndarray, np.ndarray]:
    """The share of each of a source's own rows in a pool, and of each of its columns."""
    rows, columns = (
        gaussians(cells, place.sd)[at] @ averaging(length, cells)
        for at, cells, length in zip(place[:2], searched_shape(source), source.shape, strict=False)
    )
    return rows, columns


def search(maps: Maps, group: Sequence[Source], targets: Targets) -> list[Search]:
    """Search each source of a group for these neurons."""
    centred, sampled = targets.centred(), np.array(spread(maps.count, _SAMPLE))
    sums = [_Sums(source, len(centred)) for source in group]
    for part, batch in maps.batches(group):
        wanted = sampled[(part.start <= sampled) & (sampled < part.stop)] - part.start
        for total, whole in zip(sums, batch, strict=True):
            total.add(whole, np.ascontiguousarray(centred[:, part]), wanted)
    power = np.square(centred, dtype=float).sum(axis=1)
    seen = (centred != 0).sum(axis=1).clip(1)
    return [sums.pop(0).searched(maps.count, power, seen) for _ in group]


class _Sums:
    """One source's sums over the images: of its values, their squares, and their products."""

    def __init__(self, source: Source, columns: int) -> None:
        self.shape = searched_shape(source)
        self.grids = [averaging(*pair) for pair in zip(source.shape[:2], self.shape, strict=False)]
        size = math.prod(self.shape)
        self.products = np.zeros((columns, size), np.float32)
        self.values, self.squares = np.zeros((2, size))
        self.origin: np.ndarray | None = None
        side = min(self.shape[:2])
        # The last pool is broad, for the others to beat. A layer without a map has none.
        self.sds = (
            [*(sd for sd in _SDS if sd <= side / 8), side / 4] if size > self.shape[2] else []
        )
        self.cells = [
            np.unique(np.linspace(0, n - 1, _SAMPLED_CELLS, dtype=int)) for n in self.shape[:2]
        ]
        self.samples: list[list[np.ndarray]] = [[] for _ in self.sds]

    def add(self, maps: np.ndarray, centred: np.ndarray, wanted: np.ndarray) -> None:
        if maps.shape[1:] != self.shape:
            maps = np.array(list(threads.stream(lambda one: pooled(one, *self.grids), maps)))
        sampled = maps if len(wanted) == len(maps) else maps[wanted]

        def sample(pool: int) -> None:
            pairs = zip(self.shape[:2], self.cells, strict=True)
            rows, columns = (gaussians(length, self.sds[pool])[at] for length, at in pairs)
            self.samples[pool].append(pooled(sampled, rows, columns))

        threads.each(sample, range(len(self.sds)))
        flat = maps.reshape(len(maps), -1)
        # A shift changes no covariance, and leaves a unit that never varies at exactly 0.
        origin = self.origin = flat[0].copy() if self.origin is None else self.origin

        def add_columns(columns: slice) -> None:
            x = flat[:, columns] - origin[columns]
            self.products[:, columns] += centred @ x
            self.values[columns] += x.sum(axis=0)
            self.squares[columns] += np.einsum("ij,ij->j", x, x)

        threads.each(add_columns, threads.chunks(flat.shape[1], _COLUMNS))

    def searched(self, count: int, power: np.ndarray, seen: np.ndarray) -> Search:
        """``power`` and ``seen`` are each column's sum of squares, and its number of images."""
        variance = self.squares / count - (self.values / count) ** 2
        varies = variance > 1e-5 * self.squares / count
        gain = (1 / np.sqrt(np.where(varies, variance, np.inf))).astype(np.float32)
        unit = np.array([np.argmax(products * gain) for products in self.products])
        merit = self.products[range(len(unit)), unit] * gain[unit]
        pools = self._pools(variance, power, seen) if self.sds else np.zeros((4, len(unit)))
        cell, *others = pools.reshape(4, ROWS, -1)
        return Search(unit.reshape(ROWS, -1), merit.reshape(ROWS, -1), cell.astype(int), *others)

    def _pools(self, variance: np.ndarray, power: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """(4, columns): the last four of a ``Search``."""
        by_unit = variance.reshape(self.shape).clip(0)

        def prepared(pool: int) -> _Pool:
            return _Pool.of(np.concatenate(self.samples[pool]), self.cells, by_unit, self.sds[pool])

        pools = list(threads.stream(prepared, range(len(self.sds))))

        def search_column(column: int) -> tuple[float, ...]:
            products, scale = self.products[column], seen[column] * power[column] or np.inf
            explained = np.array([pool.explained(products.reshape(self.shape)) for pool in pools])
            freedom = np.array([[pool.freedom] for pool in pools])
            shares = explained / scale - freedom / seen[column]
            which, cell = np.unravel_index(shares.argmax(), shares.shape)
            is_clear = shares.max() * seen[column] > _SIGNIFICANT * math.sqrt(2 * freedom[which, 0])
            share = min(shares.max(), 1) if is_clear and which < len(pools) - 1 else 0
            return cell, pools[which].sd, share, min(shares[-1].max(), 1)

        return np.array(list(threads.stream(search_column, range(len(power)))), float).T


class _Pool(NamedTuple):
    """Pools of one SD, at every cell. The units are taken to correlate alike at all cells.

    Attributes:
        gain: (rows, columns, units), which gives each pooled unit an SD of about 1.
        whitening: (units, units), which then decorrelates them.
        freedom: the number of directions that a fit would use, and so the part of noise.
    """

    sd: float
    grids: tuple[np.ndarray, np.ndarray]
    gain: np.ndarray
    whitening: np.ndarray
    freedom: float

    @classmethod
    def of(
        cls, sample: np.ndarray, cells: list[np.ndarray], variance: np.ndarray, sd: float
    ) -> _Pool:
        """``sample`` is (images, rows, columns, units): the pools at some ``cells``."""
        height, width, units = variance.shape
        grids = gaussians(height, sd), gaussians(width, sd)
        sample, at = sample - sample.mean(axis=0), np.ix_(*cells)
        if sd:  # a mean varies less than its cells do, and the sample shows by how much
            variance = pooled(variance, *grids)
            own = np.square(sample).mean(axis=0)
            variance = variance * _ratio(own.sum(axis=(0, 1)), variance[at].sum(axis=(0, 1)))
            edges = _ratio(own, variance[at]).mean(axis=2, keepdims=True)
            variance *= pooled(edges, *map(_between, (height, width), cells))
        variance = np.maximum(variance, _LEAST_VARIANCE * variance.mean(axis=(0, 1)))
        gain = np.sqrt(_ratio(1, variance)).astype(np.float32)
        x = (sample * gain[at]).reshape(-1, units)
        values, vectors = np.linalg.eigh((x.T @ x / len(x)).astype(float))
        shrunk = values.clip(0) + _SHRINKAGE
        whitening = np.asarray(vectors / np.sqrt(shrunk), np.float32)
        return cls(sd, grids, gain, whitening, float((values / shrunk).sum()))

    def explained(self, products: np.ndarray) -> np.ndarray:
        """(cells,): the sum of squares that a fit at each cell explains, times the images."""
        x = (pooled(products, *self.grids) if self.sd else products) * self.gain
        whitened = x.reshape(-1, x.shape[-1]) @ self.whitening
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))


def _ratio(top: np.ndarray | float, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def _between(length: int, cells: np.ndarray) -> np.ndarray:
    """(length, cells): the matrix that interpolates along an axis from some of its cells."""
    return np.transpose([np.interp(range(length), cells, one) for one in np.eye(len(cells))])
