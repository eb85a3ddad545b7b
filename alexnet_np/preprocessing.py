"""From pixels to the network's input: resize, turn RGB to BGR, and remove the mean colour."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from stimuli.images import MEAN_RGB, ImageLike, Picture, as_picture
from stimuli.presentation import Presentation, central_corner, central_square

from .kernels.errors import InputError
from .kernels.memory import read_only
from .kernels.resampling import resample
from .resizing import RESIZE_RULES

#: Blue, green and red in 0..255.
Mean = Sequence[float] | np.ndarray
MEAN_BGR = np.array(MEAN_RGB[::-1], np.float32)[:, None, None]
#: For each output pixel along an axis: its first source pixel, and the weights from there on.
Taps = tuple[np.ndarray, np.ndarray]
#: Writes one image into a row of a batch: float32 (3, side, side) in C order.
Painter = Callable[[np.ndarray], object]
_MEAN, _NO_MEAN = MEAN_RGB[::-1], (0.0, 0.0, 0.0)


def preprocess(
    image: ImageLike,
    *,
    resize: str = "lab",
    size: int = 227,
    presentation: Presentation | None = None,
    mean: Mean = MEAN_BGR,
) -> np.ndarray:
    """Caffe's ``data`` blob for an image.

    Args:
        image: a path, a Pillow image, or RGB or grey pixels in 0..255 with the channels last.
        resize: one of RESIZE_RULES. "crop" takes the central square, as the ``record`` command
            does, and "torchvision" the central 7/8 of it. The others resize the whole image,
            whatever its shape.
        size: the side of the frame.
        presentation: a blank, size, offset or aperture for the image.
        mean: the network's mean colour, as blue, green and red in 0..255; by default CaffeNet's.
            Transparent pixels show it, or the presentation's blank.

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
    blue, green, red = _planes(mean).ravel().tolist()
    picture = as_picture(image, presentation.blank or (red, green, blue))
    out = np.empty((3, size, size), np.float32)
    return present(picture, presentation, resize, out, mean=(blue, green, red))


def present(
    picture: Picture,
    presentation: Presentation,
    resize: str,
    out: np.ndarray,
    *,
    mean: Sequence[float] = _MEAN,
) -> np.ndarray:
    """Preprocess a picture, as ``preprocess`` does, into the row ``out`` of a batch."""
    if presentation.blank:
        picture = presentation.less_blank(central_square(picture) if resize == "crop" else picture)
    if not presentation.places:
        return to_input(picture, resize, out, mean=mean)
    side = presentation.size or out.shape[-1]
    resized = to_input(picture, resize, np.empty((3, side, side), np.float32), mean=mean)
    return presentation.place(resized, out)


def present_in_own_frame(picture: Picture, presentation: Presentation) -> Picture:
    """Present a picture to a model of any input size and no mean. If sized, it is cut square."""
    picture = presentation.less_blank(picture)
    if not presentation.places:
        return picture
    bgr = np.moveaxis(picture.values, -1, 0)[::-1]
    frame = np.empty(bgr.shape, np.float32)
    if side := presentation.size:
        as_it_is = picture._replace(is_input=True)
        bgr = to_input(as_it_is, "crop", np.empty((3, side, side), np.float32))
    return picture._replace(values=np.moveaxis(presentation.place(bgr, frame)[::-1], 0, -1))


def to_input(
    picture: Picture, resize: str, out: np.ndarray, *, mean: Sequence[float] = _MEAN
) -> np.ndarray:
    """Resize a picture to fill ``out`` (3, side, side), as BGR less the mean colour."""
    assert out.flags.c_contiguous
    resizer(picture, resize, out.shape[-1], mean)(out)
    return out


def resizer(picture: Picture, resize: str, side: int, mean: Sequence[float]) -> Painter:
    """A function that does ``to_input``, prepared so that only the kernel's work is left."""
    values, removed = read_only(picture.values), _NO_MEAN if picture.is_input else tuple(mean)
    return functools.partial(resample, values, *_recipe(values.shape[:2], side, resize, removed))


def to_pixels(x: np.ndarray, *, mean: Mean = MEAN_BGR) -> np.ndarray:
    """Network input (..., 3, H, W) as it would look on a screen: (..., H, W, 3) uint8 RGB."""
    bgr = np.clip(x + (_planes(mean) + 0.5), 0, 255).astype(np.uint8)
    return np.moveaxis(bgr, -3, -1)[..., ::-1]


def _planes(mean: Mean) -> np.ndarray:
    try:
        planes = np.asarray(mean, np.float32).reshape(3, 1, 1)
    except (TypeError, ValueError):
        planes = np.full((3, 1, 1), np.nan, np.float32)
    if not np.isfinite(planes).all():
        raise InputError(f"expected a mean of three numbers (blue, green, red), got {mean!r}")
    return planes


@functools.lru_cache(maxsize=256)
def _recipe(
    shape: tuple[int, int], size: int, rule: str, mean: tuple[float, ...]
) -> tuple[np.ndarray, ...]:
    """The arguments of ``resample``, between the image and ``out``."""
    if rule == "crop":
        top, left = central_corner(shape)
        first, weights = _taps(min(shape), size, "antialias", 0, size)
        return first + top, weights, first + left, weights, _colour(mean)
    down, across = (_axis(length, min(shape), size, rule) for length in shape)
    return *down, *across, _colour(mean)


@functools.lru_cache(maxsize=16)
def _colour(mean: tuple[float, ...]) -> np.ndarray:
    return _planes(mean).ravel()


def _axis(length: int, shorter: int, size: int, rule: str) -> Taps:
    if rule == "caffe":
        full = round(size * 256 / 227)
        return _taps(length, full, "bilinear", (full - size) // 2, size)
    if rule == "torchvision":  # with the roundings of its Resize and CenterCrop
        full = round(size * 256 / 224) * length // shorter
        return _taps(length, full, "antialias", round((full - size) / 2), size)
    return _taps(length, size, rule, 0, size)


@functools.lru_cache(maxsize=1024)
def _taps(length: int, size: int, rule: str, start: int, kept: int) -> Taps:
    """The taps that resize ``length`` pixels to ``size``, for ``kept`` pixels from ``start`` on."""
    # The image as `cells` boxes of equal width, each the mean of the pixels that it covers.
    cells = math.ceil(length / math.ceil(length / (4 * size))) if rule == "lab" else length
    box, radius = length / cells, max(1, length / size) if rule == "antialias" else 1
    centres = (np.arange(start, start + kept)[:, None] + 0.5) * cells / size - 0.5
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
