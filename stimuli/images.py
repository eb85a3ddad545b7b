"""Decoding one image, for every command and both models."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import zlib
from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from . import jpegs, tiffs
from .decoding import (
    FORMATS,
    MOST_PIXELS,
    ORIENTATION,
    both_bytes,
    damaged,
    decoding,
    from_pillow,
    refuse_too_large,
    upright,
    with_alpha,
)
from .errors import ImageError
from .levels import MEAN_RGB as MEAN_RGB
from .levels import Rgb, Samples

#: HEIC cannot be decoded. It is listed so that such photographs are reported, not passed over.
SUFFIXES = frozenset([
    ".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm",
    ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
])  # fmt: skip


class Picture(NamedTuple):
    """(H, W, 3) RGB, uint8 or float32: 0..255 or, if ``is_input``, 0 as the mean colour."""

    values: np.ndarray
    is_input: bool = False

    def luminance(self) -> np.ndarray:
        """(H, W) float32 by ITU-R 601, written so that a grey pixel keeps its value exactly."""
        red, green, blue = np.moveaxis(self.values, -1, 0).astype(np.float32)
        return green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green)


ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray


def as_picture(image: ImageLike, behind: Rgb | None = None) -> Picture:
    """One image from a path, a Pillow image, or pixels (H, W) or (H, W, C)."""
    behind = behind or MEAN_RGB
    if isinstance(image, Image.Image):
        return Picture(from_pillow(image).pixels(behind=behind))
    if isinstance(image, str | os.PathLike):
        return Picture(read_image(image, behind))
    samples = Samples.of_array(np.asarray(image))
    low, high = samples.extent()
    # One image may really be dark, so only what looks like another scale is refused.
    if samples.white == 255 and 0 < max(-low, high) <= 1.5:
        raise ImageError(
            f"expected pixels in 0..255, but these lie in {low:g}..{high:g}: if 0..1 is black to"
            " white, multiply them by 255"
        )
    if samples.white == 65535 and 0 < high < 4096:
        raise ImageError(
            f"uint16 pixels span 0..65535, but these end at {high:g} and would be nearly black:"
            " give them as floats in 0..255"
        )
    return Picture(samples.pixels(behind=behind))


def read_image(path: str | os.PathLike[str], behind: Rgb = MEAN_RGB) -> np.ndarray:
    """Read an image file, upright as a viewer shows it.

    Args:
        path: a JPEG, PNG, TIFF, BMP, GIF, WebP, PGM, JPEG 2000 or AVIF file with one image.
        behind: the colour that shows through transparent pixels; by default the mean colour.

    Returns:
        (H, W, 3) RGB in 0..255. It is uint8, or float32 if the file has more than 8 bits or
        transparent pixels.

    Raises:
        ImageError: if the file is damaged, too large, or has no fixed white.
    """
    with open(os.path.expanduser(path), "rb") as file:
        try:
            return decoder(file.read())().pixels(behind=behind)
        except ImageError as error:
            raise ImageError(f"{os.fspath(path)}: {error}") from None


def decoder(content: bytes) -> Callable[[], Samples]:
    """A function that decodes the one image in a file. For a JPEG, it needs little Python."""
    header = jpegs.ordinary_header(content)
    if header and header.pixels <= MOST_PIXELS:
        with contextlib.suppress(ImageError):  # it is met again when the file is decoded
            orientation = _orientation(content) if header.has_metadata else 1
            return functools.partial(_decode_jpeg, content, orientation)
    return functools.partial(_decode_any, content)


def _decode_jpeg(content: bytes, orientation: int) -> Samples:
    pixels = jpegs.decode(content)
    if pixels is None:
        return _decode_any(content)
    return Samples(pixels if orientation == 1 else upright(pixels, orientation), 255, 255)


def _decode_any(content: bytes) -> Samples:
    start, file = content[:26], io.BytesIO(content)
    if not start:
        raise ImageError("empty file")
    with decoding():
        if start.startswith(tiffs.MAGIC):
            if len(tiff := tiffs.Tiff(file)) > 1:
                raise ImageError("holds several frames: give it on its own, as a stack")
            return tiff.samples(0)
        with Image.open(file, formats=FORMATS) as image:
            refuse_too_large(image.width, image.height)
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise ImageError("holds several frames: save each as a file, or all as a stack")
            if image.format == "PNG":
                _check_png(content)
                if start[24] == 16 and start[25] != 0:  # not plain grey
                    return _deep_png(file, image, grey=start[25] == 4)
            elif image.format in ("JPEG", "MPO"):
                jpegs.refuse_damaged(content)
            return from_pillow(image)


def _check_png(content: bytes) -> None:
    """Compare the pixels' chunks with their checksums, which Pillow passes over as it decodes."""
    view, start = memoryview(content), 8
    while (kind := content[start + 4 : start + 8]) not in (b"IEND", b""):
        end = start + 8 + int.from_bytes(view[start : start + 4])
        checksum = int.from_bytes(view[end : end + 4])
        if kind == b"IDAT" and zlib.crc32(view[start + 4 : end]) != checksum:
            raise damaged("its pixels do not match their checksum")
        if not kind.isalpha():  # no chunk: Pillow complains if the pixels are incomplete
            return
        start = end + 4


def _orientation(content: bytes) -> int:
    with decoding(), Image.open(io.BytesIO(content), formats=FORMATS) as image:
        return image.getexif().get(ORIENTATION, 1)


def is_square(content: bytes) -> bool:
    """Whether the image in a file is square, by its header alone."""
    with decoding(), Image.open(io.BytesIO(content), formats=FORMATS) as image:
        return image.width == image.height


def _deep_png(file: IO[bytes], image: Image.Image, grey: bool) -> Samples:
    orientation = image.getexif().get(ORIENTATION, 1)
    if grey:  # with alpha, which Pillow has in one byte order only
        import png

        file.seek(0)
        width, height, rows, _ = png.Reader(file=file).read()
        values = np.array([np.asarray(row, np.uint16) for row in rows]).reshape(height, width, 2)
    else:  # pypng undoes PNG's filters in Python, which takes seconds for a screen frame
        values = both_bytes(file, 0, "BL")
    if "transparency" in image.info:
        values = with_alpha(values, image.info["transparency"])
    return Samples(upright(values, orientation), 65535, 65535, beyond_pillow=True)
