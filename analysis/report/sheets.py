"""The atlas's pictures, packed eight units to a JPEG, as clusters limit the number of files."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from alexnet_np.kernels import threads
from alexnet_np.kernels.memory import round_up

from .. import files
from ..jobs import progress
from ..patches import GREY, field_of
from ..reading import Results
from ..results import in_layer, layers_of, provenance_of

if TYPE_CHECKING:
    import xarray as xr

GROUP, RANKS = 8, 10
_IMAGE, _LARGEST_PATCH = 96, 112
# The scan's key, the layer's number, the group's number, and a bit for each unit that is drawn.
_NAME = re.compile(r"([0-9a-f]{16})-(\d+)-(\d+)-([0-9a-f]{2})\.jpg")


class Layout(NamedTuple):
    """One unit's block. ``rows`` gives (y, side) for the top ranks, and the bottom ones follow."""

    rows: dict[str, tuple[int, int]]
    pitch: int
    height: int
    width: int

    @classmethod
    def of(cls, scan: xr.Dataset, layer: str) -> Layout:
        field = field_of(scan, layer)
        patch = dict.fromkeys(("patches", "deconvs"), min(field.size, _LARGEST_PATCH))
        rows, y = {}, 0
        for name, side in ({"images": _IMAGE} | (patch if field.stride else {})).items():
            rows[name] = y, side
            y += 2 * round_up(side, 16)  # on JPEG's own grid, so that tiles do not bleed
        pitch = max(round_up(side, 16) for _, side in rows.values())
        return cls(rows, pitch, y, pitch * min(RANKS, scan.sizes["rank"]))


def by_default(results: Results, scan: xr.Dataset) -> dict[str, Collection[int]]:
    """Every unit with a map, and the other units that meet a blur criterion at any size."""
    study, chosen = results.get("blur"), {}
    for layer in layers_of(scan):
        if field_of(scan, layer).stride:
            chosen[layer] = in_layer(scan, layer)["unit"].values.tolist()
        elif study is not None:
            chosen[layer] = np.flatnonzero(in_layer(study, layer)["lax"].any("size")).tolist()
    return chosen


def _members(group: int, mask: int) -> list[int]:
    return [group * GROUP + bit for bit in range(GROUP) if mask >> bit & 1]


def update(
    results: Results, wanted: Mapping[str, Collection[int]] | None
) -> dict[str, dict[int, tuple[str, int]]]:
    """Draw what is missing. Returns each pictured unit's file, and its place in that."""
    scan, home = results.get("scan"), results.folder.path / "atlas"
    key, layers = (provenance_of(scan).key, layers_of(scan)) if scan is not None else ("", [])
    drawn: dict[tuple[int, int], int] = {}

    def name(number: int, group: int, mask: int) -> str:
        return f"{key}-{number}-{group}-{mask:02x}.jpg"

    for path in sorted(home.glob("*.jpg")):
        if (match := _NAME.fullmatch(path.name)) and match[1] == key:
            drawn[int(match[2]), int(match[3])] = int(match[4], 16)
        elif match:
            path.unlink()
    if scan is None:
        return {}
    masks = dict(drawn)
    for layer, units in (by_default(results, scan) if wanted is None else wanted).items():
        for unit in units:
            place = layers.index(layer), unit // GROUP
            masks[place] = masks.get(place, 0) | 1 << unit % GROUP
    todo = [place for place, mask in masks.items() if mask != drawn.get(place)]

    def draw(place: tuple[int, int]) -> int:
        units = _members(place[1], masks[place])
        sheet = _sheet(results, layers[place[0]], units, Layout.of(scan, layers[place[0]]))
        small = field_of(scan, layers[place[0]]).size < 64  # their colours need every pixel
        with files.replacing(home / name(*place, masks[place])) as file:
            sheet.save(file, "JPEG", quality=90 if small else 80, subsampling=0 if small else 2)
        if place in drawn:
            (home / name(*place, drawn[place])).unlink(missing_ok=True)
        drawn[place] = masks[place]
        return len(units)

    def draw_all() -> None:
        _ = results.illustrator.images, results.illustrator.net  # once, before the threads start
        with progress(
            "atlas", sum(masks[place].bit_count() for place in todo), unit="units"
        ) as bar:
            for count in threads.stream(draw, todo):
                bar.update(count)

    if todo:
        results.attempt(draw_all)
    found: dict[str, dict[int, tuple[str, int]]] = {layer: {} for layer in layers}
    for (number, group), mask in drawn.items():
        for slot, unit in enumerate(_members(group, mask)):
            found[layers[number]][unit] = name(number, group, mask), slot
    return found


def _sheet(results: Results, layer: str, units: list[int], layout: Layout) -> Image.Image:
    sheet = Image.new("RGB", (layout.width, layout.height * len(units)), (GREY,) * 3)
    for slot, unit in enumerate(units):
        pictures = results.illustrator.pictures(layer, unit, RANKS)
        for row, (y, side) in layout.rows.items():
            tiles = getattr(pictures, row)
            for kind, rank in np.ndindex(tiles.shape[:2]):
                tile = Image.fromarray(tiles[kind, rank]).resize(
                    (side, side), Image.Resampling.HAMMING
                )
                sheet.paste(
                    tile,
                    (rank * layout.pitch, slot * layout.height + y + kind * round_up(side, 16)),
                )
    return sheet
