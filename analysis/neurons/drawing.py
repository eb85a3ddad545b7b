"""The built-in shapes that a lab's recordings name."""

from __future__ import annotations

import functools

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import Presentation, StimulusSet, shape_set
from stimuli.pasupathy import largest_size

from .matching import shape_indices


def named_shapes(
    labels: dict[str, np.ndarray], frame: int, offset: tuple[int, int], centre: int
) -> StimulusSet:
    """The built-in shapes with these labels, about a pixel and then moved by the offset."""
    places = centre + offset[0], centre - offset[1]
    largest = min(largest_size(frame, at) if 0 <= at < frame else 0 for at in (centre, *places))
    if labels["size"].max() > largest:
        raise InputError(
            f"a size of {labels['size'].max()} pixels does not fit the frame of {frame}: the"
            f" largest that fits{' at this offset' if any(offset) else ''} is {largest}"
        )
    indices = shape_indices(labels["shape"].tolist(), labels["rotation"].tolist())
    presentation = Presentation(offset=offset)

    @functools.lru_cache(maxsize=64)
    def at(size: int, blur: float) -> StimulusSet:
        return shape_set(size, [blur], frame=frame, centre=centre)

    def draw(items: np.ndarray) -> np.ndarray:
        conditions = zip(labels["size"][items], labels["blur"][items], strict=True)
        images = np.array(
            [at(*c)[index] for c, index in zip(conditions, indices[items], strict=True)]
        )
        return presentation.place(images, np.empty_like(images)) if any(offset) else images

    return StimulusSet(labels, draw)
