"""From a scan back to pictures: each winning patch, its deconv, and the image that it lies in."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import stimuli
from alexnet_np.geometry import ReceptiveField
from alexnet_np.kernels.memory import scratch
from alexnet_np.network import Network
from alexnet_np.preprocessing import present, to_pixels
from stimuli import ImageError, ImageSet
from stimuli.sources import Paths

from ..report.palette import GREY
from ..results.files import printable
from ..results.opening import Results, network_of
from ..results.provenance import provenance_of
from ..results.units import in_layer
from ..running.twins import presentation_in

if TYPE_CHECKING:
    import xarray as xr

#: Guided deconv is so sparse that its peak would leave the rest invisible.
_GUIDED_CLIPPED = 0.005
#: An image as the network's input, and as uint8 RGB.
Seen = tuple[np.ndarray, np.ndarray]


class ScannedImages:
    """The images that won in a scan, read again and checked against what the scan saw."""

    def __init__(self, scan: xr.Dataset, location: Paths | None = None) -> None:
        provenance = provenance_of(scan)
        self.resize, self.side = provenance.settings["resize"], provenance.about["input_size"]
        self.mean, self.presentation = provenance.mean, presentation_in(provenance.settings)
        kind, root = provenance.about["images_kind"], provenance.about["images_root"]
        self.names, self.digests = (scan[f"file_{n}"].values.tolist() for n in ("name", "digest"))
        if not location and not os.path.exists(root):
            raise ImageError(f"the images have moved from {root}: give their place with --images")
        self.indices: list[int | None] = list(range(len(self.names)))
        if kind == "files" and not location and not any("\\x" in name for name in self.names):
            reading = provenance.about.get("images_reading", {})
            self.images = ImageSet.thaw(
                {**reading, "kind": kind, "root": root, "names": self.names}
            )
            return
        self.images = stimuli.reopen(provenance.about, location)
        if self.images.is_stack:
            self.indices = [n if n < len(self.images) else None for n in scan["file_number"].values]
        else:
            numbered = list(enumerate(map(printable, self.images.names)))
            known = {os.path.basename(n): i for i, n in numbered} | {n: i for i, n in numbered}
            self.indices = [known.get(n, known.get(os.path.basename(n))) for n in self.names]

    def read(self, file: int, out: np.ndarray) -> np.ndarray:
        """The network's input for an entry of the scan's ``file`` dimension."""
        name, index = self.names[file], self.indices[file]
        try:
            if index is None:
                raise ImageError("not found")
            picture, digest = self.images.picture(index, self.presentation.blank or self.mean[::-1])
        except ImageError as error:
            raise ImageError(
                f"{name} has moved or changed since the scan ({error} in {self.images.root}): give"
                " the images' place with --images"
            ) from None
        if digest != self.digests[file]:
            raise ImageError(f"{name} has changed since the scan: give the originals with --images")
        return present(picture, self.presentation, self.resize, out, mean=self.mean)


def field_of(scan: xr.Dataset, layer: str) -> ReceptiveField:
    shape = provenance_of(scan).about["geometry"][layer]
    return ReceptiveField(shape["size"], shape["stride"], shape["start"])


def is_guided(scan: xr.Dataset) -> bool:
    """Whether its pictures are by guided deconv."""
    return provenance_of(scan).about.get("deconv") == "guided"


@dataclasses.dataclass
class Winners:
    """uint8 RGB, each (kind, rank, H, W, 3). A fully connected unit has only whole images."""

    entries: xr.Dataset  # the unit's part of the scan
    images: np.ndarray
    patches: np.ndarray | None = None
    deconvs: np.ndarray | None = None


class Illustrator:
    """Draws the winners of a scan.

    Args:
        scan: what ``scan.nc`` holds.
        weights: the network, or its file, if it is no longer where it was.
        images: where the images are, if they have moved.
    """

    def __init__(
        self, scan: xr.Dataset, weights: Network | str | None = None, images: Paths | None = None
    ) -> None:
        self.scan, self._weights, self._images = scan, weights, images
        self.layer = functools.cache(functools.partial(in_layer, scan))
        self._guided = is_guided(scan)

    @classmethod
    def of(cls, results: Results) -> Illustrator:
        return cls(results["scan"], results.weights, results.images)

    @functools.cached_property
    def net(self) -> Network:
        """Only as far as its last map: the layers above have no deconv, and most of the weights."""
        net = network_of(self.scan, self._weights)
        last = max(number for number, layer in enumerate(net.layers) if net.has_map(layer))
        return Network(dataclasses.replace(net.model, layers=net.model.layers[: last + 1]))

    @functools.cached_property
    def images(self) -> ScannedImages:
        return ScannedImages(self.scan, self._images)

    def pictures(self, layer: str, unit: int, ranks: int = 10) -> Winners:
        entries = self.layer(layer).isel(neuroid=unit, rank=slice(ranks))
        lead, side = entries["image"].shape, self.images.side
        batch = scratch("winners", (entries["image"].size, 3, side, side))
        for row, file in zip(batch, entries["image"].values.flat, strict=True):
            self.images.read(file, row)
        shown = [to_pixels(batch, mean=self.images.mean)]
        if field_of(self.scan, layer).stride:
            positions = np.c_[entries["row"].values.ravel(), entries["col"].values.ravel()]
            shown += self.fields(
                layer, [unit] * len(batch), positions, list(zip(batch, *shown, strict=True))
            )
        return Winners(entries, *(a.reshape(*lead, *a.shape[1:]) for a in shown))

    def fields(
        self, layer: str, units: ArrayLike, positions: np.ndarray, seen: Sequence[Seen]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The patches and deconvs, uint8 RGB (N, H, W, 3), of a unit and position in each image."""
        field, side = self.net.patch_field(layer), self.images.side
        batch = scratch("fields", (len(seen), 3, side, side))
        planes = np.full((len(seen), 3, field.size, field.size), GREY, np.uint8)
        patches = np.moveaxis(planes, 1, -1)[..., ::-1]
        for (x, image), row, patch, position in zip(seen, batch, patches, positions, strict=True):
            inside, of_patch = field.overlap(position, (side, side))
            row[:, *inside] = x[:, *inside]  # deconv reads no more
            patch[*of_patch] = image[*inside]
        signals = self.net.deconv_patches(batch, layer, units, positions, guided=self._guided)
        return patches, for_display(signals, _GUIDED_CLIPPED if self._guided else 0)


def for_display(signals: np.ndarray, clipped: float = 0) -> np.ndarray:
    """BGR signals (N, 3, H, W) as RGB pixels, with 0 as grey.

    Each one's peak is black or white, once the share ``clipped`` of its values is set aside.
    """
    values = signals.reshape(len(signals), -1)
    peak = np.maximum(values.max(axis=1), -values.min(axis=1))
    if clipped:
        peak = np.maximum(np.quantile(abs(values), 1 - clipped, axis=1), peak / 10)
    gains, pixels = 127 / np.where(peak > 0, peak, 1), np.empty(signals.shape, np.uint8)
    for signal, gain, out in zip(signals, gains, pixels, strict=True):  # each stays in the cache
        levels = np.clip(signal * gain, -127, 127) if clipped else signal * gain
        np.add(levels, GREY + 0.5, out=out, casting="unsafe")
    return np.moveaxis(pixels, 1, -1)[..., ::-1]
