"""The one sweep: show stimuli to a model's layers, and keep the responses.

Experiments build on it, and so get threads, progress, checksums, resuming and shards.
"""

from __future__ import annotations

import abc
import functools
import importlib
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli import StimulusSet
from stimuli.blur import serial_blas

from ..results.provenance import Provenance
from ..results.units import neuroids
from . import protocol
from .jobs import Job
from .protocol import Model
from .rows import Content
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

#: The most stimuli that are drawn at once, unless more have no more than these pixels.
_BATCH, _BATCH_PIXELS = 96, 96 * 227**2


class Block(NamedTuple):
    """The stimuli ``shown`` of a set, for some layers of a model."""

    model: Model
    layers: Sequence[str]
    stimuli: StimulusSet
    shown: range


class Piece(NamedTuple):
    """What a sweep keeps of some items: their rows, and anything else that ``absorb`` needs."""

    content: Content
    notes: Any = None


class Sweep(Job):
    """A job that keeps responses: they go to disk as they come, each piece under a checksum."""

    @abc.abstractmethod
    def compute(self, items: range) -> Piece: ...

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        shard.rows.append(items, piece.content)
        if shard.count == 1:  # for the result: later, every other thread would wait for this
            for library in "xarray", "h5netcdf":
                importlib.import_module(library)

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        return shard if sum(len(chunk.items) for chunk in shard.rows.chunks) == shard.done else None

    def mend(self, shard: Shard) -> None:
        damaged = shard.rows.damaged()
        with serial_blas():  # as in `advance`, or the last digits may differ
            pieces = threads.stream(self.compute, [shard.rows.chunks[n].items for n in damaged])
            for number, piece in zip(damaged, pieces, strict=True):
                shard.rows.mend(number, piece.content)
        shard.needs_mending = False


class BlockSweep(Sweep):
    """A sweep in ``length`` numbered blocks, for an experiment with several sets or many responses.

    A subclass gives ``block`` and ``result``. It may give ``keep``, to reduce each block's
    responses as they come, and ``notes``, for what ``result`` must know of the model.
    """

    @abc.abstractmethod
    def block(self, number: int) -> Block: ...

    def responses(self, number: int) -> np.ndarray:
        """Those to ``block(number)``. A subclass may know a quicker way to the same values."""
        return responses_to(self.block(number))

    def keep(self, number: int, responses: np.ndarray) -> Sequence[np.ndarray]:
        """What to keep of a block's responses: (stimuli, units), with the layers side by side."""
        return [responses]

    def notes(self) -> dict[str, Any]:
        """Plain data that ``result`` needs, as a merge has no model."""
        return {}

    @classmethod
    @abc.abstractmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        """The result, from what was kept of each block, in order."""

    def begin(self, shard: Shard) -> None:
        shard.notes |= self.notes()

    def compute(self, items: range) -> Piece:
        (number,) = items
        return Piece(Content.of(_saved(self.keep(number, self.responses(number)))))

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        remaining = iter(parts)
        head = next(remaining)

        def kept() -> Iterator[list[np.ndarray]]:
            for part in itertools.chain([head], remaining):
                yield from (_arrays(data) for _, data in part.rows)

        result = cls.result(first.provenance, head.notes, kept())
        return result.assign_attrs(first.provenance.attributes())


def _saved(arrays: Sequence[np.ndarray]) -> memoryview:
    """As ``np.save`` would write them one after another, but copied without the GIL."""
    parts = [np.empty(0, np.uint8)]
    for array in map(np.asarray, arrays):
        parts += [_header(array.shape, array.dtype), np.ravel(array).view(np.uint8)]
    return np.concatenate(parts).data


@functools.lru_cache(maxsize=64)
def _header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    file, layout = io.BytesIO(), {"descr": np.lib.format.dtype_to_descr(dtype), "shape": shape}
    np.lib.format.write_array_header_1_0(file, layout | {"fortran_order": False})
    return np.frombuffer(file.getvalue(), np.uint8)


def _arrays(data: bytes | memoryview) -> list[np.ndarray]:
    file, arrays = io.BytesIO(data), []
    while file.tell() < len(data):
        arrays.append(np.load(file))
    return arrays


def responses_to(block: Block) -> np.ndarray:
    """(stimuli, units) floats, with the layers side by side."""
    model, layers, stimuli, shown = block
    batches, most = [], max(_BATCH, _BATCH_PIXELS // model.input_size**2)
    for part in threads.split(len(shown), -(-len(shown) // most)):
        batch = stimuli[shown[part].start : shown[part].stop]
        by_layer = protocol.record(model, batch, layers)
        batches.append(
            np.concatenate(by_layer, axis=1, dtype=np.result_type(*by_layer, np.float32))
        )
    responses = batches[0] if len(batches) == 1 else np.concatenate(batches)
    if not np.isfinite([responses.min(), responses.max()]).all():
        stimulus, column = np.argwhere(~np.isfinite(responses))[0]
        units = neuroids({name: r.shape[1] for name, r in zip(layers, by_layer, strict=True)})
        raise InputError(
            f"expected finite responses, but {type(model).__name__} gave"
            f" {responses[stimulus, column]} for {units['layer'][1][column]}:"
            f"{units['unit'][1][column]} on stimulus {shown[stimulus]}"
        )
    return responses


class SetSweep(BlockSweep):
    """A sweep of one stimulus set that keeps every response. A subclass gives ``analyse``.

    Args:
        model: a network, HMAX, or any object that fits the protocol.
        layers: those to record.
        stimuli: what to show.
        **settings: the options that decide the stimuli or the analysis, for the provenance.
    """

    def __init__(
        self, model: Model, layers: str | Sequence[str], stimuli: StimulusSet, **settings: Any
    ) -> None:
        if not len(stimuli):
            raise InputError("expected at least one stimulus, but the set is empty")
        self.model, self.stimuli = model, stimuli
        self.layers = protocol.check_layers(model, layers)
        self.provenance = Provenance.of(model, layers=self.layers, **settings)
        self.length = -(-len(stimuli) // 48)
        self.stimuli_per_item = len(stimuli) / self.length
        self._blocks = threads.split(len(stimuli), self.length)

    @classmethod
    @abc.abstractmethod
    def analyse(cls, responses: xr.DataArray, settings: dict[str, Any]) -> xr.Dataset:
        """The result, from responses (stimulus, neuroid) that carry the set's labels."""

    def block(self, number: int) -> Block:
        shown = range(len(self.stimuli))[self._blocks[number]]
        return Block(self.model, self.layers, self.stimuli, shown)

    def notes(self) -> dict[str, Any]:
        responses = protocol.record(self.model, self.stimuli[:1], self.layers)
        return {
            "units": {name: r.shape[1] for name, r in zip(self.layers, responses, strict=True)},
            "labels": {name: np.asarray(v).tolist() for name, v in self.stimuli.labels.items()},
        }

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        coordinates: dict[str, Any] = neuroids(notes["units"])
        for name, values in notes["labels"].items():
            is_taken = name in ("layer", "unit", "neuroid", "stimulus")
            coordinates[f"{name}_label" if is_taken else name] = "stimulus", values
        values = np.concatenate([responses for (responses,) in kept])
        responses = xr.DataArray(values, coordinates, ("stimulus", "neuroid"))
        return cls.analyse(responses, provenance.settings)
