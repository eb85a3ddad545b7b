"""The job that shows a model what the neurons saw, and fits them."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import io
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any, Self, cast

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from hmax import HMAX
from stimuli import Presentation, StimulusSet
from stimuli.blur import serial_blas
from stimuli.sources import spread

from ..recording import remarks, shown
from ..recording.job import Recording, has_maps
from ..recording.options import PlacementOptions
from ..recording.placing import placed_sets, presentation_for
from ..results import signals
from ..results.provenance import FORMAT_VERSION, Provenance
from ..running import protocol
from ..running.arguments import Images, Layers, chosen_images, chosen_layers
from ..running.image_options import ReadingOptions
from ..running.images import ImageJob, add_checks
from ..running.placement import by_centre, placement
from ..running.protocol import Model
from ..running.rows import Content
from ..running.shards import Shard
from ..studies.base import Piece, StreamingStudy
from . import passes, summary
from .catalogue import Catalogue
from .centres import fit_centres
from .combining import combine
from .copies import Digest, image_digests, match_listed, set_digests
from .drawing import named_shapes
from .maps import Source
from .matching import SHAPE_LABELS, match_shapes
from .options import BUILT_IN, ComparisonOptions
from .reading import read
from .recordings import Recordings, summarise
from .result import compare_responses, with_degrees
from .showing import Showing
from .subsets import splitting_column
from .targets import Targets
from .trials import NAME

if TYPE_CHECKING:
    import xarray as xr

#: From 2, identical pictures share a fold, and only a tuned neuron has a kind of tuning. It is a
#: setting, so that work under earlier rules is never resumed or called done.
_RULES = 2
_PICTURE = "picture_"
_HMAX_MAPS = "c1", "s2", "c2"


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
        layers: by default, a network's ``main_layers``, or all of another model's. HMAX's are
            C1, S2 and C2 for images, and else C2.
        **options: those of the ``neurons`` command: ``recorded_axes``, ``recorded_variable``,
            ``neuron_columns``, ``stimulus_column``, ``response_columns``, ``ignore_columns``,
            ``keep``, ``window``, ``baseline``, ``split_by``, ``blurs``, ``group``,
            ``image_degrees``, and those of ``analysis.record`` that read and place stimuli.

    ``NeuronStudy(net, "spikes.csv", "photos").measure()`` gives what ``neurons.nc`` holds.
    """

    # With whole maps, an item is one of the `passes` over all the images. Otherwise it is one
    # stimulus, and its row is all the layers' responses. The first shard carries the recordings, so
    # a merge needs neither their file nor the model.
    name = "neurons"
    measures_units = False
    gains_from_processes = False  # its passes hold much memory, and seldom Python's lock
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
        self._showing: Showing | None = None
        if isinstance(stimuli, StimulusSet):
            presented = self._on_a_set(recordings, stimuli)
        elif isinstance(stimuli, str) and stimuli == BUILT_IN:
            presented = self._on_shapes(recordings)
        else:
            if layers is None and isinstance(model, HMAX):
                self.layers = chosen_layers(model, _HMAX_MAPS)
            presented = self._on_images(recordings, stimuli)
        self.length = len(self.recordings.stimuli.names)
        if self._showing:
            self.stimuli_per_item, self.length = self.length, len(self._passes)
        else:
            self.options.refuse(["image_degrees"], "to a fit that finds no fields")
        settings = presented.settings | {"recordings": self.recordings.identity(), "rules": _RULES}
        if self.options.split_by:
            settings["split_by"] = splitting_column(self.recordings, self.options.split_by)
        self.provenance = Provenance(settings, presented.about | {"remarks": self._remarks})

    def with_model(self, model: Model, **changes: Any) -> Self:
        """For the controls, which need not repeat the measures that use no model."""
        study = super().with_model(model, **changes)
        study._describes_neurons = False
        return study

    def _match(
        self, source: Any, catalogue: Catalogue, digests: Callable[[np.ndarray], list[Digest]]
    ) -> np.ndarray:
        """Read the recordings, and return the numbers of their stimuli in the catalogue."""
        self.options.refuse(["blurs"], "to your own stimuli")
        trials = read(source, {*NAME, *catalogue.labels}, self.options)
        matched = match_listed(trials, catalogue, digests, self.options)
        (self.recordings, numbers), self._remarks = summarise(trials, matched), trials.remarks
        return numbers

    def _on_images(self, source: Any, given: Images) -> Provenance:
        self.images = images = chosen_images(given, self.options)
        if images.is_stack and len(images) == 1:
            raise InputError(
                f"the stimuli are one image of {images.samples(0).values.shape}. If each row is a"
                " flattened image, reshape the array to (images, height, width)"
            )
        placing = self.options.values_of(PlacementOptions, but=ReadingOptions)
        recording = _Recording(
            self.model, images, self.layers, maps=has_maps(self.model), **placing
        )
        digests = functools.partial(image_digests, images, recording.is_cropped)
        is_listed = isinstance(given, list | tuple) and len(given) == len(images)
        self._numbers = self._match(source, Catalogue.of_images(images, is_listed), digests)
        sample = spread(len(self._numbers), shown.COUNT)
        self._items = {int(self._numbers[item]): item for item in sample}
        recording.sampled = set(self._items)
        self._targets = Targets.of(self.recordings)
        if recording.maps and len(self._targets):
            return self._on_maps(Showing(recording, self._numbers))
        if recording.maps:  # there is nothing to fit, and the centre units suffice to say why
            recording = _Recording(self.model, images, self.layers, **placing)
            recording.sampled = set(self._items)
        self._recording = recording
        self.units = {layer: shape[0] for layer, shape in recording.shapes.items()}
        return recording.provenance

    def _on_maps(self, showing: Showing) -> Provenance:
        if isinstance(self.model, Network) and self.model.model.readout:
            raise InputError("a twin is fitted already: give the network that it was made from")
        self._showing, degrees, shown = showing, self.options.image_degrees, showing.recording
        self._passes = passes.plan(showing.sources, *self._targets.mean.shape)
        self.units = {source.name: source.shape[2] for source in showing.sources}
        # A control is cut off above these, so they must include the ReLUs.
        self.layers = list(dict.fromkeys(source.layer for source in showing.sources))
        settings = shown.provenance.settings | {"pictures": showing.fingerprint()}
        about = shown.provenance.about | showing.placement(degrees)
        about["sources"] = list(map(dataclasses.asdict, showing.sources))
        return Provenance(settings | ({"image_degrees": degrees} if degrees else {}), about)

    def _on_a_set(self, source: Any, stimuli: StimulusSet) -> Provenance:
        self._refuse_reading()
        digests = functools.partial(set_digests, stimuli)
        used = stimuli.subset(self._match(source, Catalogue.of_set(stimuli), digests))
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
        options.refuse(["stimulus_column"], "to the built-in shapes, which go by their labels")
        trials = read(source, {*SHAPE_LABELS, "beta", *NAME}, options)
        size = presentation_for(model, options).size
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

    def steps(self, shard: Shard) -> Generator[float, None, None]:
        if not self._showing:
            yield from super().steps(shard)
            return
        with serial_blas():
            for item in shard.items[shard.done :]:  # one at a time, as each uses all the threads
                with signals.at_once():
                    piece = self.compute(items := range(item, item + 1))
                self.absorb(shard, items, piece)
                del piece
                shard.done += 1
                yield shard.done

    def compute(self, items: range) -> Piece:
        if showing := self._showing:
            showing.forget()
            work, sources = self._passes[items.start], len(showing.sources)
            data = passes.run(work, showing.maps, sources, self._targets)
            return Piece(Content.of(data), showing.noted())
        if self._recording:
            return self._recording.compute(self._images(items))
        rows = [protocol.responses_to(self.model, *run, items) for run in self._runs]
        return Piece(Content.of(np.concatenate(rows, axis=1, dtype="<f4").tobytes()))

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        if self._recording:
            self._recording.absorb(shard, items, piece)
            pictures = {number: shard.arrays.pop(number) for number in piece.notes[1].pictures}
        else:
            super().absorb(shard, items, piece)
            notes, pictures = piece.notes if self._showing and items.start == 0 else ({}, {})
            shard.notes |= notes
        for number, pixels in pictures.items():  # the sheet goes by our stimuli, not by the images
            shard.arrays[f"{_PICTURE}{self._items[int(number)]}"] = pixels

    def _returned(self, result: xr.Dataset) -> xr.Dataset:
        if "readout" in result:  # for `twin`, as the network may lie in no file
            result.encoding["network"] = self.model
        return result

    def run_in_memory(self) -> xr.Dataset:
        result = super().run_in_memory()
        remarks.log(summary.heading(result), summary.remarks(result))
        return result

    def changed(self, notes: dict[str, Any], items: range) -> str:
        return self._recording.changed(notes, self._images(items)) if self._recording else ""

    def disk_bytes(self, items: int) -> int:
        return 0 if self._showing else 4 * items * sum(self.units.values())

    def memory_needed(self, net: Network, threads: int) -> int:
        held = max(work.bytes_held for work in self._passes) if self._showing else 0
        return super().memory_needed(net, threads) + held

    @classmethod
    def write(cls, file: IO[bytes], first: Shard, parts: Iterable[Shard]) -> None:
        """The result, and beside it the pictures of the contact sheet."""
        import h5netcdf

        pictures = {}

        def passing() -> Iterator[Shard]:
            for part in parts:
                for name in filter(lambda name: name.startswith(_PICTURE), part.arrays):
                    pictures[name.removeprefix(_PICTURE)] = part.arrays[name]
                yield part

        super().write(content := io.BytesIO(), first, passing())
        with h5netcdf.File(content, "a") as result:
            shown.store(result, pictures)
        file.write(content.getbuffer())

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        settings, about, seen = first.provenance.settings, dict(first.provenance.about), []
        chunks = []
        for part in parts:
            if part.index == 0:
                recordings = Recordings.unpacked(part.notes["recordings"], part.arrays)
                units, describe = part.notes["units"], part.notes["describe"]
            chunks += [(part.rows, number) for number in range(len(part.rows.chunks))]
            if "images" in settings:
                seen.append(remarks.noted(part.notes))
            if "images_digest" in part.notes:
                add_checks(about, part.notes)
        about |= remarks.gathered(seen) | {"fitted_in_format": FORMAT_VERSION}

        def read_chunk(number: int) -> bytes | memoryview:
            rows, own = chunks[number]
            return rows.chunk(own)

        with serial_blas():
            if "sources" in about:
                sources = [Source(**source) for source in about["sources"]]
                fitted = combine(recordings, sources, read_chunk, "presentation" in about)
            else:
                data = (np.frombuffer(read_chunk(number), "<f4") for number in range(len(chunks)))
                fitted = fit_centres(recordings, _by_layer(data, first.length, units))
        result = compare_responses(recordings, fitted, describe, settings.get("split_by"))
        attributes = first.provenance.describing(about).attributes()
        return with_degrees(result, about).assign_attrs(attributes)


