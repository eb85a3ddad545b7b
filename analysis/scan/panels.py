"""A scan's winners in the atlas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..report.panels import Album, Panel, Pictures, Row, Strip, Texts
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .patches import Illustrator, field_of
from .search import BOX, KINDS

if TYPE_CHECKING:
    import xarray as xr

RANKS = 10
_IMAGE, _LARGEST_PATCH = 96, 112


def _usual_units(at: xr.Dataset, layer: str, results: Results) -> list[int]:
    """Every unit with a map, and the other units that meet a blur criterion at any size."""
    if field_of(at, layer).stride:
        return list(range(at.sizes["neuroid"]))
    study = results.get("blur")
    if study is None:
        return []
    return np.flatnonzero(in_layer(study, layer)["lax"].values.any(axis=0)).tolist()


def _album(at: xr.Dataset, layer: str, results: Results) -> Album:
    field, illustrator = field_of(at, layer), results.shared(Illustrator.of)
    sides = {"images": _IMAGE}
    if field.stride:
        sides |= dict.fromkeys(("patches", "deconvs"), min(field.size, _LARGEST_PATCH))

    def draw(unit: int) -> dict[str, np.ndarray]:
        winners = illustrator.pictures(layer, unit, RANKS)
        return {
            f"{kind} {row}": getattr(winners, row)[number]
            for row in sides
            for number, kind in enumerate(KINDS)
        }

    return Album(
        name=f"{provenance_of(at).key}-{layers_of(results['scan']).index(layer)}",
        sides={f"{kind} {row}": side for row, side in sides.items() for kind in KINDS},
        places=at.sizes["rank"],
        draw=draw,
        prepare=lambda: (illustrator.images, illustrator.net),
        usual=_usual_units(at, layer, results),
        fine=field.size < 64,
    )


def panels(layer: xr.Dataset, results: Results) -> Iterator[Panel]:
    (name,), at = layers_of(layer), layer.isel(rank=slice(RANKS))
    album, has_map = _album(at, name, results), bool(field_of(at, name).stride)
    side, files = provenance_of(at).about["input_size"], at["file_name"].values.astype(object)
    for kind, heading in zip(KINDS, ("Most excitatory", "Most suppressive"), strict=True):
        own = at.sel(kind=kind)
        rows: list[Row] = [Pictures("image", album, f"{kind} images")]
        if has_map:
            boxes = np.stack([own[edge].values for edge in BOX], axis=-1) / side
            rows = [
                Pictures("patch", album, f"{kind} patches"),
                Pictures("deconv", album, f"{kind} deconvs"),
                Pictures("image, with the field", album, f"{kind} images", boxes),
            ]
        rows.append(Texts("response", np.char.mod("%.4g", own["response"].values)))
        rows.append(Texts("file", files[own["image"].values]))
        what = f"patches, of {field_of(at, name).size} pixels" if has_map else "images"
        yield Panel(f"{heading} {what}", [Strip(rows)])
