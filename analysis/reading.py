"""A folder's results, opened for figures and the report, with what follows from them."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable

from stimuli import ImageError
from stimuli.sources import Paths
from weights import WeightsError

from . import sharpness
from .patches import Illustrator
from .results import Folder


class Results:
    """A folder's results, each read once. ``weights`` and ``images`` say where those are now."""

    def __init__(
        self, folder: Folder, weights: str | None = None, images: Paths | None = None
    ) -> None:
        self.folder, self._places = folder, (weights, images)
        self.get = functools.cache(folder.open)
        #: Why something could not be made, for the user.
        self.problems: list[str] = []

    @functools.cached_property
    def control(self) -> Results:
        return Results(Folder(self.folder.path / "untrained"))

    @functools.cached_property
    def illustrator(self) -> Illustrator:
        scan = self.get("scan")
        assert scan is not None
        return Illustrator(scan, *self._places)

    def attempt(self, task: Callable[[], object]) -> bool:
        """Run what needs the images or the weights again, and note it if they are out of reach."""
        try:
            task()
        except (ImageError, WeightsError) as error:
            if not self.problems:
                logging.getLogger("alexnet_np").warning("Some pictures were left out: %s", error)
            self.problems.append(str(error))
            return False
        return True

    def measure_sharpness(self) -> None:
        """The check on photographs follows from a scan, so it is made once one is here."""
        scan = self.get("scan")
        if scan is None or not sharpness.mapped_layers(scan):
            return
        found = self.folder.provenance("sharpness")
        if found is None or found.differences(sharpness.provenance(scan)):
            self.attempt(
                lambda: self.folder.save(
                    "sharpness", sharpness.measure(scan, self.illustrator.images)
                )
            )
            self.get.cache_clear()
        if (result := self.get("sharpness")) is not None:
            self.folder.table("sharpness-units.csv", result, sharpness.unit_table)
