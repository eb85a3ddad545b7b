"""What the decoders of all formats share: limits, errors, orientation, and Pillow's images."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .errors import ImageError
from .levels import Samples

MOST_PIXELS = 64_000_000
#: The most that is read into memory for one image, in bytes.
MOST_BYTES = 1 << 30
FORMATS = "JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF"
_BITS_PER_SAMPLE, _PHOTOMETRIC, ORIENTATION = 258, 262, 274  # tags
_TOO_LARGE = f"more than the limit of {MOST_PIXELS:,} pixels"


def damaged(cause: object) -> ImageError:
    """The error for an image whose file is not as it was written."""
    return ImageError(f"truncated or damaged ({cause})")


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
        raise damaged(error) from error


def refuse_too_large(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ImageError(f"{width} x {height} is {_TOO_LARGE}")


def refuse_too_many_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise ImageError("larger than the limit of 1 GiB")


def both_bytes(file: IO[bytes], page: int, orders: str) -> np.ndarray:
    """16-bit colour, of which Pillow keeps the high byte, or the low if told the other order.

    ``orders`` is "BL" if the decoder hands over big-endian samples, and otherwise "LB".
    """
    halves = []
    for order in orders:
        image: Any = Image.open(file, formats=FORMATS)
        image.seek(page)
        (tile,) = image.tile
        if isinstance(tile.args, str):
            image.tile = [tile._replace(args=tile.args[:-1] + order)]
        else:
            image.tile = [tile._replace(args=(tile.args[0][:-1] + order, *tile.args[1:]))]
        halves.append(np.asarray(image).astype(np.uint16))
    return halves[0] << 8 | halves[1]


def with_alpha(values: np.ndarray, transparent: object) -> np.ndarray:
    """Add to 16-bit values an alpha channel, which hides the colour ``transparent``."""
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
    """Decode an image that Pillow has opened, and turn it upright."""
    tags, file_format = getattr(image, "tag_v2", {}), image.format
    image.load()
    if image.getexif().get(ORIENTATION, 1) != 1:  # exif_transpose would otherwise copy the image
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and file_format in ("PPM", "PNG")):
        grey = np.asarray(image).astype(np.uint16)
        white = 2 ** tags.get(_BITS_PER_SAMPLE, (16,))[0] - 1
        if tags.get(_PHOTOMETRIC) == 0:  # Pillow inverts WhiteIsZero only up to 8 bits
            grey = white - grey
        if "transparency" in image.info:
            grey = with_alpha(grey, image.info["transparency"])
        return Samples(grey, white, 65535)
    if image.mode in ("I", "F"):
        return Samples(np.asarray(image), None)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return Samples(np.asarray(image if image.mode == mode else image.convert(mode)), 255, 255)
