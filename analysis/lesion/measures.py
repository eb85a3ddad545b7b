"""What each lesion did, and how the chosen one stands against the random ones.

Every measure rises with the harm done. Lesion 0 is the chosen one.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..results.units import by_layer, neuroids
from ..running.statistics import interval, rank_p, resampled_sums

if TYPE_CHECKING:
    import xarray as xr

_ENDS = 0.025, 0.975
#: A variance below this share of the mean square is rounding: the unit is constant.
_CONSTANT = 1e-10


class Design(NamedTuple):
    """(lesions, members): each one's units, what they are held at, and their mean activities."""

    units: np.ndarray
    values: np.ndarray
    activities: np.ndarray


class Sums(NamedTuple):
    """Over images, of each deeper unit's mean over its map. The last has a row for each lesion."""

    responses: np.ndarray
    squares: np.ndarray
    squared_changes: np.ndarray


def sites_of(units: Mapping[str, Sequence[int]]) -> list[str]:
    """The layer of each member of a lesion."""
    return [layer for layer, numbers in units.items() for _ in numbers]


def moments(maps: np.ndarray) -> np.ndarray:
    """The first two of ``Sums``, from maps (images, rows, columns, units)."""
    total = maps.sum(axis=(0, 1, 2), dtype=np.float64)
    squares = np.einsum("nijk,nijk->k", maps, maps, dtype=np.float64)
    return np.array([total, squares]) / (maps.shape[1] * maps.shape[2])


def outcome_type(lesions: int) -> np.dtype:
    """An image's class, the prediction when intact, and each lesion's prediction and loss."""
    each = [("predicted", "<i4", (lesions,)), ("loss", "<f4", (lesions,))]
    return np.dtype([("class", "<i4"), ("intact", "<i4"), *each])


def outcomes(
    intact: np.ndarray, lesioned: Sequence[np.ndarray], classes: np.ndarray | None
) -> np.ndarray:
    """A row of ``outcome_type`` for each image, from the class scores (images, classes)."""
    rows = np.empty(len(intact), outcome_type(len(lesioned)))
    rows["intact"] = intact.argmax(axis=1)
    rows["class"] = rows["intact"] if classes is None else classes

    def log_probability(scores: np.ndarray) -> np.ndarray:
        below_best = scores.astype(np.float64) - scores.max(axis=1, keepdims=True)
        of_class: np.ndarray = below_best[np.arange(len(rows)), rows["class"]]
        return of_class - np.log(np.exp(below_best).sum(axis=1))

    before = log_probability(intact)
    for number, scores in enumerate(lesioned):
        rows["predicted"][:, number] = scores.argmax(axis=1)
        rows["loss"][:, number] = before - log_probability(scores)
    return rows


def unit_changes(sums: Sums, images: int) -> np.ndarray:
    """(units, lesions): the RMS change, in SDs of the intact response. NaN for a constant unit."""
    mean_square = sums.squares / images
    variance = mean_square - (sums.responses / images) ** 2
    variance = np.where(variance > _CONSTANT * mean_square, variance, np.nan)
    return np.sqrt(sums.squared_changes / images / variance).T.astype(np.float32)


def against_random(name: str, dimension: str, values: np.ndarray) -> dict[str, Any]:
    """From (items, lesions): the chosen lesion's value, the random ones' mean and range, and p."""
    chosen, random = values[:, 0], values[:, 1:]
    # By Weibull's rule, another random lesion falls within them 95% of the time, given 39 or more.
    low, high = np.quantile(random, _ENDS, axis=1, method="weibull")
    by_name = {
        name: chosen,
        f"{name}_random": random.mean(axis=1, dtype=np.float64),
        f"{name}_random_low": low,
        f"{name}_random_high": high,
    }
    variables = {key: (dimension, column.astype(np.float32)) for key, column in by_name.items()}
    return variables | {f"{name}_p": (dimension, rank_p(chosen, random))}


def bootstrap(values: np.ndarray) -> np.ndarray:
    """(2, columns): the 95% interval of each column's mean, by resampling the rows."""
    return interval(resampled_sums(values) / len(values))


