"""The four stages as functions of a batch of grey images."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from alexnet_np.kernels import threads
from alexnet_np.kernels.arguments import as_array
from alexnet_np.kernels.errors import InputError
from alexnet_np.kernels.memory import round_up, scratch

from . import pooling, simple
from .filters import BANDS, SIZES
from .simple import TALL, WIDE

SMALLEST, MOST_PIXELS = 13, 4096 * 4096
S1_FORMS, BORDERS = ("contrast", "standard"), ("zero", "edge")
#: For each filter size, the map that takes its S1: its own, or the maximum over its band.
BY_SIZE = np.arange(len(SIZES))
BY_BAND = np.repeat(range(len(BANDS)), [len(band.sizes) for band in BANDS])


def s1(images: ArrayLike, *, s1: str = "contrast", border: str = "zero") -> np.ndarray:
    """Simple cells: each filter's rectified response, divided by the norm of its patch.

    Args:
        images, s1, border: as in ``c2``.

    Returns:
        float32 (N, 12 sizes, 4 orientations, H, W), from 0 to 1.
    """
    batch = check(images, s1, border)
    out = np.empty((len(batch), len(SIZES), 4, *batch.shape[1:]), np.float32)
    threads.each(
        lambda n: s1_window(batch[n], s1, border, BY_SIZE, 0, 0, out[n]), range(len(batch))
    )
    return out


def c1(images: ArrayLike, *, s1: str = "contrast", border: str = "zero") -> list[np.ndarray]:
    """Complex cells: the maximum of S1 over a band's sizes and a window of positions.

    Args:
        images, s1, border: as in ``c2``.

    Returns:
        For each of the 4 BANDS, float32 (N, 4 orientations, ceil(H / stride), ceil(W / stride)).
    """
    batch = check(images, s1, border)
    out = [np.empty((len(batch), *shape), np.float32) for shape in _c1_shapes(*batch.shape[1:])]

    def keep(n: int, bands: list[np.ndarray]) -> None:
        for maps, band in zip(out, bands, strict=True):
            maps[n] = band

    _each_c1(batch, s1, border, keep)
    return out


def s2(images: ArrayLike, *, s1: str = "contrast", border: str = "zero") -> list[np.ndarray]:
    """Composite features: a Gaussian of four C1 units on the corners of a square.

    Feature 64a + 16b + 4c + d looks for orientation a at the bottom right, b at the bottom left,
    c at the top right and d at the top left.

    Args:
        images, s1, border: as in ``c2``.

    Returns:
        For each of the 4 BANDS, float32 (N, 256, rows - 2, columns - 2) of its C1 map.
    """
    return [s2_of_band(band) for band in c1(images, s1=s1, border=border)]


def s2_of_band(band: np.ndarray) -> np.ndarray:
    """S2 from one band of C1, (N, 4, rows, columns)."""
    match = np.exp(-((band - 1) ** 2) / 2)
    maps = match[..., 2:, 2:]
    count, _, rows, columns = maps.shape
    for corner in match[..., 2:, :-2], match[..., :-2, 2:], match[..., :-2, :-2]:
        maps = (maps[:, :, None] * corner[:, None]).reshape(count, 4 * maps.shape[1], rows, columns)
    return maps


def c2(images: ArrayLike, s1: str = "contrast", *, border: str = "zero") -> np.ndarray:
    """Each S2 feature's maximum over all positions and bands.

    Args:
        images: grey, (N, H, W) or (N, 1, H, W), integer or float, at least 13 x 13. Their scale
            does not matter, so no finite image overflows.
        s1: "contrast" is ``|f . p| / ||p - mean(p)||``, as in AI Memo 2001-034. "standard" is
            ``|f . p| / ||p||``, as in the 1999 model.
        border: "zero" pads with 0, as the original does. "edge" repeats the outermost pixels.

    Returns:
        float32 (N, 256), with the features in the order of ``s2``.

    >>> c2(np.zeros((1, 32, 32)))[0, :2]  # exp(-2)
    array([0.13533528, 0.13533528], dtype=float32)
    """
    batch = check(images, s1, border)
    out = np.empty((len(batch), 256), np.float32)

    def keep(n: int, bands: list[np.ndarray]) -> None:
        out[n] = c2_of_bands(bands)

    _each_c1(batch, s1, border, keep)
    return out


def c2_of_bands(bands: list[np.ndarray]) -> np.ndarray:
    """One image's C2 from its bands of C1, each (4, rows, columns)."""
    distances = np.full(256, np.inf)
    work = scratch("hmax s2", (pooling.nearest_work(*bands[0].shape[1:]),))
    for band in bands:
        pooling.nearest(band, work, distances)
    return np.exp(-distances / 2).astype(np.float32)


def check_options(form: str, border: str) -> None:
    """Refuse an unknown form of S1, or an unknown border."""
    for name, value, choices in ("s1", form, S1_FORMS), ("border", border, BORDERS):
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"expected {name} to be {' or '.join(choices)}, got {value!r}")


