"""From pixels to the network's input: resize, turn RGB to BGR, and remove the mean colour."""

from __future__ import annotations

import functools
import math

import numpy as np

from stimuli.images import MEAN_RGB, ImageLike, Picture, as_picture
from stimuli.presentation import Presentation, central_square

from .kernels.errors import InputError
from .kernels.memory import read_only
from .kernels.pixels import Taps, resample
from .resizing import RESIZE_RULES

MEAN_BGR = np.array(MEAN_RGB[::-1], np.float32)[:, None, None]


def preprocess(
    image: ImageLike,
    *,
    resize: str = "lab",
    size: int = 227,
    presentation: Presentation | None = None,
) -> np.ndarray:
    """Caffe's ``data`` blob for an image.

    Args:
        image: a path, a Pillow image, or RGB or grey pixels in 0..255 with the channels last.
        resize: one of RESIZE_RULES. "crop" takes the central square, as the ``record`` command
            does. The others resize the whole image, whatever its shape.
        size: the side of the frame.
        presentation: a blank, size, offset or aperture for the image.

    Returns:
        (3, size, size) float32, BGR, less the mean colour. A network takes it as ``x[None]``.

    >>> preprocess(np.full((8, 8, 3), (255, 0, 0), np.uint8))[:, 0, 0].round()
    array([-104., -117.,  132.], dtype=float32)
    """
    if resize not in RESIZE_RULES:
        raise InputError(f"expected resize to be one of {', '.join(RESIZE_RULES)}, got {resize!r}")
    if not 1 <= size <= 4096:
        raise InputError(f"expected a size from 1 to 4096, got {size}")
    presentation = presentation or Presentation()
    picture = as_picture(image, presentation.blank)
    return present(picture, presentation, resize, np.empty((3, size, size), np.float32))


def present(
    picture: Picture, presentation: Presentation, resize: str, out: np.ndarray
) -> np.ndarray:
    """``preprocess`` into a row of a batch."""
    picture = presentation.less_blank(central_square(picture) if resize == "crop" else picture)
    if not presentation.places:
        return to_input(picture, resize, out)
    side = presentation.size or out.shape[-1]
    resized = to_input(picture, resize, np.empty((3, side, side), np.float32))
    return presentation.place(resized, out)


def present_in_own_frame(picture: Picture, presentation: Presentation) -> Picture:
    """For a model that takes any size and removes no mean. A sized picture is cropped square."""
    picture = presentation.less_blank(picture)
    if not presentation.places:
        return picture
    bgr = np.moveaxis(picture.values, -1, 0)[::-1]
    frame = np.empty(bgr.shape, np.float32)
    if side := presentation.size:
        as_it_is = picture._replace(is_input=True)
        bgr = to_input(as_it_is, "crop", np.empty((3, side, side), np.float32))
    return picture._replace(values=np.moveaxis(presentation.place(bgr, frame)[::-1], 0, -1))


def to_input(picture: Picture, resize: str, out: np.ndarray) -> np.ndarray:
    """Resize a picture to fill ``out``, as BGR less the mean colour."""
    if resize == "crop":
        picture, resize = central_square(picture), "antialias"
    values = read_only(picture.values)
    down, across = (_taps(length, out.shape[-1], resize) for length in values.shape[:2])
    resample(values, down, across, out)
    if not picture.is_input:
        out -= MEAN_BGR
    return out


def to_pixels(x: np.ndarray) -> np.ndarray:
    """Network input (..., 3, H, W) as it would look on a screen: (..., H, W, 3) uint8 RGB."""
    bgr = np.clip(x + (MEAN_BGR + 0.5), 0, 255).astype(np.uint8)
    return np.moveaxis(bgr, -3, -1)[..., ::-1]


@functools.lru_cache(maxsize=1024)
def _taps(length: int, size: int, rule: str) -> Taps:
    if rule == "caffe":
        full = round(size * 256 / 227)
        crop = slice((full - size) // 2, (full - size) // 2 + size)
        first, weights = _taps(length, full, "bilinear")
        return first[crop], weights[crop]
    # The image as `cells` boxes of equal width, each the mean of the pixels that it covers.
    cells = math.ceil(length / math.ceil(length / (4 * size))) if rule == "lab" else length
    box, radius = length / cells, max(1, length / size) if rule == "antialias" else 1
    centres = (np.arange(size)[:, None] + 0.5) * cells / size - 0.5
    near = np.floor(centres - radius) + 1 + np.arange(math.ceil(2 * radius))
    shares = np.maximum(0, 1 - abs(near - centres) / radius) * (near >= 0) * (near < cells)
    count = min(length, near.shape[1] if cells == length else math.ceil(2 * box) + 1)
    first = np.clip(np.floor(near[:, 0] * box), 0, length - count).astype(np.int64)
    pixels = first[:, None] + np.arange(count)
    weights = np.zeros(pixels.shape)
    for cell, share in zip(near.T[..., None], shares.T[..., None], strict=True):
        covered = np.minimum(pixels + 1, (cell + 1) * box) - np.maximum(pixels, cell * box)
        weights += share * np.maximum(covered, 0)
    return first, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