def _by_image(rows: np.ndarray, has_classes: bool) -> dict[str, np.ndarray]:
    """The measures that are means over images, each (images, lesions)."""
    truth, intact, predicted = rows["class"][:, None], rows["intact"][:, None], rows["predicted"]
    losses = {"predictions changed": predicted != intact, "log probability lost": rows["loss"]}
    if has_classes:
        losses = {"accuracy lost": (intact == truth).astype(int) - (predicted == truth)} | losses
    return {name: values.astype(np.float64) for name, values in losses.items()}


def _images_and_classes(
    rows: np.ndarray, names: Sequence[str], class_names: Sequence[str] | None
) -> xr.Dataset:
    import xarray as xr

    classes, member, counts = np.unique(rows["class"], return_inverse=True, return_counts=True)
    totals = np.zeros((len(classes), rows["loss"].shape[1]))
    np.add.at(totals, member, rows["loss"])
    class_losses = (totals / counts[:, None]).astype(np.float32)

    def right(predicted: np.ndarray) -> np.ndarray:
        return np.bincount(member[predicted == rows["class"]], minlength=len(classes))

    variables = {
        "image_name": ("image", np.array(names, object)),
        "image_class": ("image", rows["class"]),
        "predicted_intact": ("image", rows["intact"]),
        "predicted": (("image", "lesion"), rows["predicted"]),
        "image_losses": (("image", "lesion"), rows["loss"]),
        **against_random("image_loss", "image", rows["loss"]),
        "class_name": ("class", [class_names[n] if class_names else "" for n in classes]),
        "class_images": ("class", counts),
        "right_intact": ("class", right(rows["intact"])),
        "right_lesioned": ("class", right(rows["predicted"][:, 0])),
        "class_losses": (("class", "lesion"), class_losses),
        **against_random("class_loss", "class", class_losses),
    }
    return xr.Dataset(variables, {"class": classes})


def _over_units(changes: xr.DataArray, reduce: Any) -> np.ndarray:
    known = changes.dropna("neuroid").values
    return reduce(known, axis=0) if len(known) else np.full(changes.sizes["lesion"], np.nan)


def result(
    settings: Mapping[str, Any], design: Design, units: Mapping[str, int], sums: Sums,
    rows: np.ndarray, names: Sequence[str], class_names: Sequence[str] | None,
) -> xr.Dataset:  # fmt: skip
    """What ``lesion.nc`` holds. There are no ``rows`` for a network without a classifier."""
    import xarray as xr

    changes, members = unit_changes(sums, len(names)), ("lesion", "member")
    variables = {
        "lesioned_layer": ("member", sites_of(settings["units"])),
        "lesioned_unit": (members, design.units),
        "held_at": (members, design.values),
        "activity": (members, design.activities),
        "changes": (("neuroid", "lesion"), changes),
        **against_random("change", "neuroid", changes),
    }
    dataset = xr.Dataset(variables, {"lesion": range(len(design.units)), **neuroids(units)})
    effects, intervals = {}, {}
    if len(rows):
        dataset = dataset.merge(_images_and_classes(rows, names, class_names))
        for name, values in _by_image(rows, "classes" in settings).items():
            effects[name], excess = values.mean(axis=0), values[:, 0] - values[:, 1:].mean(axis=1)
            intervals[name] = bootstrap(np.column_stack([values[:, 0], excess]))
        # The worst of many always stands out, so it is set against each random lesion's own worst.
        effects["largest loss of a class"] = dataset["class_losses"].values.max(axis=0)
        effects["largest loss of an image"] = dataset["image_losses"].values.max(axis=0)
    effects["largest change of a unit"] = _over_units(dataset["changes"], np.max)
    for layer, at in by_layer(dataset):
        effects[f"median change in {layer}"] = _over_units(at["changes"], np.median)
    table = np.array([*effects.values()], np.float32)
    ends = np.array([intervals.get(name, np.full((2, 2), np.nan)) for name in effects], np.float32)
    dataset = dataset.assign_coords(measure=list(effects)).assign(
        effects=(("measure", "lesion"), table), **against_random("effect", "measure", table)
    )
    dataset["excess"] = dataset["effect"] - dataset["effect_random"]
    for column, name in enumerate(["effect", "excess"]):
        dataset[f"{name}_low"], dataset[f"{name}_high"] = (
            ("measure", x) for x in ends[..., column].T
        )
    return dataset
