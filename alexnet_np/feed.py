"""A batch whose images are made only as the first layer needs them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import numpy as np

from .kernels.memory import scratch


@dataclasses.dataclass(frozen=True)
class Feed:
    """Takes the place of a batch, so that no thread ever holds more than a few of its images.

    Attributes:
        count: the number of images.
        image_shape: (3 or 1, H, W).
        fill: writes the images with these numbers into a float32 array. It is called once for each
            image, in any order and on any thread, and must not itself run a network.
        first: the number of the first image.
    """

    count: int
    image_shape: tuple[int, int, int]
    fill: Callable[[slice, np.ndarray], object]
    first: int = 0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, part: slice) -> Feed:
        return Feed(part.stop - part.start, self.image_shape, self.fill, self.first + part.start)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.count, *self.image_shape

    def made(self, part: slice | None = None) -> np.ndarray:
        """Make some of the images, or all. They are valid until this thread next makes any."""
        start, stop = (part.start, part.stop) if part else (0, self.count)
        images = scratch("fed", (stop - start, *self.image_shape))
        self.fill(slice(self.first + start, self.first + stop), images)
        return images
