"""Decoding one image, for every command and both models."""

from __future__ import annotations

import contextlib
import functools
import io
import os
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from . import jpegs
from .errors import ImageError
from .levels import MEAN_RGB as MEAN_RGB
from .levels import Rgb, Samples

MOST_PIXELS = 64_000_000
#: HEIC cannot be decoded. It is listed so that such photographs are reported, not passed over.
SUFFIXES = frozenset(
    [
        ".avif",
        ".bmp",
        ".gif",
        ".heic",
        ".jfif",
        ".jp2",
        ".jpe",
        ".jpeg",
        ".jpg",
        ".pbm",
        ".pgm",
        ".png",
        ".pnm",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    ]
)
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF"
_TIFF_MAGIC = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION = 258, 262, 274  # tags
_TOO_LARGE = f"more than the limit of {MOST_PIXELS:,} pixels"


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


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """Turn whatever a decoder raises into an ImageError."""
    try:
        yield
    except Image.DecompressionBombError:
        raise ImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise ImageError("not an image in a supported format") from None
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # decoders raise many kinds
        raise ImageError(f"truncated or damaged ({error})") from error


def refuse_too_large(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(f"{width} x {height} is {_TOO_LARGE}")


def decoder(content: bytes) -> Callable[[], Samples]:
    """What decodes the one image in a file. For a JPEG, little is then left that needs Python."""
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
        if start.startswith(_TIFF_MAGIC):
            from .tiffs import Tiff

            if len(tiff := Tiff(file)) > 1:
                raise ImageError("holds several frames: give it on its own, as a stack")
            return tiff.samples(0)
        with Image.open(file, formats=_FORMATS) as image:
            refuse_too_large(image.width, image.height)
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise ImageError("holds several frames: save each as a file, or all as a stack")
            if image.format == "PNG" and start[24] == 16 and start[25] != 0:  # not plain grey
                return _deep_png(file, image, grey=start[25] == 4)
            return from_pillow(image)


def _orientation(content: bytes) -> int:
    with decoding(), Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        return image.getexif().get(_ORIENTATION, 1)


def is_square(content: bytes) -> bool:
    """From a file's header alone."""
    with decoding(), Image.open(io.BytesIO(content), formats=_FORMATS) as image:
        return image.width == image.height


def both_bytes(file: IO[bytes], page: int, orders: str) -> np.ndarray:
    """16-bit colour, of which Pillow keeps the high byte, or the low if told the other order.

    ``orders`` is "BL" if the decoder hands over big-endian samples, and otherwise "LB".
    """
    halves = []
    for order in orders:
        image: Any = Image.open(file, formats=_FORMATS)
        image.seek(page)
        (tile,) = image.tile
        if isinstance(tile.args, str):
            image.tile = [tile._replace(args=tile.args[:-1] + order)]
        else:
            image.tile = [tile._replace(args=(tile.args[0][:-1] + order, *tile.args[1:]))]
        halves.append(np.asarray(image).astype(np.uint16))
    return halves[0] << 8 | halves[1]


def _deep_png(file: IO[bytes], image: Image.Image, grey: bool) -> Samples:
    orientation = image.getexif().get(_ORIENTATION, 1)
    if grey:  # with alpha, which Pillow has in one byte order only
        import png

        file.seek(0)
        width, height, rows, _ = png.Reader(file=file).read()
        values = np.array([np.asarray(row, np.uint16) for row in rows]).reshape(height, width, 2)
    else:  # pypng undoes PNG's filters in Python, which takes seconds for a screen frame
        values = both_bytes(file, 0, "BL")
    if "transparency" in image.info:
        values = _with_alpha(values, image.info["transparency"])
    return Samples(upright(values, orientation), 65535, 65535, beyond_pillow=True)


def _with_alpha(values: np.ndarray, transparent: object) -> np.ndarray:
    hidden = (np.atleast_3d(values) == transparent).all(axis=2)
    return np.dstack([values, np.where(hidden, np.uint16(0), np.uint16(65535))])


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return values[:, ::-1] if orientation in (2, 3, 6, 7) else values


def from_pillow(image: Image.Image) -> Samples:
    tags, file_format = getattr(image, "tag_v2", {}), image.format
    image.load()
    if image.getexif().get(_ORIENTATION, 1) != 1:  # exif_transpose would otherwise copy the image
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and file_format in ("PPM", "PNG")):
        grey = np.asarray(image).astype(np.uint16)
        white = 2 ** tags.get(_BITS_PER_SAMPLE, (16,))[0] - 1
        if tags.get(_PHOTOMETRIC) == 0:  # Pillow inverts WhiteIsZero only up to 8 bits
            grey = white - grey
        if "transparency" in image.info:
            grey = _with_alpha(grey, image.info["transparency"])
        return Samples(grey, white, 65535)
    if image.mode in ("I", "F"):
        return Samples(np.asarray(image), None)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return Samples(np.asarray(image if image.mode == mode else image.convert(mode)), 255, 255)
