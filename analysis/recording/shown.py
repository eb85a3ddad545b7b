"""What a recording keeps of its input: a few stimuli as the model saw them, and their borders.

They go in the group ``shown`` of ``responses.nc``, so that its variables are all responses.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stimuli.images import Picture

COUNT = 24
GROUP = "shown"
_LARGEST_SIDE = 512


def luminance_pixels(picture: Picture) -> np.ndarray:
    """HMAX's input as (H, W, 3) uint8, with a declared blank as mid-grey."""
    levels = picture.luminance() + (128.5 if picture.is_input else 0.5)
    image = Image.fromarray(np.clip(levels, 0, 255).astype(np.uint8))
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    return np.asarray(image.convert("RGB"))


def store(result: Any, pictures: Mapping[str, np.ndarray]) -> None:
    """Add pictures, under the numbers of their stimuli, to an open h5netcdf file."""
    group = result[GROUP] if GROUP in result.groups else result.create_group(GROUP)
    for number, pixels in pictures.items():
        axes = f"rows_{number}", f"columns_{number}", "rgb"
        for axis, length in zip(axes, pixels.shape, strict=True):
            if axis not in group.dimensions:
                group.dimensions[axis] = length
        group.create_variable(f"stimulus_{number}", axes, data=pixels)


@dataclass
class Shown:
    """Each picture is (H, W, 3) uint8 RGB. ``total`` counts all the recording's stimuli."""

    names: list[str]
    pictures: list[np.ndarray]
    total: int


def load(path: Path) -> Shown:
    """Empty for a recording that kept no pictures."""
    import h5netcdf

    with path.open("rb") as file, h5netcdf.File(file, "r", decode_vlen_strings=True) as result:
        kept = result[GROUP].variables if GROUP in result.groups else {}
        numbers = sorted(int(name.removeprefix("stimulus_")) for name in kept)
        return Shown(
            [result["stimulus"][number : number + 1][0] for number in numbers],
            [kept[f"stimulus_{number}"][...] for number in numbers],
            result.dimensions["stimulus"].size,
        )
