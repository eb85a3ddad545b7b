"""The lesion study's CSV files. Classes, images and units come with the most affected first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xarray as xr

Rows = Iterator[dict[str, Any]]


def most_affected(result: xr.Dataset, name: str, count: int | None = None) -> xr.Dataset:
    """The result in falling order of a variable, along that variable's dimension."""
    order = np.argsort(-result[name].values, kind="stable")
    return result.isel({result[name].dims[0]: order[:count]})


def _against_random(result: xr.Dataset, name: str) -> dict[str, Any]:
    endings = "random", "random_low", "random_high", "p"
    return {ending: result[f"{name}_{ending}"].values for ending in endings}


def effects(result: xr.Dataset) -> Rows:
    columns = {
        name: result[name].values for name in ("measure", "effect", "effect_low", "effect_high")
    }
    excess = {name: result[name].values for name in ("excess", "excess_low", "excess_high")}
    yield columns | _against_random(result, "effect") | excess


def lesions(result: xr.Dataset) -> Rows:
    yield {
        "lesion": result["lesion"].values[:, None],
        "layer": result["lesioned_layer"].values,
        "unit": result["lesioned_unit"].values,
        **{name: result[name].values for name in ("held_at", "activity")},
    }


def units(result: xr.Dataset) -> Rows:
    ranked = most_affected(result, "change")
    columns = {name: ranked[name].values for name in ("layer", "unit", "change")}
    yield columns | _against_random(ranked, "change")


def classes(result: xr.Dataset) -> Rows:
    ranked = most_affected(result, "class_loss")
    yield {
        "class": ranked["class"].values,
        "name": ranked["class_name"].values,
        "images": ranked["class_images"].values,
        **{name: ranked[name].values for name in ("right_intact", "right_lesioned")},
        "loss": ranked["class_loss"].values,
        **_against_random(ranked, "class_loss"),
    }


def images(result: xr.Dataset) -> Rows:
    ranked = most_affected(result, "image_loss")
    yield {
        "image": ranked["image_name"].values,
        "class": ranked["image_class"].values,
        "predicted_intact": ranked["predicted_intact"].values,
        "predicted_lesioned": ranked["predicted"].values[:, 0],
        "loss": ranked["image_loss"].values,
        **_against_random(ranked, "image_loss"),
    }
