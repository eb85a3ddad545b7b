"""What a user should know about how their images were shown to the model."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stimuli.presentation import shared_border

from ..results.provenance import Provenance


def noted(notes: Mapping[str, Any]) -> tuple[int, list[Any]]:
    """From a shard's notes: how many images were cropped, and the borders of a sample."""
    return notes.get("cropped", 0), list(notes.get("borders", {}).values())


def gathered(shards: Sequence[tuple[int, list[Any]]]) -> dict[str, Any]:
    """From what all the shards ``noted``, what ``lines`` needs in a result's ``about``."""
    borders = [border for _, sample in shards for border in sample]
    return {"cropped": sum(cropped for cropped, _ in shards), "border": shared_border(borders)}


def lines(provenance: Provenance) -> Iterator[str]:
    """On the crop and the background. They follow a line that counts the stimuli."""
    settings, about = provenance.settings, provenance.about
    is_network = "resize" in settings
    if about.get("cropped"):
        whole = "; --resize antialias squashes them instead" if is_network else ""
        yield f"Cropped {about['cropped']:,} of them to the central square{whole}."
    # The network removes the mean colour. HMAX pads with black.
    blank = settings.get("blank", provenance.mean[::-1] if is_network else (0, 0, 0))
    border = about.get("border")
    if border and not np.allclose(border, blank, atol=0.01):
        option = ",".join(f"{level:g}" for level in (border if np.ptp(border) else border[:1]))
        yield (
            f"They share the border colour {option}, which is not the model's blank and so"
            f" drives units. If it is their background, add --blank {option}."
        )


def log(subject: str, remarks: Iterable[str]) -> None:
    """For a run in memory, which prints no summary. ``subject`` says what "they" are."""
    if said := list(remarks):
        logging.getLogger("alexnet_np").warning("\n".join([subject, *said]))