def _by_layer(
    chunks: Iterable[np.ndarray], stimuli: int, units: dict[str, int]
) -> dict[str, np.ndarray]:
    """Each layer's responses (stimuli, units), from rows that hold all the layers."""
    responses, start = np.empty(stimuli * sum(units.values()), np.float32), 0
    for chunk in chunks:
        responses[start : start + len(chunk)] = chunk
        start += len(chunk)
    layers = np.split(responses.reshape(stimuli, -1), np.cumsum(list(units.values()))[:-1], axis=1)
    return dict(zip(units, layers, strict=True))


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
        lie along ``model_layer``. Remarks on the input go to the logger "alexnet_np".

    Raises:
        alexnet_np.InputError: if the recordings cannot be read, or a stimulus cannot be matched.

    >>> import alexnet_np, analysis
    >>> net, images = alexnet_np.load("untrained"), np.random.default_rng(0).random((40, 32, 32))
    >>> unit = analysis.record(net, images, "conv1", range=(0, 1))["conv1"].values[:, 7].clip(0)
    >>> fit = compare(net, [unit], images, "conv1", recorded_axes="NS", range=(0, 1))
    >>> fit["best_unit"].item(), fit["best_x"].item(), fit["best_y"].item()
    (7, 113.0, 113.0)
    """
    return NeuronStudy(model, recordings, stimuli, layers, **options).measure()
