"""The contrast, mirror and figure-ground displays of Riesenhuber's AI Memo 2001-034."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image

from .errors import ImageError, StimulusError
from .listing import Skip
from .opening import find_images
from .sets import Draw, Recipe, StimulusSet, centre_in, crossed, placeable
from .sources import Paths

TILE = 64
TRANSFORMS = "contrast", "mirror", "figure-ground"
MOST_SILHOUETTES = 64
_SMALLEST = 13


def random_tiles(seed: int, count: int = 4, side: int = TILE) -> np.ndarray:
    """Tiles split from top to bottom by a random contour, with the figure on the left.

    A contour is a natural cubic spline through 8 uniform values, with mean 0 and peak 16 pixels.

    Args:
        seed: of the contours.
        count: how many tiles.
        side: the pixels along a tile. The same contours are drawn finer or coarser.

    Returns:
        (count, side, side) bool, true on the figure.
    """
    if seed < 0 or count < 1:
        raise StimulusError(f"expected a seed from 0 and a count from 1, got {seed} and {count}")
    from scipy.interpolate import CubicSpline

    values = np.random.default_rng(seed).uniform(-1, 1, (count, 8))
    spline = CubicSpline(np.linspace(0, TILE - 1, 8), values, axis=1, bc_type="natural")
    middles = (np.arange(side) + 0.5) * TILE / side
    contours = spline(middles - 0.5)
    contours -= contours.mean(axis=1, keepdims=True)
    contours *= 16 / abs(contours).max(axis=1, keepdims=True)
    return middles < TILE / 2 + contours[..., None]


def read_silhouettes(
    images: Paths, exclude: Collection[Path] = (), skip: Skip | None = None, side: int = TILE
) -> tuple[list[str], np.ndarray]:
    """Names, and tiles thresholded halfway between each image's extremes and scaled to 64 x 64.

    The ground is the shade that holds three quarters of the image's border. Where neither does,
    the image is a split tile, and the figure is the shade on the left.

    Args:
        images: 2 to 64 images, in any form that ``open_images`` reads.
        exclude: files and folders to pass over.
        skip: as for ``open_images``.
        side: the pixels along a tile, if not 64.

    Returns:
        The images' names, and (N, side, side) bool that is true on the figure.
    """
    # Thresholding takes no notice of the range, so masks of 0 and 1 are welcome.
    image_set = find_images(images, exclude=exclude, skip=skip).distinct()
    if not 2 <= len(image_set) <= MOST_SILHOUETTES:
        raise ImageError(f"expected 2 to {MOST_SILHOUETTES} silhouettes, found {len(image_set)}")
    tiles = []
    for index, name in enumerate(image_set.names):
        try:
            tiles.append(_tile(image_set.picture(index)[0].luminance(), side))
        except ImageError as error:
            raise ImageError(f"{name}: {error}") from None
    return list(image_set.names), np.array(tiles)


def _tile(grey: np.ndarray, side: int) -> np.ndarray:
    if min(grey.shape) < _SMALLEST:
        raise ImageError(
            f"too small: expected at least {_SMALLEST} x {_SMALLEST}, got {grey.shape}"
        )
    bright = grey > (grey.min() + grey.max()) / 2
    share = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]]).mean()
    split = 0.25 < share < 0.75
    figure = bright == (bright[:, 0].mean() >= bright[:, -1].mean() if split else share < 0.5)
    scaled = Image.fromarray(figure.astype(np.float32)).resize((side, side), Image.Resampling.BOX)
    tile = np.asarray(scaled) >= 0.5
    if tile.all() or not tile.any():
        raise ImageError(
            f"blank: no silhouette is left after thresholding and scaling to {side} x {side}"
        )
    return tile


@placeable
def figure_ground_displays(
    tiles: np.ndarray, frame: int = 128, centre: int | None = None
) -> StimulusSet:
    """Each tile in the 8 states of the three reversals, 128 on 0 and centred in the frame.

    The order is shape, contrast, mirror, figure-ground. Contrast reversal includes the frame.
    Figure-ground reversal inverts the frame alone, so that the tile's other part becomes the
    figure: a white figure on black turns into a black one on white.

    Args:
        tiles: (N, side, side) bool, as from ``random_tiles`` or ``read_silhouettes``.
        frame: the side of a display in pixels, at least the tile's.
        centre: the row and column of the tile's centre; by default the frame's middle.

    Returns:
        8 N grey stimuli, labelled by ``shape``, ``contrast``, ``mirror`` and ``figure-ground``.
    """
    tiles = np.asarray(tiles)
    if tiles.ndim != 3 or tiles.shape[1] != tiles.shape[2] or tiles.dtype != bool:
        raise StimulusError(
            f"expected tiles (N, side, side) of bool, got {tiles.dtype} {tiles.shape}"
        )
    side = tiles.shape[1]
    if frame < side:
        raise StimulusError(f"expected a frame of at least {side}, which a tile fills, got {frame}")
    start = (frame - side) // 2 + centre_in(frame, centre) - centre_in(frame)
    if not 0 <= start <= frame - side:
        raise StimulusError(f"around pixel {centre}, a tile of {side} would lie outside the frame")
    labels = crossed(shape=range(len(tiles)), **dict.fromkeys(TRANSFORMS, (False, True)))
    return StimulusSet(labels, Recipe(_drawing, tiles, labels, frame, start))


def _drawing(tiles: np.ndarray, labels: dict[str, np.ndarray], frame: int, start: int) -> Draw:
    place = slice(start, start + tiles.shape[1])

    def draw(indices: np.ndarray) -> np.ndarray:
        images = np.empty((len(indices), frame, frame), bool)
        for image, i in zip(images, indices, strict=True):
            image[...], tile = labels["figure-ground"][i], tiles[labels["shape"][i]]
            image[place, place] = tile[:, ::-1] if labels["mirror"][i] else tile
            image ^= labels["contrast"][i]
        return images * np.float32(128)

    return draw
