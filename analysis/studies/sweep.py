"""The sweep: show named sets of stimuli to a model, and get the responses back by name."""

from __future__ import annotations

import abc
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli import StimulusSet

from ..results.provenance import Provenance
from ..running import protocol
from ..running.arguments import Layers, chosen_layers
from ..running.placement import by_centre, placement
from ..running.protocol import Model
from ..running.rows import Content
from ..running.shards import Shard
from . import twin_sweep
from .base import Piece, StreamingStudy
from .migration import format_2_blocks
from .responses import Name, Responses, as_name, packed

if TYPE_CHECKING:
    import xarray as xr

#: The arrays to keep, from a model, its layers, a set, and the range of that set to show.
Measure = Callable[[Model, Sequence[str], StimulusSet, range], Sequence[np.ndarray]]
#: The stimuli in a block, unless an experiment chooses.
BLOCK = 48


class Block(NamedTuple):
    """One item of a sweep.

    Attributes:
        name: of its set.
        part: counts the blocks into which the set's stimuli are split.
        group: counts the groups of layers that are shown these stimuli, each on its own centre.
        measure: gives the arrays to keep.
        stimuli: how many it shows, for the progress bar.
    """

    name: Name
    part: int
    group: int
    measure: Callable[[], Sequence[np.ndarray]]
    stimuli: float


def every_response(
    model: Model, layers: Sequence[str], stimuli: StimulusSet, shown: range
) -> Sequence[np.ndarray]:
    return [protocol.responses_to(model, layers, stimuli, shown)]


