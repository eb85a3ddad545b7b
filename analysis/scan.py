"""The search through natural images for each unit's most excitatory and suppressive patches."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import to_input
from stimuli import ImageError, ImageSet

from . import ranking
from .image_jobs import ImageJob, add_checks
from .protocol import neuroids
from .results import Folder, Provenance, in_layer, layers_of
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

KINDS = "top", "bottom"
BOX = "top", "left", "bottom", "right"
_ENTRIES = "response", "image", "cell"  # bottom responses are negated, so both kinds rank alike


class Scan(ImageJob):
    """The order is total: by response, then image, then position. An image ranks once a list."""

    name = "scan"
    batch = 48

    def __init__(
        self,
        net: Network,
        images: ImageSet,
        layers: Sequence[str],
        top: int = 10,
        resize: str = "lab",
        interior: bool = False,
    ) -> None:
        chosen = {"interior": True} if interior else {}
        super().__init__(
            net, images.distinct(), layers=list(layers), top=top, resize=resize, **chosen
        )
        self.interior = interior
        if interior:
            for layer in layers:
                net.interior(layer)  # any refusal comes before the work
        self.net, self.layers, self.top, self.resize = net, list(layers), top, resize
        self.provenance.about["input_size"] = net.input_size
        self.provenance.about["geometry"] = {
            layer: {
                "units": net.units[layer],
                "columns": net.map_size(layer)[1],
                **dataclasses.asdict(net.receptive_field(layer)),
            }
            for layer in layers
        }

    def begin(self, shard: Shard) -> None:
        super().begin(shard)
        lists = len(KINDS) * sum(self.net.units[layer] for layer in self.layers)
        shard.arrays = dict(zip(_ENTRIES, ranking.empty(self.top, lists), strict=True))
        shard.notes |= {"winners": {}, "skipped": []}

    def compute(self, items: range) -> tuple[ranking.Entries | None, dict[str, Any]]:
        side = self.net.input_size
        batch = scratch("scan", (len(items), 3, side, side))
        read: list[int] = []
        digests, skipped = [], []
        for index in items:
            try:
                picture, digest = self.images.picture(index)
            except ImageError as error:
                skipped.append((self.image_name(index), str(error)))
                digests.append(self.images.digest(index))
                continue
            to_input(picture, self.resize, batch[len(read)])
            read.append(index)
            digests.append(digest)
        winners = {str(i): (self.image_name(i), digests[i - items.start]) for i in read}
        notes = {"winners": winners, "skipped": skipped, **self.checks(items, digests)}
        if not read:
            return None, notes
        found = self.net.extremes(batch[: len(read)], self.layers, interior=self.interior).values()
        responses = np.hstack([*(e.maximum for e in found), *(-e.minimum for e in found)])
        cells = np.hstack([*(e.maximum_cell for e in found), *(e.minimum_cell for e in found)])
        images = np.array(read, np.int32)[:, None].repeat(cells.shape[1], axis=1)
        return (responses, images, cells), notes

    def absorb(self, shard: Shard, items: range, piece: Any) -> None:
        _absorb(shard, *piece)

    def save(self, shard: Shard) -> None:
        _forget_losers(shard)
        shard.save()

    def join(self, folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
        join(folder, first, parts)


def _entries(shard: Shard) -> ranking.Entries:
    response, image, cell = (shard.arrays[name] for name in _ENTRIES)
    return response, image, cell


def _absorb(shard: Shard, entries: ranking.Entries | None, notes: dict[str, Any]) -> None:
    if entries:
        ranking.insert(_entries(shard), entries)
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


def join(folder: Folder, first: Shard, parts: Iterable[Shard]) -> None:
    remaining = iter(parts)
    whole = next(remaining)
    for part in remaining:
        _absorb(whole, _entries(part), part.notes)
    _forget_losers(whole)
    if not whole.notes["winners"]:
        name, reason = whole.notes["skipped"][0]
        raise ImageError(f"none of the {whole.length} images could be read; {name}: {reason}")
    folder.save("scan", _result(whole))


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
    return xr.Dataset(
        variables, coordinates, Provenance(whole.provenance.settings, about).attributes()
    )


def top_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``scan-top.csv``."""
    for layer in layers_of(result):
        at = in_layer(result, layer)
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


def write_tables(folder: Folder) -> xr.Dataset:
    result = folder.open("scan")
    assert result is not None
    folder.table("scan-top.csv", result, top_table)
    folder.table("scan-skipped.csv", result, skipped_table)
    return result
