"""The contrast, mirror and figure-ground displays of Riesenhuber's AI Memo 2001-034."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image

from .images import ImageError
from .sets import StimulusSet, crossed
from .sources import Paths, open_images

TILE = 64
TRANSFORMS = "contrast", "mirror", "figure-ground"
MOST_SILHOUETTES = 64
_SMALLEST = 13


def random_tiles(seed: int, count: int = 4) -> np.ndarray:
    """(count, 64, 64) bool: tiles split from top to bottom, with the figure on the left.

    A contour is a natural cubic spline through 8 uniform values, with mean 0 and peak 16 pixels.
    """
    from scipy.interpolate import CubicSpline

    values = np.random.default_rng(seed).uniform(-1, 1, (count, 8))
    spline = CubicSpline(np.linspace(0, TILE - 1, 8), values, axis=1, bc_type="natural")
    contours = spline(np.arange(TILE))
    contours -= contours.mean(axis=1, keepdims=True)
    contours *= 16 / abs(contours).max(axis=1, keepdims=True)
    return np.arange(TILE) + 0.5 < TILE / 2 + contours[..., None]


def read_silhouettes(images: Paths, exclude: Collection[Path] = ()) -> tuple[list[str], np.ndarray]:
    """Names, and tiles thresholded halfway between each image's extremes and scaled to 64 x 64.

    The ground is the shade that holds three quarters of the image's border. Where neither does,
    the image is a split tile, and the figure is the shade on the left.
    """
    found = open_images(images, exclude=exclude)
    if not 2 <= len(found) <= MOST_SILHOUETTES:
        raise ImageError(f"expected 2 to {MOST_SILHOUETTES} silhouettes, found {len(found)}")
    tiles = []
    for index, name in enumerate(found.names):
        try:
            tiles.append(_tile(found.picture(index)[0].luminance()))
        except ImageError as error:
            raise ImageError(f"{name}: {error}") from None
    return found.names, np.array(tiles)


def _tile(grey: np.ndarray) -> np.ndarray:
    if min(grey.shape) < _SMALLEST:
        raise ImageError(
            f"too small: expected at least {_SMALLEST} x {_SMALLEST}, got {grey.shape}"
        )
    bright = grey > (grey.min() + grey.max()) / 2
    share = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]]).mean()
    split = 0.25 < share < 0.75
    figure = bright == (bright[:, 0].mean() >= bright[:, -1].mean() if split else share < 0.5)
    scaled = Image.fromarray(figure.astype(np.float32)).resize((TILE, TILE), Image.Resampling.BOX)
    tile = np.asarray(scaled) >= 0.5
    if tile.all() or not tile.any():
        raise ImageError("blank: no silhouette is left after thresholding and scaling to 64 x 64")
    return tile


def figure_ground_displays(tiles: np.ndarray, frame: int = 128) -> StimulusSet:
    """Each tile in the 8 states of the three reversals, 128 on 0 and centred in the frame.

    The order is shape, contrast, mirror, figure-ground. Contrast reversal includes the frame.
    """
    labels = crossed(shape=range(len(tiles)), **dict.fromkeys(TRANSFORMS, (False, True)))
    place = slice((frame - TILE) // 2, (frame - TILE) // 2 + TILE)

    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.zeros((len(indices), frame, frame), bool)
        for image, i in zip(images, indices, strict=True):
            tile = tiles[labels["shape"][i]] ^ labels["figure-ground"][i]
            image[place, place] = tile[:, ::-1] if labels["mirror"][i] else tile
            image ^= labels["contrast"][i]
        return images * np.float32(128)

    return StimulusSet(labels, draw)
