"""From the passes over the images to each neuron's twin: its scores, field and weights."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from alexnet_np.kernels import threads
from stimuli.sources import spread

from . import broad, fields, narrow
from .fits import Fitted, LayerFit, across_layers, as_variables, tells_apart
from .maps import Source
from .passes import plan
from .population import MOST_COMPARED
from .recordings import Recordings
from .search import Place, searched_shape
from .targets import Targets

#: A twin is trusted if its held-out r, less two standard errors, is at least this.
LEAST_TRUSTED = 0.25
#: In place of a source's number, for a readout that is broad.
BROAD = -1


class _Found:
    """What the passes stored. A pass is read when it is needed, as they may not all fit at once."""

    def __init__(
        self, sources: Sequence[Source], targets: Targets, read: Callable[[int], bytes | memoryview]
    ) -> None:
        self._passes, self._read = plan(sources, *targets.mean.shape), read
        self.kernels: np.ndarray = np.zeros((), np.float32)
        self.broad: dict[Source, tuple[np.ndarray, np.ndarray]] = {}
        blocks: dict[Source, list[narrow.Fit]] = {source: [] for source in sources}
        for item, work in enumerate(self._passes):
            arrays = self._arrays(item)
            if work.neurons is None:
                self.kernels = self.kernels + arrays["kernels"]
            for n, source in enumerate(work.group):
                if work.neurons is None:
                    self.broad[source] = arrays[f"{n}/predicted"], arrays[f"{n}/error"]
                else:
                    parts = (arrays[f"{n}/{name}"] for name in narrow.Fit._fields)
                    blocks[source].append(narrow.Fit(*parts))
        self.narrow = [narrow.joined(blocks.pop(source)) for source in sources]

    def _arrays(self, item: int) -> Mapping[str, np.ndarray]:
        arrays: Mapping[str, np.ndarray] = np.load(io.BytesIO(self._read(item)))
        return arrays

    def features(self) -> Iterator[tuple[Source, list[np.ndarray]]]:
        """Each source, with its coarse maps at the landmarks and their scales, means and gains."""
        for item, work in enumerate(self._passes):
            if work.neurons is None:
                arrays, names = self._arrays(item), ("landmarks", "scales", "mean", "gain")
                for n, source in enumerate(work.group):
                    yield source, [arrays[f"{n}/{name}"] for name in names]


def combine(
    recordings: Recordings,
    sources: Sequence[Source],
    read: Callable[[int], bytes | memoryview],
    has_twin: bool,
) -> Fitted:
    """Choose each neuron's readout: the broad one on all the layers, or a narrow one on one layer.

    Args:
        recordings: the neurons.
        sources: the model's maps.
        read: gives what a pass stored, by its number.
        has_twin: whether to keep the weights.
    """
    targets = Targets.of(recordings)
    found = _Found(sources, targets, read)
    fit = functools.partial(broad.fit, targets=targets, refit=True)
    together = broad.best(list(threads.stream(fit, found.kernels)), targets)
    candidates: list[broad.Fit | narrow.Fit] = [together, *found.narrow]
    choice = np.argmin([each.error for each in candidates], axis=0)
    predicted = targets.chosen([each.predicted for each in candidates], choice)
    by_layer = {
        source.name: _layer_fit(source, found.broad[source], own, targets)
        for source, own in zip(sources, found.narrow, strict=True)
    }
    values = across_layers(by_layer, targets, predicted)
    values |= _best_units(sources, values["best_layer"], values["best_unit"])
    readouts = _readouts(found, sources, together, choice[-1] - 1)
    values |= {name: x for name, x in readouts.items() if has_twin or "readout" not in name}
    seen = (~np.isnan(targets.mean)).sum(axis=0)
    values["trusted"] = values["ridge_r"] - 2 / np.sqrt(seen) >= LEAST_TRUSTED
    differs = functools.partial(tells_apart, {"all": found.kernels[0]})
    kept = np.isin(targets.numbers, Targets.of(recordings, differs).numbers)
    values = {name: own[kept] for name, own in values.items()}
    return Fitted(
        as_variables(values, targets.numbers[kept], len(recordings.mean)),
        {source.name: source.shape[2] for source in sources},
        {source.name: own.patterns for source, own in zip(sources, found.narrow, strict=True)},
        spread(len(targets.mean), MOST_COMPARED),
        differs,
    )


def _layer_fit(
    source: Source, wide: tuple[np.ndarray, np.ndarray], own: narrow.Fit, targets: Targets
) -> LayerFit:
    """In each fold, the better of a source's broad and narrow fits."""
    predicted, error = wide
    return LayerFit(
        targets.chosen([predicted, own.predicted], (own.error < error).astype(int)),
        np.minimum(error, own.error), own.unit, own.merit,
        np.full(len(targets), source.is_rectified), own.unit_held_out, own.unit_final,
    )  # fmt: skip


