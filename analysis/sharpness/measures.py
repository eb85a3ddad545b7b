"""The sharpness of each unit's top and bottom patches, and its agreement with the assay.

Sharpness is the root mean square difference between neighbouring pixels' luminance (the measure of
Li et al., Information Fusion 2:169, 2001, which the blur paper proposes), in octaves. The paper
also proposes the power at low over that at high spatial frequencies.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels import threads
from alexnet_np.kernels.memory import read_only, scratch
from stimuli.images import Picture

from ..boundary.measures import angle_between, side_of
from ..results.provenance import Provenance, provenance_of
from ..results.units import in_layer, layers_of
from ..running.jobs import progress
from ..running.statistics import spearman
from ..scan.patches import ScannedImages, field_of
from .differences import mean_energy, running_sums
from .power import log_power_ratio

if TYPE_CHECKING:
    import xarray as xr

DIRECTIONS = np.arange(0, 360, 45)
MEASURES = "photo_sharpness", "photo_half_contrast", "photo_sharp_side_deg", "photo_power_ratio"
_RANKS = 10


@functools.cache
def _regions(size: int) -> np.ndarray:
    """The whole field, and its half toward each direction, as ``sharpness`` takes them."""
    x, angle = np.arange(size) - (size - 1) / 2, np.radians(DIRECTIONS)[:, None, None]
    halves = x * np.cos(angle) - x[:, None] * np.sin(angle) > 1e-9
    inside = np.concatenate([np.ones((1, size, size), bool), halves])
    starts = inside.argmax(axis=2)
    return np.stack([starts, starts + inside.sum(axis=2)], axis=-1)


def sharpness(grey: np.ndarray, patches: Sequence[tuple[int, int, np.ndarray]]) -> np.ndarray:
    """(patches, regions): log2(1 + RMS difference), or NaN for a region beyond the image.

    Args:
        grey: the image's luminance.
        patches: each one's top, left and regions. Those are (regions, rows, 2): where each region
            starts and stops in each row of the square patch.
    """
    sums = scratch("running sums", (2, len(grey), grey.shape[1] + 1), np.float64)
    running_sums(read_only(grey, np.float32), sums)
    energy = np.empty((len(patches), len(patches[0][-1])))
    for patch, out in zip(patches, energy, strict=True):
        mean_energy(sums, *patch, out)
    return np.asarray(np.log2(1 + np.sqrt(energy)))


def provenance(scan: xr.Dataset) -> Provenance:
    source = provenance_of(scan)
    about = {name: source.about[name] for name in ("weights", "weights_source", "images_read")}
    return Provenance(
        {"weights_sha256": scan.attrs["weights_sha256"], "scan": source.key},
        about,
    )


def mapped_layers(scan: xr.Dataset) -> list[str]:
    return [layer for layer in layers_of(scan) if field_of(scan, layer).stride]


def measure(scan: xr.Dataset, images: ScannedImages) -> xr.Dataset:
    """For every unit with a map, its top patches against its bottom ones.

    ``photo_sharpness`` is the difference over the whole field. For each direction, one half less
    the other gives a tuning curve, whose first harmonic is ``photo_half_contrast`` and
    ``photo_sharp_side_deg``. ``photo_power_ratio`` is the difference in ``log_power_ratio``.
    """
    import xarray as xr

    fields = {layer: field_of(scan, layer) for layer in mapped_layers(scan)}
    at = scan.isel(neuroid=np.isin(scan["layer"].values, list(fields)), rank=slice(_RANKS))
    file, of_unit = at["image"].values, [fields[layer] for layer in at["layer"].values]
    size, stride, start = (
        np.array([getattr(field, name) for field in of_unit])[:, None, None]
        for name in ("size", "stride", "start")
    )
    corners = (start + stride * at[name].values for name in ("row", "col"))
    patches = np.stack(np.broadcast_arrays(*corners, size), axis=-1).reshape(-1, 3)
    values = np.empty((*file.shape, 1 + len(DIRECTIONS)))
    ratios = np.empty(file.shape)
    order = np.argsort(file, axis=None, kind="stable")
    by_image = np.split(order, np.flatnonzero(np.diff(file.flat[order])) + 1)

    def one_image(entries: np.ndarray) -> None:
        x = images.read(file.flat[entries[0]], scratch("winners", (3, images.side, images.side)))
        grey = Picture(np.moveaxis(x[::-1], 0, -1)).luminance()
        boxes = [(top, left, _regions(side)) for top, left, side in patches[entries].tolist()]
        values.reshape(file.size, -1)[entries] = sharpness(grey, boxes)
        ratios.flat[entries] = log_power_ratio(grey, patches[entries])

    with progress("sharpness", len(by_image), unit="images") as bar:
        for _ in threads.stream(one_image, by_image):
            bar.update()
    top, bottom = np.moveaxis(values.mean(axis=2), 1, 0)
    halves = ((top - bottom)[:, 1:] / 2).T
    side, amplitude = side_of(halves - np.roll(halves, len(DIRECTIONS) // 2, axis=0), DIRECTIONS)
    ratio = np.subtract(*ratios.mean(axis=2).T)
    measured = zip(MEASURES, ((top - bottom)[:, 0], amplitude, side, ratio), strict=True)
    variables = {name: ("neuroid", v.astype(np.float32)) for name, v in measured}
    units = {name: ("neuroid", at[name].values) for name in ("layer", "unit")}
    return xr.Dataset(variables, units, provenance(scan).attributes())


def _rho(natural: np.ndarray, synthetic: np.ndarray) -> float:
    """Over the units that were measured: half of a patch may lie wholly beyond the image."""
    measured = np.isfinite(natural)
    return spearman(natural[measured], synthetic[measured])


def agreement(photos: xr.Dataset, boundary: xr.Dataset) -> list[dict[str, Any]]:
    """For each layer, how the photographs agree with the boundary assay across its units."""
    rows = []
    for layer in filter(layers_of(photos).__contains__, layers_of(boundary)):
        natural, synthetic = in_layer(photos, layer), in_layer(boundary, layer)
        sides = natural["photo_sharp_side_deg"].values, synthetic["sharp_side_deg"].values
        errors = angle_between(*sides)[synthetic["class"].values == "boundary"]
        rows.append(
            {
                "layer": layer,
                "sharpness_rho": _rho(
                    natural["photo_sharpness"].values, -synthetic["blur_preference"].values
                ),
                "power_rho": _rho(
                    natural["photo_power_ratio"].values, synthetic["blur_preference"].values
                )
                if "photo_power_ratio" in natural  # format 2 lacks it
                else None,
                "boundary_rho": _rho(
                    natural["photo_half_contrast"].values, synthetic["index"].values
                ),
                # Where half of a patch lies beyond its image, the unit has no side.
                "boundary_units": int(np.isfinite(errors).sum()),
                "not_measured": int(np.isnan(errors).sum()),
                "sides_agree": int((errors <= 45).sum()),
            }
        )
    return rows


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    yield {name: result[name].values for name in ("layer", "unit", *result.data_vars)}
