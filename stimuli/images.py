"""Decoding one image, for every command and both models."""

from __future__ import annotations

import io
import os
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .errors import ImageError

#: The mean of ImageNet's training images, which stands behind transparent pixels.
MEAN_RGB = 122.67891, 116.66877, 104.00699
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
_BITS_PER_SAMPLE = 258  # a TIFF tag


class Picture(NamedTuple):
    """(H, W, 3) RGB, uint8 or float32: 0..255 or, if ``is_input``, 0 as the mean colour."""

    values: np.ndarray
    is_input: bool = False

    def luminance(self) -> np.ndarray:
        """(H, W) float32 by ITU-R 601, written so that a grey pixel keeps its value exactly."""
        red, green, blue = np.moveaxis(self.values, -1, 0).astype(np.float32)
        return green + np.float32(0.299) * (red - green) + np.float32(0.114) * (blue - green)


ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray


def as_picture(image: ImageLike) -> Picture:
    if isinstance(image, Image.Image):
        return Picture(_pixels(image))
    if isinstance(image, str | os.PathLike):
        return Picture(read_image(image))
    array = np.asarray(image)
    refuse_unit_range(array)
    return Picture(from_array(array))


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """A file's pixels, upright as a viewer shows them: (H, W, 3) RGB in 0..255."""
    with open(os.path.expanduser(path), "rb") as file:
        try:
            return decode(file)
        except ImageError as error:
            raise ImageError(f"{os.fspath(path)}: {error}") from None


def decode(file: IO[bytes]) -> np.ndarray:
    too_large = f"more than the limit of {MOST_PIXELS:,} pixels"
    try:
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise ImageError(f"{image.width} x {image.height} is {too_large}")
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise ImageError(
                    "holds several frames: save each as a file, or all as a .npy stack"
                )
            return _pixels(image)
    except Image.DecompressionBombError:
        raise ImageError(too_large) from None
    except UnidentifiedImageError:
        empty = file.seek(0, io.SEEK_END) == 0
        raise ImageError("empty file" if empty else "not an image in a supported format") from None
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        raise ImageError(f"truncated or damaged ({error})") from error


def _pixels(image: Image.Image) -> np.ndarray:
    tags, file_format = getattr(image, "tag_v2", {}), image.format
    image.load()
    if image.getexif().get(0x0112, 1) != 1:  # exif_transpose would otherwise copy the image
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16") or (image.mode == "I" and file_format in ("PPM", "PNG")):
        grey = np.asarray(image).astype(np.float32)
        white = 2 ** tags.get(_BITS_PER_SAMPLE, (16,))[0] - 1
        opaque = np.where(grey == image.info.get("transparency", -1), np.float32(0), 255)
        return from_array(np.dstack([grey * 255 / white, opaque]))
    if image.mode in ("I", "F"):
        raise ImageError(
            "its signed or 32-bit values have no fixed white: give them as a .npy stack"
        )
    if image.has_transparency_data:
        return from_array(np.asarray(image.convert("RGBA")))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def refuse_unit_range(pixels: np.ndarray) -> None:
    """Floats in 0..1 are nearly always meant as black to white, but we do not guess."""
    if pixels.dtype.kind == "f" and pixels.size and 0 < pixels.max() <= 1 and pixels.min() >= 0:
        raise ImageError("expected pixels in 0..255, but these lie in 0..1: multiply them by 255")


def from_array(pixels: np.ndarray) -> np.ndarray:
    """RGB in 0..255 from grey or RGB, perhaps with alpha. uint16 and bool span that range."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if (
        pixels.ndim != 3
        or pixels.shape[2] > 4
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        raise ImageError(f"expected pixels (H, W) or (H, W, 3), got {pixels.dtype} {pixels.shape}")
    if pixels.dtype != np.uint8:
        white = {"b1": 1, "u2": 65535}.get(pixels.dtype.str[1:], 255)
        pixels = pixels.astype(np.float32) / np.float32(white / 255)
        low, high = pixels.min(), pixels.max()
        if not -0.5 <= low <= high <= 255.5:
            raise ImageError(f"expected pixels in 0..255, got values from {low:g} to {high:g}")
    channels = pixels.shape[2]
    colour = pixels[..., :3] if channels > 2 else pixels[..., :1].repeat(3, axis=2)
    if channels in (1, 3) or pixels[..., -1].min() == 255:
        return colour
    alpha = pixels[..., -1:] / np.float32(255)
    blended = colour * alpha
    blended += (1 - alpha) * np.array(MEAN_RGB, np.float32)
    return blended
