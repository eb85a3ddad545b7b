"""A scan's winners in the atlas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..report.panels import Panel, Pictures, PictureSet, Row, Strip, Texts
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of
from .batches import Batches
from .patches import Illustrator, field_of, is_guided
from .search import BOX, KINDS

if TYPE_CHECKING:
    import xarray as xr

RANKS = 10
_MOST_UNITS, _FEW_UNITS = 1500, 24
_IMAGE, _LARGEST_PATCH = 96, 112


def _usual_units(at: xr.Dataset, layer: str, results: Results) -> list[int]:
    """Every unit with a map, a twin's neurons, and other units that meet a blur criterion.

    In a network with many more than AlexNet's, that would take hours. There it is a few of each
    layer: strict units, then lax ones, then the first of the rest.
    """
    units, study = at["unit"].values, results.get("blur")
    if layer == provenance_of(at).about.get("neurons", {}).get("layer"):
        return list(units.tolist())
    lax = strict = np.zeros(len(units), bool)
    if study is not None and layer in layers_of(study):
        lax, strict = (in_layer(study, layer)[n].any("size").values for n in ("lax", "strict"))
    chosen = np.ones(len(units), bool) if field_of(at, layer).stride else lax
    geometry = provenance_of(at).about["geometry"].values()
    if sum(shape["units"] for shape in geometry if shape["stride"]) <= _MOST_UNITS:
        return list(units[chosen].tolist())
    by_interest = np.lexsort((~lax, ~strict))
    return sorted(by_interest[chosen[by_interest]][:_FEW_UNITS].tolist())


def _outgrows_image(at: xr.Dataset, layer: str) -> bool:
    return bool(field_of(at, layer).size > provenance_of(at).about["input_size"])


def _picture_set(at: xr.Dataset, layer: str, results: Results) -> PictureSet:
    field, illustrator = field_of(at, layer), results.shared(Illustrator.of)
    sides = {"images": _IMAGE}
    if field.stride and not _outgrows_image(at, layer):
        sides["patches"] = min(field.size, _LARGEST_PATCH)
    if field.stride:
        sides["deconvs"] = min(field.size, _LARGEST_PATCH)

    def draw(unit: int) -> dict[str, np.ndarray]:
        winners = illustrator.pictures(layer, unit, RANKS)
        return {
            f"{kind} {row}": getattr(winners, row)[number]
            for row in sides
            for number, kind in enumerate(KINDS)
        }

    batches = results.shared(Batches.of)
    return PictureSet(
        name=batches.picture_set_name(layer),
        sides={f"{kind} {row}": side for row, side in sides.items() for kind in KINDS},
        places=at.sizes["rank"],
        draw=draw,
        prepare=lambda: (illustrator.images, field.stride and illustrator.net),
        usual=_usual_units(at, layer, results),
        fine=field.size < 64,
        together=batches.draw,
    )


def _key(rows: list[Row], has_map: bool) -> str:
    sentences = ["The strongest is first."]
    if rows[0].label == "patch":
        sentences.append("A patch is what the unit saw of an image; grey lies beyond its edge.")
    if has_map:
        sentences.append("Deconv projects the response back to the pixels that gave it.")
        sentences.append("The red box is the unit's receptive field.")
    return " ".join(sentences)


def panels(layer: xr.Dataset, results: Results) -> Iterator[Panel]:
    (name,), at = layers_of(layer), layer.isel(rank=slice(RANKS))
    picture_set, has_map = _picture_set(at, name, results), bool(field_of(at, name).stride)
    side, files = provenance_of(at).about["input_size"], at["file_name"].values.astype(object)
    for kind, heading in zip(KINDS, ("Most excitatory", "Most suppressive"), strict=True):
        of_kind = at.sel(kind=kind)
        size, what, boxes = field_of(at, name).size, "images", None
        rows: list[Row] = []
        if has_map and _outgrows_image(at, name):
            what = f"images, for a field of {size} pixels"
        elif has_map:
            what = f"patches, of {size} pixels"
            rows.append(Pictures("patch", picture_set, f"{kind} patches"))
        if has_map:
            method = "guided deconv" if is_guided(at) else "deconv"
            rows.append(Pictures(method, picture_set, f"{kind} deconvs"))
            boxes = np.stack([of_kind[edge].values for edge in BOX], axis=-1) / side
        label = "image, with the field" if has_map else "image"
        rows.append(Pictures(label, picture_set, f"{kind} images", boxes))
        rows.append(Texts("response", np.char.mod("%.4g", of_kind["response"].values)))
        rows.append(Texts("file", files[of_kind["image"].values]))
        yield Panel(f"{heading} {what}", [Strip(rows)], _key(rows, has_map))