def check(images: ArrayLike, form: str, border: str) -> np.ndarray:
    """The images as (N, H, W), if they and the options can be used."""
    check_options(form, border)
    batch = as_array(images, "the images")
    if batch.ndim == 4 and batch.shape[1] == 1:
        batch = batch[:, 0]
    if batch.ndim != 3 or batch.dtype.kind not in "buif":
        raise InputError(f"expected real grey images (N, H, W), got {batch.dtype} {batch.shape}")
    height, width = batch.shape[1:]
    if min(height, width) < SMALLEST or height * width > MOST_PIXELS:
        raise InputError(
            f"expected images (N, H, W) of at least {SMALLEST} x {SMALLEST} and at most"
            f" {MOST_PIXELS:,} pixels, got {height} x {width}"
        )
    return batch


def _pad(image: np.ndarray, border: str) -> np.ndarray:
    largest = max(float(image.max()), -float(image.min()))
    if not math.isfinite(largest):
        raise InputError("expected finite values, but an image holds NaN or infinity")
    (height, width), margin = image.shape, simple.MARGIN
    padded = scratch("hmax image", (height + 2 * margin, round_up(width, WIDE) + simple.SLACK))
    padded[...] = 0
    # A power of two brings any image into float32's range, and changes no result.
    scale = 2.0 ** min(1000, simple.PEAK - math.frexp(largest)[1])
    inside = padded[margin:-margin, margin : margin + width]
    np.multiply(image, np.float64(scale), out=inside, casting="unsafe")
    if border == "edge":
        padded[margin:-margin, :margin] = inside[:, :1]
        padded[margin:-margin, margin + width :] = inside[:, -1:]
        padded[:margin], padded[-margin:] = padded[margin], padded[-margin - 1]
    return padded


def s1_window(
    image: np.ndarray, form: str, border: str, slots: np.ndarray, top: int, left: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Fill ``out`` (maps, 4, rows, columns) with one image's S1 from (top, left) on.

    ``slots`` is BY_SIZE or BY_BAND. The tiles lie where they do for the whole image, so a window
    has the whole map's bits.
    """
    padded, bottom, right = _pad(image, border), top + out.shape[2], left + out.shape[3]

    def keep(x: int) -> None:
        for y, tile in _s1_tiles(padded, form, x, slots, range(top // TALL * TALL, bottom, TALL)):
            row, column = max(y, top), max(x, left)
            target = out[:, :, row - top : y + TALL - top, column - left : x + WIDE - left]
            source = tile.swapaxes(1, 2)[:, :, row - y :, column - x :]
            target[...] = source[:, :, : target.shape[2], : target.shape[3]]

    threads.each(keep, range(left // WIDE * WIDE, right, WIDE))


def _s1_tiles(
    padded: np.ndarray, form: str, left: int, slots: np.ndarray, tops: range
) -> Iterator[tuple[int, np.ndarray]]:
    """Down one strip of the image: each tile's first row, and its maps."""
    height = len(padded) - 2 * simple.MARGIN
    taps, weights = simple.packed_filters()
    work, wide = (
        scratch("hmax", (simple.WORK,)),
        scratch("hmax wide", (simple.WORK_WIDE,), np.float64),
    )
    for top in tops:
        tile = scratch("hmax tile", (int(slots[-1]) + 1, min(TALL, height - top), 4, WIDE))
        simple.s1_tile(
            padded, top, left, form == "contrast", taps, weights, work, wide, slots, tile
        )
        yield top, tile


def _c1_shapes(height: int, width: int) -> list[tuple[int, int, int]]:
    return [(4, math.ceil(height / band.stride), math.ceil(width / band.stride)) for band in BANDS]


def _each_c1(
    batch: np.ndarray, form: str, border: str, keep: Callable[[int, list[np.ndarray]], None]
) -> None:
    height, width = batch.shape[1:]
    shapes = _c1_shapes(height, width)

    def run(n: int) -> None:
        padded = _pad(batch[n], border)
        tall = [
            scratch(f"hmax band {band}", (rows, 4, round_up(width, WIDE) + pooling.SPARE))
            for band, (_, rows, _) in enumerate(shapes)
        ]

        def pool(left: int) -> None:
            for top, tile in _s1_tiles(padded, form, left, BY_BAND, range(0, height, TALL)):
                for band, maps in enumerate(tall):
                    pooling.pool_rows(tile, top, left, band, maps)

        threads.each(pool, range(0, width, WIDE))  # which shares out a lone image
        bands = [scratch(f"hmax c1 {band}", shape) for band, shape in enumerate(shapes)]
        for band, maps in enumerate(bands):
            pooling.pool_columns(tall[band], width, band, maps)
        keep(n, bands)

    threads.each(run, range(len(batch)))
