"""A lab's images, shown to a model for its whole maps."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from hmax import HMAX
from stimuli.sources import spread

from ..recording import shown
from ..recording.job import Recording
from ..running.images import read
from .maps import Maps, Source, sources_of


class Showing:
    """The images with these ``numbers``, placed as ``recording`` places them.

    Attributes:
        maps: the model's responses to them.
        sources: the maps of the recording's layers.
        frame: the rows and columns of the model's input.
    """

    def __init__(self, recording: Recording, numbers: np.ndarray) -> None:
        self.recording, self.numbers = recording, numbers
        model = recording.model
        self.frame = self._sizes(1)[0] if isinstance(model, HMAX) else (model.input_size,) * 2
        self.maps = Maps(self._respond, len(numbers))
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._noted: dict[int, Any] = {}
        self.sources: list[Source] = sources_of(model, recording.layers, self._respond, self.frame)

    def _respond(self, layers: Sequence[str], items: range) -> Mapping[str, np.ndarray]:
        numbers = cast(range, self.numbers[items.start : items.stop].tolist())
        answers, self._noted[items.start] = self.recording.whole_maps(numbers, layers, self._shapes)
        return answers

    def _sizes(self, count: int) -> list[tuple[int, ...]]:
        """The rows and columns of a spread of the images."""
        numbers = self.numbers[spread(len(self.numbers), count)].tolist()
        return [read(self.recording.images, number)[0].values.shape[:2] for number in numbers]

    def fingerprint(self) -> str:
        """Of every image's content. Each pass reads them all, so all shards must have the same."""
        digests = map(self.recording.images.digest, self.numbers.tolist())
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:16]

    def forget(self) -> None:
        """Start to note a new pass."""
        self._noted = {}

    def noted(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """From one pass: the notes for ``remarks``, and the contact sheet's pictures."""
        batches = list(self._noted.values())
        borders = {key: value for batch in batches for key, value in batch.borders.items()}
        pictures = {key: value for batch in batches for key, value in batch.pictures.items()}
        return {"cropped": sum(batch.cropped for batch in batches), "borders": borders}, pictures

    def placement(self, image_degrees: float | None) -> dict[str, Any]:
        """For a result's ``about``: how a twin shows images, and how pixels become degrees."""
        recording = self.recording
        presentation = recording.views[0].presentation
        (height, width), (right, up) = self.frame, presentation.offset
        about: dict[str, Any] = {
            "frame": self.frame,
            "image_centre": ((width - 1) / 2 + right, (height - 1) / 2 - up),
            "picture_degrees": None,
        }
        if isinstance(recording.model, Network):
            about["presentation"] = {"resize": recording.resize, **presentation.settings}
        if image_degrees:
            about["picture_degrees"] = image_degrees * self._share_of_width()
            about["pixels_per_degree"] = (presentation.size or width) / about["picture_degrees"]
        return about

    def _share_of_width(self) -> float:
        """How much of an image's width the model sees."""
        ratios = [height / width for height, width in self._sizes(shown.COUNT)]
        is_whole = isinstance(self.recording.model, HMAX) and not self.recording.is_cropped
        if np.ptp(ratios) > 0.01:
            raise InputError("--image-degrees needs images of one shape, as it gives their width")
        if abs(ratios[0] - 1) > 0.01 and not (is_whole or self.recording.is_cropped):
            raise InputError(
                f"--resize {self.recording.resize} changes the shape of these images, so a pixel"
                " has no one size in degrees: leave out --resize or --image-degrees"
            )
        return 1 if is_whole else min(ratios[0], 1)
