"""What jobs on users' images share: their fingerprint, and noticing when images have changed."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from typing import Any

from stimuli import ImageError, ImageSet
from stimuli.images import Picture
from stimuli.levels import Rgb

from ..results.files import printable
from ..results.provenance import Provenance
from .jobs import Job
from .protocol import Model
from .shards import Shard

_SAMPLES = 16
_CHECKS = "images_stamp", "images_digest"


def checksum(marks: Iterable[tuple[int, str]], start: int = 0) -> int:
    """A sum over numbered images, so that it comes out the same however they are sharded."""
    hashes = (hashlib.sha256(f"{index} {mark}".encode()).digest()[:16] for index, mark in marks)
    return sum(map(int.from_bytes, hashes), start) % 2**128


def add_checks(total: dict[str, Any], part: dict[str, Any]) -> None:
    for name in _CHECKS:
        total[name] = (total.get(name, 0) + part[name]) % 2**128


def read(images: ImageSet, index: int, behind: Rgb | None = None) -> tuple[Picture, str]:
    """An image and its digest, or an error that names it."""
    try:
        return images.picture(index, behind)
    except ImageError as error:
        raise ImageError(f"{printable(images.names[index])}: {error}") from None


class ImageJob(Job):
    """A job with one item for each of a user's images."""

    images: ImageSet

    def __init__(self, model: Model, images: ImageSet, **settings: Any) -> None:
        self.model, self.images, self.length = model, images, len(images)
        # All names, and a few contents: a shard cannot afford to read the other shards' images.
        listed = hashlib.sha256()
        for name in images.names:
            listed.update(os.fsencode(name) + b"\0")
        for index in range(0, len(images), len(images) // _SAMPLES + 1):
            listed.update(images.digest(index).encode())
        identity = f"{len(images)} with the fingerprint {listed.hexdigest()[:16]}"
        self.provenance = Provenance.of(model, images=identity, **images.settings, **settings)
        self.provenance.about.update(images.origin)

    def image_name(self, index: int) -> str:
        return printable(self.images.names[index])

    def checks(self, items: range, digests: Iterable[str]) -> dict[str, int]:
        stamps = map(self.images.stamp, items)
        sums = (checksum(zip(items, marks, strict=True)) for marks in (stamps, digests))
        return dict(zip(_CHECKS, sums, strict=True))

    def begin(self, shard: Shard) -> None:
        shard.notes |= dict.fromkeys(_CHECKS, 0)

    def changed(self, notes: dict[str, Any], items: range) -> str:
        for name, mark in zip(_CHECKS, (self.images.stamp, self.images.digest), strict=True):
            if checksum((index, mark(index)) for index in items) == notes[name]:
                return ""
        return "images: the names are the same, but the content of some has changed"
