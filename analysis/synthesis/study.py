"""The job that synthesises stimuli, and its file."""

from __future__ import annotations

import functools
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Self

import numpy as np

from alexnet_np.ascent import Ascent
from alexnet_np.network import Network
from weights.units import Units

from ..results import neurons
from ..results.provenance import Provenance
from ..running.arguments import chosen_units, convolutional_layers, require_network
from ..running.protocol import Model
from ..running.rows import Content
from ..running.shards import Shard, spans
from ..running.twins import places
from ..studies.base import Piece, StreamingStudy
from .measures import colour_share, mean_frequency
from .options import AscentOptions

if TYPE_CHECKING:
    import xarray as xr

#: Each kind, and the sign of its ascent.
KINDS = {"excitatory": 1, "suppressive": -1}
MEASURES = "response", "frequency_cpp", "colour_share"
#: An item is up to this many units, and about this much ``Ascent.work``: a few seconds.
_BLOCK_UNITS, _BLOCK_WORK = 16, 4 * 10**9
#: The side of the file's chunks. Those that lie outside the field take no room.
_CHUNK = 48
#: For the default units together, in ``Ascent.work``. It covers CaffeNet's conv1 to conv5.
USUAL_WORK = 100 * 10**9


class Synthesis(StreamingStudy):
    """The most excitatory and the most suppressive stimulus of some units.

    Args:
        model: a network.
        units: such as "conv2:118", "conv5:0-15", "conv3" or ``{"conv2": [6, 58]}``. By default they
            are the units of the main layers that have a map or, in a large network, the first few
            of each. A twin's are its neurons.
        **options: ``steps`` and ``seed``.

    ``Synthesis(net, ["conv2:118"]).measure()`` gives what ``synthesis.nc`` holds.
    """

    name = "synthesis"

    model: Network

    def __init__(self, model: Network, units: Units | None = None, **options: Any) -> None:
        self.model = net = require_network(model, "synthesis, which follows gradients,")
        settings = vars(AscentOptions.given(options))
        self._ascent = functools.cache(functools.partial(Ascent, net, **settings))
        #: A twin's neurons read the whole frame, but each ascent is scaled to the neuron's field.
        self._fields: dict[tuple[str, int], int] = {}
        if readout := net.model.readout:
            self._fields = {(readout.name, n): place.side for n, place in enumerate(places(net))}
        if units is None:
            mapped = convolutional_layers(net) or net.main_layers
            self.units = usual_units(net, {layer: self._ascent(layer).work for layer in mapped})
        else:
            self.units = chosen_units(net, units)
        self.layers, self._blocks = list(self.units), []
        for layer, numbers in self.units.items():
            size = min(_BLOCK_UNITS, max(1, _BLOCK_WORK // self._ascent(layer).work))
            self._blocks += [(layer, numbers[i : i + size]) for i in range(0, len(numbers), size)]
        self.provenance = Provenance.of(net, units=in_words(net, self.units), **settings)
        self.length = len(self._blocks)
        self.stimuli_per_item = len(KINDS) * sum(map(len, self.units.values())) / self.length

    def on_copies(self, model: Model, copies: Mapping[str, str]) -> Self:
        return self.with_model(model, units={copy: self.units[x] for copy, x in copies.items()})

    def begin(self, shard: Shard) -> None:
        layers = {}
        for layer, units in self.units.items():
            pixels, size = self._ascent(layer).window.rows, self.model.units[layer]
            layers[layer] = {"units": units, "size": size, "field": [pixels.start, pixels.stop]}
        shard.notes |= {"frame": self.model.input_size, "layers": layers}

    def compute(self, items: range) -> Piece:
        layer, units = self._blocks[items.start]
        repeated, signs = np.repeat(units, len(KINDS)), np.tile([*KINDS.values()], len(units))
        pictures = np.empty((len(signs), 3, *self._ascent(layer).window.size), np.float32)
        fields = np.array([self._fields.get((layer, unit)) for unit in repeated.tolist()])
        for field in set(fields.tolist()):
            alike, ascent = fields == field, self._ascent(layer, field=field)
            pictures[alike] = ascent(repeated[alike].tolist(), signs[alike].tolist())
        shown = self._responses(layer, pictures)
        response, blank = shown[np.arange(len(pictures)), repeated], shown[-1, repeated]
        # Some units are least active on a blank, on which steps of a fixed size never settle.
        no_better = signs * response <= signs * blank
        pictures[no_better] = 0
        measured = {
            "pictures": pictures.astype(np.int16),
            "response": np.where(no_better, blank, response),
            "frequency_cpp": mean_frequency(pictures),
            "colour_share": colour_share(pictures),
        }
        by_unit = {name: x.reshape(len(units), -1, *x.shape[1:]) for name, x in measured.items()}
        np.savez(file := io.BytesIO(), allow_pickle=False, **by_unit)
        return Piece(Content.of(file.getbuffer()))

    def _responses(self, layer: str, pictures: np.ndarray) -> np.ndarray:
        """Of all a layer's units: to each picture as a whole input, and last to a blank."""
        side, window = self.model.input_size, self._ascent(layer).window
        inputs = np.zeros((len(pictures) + 1, 3, side, side), np.float32)
        inputs[:-1, :, *(slice(axis.start, axis.stop) for axis in window)] = pictures
        return self.model.record(inputs, layer)[layer]

    @classmethod
    def write(cls, file: IO[bytes], first: Shard, parts: Iterable[Shard]) -> None:
        """A block at a time, as the whole inputs of a layer can take gigabytes."""
        import h5netcdf

        remaining = iter(parts)
        head = next(remaining)
        labels, frame = _labels(head.notes["layers"]), head.notes["frame"]
        labels |= neurons.labels(first.provenance.about, labels["layer"], labels["unit"])
        with h5netcdf.File(file, "w") as result:
            result.attrs.update(first.provenance.attributes())
            _lay_out(result, labels, frame)
            stimulus, done = result["stimulus"], 0
            chunks = (chunk for part in itertools.chain([head], remaining) for chunk in part.rows)
            for _, data in chunks:
                block = np.load(io.BytesIO(data))
                pictures = block["pictures"].astype(np.float32)
                units = slice(done, done + len(pictures))
                field = slice(labels["field_start"][done], labels["field_stop"][done])
                stimulus[units, :, :, field, field] = pictures
                for name in MEASURES:
                    result[name][units] = block[name]
                done = units.stop

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        """The stimuli stay compressed until they are used."""
        import xarray as xr

        cls.write(file := io.BytesIO(), first, parts)
        file.seek(0)
        return xr.open_dataset(file, engine="h5netcdf")


def usual_units(net: Network, work: Mapping[str, int]) -> dict[str, list[int]]:
    """The first units of some layers. These share ``USUAL_WORK``, and cheap ones leave the rest."""
    counts, left = {}, USUAL_WORK
    for done, layer in enumerate(sorted(work, key=lambda layer: work[layer] * net.units[layer])):
        share = left // (len(work) - done)
        counts[layer] = min(net.units[layer], max(1, share // work[layer]))
        left -= counts[layer] * work[layer]
    return {layer: list(range(counts[layer])) for layer in work}


def in_words(net: Network, units: Mapping[str, Sequence[int]]) -> list[str]:
    """The shortest words that name these units."""
    return [
        layer if len(numbers) == net.units[layer] else f"{layer}:{spans(numbers)}"
        for layer, numbers in units.items()
    ]


def _labels(layers: dict[str, Any]) -> dict[str, np.ndarray]:
    rows = [
        (layer, unit, notes["size"], *notes["field"])
        for layer, notes in layers.items()
        for unit in notes["units"]
    ]
    names = "layer", "unit", "layer_size", "field_start", "field_stop"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def _lay_out(result: Any, labels: dict[str, np.ndarray], frame: int) -> None:
    """The coordinates of an open h5netcdf file, and its empty variables."""
    import h5py

    sizes = {"neuroid": len(labels["unit"]), "kind": len(KINDS), "channel": 3}
    result.dimensions = sizes = sizes | {"row": frame, "col": frame}
    coordinates = {name: ("neuroid", values) for name, values in labels.items()}
    coordinates["kind"] = "kind", np.array(list(KINDS))
    coordinates["channel"] = "channel", np.array(["blue", "green", "red"])
    for name, (dimension, values) in coordinates.items():
        if values.dtype.kind == "U":
            values = values.astype(h5py.string_dtype())
        is_flag = values.dtype == bool  # netCDF has none, so it is stored as xarray stores it
        stored = result.create_variable(
            name, (dimension,), data=values.view("i1") if is_flag else values
        )
        if is_flag:
            stored.attrs["dtype"] = "bool"
    chunk = 1, 1, 3, min(_CHUNK, frame), min(_CHUNK, frame)
    packing = {"chunks": chunk, "compression": "gzip", "compression_opts": 1, "shuffle": True}
    variables = [result.create_variable("stimulus", tuple(sizes), np.float32, **packing)]
    variables += [result.create_variable(n, ("neuroid", "kind"), np.float32) for n in MEASURES]
    for variable in variables:
        variable.attrs["coordinates"] = " ".join(labels)
