"""What a command has to work with: its folder, its network and its images."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import alexnet_np
import stimuli
from stimuli import ImageSet

from ..results.errors import refusal
from ..results.folder import Folder
from ..results.pictures import our_pictures
from ..results.provenance import Provenance
from ..results.units import layer_name
from .common_options import JobOptions
from .image_options import ReadingOptions

if TYPE_CHECKING:
    from alexnet_np.network import Network
    from hmax import HMAX


@dataclass
class Rig:
    """An experiment's ``jobs`` gets one. Nothing is loaded until it is asked for.

    Attributes:
        folder: where the results go.
        options: those that every experiment's command takes.
    """

    folder: Folder
    options: JobOptions

    @functools.cached_property
    def network(self) -> Network:
        return load_network(self.options.weights)

    @property
    def loaded_network(self) -> Network | None:
        """None if the jobs did not ask for one."""
        return vars(self).get("network")

    def images(self, sources: Sequence[str], reading: ReadingOptions) -> ImageSet:
        """The user's images; or for a submitted job, the list that was frozen for it."""
        if not self.options.frozen:
            return open_images(sources, reading)
        from .slurm.submissions import thaw

        frozen = thaw(Path(self.options.frozen))
        is_resubmitted = self.options.shard is None
        if is_resubmitted and (frozen.is_stack or frozen.range or reading.range):
            wanted = Provenance(open_images(sources, reading).settings)
            if change := Provenance(frozen.settings).differences(wanted):
                path = self.folder.path
                raise refusal(f"{path} holds unmerged work with other settings ({change})")
        return frozen


def load_network(source: str | None) -> Network:
    net = alexnet_np.load("caffenet" if source is None else source)
    if source == "untrained":
        logging.getLogger("alexnet_np").warning(
            "These weights are UNTRAINED: seeded random numbers, for use as a control."
        )
    return net


def open_images(sources: Sequence[str], reading: ReadingOptions) -> ImageSet:
    """Our own figures are passed over, unless their very folder is named."""
    named = {os.path.realpath(os.path.expanduser(source)) for source in sources}

    def skip(folder: Path) -> set[str]:
        return set() if str(folder) in named else our_pictures(folder)

    return stimuli.open_images(sources, **reading.keywords(), skip=skip)


def chosen_layers(
    model: Network | HMAX, given: Sequence[str] | None, default: Sequence[str]
) -> list[str]:
    """From ``--layers``, in the model's order, so that one choice is always the same setting."""
    names = list(default)
    if given:
        words = [name for word in given for name in word.split(",") if name]
        names = [layer_name(word, model.layers) for word in words]
    selected = model.select(model.layers if names == ["all"] else names)
    return sorted(selected, key=model.layers.index)