class Sweep(StreamingStudy):
    """A study that names its sets with ``show``, and gets their responses back in ``analyse``.

    It brings threads, progress, checksums, resuming and shards. On a twin, it runs once for each
    place where neurons look, and each neuron is analysed alone.

    Args:
        model: a network, HMAX, or any object that fits the protocol.
        layers: the layers to record, in any of the forms that experiments take.
        **settings: the options that decide the stimuli or the analysis, for the provenance.
    """

    #: The dimension of its result along which a twin's neurons are joined. None, if they all see
    #: the same stimuli.
    unit_axis: ClassVar[str | None] = "neuroid"

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        kind = twin_sweep.class_for(cls, arguments, keywords) if cls.unit_axis else cls
        study: Self = super().__new__(kind, *arguments, **keywords)
        return study

    def __init__(self, model: Model, layers: Layers = None, **settings: Any) -> None:
        names = chosen_layers(model, layers)
        place = placement(model, names)
        self._start(model, names, Provenance.of(model, layers=names, **settings, **place))

    def _start(self, model: Model, layers: list[str], provenance: Provenance) -> None:
        self.model, self.layers, self.provenance = model, layers, provenance
        self.blocks: list[Block] = []
        self.length, self._stimuli = 0, 0.0
        self._sets: dict[Name, StimulusSet] = {}
        self._names: set[Name] = set()

    def show(
        self,
        name: Name,
        stimuli: StimulusSet | Callable[..., StimulusSet],
        layers: Sequence[str] | None = None,
        *,
        model: Model | None = None,
        parts: int | None = None,
        measure: Measure = every_response,
    ) -> None:
        """Add a set to the sweep.

        Args:
            name: text, or a tuple of text and numbers.
            stimuli: a set, or a function that makes one from ``frame`` and ``centre``. Such a
                function, or a set that can be placed, is drawn on each layer's field.
            layers, model: what is shown the set; by default the study's.
            parts: the number of blocks into which it is split.
            measure: gives the arrays to keep of a block, if every response would be too much.
        """
        model, layers = self.model if model is None else model, layers or self.layers
        make = stimuli.redraw if isinstance(stimuli, StimulusSet) else stimuli
        groups: list[tuple[Sequence[str], Any]] = [(layers, stimuli)]
        if make is not None:
            runs = by_centre(model, layers)
            groups = [(run, make(frame=model.input_size, centre=centre)) for centre, run in runs]
        self._sets[as_name(name)] = first = groups[0][1]
        if not len(first):
            raise InputError("expected at least one stimulus, but the set is empty")
        slices = threads.split(len(first), parts or math.ceil(len(first) / BLOCK))
        blocks = []
        for part, shown in enumerate(range(len(first))[each] for each in slices):
            for group, (run, placed) in enumerate(groups):
                call = functools.partial(measure, model, run, placed, shown)
                blocks.append(Block(name, part, group, call, len(shown)))
        self.add_blocks(blocks)

    def add(
        self, name: Name, measures: Iterable[Callable[[], Sequence[np.ndarray]]], stimuli: float
    ) -> None:
        """Add work that is not the showing of a set.

        Args:
            name: as for ``show``.
            measures: for each part, a function that gives the arrays to keep.
            stimuli: how many each part shows, for the progress bar.
        """
        self.add_blocks([Block(name, n, 0, call, stimuli) for n, call in enumerate(measures)])

    def add_blocks(self, blocks: Sequence[Block]) -> None:
        """Add the blocks of one or more names that the sweep does not have yet."""
        names = {as_name(block.name) for block in blocks}
        if repeated := names & self._names:
            raise ValueError(f"{type(self).__name__} uses the name {repeated.pop()!r} twice")
        self._names |= names
        self.blocks += blocks
        self._stimuli += sum(block.stimuli for block in blocks)
        self.length, self.stimuli_per_item = len(self.blocks), self._stimuli / len(self.blocks)

    def notes(self) -> dict[str, Any]:
        """Plain data that ``analyse`` needs, since a merge has no model.

        By default these are the labels of the units and the stimuli, for ``responses[name]``.
        """
        sets = self._sets.items()
        first = protocol.record(self.model, next(iter(sets))[1][:1], self.layers)
        return {
            "units": {layer: r.shape[1] for layer, r in zip(self.layers, first, strict=True)},
            "labels": [[name, labels_of(stimuli)] for name, stimuli in sets],
        }

    @classmethod
    @abc.abstractmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        """The result, from the ``responses`` to the named sets and the study's ``settings``."""

    def _addresses(self, items: range) -> list[tuple[Name, int, int]]:
        blocks = self.blocks[items.start : items.stop]
        return [(as_name(block.name), block.part, block.group) for block in blocks]

    def begin(self, shard: Shard) -> None:
        shard.notes |= self.notes() | {"blocks": self._addresses(shard.items)}

    def changed(self, notes: dict[str, Any], items: range) -> str:
        # A finished result has no list of blocks.
        pairs = zip(map(as_name, notes.get("blocks", ())), self._addresses(items), strict=False)
        return "" if all(saved == ours for saved, ours in pairs) else "stimuli: their order differs"

    def compute(self, items: range) -> Piece:
        (number,) = items
        return Piece(Content.of(packed(self.blocks[number].measure())))

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        if super().upgraded(shard) is None:
            return None
        if "blocks" not in shard.notes:
            blocks = format_2_blocks(cls.name, shard.provenance.settings, shard.notes)
            if len(blocks) != shard.length:
                return None
            shard.notes["blocks"] = blocks[shard.items.start : shard.items.stop]
        return shard

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        remaining = iter(parts)
        head = next(remaining)
        responses = Responses.of(itertools.chain([head], remaining), first.provenance, head.notes)
        if twin_sweep.NOTES in head.notes:
            result = twin_sweep.analysed(cls, responses)
        else:
            result = cls.analyse(responses, first.provenance.settings)
        return result.assign_attrs(first.provenance.attributes())


def labels_of(stimuli: StimulusSet) -> dict[str, list[Any]]:
    """A set's labels as plain data, for a shard's notes."""
    return {name: np.asarray(values).tolist() for name, values in stimuli.labels.items()}
