"""The job that keeps each unit's top and bottom patches, and its tables."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.extremes import Extremes
from alexnet_np.feed import Feed
from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import Painter, present, resizer
from hmax import HMAX
from stimuli import ImageError
from stimuli.readings import Reading
from weights import Convolution

from ..results.units import by_layer, neuroids
from ..running import protocol
from ..running.anatomy import has_halves
from ..running.arguments import Images, Layers, chosen_images, chosen_layers, require_network
from ..running.feeding import feed, memory_when_fed
from ..running.image_options import ReadingOptions
from ..running.images import ImageJob, add_checks
from ..running.protocol import Model
from ..running.shards import Shard
from ..running.twins import fitted_presentation, presentation_in
from ..studies.base import Study
from . import ranking
from .options import ScanOptions

if TYPE_CHECKING:
    import xarray as xr

KINDS = "top", "bottom"
BOX = "top", "left", "bottom", "right"
#: With more convolutions than AlexNet's, plain deconv hardly depends on the image.
_MOST_PLAIN = 5
_ENTRIES = "response", "image", "cell"  # bottom responses are negated, so both kinds rank alike


class Scan(ImageJob, Study):
    """Each unit's largest and least responses in a set of images, and where they lie.

    The order is total: by response, then image, then position. An image ranks once a list.

    Args:
        model: a network. Any other model that fits the protocol has no maps, so whole images are
            ranked by its responses. It gets batches (N, 3, H, W).
        images: a folder, or anything else that ``stimuli.open_images`` takes or gives.
        layers: by default, the main ones.
        top: the patches to keep of each kind.
        resize: how images come to the network's size; by default "lab". A twin is shown them as
            its fit was.
        interior: whether to leave out patches that the image's edge clips.
        **reading: ``stack``, ``axes``, ``range`` and ``variable``, as for ``stimuli.open_images``.

    ``Scan(net, images, ["conv2"]).measure()`` gives what ``scan.nc`` holds.
    """

    name = "scan"
    shares_stimuli = True
    batch = 48

    def __init__(
        self,
        model: Model,
        images: Images,
        layers: Layers = None,
        top: int = ScanOptions.top,
        resize: str | None = ScanOptions.resize,
        interior: bool = ScanOptions.interior,
        **reading: Any,
    ) -> None:
        self.options = ScanOptions(top=top, resize=resize, interior=interior)
        self.layers = chosen_layers(model, layers)
        if isinstance(model, HMAX):
            raise InputError("a scan needs a model with a fixed frame: for HMAX, use `record`")
        settings: dict[str, Any] = {"layers": self.layers, "top": top, "resize": "lab"}
        settings |= fitted_presentation(model) | ({"resize": resize} if resize else {})
        self.resize, self.presentation = settings["resize"], presentation_in(settings)
        if interior:
            settings["interior"] = True
            for layer in self.layers:  # any refusal comes before the work
                require_network(model, "--interior").interior(layer)
        opened = chosen_images(images, ReadingOptions.given(reading))
        super().__init__(model, opened.distinct(), **settings)
        self.provenance.about.update(_description(model, self.layers))

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        geometry = self.provenance.about["geometry"]
        lists = len(KINDS) * sum(layer["units"] for layer in geometry.values())
        shard.arrays = dict(zip(_ENTRIES, ranking.empty(self.options.top, lists), strict=True))
        shard.notes |= {"winners": {}, "skipped": []}

    def computer(self, shard: Shard) -> Callable[[range], Any]:
        return functools.partial(self.compute, least=shard.arrays["response"][-1])

    def compute(
        self, items: range, least: np.ndarray | None = None
    ) -> tuple[list[ranking.Contenders], dict[str, Any]]:
        """``least`` has the last response of each list so far, and may rise meanwhile.

        What cannot beat it is dropped here, so that the thread that merges has little to do.
        """
        side, mean, resize = self.model.input_size, self.provenance.mean, self.resize
        presentation, is_plain = self.presentation, not self.presentation.settings
        digests: dict[int, str] = {}
        faults: dict[int, str] = {}

        def painter(reading: Reading) -> Painter:
            digests[reading.index] = reading.digest
            if reading.fault is None and is_plain:
                return resizer(reading.picture, resize, side, mean)
            if reading.fault is None:
                return functools.partial(present, reading.picture, presentation, resize, mean=mean)
            faults[reading.index] = reading.fault
            return lambda out: out.fill(0)

        behind = presentation.blank or mean[::-1]
        extremes = self._extremes(feed(self.images, items, side, behind, painter), items)
        images = np.array([-1 if index in faults else index for index in items], np.int32)
        contenders = [*_contenders(extremes, images, self.options.top, least)]
        winners = ranking.entrants(contenders, items)
        return contenders, {
            "winners": {str(i): (self.image_name(i), digests[i]) for i in winners},
            "skipped": [(self.image_name(index), fault) for index, fault in faults.items()],
            **self.checks(items, digests.values()),
        }

    def _extremes(self, batch: Feed, items: range) -> Collection[Extremes]:
        if isinstance(self.model, Network):
            return self.model.extremes(batch, self.layers, interior=self.options.interior).values()
        batch.fill(slice(None), whole := scratch("stimuli", batch.shape))
        extremes = []
        by_layer = dict(
            zip(self.layers, protocol.record(self.model, whole, self.layers), strict=True)
        )
        protocol.check_finite(self.model, by_layer, items)
        for responses in by_layer.values():
            values, cells = responses.astype(np.float32), np.zeros(responses.shape, np.int32)
            extremes.append(Extremes(values, cells, values, cells))
        return extremes

    def absorb(self, shard: Shard, items: range, piece: Any) -> None:
        _absorb(shard, *piece)

    def memory_needed(self, net: Network, threads: int) -> int:
        return memory_when_fed(net, self.layers, threads)

    def save(self, shard: Shard) -> None:
        _forget_losers(shard)
        shard.save()

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        remaining = iter(parts)
        whole = next(remaining)
        for part in remaining:
            least = whole.arrays["response"][-1]
            _absorb(whole, [ranking.contenders(_entries(part), 0, least)], part.notes)
        _forget_losers(whole)
        if not whole.notes["winners"]:
            name, reason = whole.notes["skipped"][0]
            raise ImageError(f"none of the {whole.length} images could be read; {name}: {reason}")
        return _result(whole)


def _description(model: Model, layers: Sequence[str]) -> dict[str, Any]:
    """What the result says of the model, for its boxes and pictures."""
    about: dict[str, Any] = {"input_size": model.input_size}
    if not isinstance(model, Network):
        whole = {"columns": 1, "size": model.input_size, "stride": 0, "start": 0}
        blank = np.zeros((1, 3, model.input_size, model.input_size), np.float32)
        responses = zip(layers, protocol.record(model, blank, layers), strict=True)
        return about | {"geometry": {name: {"units": r.shape[1], **whole} for name, r in responses}}
    if not has_halves(model):
        about["halves"] = False  # for Figure 7
    if sum(isinstance(layer, Convolution) for layer in model.model.layers) > _MOST_PLAIN:
        about["deconv"] = "guided"
    about["geometry"] = {
        layer: {
            "units": model.units[layer],
            "columns": model.map_size(layer)[1],
            **dataclasses.asdict(model.receptive_field(layer)),
        }
        for layer in layers
    }
    return about


def _entries(shard: Shard) -> ranking.Entries:
    response, image, cell = (shard.arrays[name] for name in _ENTRIES)
    return response, image, cell


def _contenders(
    extremes: Collection[Extremes], images: np.ndarray, top: int, least: np.ndarray | None
) -> Iterator[ranking.Contenders]:
    """Of a batch's best few for each list, those that beat ``least``: a layer's at a time."""
    tops = ((1, layer.maximum, layer.maximum_cell) for layer in extremes)
    bottoms = ((-1, layer.minimum, layer.minimum_cell) for layer in extremes)
    first = 0
    for sign, responses, cells in (*tops, *bottoms):
        units = responses.shape[1]
        bar = np.full(units, -np.inf if least is None else least[first : first + units], np.float32)
        best = ranking.empty(min(top, len(images)), units)
        best[0][...] = bar
        responses, cells = map(np.ascontiguousarray, (responses, cells))  # so it compiles once
        ranking.offer(best, sign, responses, images, cells)
        yield ranking.contenders(best, first, bar)
        first += units


def _absorb(shard: Shard, contenders: list[ranking.Contenders], notes: dict[str, Any]) -> None:
    for lists, entries in contenders:
        ranking.admit(_entries(shard), lists, entries)
    add_checks(shard.notes, notes)
    shard.notes["skipped"] += notes["skipped"]
    shard.notes["winners"] |= notes["winners"]
    if len(shard.notes["winners"]) > shard.notes.get("room", 0):  # so memory follows the winners
        _forget_losers(shard)


def _forget_losers(shard: Shard) -> None:
    known = shard.notes["winners"]
    numbers = map(str, np.unique(shard.arrays["image"]).tolist())
    shard.notes["winners"] = {number: known[number] for number in numbers if number != "-1"}
    shard.notes["room"] = len(shard.notes["winners"]) + 10_000


def _result(whole: Shard) -> xr.Dataset:
    import xarray as xr

    about, notes = dict(whole.provenance.about), whole.notes
    add_checks(about, notes)
    about["images_read"] = whole.length - len(notes["skipped"])
    ranks = min(about["images_read"], whole.provenance.settings["top"])
    response, image, cell = (
        entries[:ranks].reshape(ranks, len(KINDS), -1).T for entries in _entries(whole)
    )
    units = {layer: shape["units"] for layer, shape in about["geometry"].items()}
    columns, size, stride, start = (
        np.repeat([shape[name] for shape in about["geometry"].values()], list(units.values()))[
            :, None, None
        ]
        for name in ("columns", "size", "stride", "start")
    )
    row, col = np.divmod(cell, columns)
    top, left = start + row * stride, start + col * stride
    box = dict(zip(BOX, (top, left, top + size, left + size), strict=True))
    numbers = np.array([*map(int, notes["winners"])])
    places = {
        "response": response * np.array([1, -1], np.float32)[:, None] + np.float32(0),  # never -0
        "image": np.searchsorted(numbers, image).astype(np.int32),
        **{
            name: values.astype(np.int16)
            for name, values in ({"row": row, "col": col} | box).items()
        },
        "clipped": (np.minimum(top, left) < 0)
        | (np.maximum(top, left) + size > about["input_size"]),
    }
    variables: dict[str, Any] = {k: (("neuroid", "kind", "rank"), v) for k, v in places.items()}
    listed = {
        "file": dict(
            zip(("name", "digest"), np.array([*notes["winners"].values()], object).T, strict=True)
        ),
        "skipped": dict(
            zip(("name", "reason"), np.array(notes["skipped"], str).reshape(-1, 2).T, strict=True)
        ),
    }
    for dimension, fields in listed.items():
        variables |= {f"{dimension}_{name}": (dimension, values) for name, values in fields.items()}
    variables["file_number"] = "file", numbers
    coordinates = {**neuroids(units), "kind": list(KINDS), "rank": np.arange(1, ranks + 1)}
    return xr.Dataset(variables, coordinates, whole.provenance.describing(about).attributes())


def top_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``scan-top.csv``."""
    for layer, at in by_layer(result):
        yield {
            "layer": layer,
            "unit": at["unit"].values[:, None, None],
            "kind": np.array(KINDS)[:, None],
            "rank": at["rank"].values,
            "response": at["response"].values,
            "image": at["file_name"].values.astype(object)[at["image"].values],
            **{name: at[name].values for name in ("row", "col", *BOX, "clipped")},
        }


def skipped_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    yield {"image": result["skipped_name"].values, "reason": result["skipped_reason"].values}
