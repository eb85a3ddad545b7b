"""Showing the model what the neurons saw. The fits follow once every response is in."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from hmax import HMAX
from stimuli import ImageSet, Presentation, StimulusSet

from ..recording.job import Recording
from ..recording.options import PlacementOptions
from ..recording.placing import placed_sets, presentation_for
from ..results.files import printable
from ..results.provenance import Provenance
from ..running import protocol
from ..running.arguments import Images, Layers, chosen_images, chosen_layers
from ..running.image_options import ReadingOptions
from ..running.images import ImageJob, add_checks
from ..running.placement import by_centre, placement
from ..running.protocol import Model
from ..running.rows import Content
from ..running.shards import Shard
from ..studies.base import Piece, StreamingStudy
from .drawing import named_shapes
from .matching import SHAPE_KEYS, match_listed, match_shapes
from .options import BUILT_IN, ComparisonOptions
from .reading import read
from .recordings import Recordings, summarise
from .result import compare_responses
from .trials import NAME, key

if TYPE_CHECKING:
    import xarray as xr


class _Recording(Recording):
    one_picture = True  # as the animal saw one


class NeuronStudy(StreamingStudy):
    """How well each layer of a model predicts a lab's neurons.

    Args:
        model: a network, ``hmax.HMAX()``, or any object that fits the protocol.
        recordings: a path, as the command takes; a DataFrame, laid out as its tables are; a
            DataArray with a dimension ``neuron`` or ``neuroid``; or an array, with
            ``recorded_axes``. NaN is a missing trial.
        stimuli: "shapes" for the built-in ones; a stimulus set; or images, as anything that
            ``stimuli.open_images`` takes or gives.
        layers: by default, a network's ``main_layers``, HMAX's C2, or all of another model's.
        **options: those of the ``neurons`` command: ``recorded_axes``, ``recorded_variable``,
            ``blurs``, ``group``, and those of ``analysis.record`` that read and place stimuli.

    ``NeuronStudy(net, "spikes.csv", "photos").measure()`` gives what ``neurons.nc`` holds.
    """

    # An item is one stimulus, and its row is all the layers' responses. The first shard carries the
    # recordings, so a merge needs neither their file nor the model.
    name = "neurons"
    batch = 48

    def __init__(
        self,
        model: Model,
        recordings: Any,
        stimuli: StimulusSet | Images = BUILT_IN,
        layers: Layers = None,
        **options: Any,
    ) -> None:
        self.model, self.layers = model, chosen_layers(model, layers)
        self.options, self._describes_neurons = ComparisonOptions.given(options), True
        self._recording: Recording | None = None
        if isinstance(stimuli, StimulusSet):
            shown = self._on_a_set(recordings, stimuli)
        elif isinstance(stimuli, str) and stimuli == BUILT_IN:
            shown = self._on_shapes(recordings)
        else:
            shown = self._on_images(recordings, chosen_images(stimuli, self.options))
        self.length = len(self.recordings.stimuli.names)
        settings = shown.settings | {"recordings": self.recordings.identity()}
        self.provenance = Provenance(settings, shown.about | {"remarks": self._remarks})

    def with_model(self, model: Model) -> Self:
        """For the controls, which need not repeat the measures that use no model."""
        study = super().with_model(model)
        study._describes_neurons = False
        return study

    def _match(
        self, source: Any, names: list[str], cells: Mapping[str, Sequence[str]], by_name: bool
    ) -> np.ndarray:
        """Read the recordings, and return the numbers of their stimuli among ``names``."""
        self.options.refuse(["blurs"], "to your own stimuli")
        trials = read(source, {*(NAME if by_name else ()), *map(key, cells)}, self.options)
        matched = match_listed(trials, names, cells, self.options.group)
        (self.recordings, numbers), self._remarks = summarise(trials, matched), trials.remarks
        return numbers

    def _on_images(self, source: Any, images: ImageSet) -> Provenance:
        names, cells = list(map(printable, images.names)), images.cells(range(len(images)))
        self.images, self._numbers = images, self._match(source, names, cells, by_name=True)
        placing = self.options.values_of(PlacementOptions, but=ReadingOptions)
        self._recording = _Recording(self.model, images, self.layers, **placing)
        self.units = {layer: shape[0] for layer, shape in self._recording.shapes.items()}
        return self._recording.provenance

    def _on_a_set(self, source: Any, stimuli: StimulusSet) -> Provenance:
        self._refuse_reading()
        cells = {name: list(map(str, values)) for name, values in stimuli.labels.items()}
        names = list(map(str, range(len(stimuli))))
        used = stimuli.subset(self._match(source, names, cells, by_name=False))
        runs = placed_sets(self.model, self.layers, used, self.options, bool(self.options.size))
        digest = hashlib.sha256()  # nothing else tells one set from another
        for batch in (batch for _, placed in runs for batch in placed.batches()):
            digest.update(np.ascontiguousarray(batch).data)
        return self._on_drawn(runs, stimuli=digest.hexdigest()[:16])

    def _on_shapes(self, source: Any) -> Provenance:
        model, options = self.model, self.options
        self._refuse_reading()
        options.refuse(["resize", "blank", "aperture"], "to stimuli that we draw")
        options.refuse(["group"], "to the built-in shapes, whose blurs always share a fold")
        trials, size = read(source, SHAPE_KEYS, options), presentation_for(model, options).size
        self.recordings, _ = summarise(trials, match_shapes(trials, size, options.blurs))
        labels, self._remarks = self.recordings.stimuli.shapes, trials.remarks
        runs = [
            (run, named_shapes(labels, model.input_size, options.offset, centre))
            for centre, run in by_centre(model, self.layers)
        ]
        moved = Presentation(offset=options.offset).settings
        return self._on_drawn(runs, **moved, **placement(model, self.layers))

    def _refuse_reading(self) -> None:
        options = self.options
        options.refuse(["axes"], "to these stimuli. For the recordings, give --recorded-axes")
        options.refuse(["variable"], "to these stimuli. For the recordings: --recorded-variable")
        options.refuse([*options.keywords()], "to stimuli that we draw")

    def _on_drawn(self, runs: list[tuple[list[str], StimulusSet]], **settings: Any) -> Provenance:
        self._runs, self.units = runs, {}
        for layers, stimuli in runs:
            first = protocol.record(self.model, stimuli[:1], layers)
            self.units |= {name: r.shape[1] for name, r in zip(layers, first, strict=True)}
        if isinstance(self.model, HMAX):
            settings |= {"s1": self.model.s1, "border": self.model.border}
        return Provenance.of(self.model, layers=self.layers, **settings)

    def _images(self, items: range) -> range:
        """The items' numbers among the images. A recording only runs through them."""
        return cast(range, self._numbers[items.start : items.stop].tolist())

    def begin(self, shard: Shard) -> None:
        shard.notes["units"] = self.units
        if self._recording:
            ImageJob.begin(self._recording, shard)
        if shard.index == 0:
            shard.notes["recordings"], shard.arrays = self.recordings.packed()
            shard.notes["describe"] = self._describes_neurons

    def compute(self, items: range) -> Piece:
        if self._recording:
            return self._recording.compute(self._images(items))
        rows = [protocol.responses_to(self.model, *run, items) for run in self._runs]
        return Piece(Content.of(np.concatenate(rows, axis=1, dtype="<f4").tobytes()))

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        super().absorb(shard, items, piece)
        if self._recording:
            add_checks(shard.notes, piece.notes[0])

    def changed(self, notes: dict[str, Any], items: range) -> str:
        return self._recording.changed(notes, self._images(items)) if self._recording else ""

    def disk_bytes(self, items: int) -> int:
        return 4 * items * sum(self.units.values())

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        about = dict(first.provenance.about)
        for part in parts:
            if part.index == 0:
                recordings = Recordings.unpacked(part.notes["recordings"], part.arrays)
                units, describe = part.notes["units"], part.notes["describe"]
                responses = np.empty((first.length, sum(units.values())), np.float32)
            for items, data in part.rows:
                responses[items.start : items.stop] = np.frombuffer(data, "<f4").reshape(
                    len(items), -1
                )
            if "images" in first.provenance.settings:
                add_checks(about, part.notes)
        layers = np.split(responses, np.cumsum(list(units.values()))[:-1], axis=1)
        result = compare_responses(recordings, dict(zip(units, layers, strict=True)), describe)
        return result.assign_attrs(first.provenance.describing(about).attributes())


def compare(
    model: Model,
    recordings: Any,
    stimuli: StimulusSet | Images = BUILT_IN,
    layers: Layers = None,
    **options: Any,
) -> xr.Dataset:
    """Compare a model with recorded neurons. It is short for ``NeuronStudy(...).measure()``.

    Args:
        model, recordings, stimuli, layers, **options: as for ``NeuronStudy``.

    Returns:
        What ``neurons.nc`` holds. ``sel(neuron=name)`` picks a neuron, and the scores of each layer
        lie along ``model_layer``.

    Raises:
        alexnet_np.InputError: if the recordings cannot be read, or a stimulus cannot be matched.

    >>> import alexnet_np, analysis
    >>> net, images = alexnet_np.load("untrained"), np.random.default_rng(0).random((40, 32, 32))
    >>> unit = analysis.record(net, images, "conv1", range=(0, 1))["conv1"].values[:, 7]
    >>> fit = compare(net, [unit], images, "conv1", recorded_axes="NS", range=(0, 1))
    >>> fit["best_unit"].item(), round(fit["r"].item(), 3)
    (7, 1.0)
    """
    return NeuronStudy(model, recordings, stimuli, layers, **options).measure()