def _best_units(
    sources: Sequence[Source], layers: np.ndarray, numbers: np.ndarray
) -> dict[str, np.ndarray]:
    """The channel and position of each best unit, from its number in its layer's flattened maps."""
    by_name, rows = {source.name: source for source in sources}, []
    for source, number in zip(map(by_name.__getitem__, layers), numbers, strict=True):
        row, column, unit = map(int, np.unravel_index(number, searched_shape(source)))
        rows.append((unit, *fields.of_pool(source, Place(row, column, 0))[:2]))
    channel, x, y = np.transpose(rows)
    return {"best_unit": channel.astype(int), "best_x": x, "best_y": y}


def _readouts(
    found: _Found, sources: Sequence[Source], together: broad.Fit, chosen: np.ndarray
) -> dict[str, np.ndarray]:
    """The fits to all the images. ``chosen`` has each neuron's source, or ``BROAD``.

    A broad row of ``readout`` has every source's (cells, units). A narrow one has a pool's units.
    """
    wide = np.flatnonzero(chosen == BROAD)
    width = sum(broad.coarse_size(source, len(sources)) for source in sources) * bool(len(wide))
    weights = np.zeros((len(chosen), max(width, *(s.shape[2] for s in sources))), np.float32)
    bias, pool, field = (
        together.intercept.copy(),
        np.zeros((len(chosen), 4)),
        np.zeros((len(chosen), 3)),
    )
    pool[:, 0] = chosen
    for neuron in np.flatnonzero(chosen != BROAD):
        own, source = found.narrow[chosen[neuron]], sources[chosen[neuron]]
        weights[neuron, : source.shape[2]], bias[neuron] = (
            own.weights[neuron],
            own.intercept[neuron],
        )
        pool[neuron, 1:] = own.place[neuron]
        field[neuron] = fields.of_pool(source, Place.of(own.place[neuron]))
    if len(wide):
        fitted = broad.Fit(*(part[..., wide] for part in together))
        products = found.kernels[:, broad.landmarks(found.kernels.shape[1])]
        drive = np.choose(fitted.smoothness, [each @ fitted.coefficients for each in products])
        start, profiles = 0, []
        for source, (coarse, scales, mean, gain) in found.features():
            grids = broad.grids(source, len(sources))
            scaled = broad.weights_of(fitted, coarse, scales, [len(grid) for grid in grids])
            covariance = broad.sums_over_landmarks(drive - drive.mean(axis=0), coarse)
            profiles.append(fields.Profile(source, grids, (scaled * covariance).sum(axis=2)))
            raw = (scaled * gain).reshape(len(wide), -1)
            weights[wide, start : start + raw.shape[1]] = raw
            bias[wide] -= raw @ mean.ravel().astype(float)
            start += raw.shape[1]
        field[wide] = fields.of_profiles(profiles)
    return {
        **dict(zip(("field_x", "field_y", "field_sd"), field.T, strict=True)),
        "narrow": chosen != BROAD,
        "readout": weights,
        "readout_bias": bias,
        "readout_pool": pool,
    }
