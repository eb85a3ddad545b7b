"""What a command has to work with: its folder, its network and its images."""

from __future__ import annotations

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import alexnet_np
import weights
from alexnet_np.kernels import allocation
from stimuli import ImageSet
from weights.naming import layer_name

from ..results.errors import refusal
from ..results.folder import Folder
from ..results.provenance import Provenance
from .arguments import chosen_images
from .common_options import JobOptions, NetworkOptions
from .image_options import ReadingOptions

if TYPE_CHECKING:
    from alexnet_np.network import Network


@dataclass
class Context:
    """The network and images for an experiment's ``jobs``. Each is loaded when first asked for.

    Attributes:
        folder: where the results go.
        options: those that every experiment's command takes.
        asked: the layers that the user named. Those above them need not be implemented.
    """

    folder: Folder
    options: JobOptions
    asked: Sequence[str] = ()

    @functools.cached_property
    def network(self) -> Network:
        return load_network(self.options, self.asked)

    def refuse_network(self, reason: str = "to HMAX, which has no weights") -> None:
        """Stop if a network was chosen, where none is used."""
        names = ["weights", "preprocessing", "lesion", "controls", "layer_controls"]
        self.options.refuse(names, reason)

    def images(self, sources: Sequence[str], reading: ReadingOptions) -> ImageSet:
        """The user's images; or for a submitted job, the list that was frozen for it."""
        if not self.options.frozen:
            return chosen_images(sources, reading)
        from .slurm.submissions import thaw

        frozen = thaw(Path(self.options.frozen))
        is_resubmitted = self.options.shard is None
        if is_resubmitted and (frozen.is_stack or frozen.range or reading.range):
            wanted = Provenance(chosen_images(sources, reading).settings)
            if change := Provenance(frozen.settings).differences(wanted):
                path = self.folder.path
                raise refusal(f"{path} holds unmerged work with other settings ({change})")
        return frozen


def load_network(options: NetworkOptions, asked: Sequence[str] = ()) -> Network:
    source = "caffenet" if options.weights is None else options.weights
    load = functools.partial(alexnet_np.load, source, preprocessing=options.preprocessing)
    try:
        net = load()
    except weights.UnsupportedLayerError as error:
        names = [
            layer_name(name, error.usable, error.aliases)
            for name in ",".join(asked).split(",")
            if name
        ]
        if not names or not set(names) <= set(error.usable):
            raise
        net = load(up_to=error.usable[-1])
    # This limits threads for work before a job. The job has a closer estimate, and reports on that.
    allocation.fit(functools.partial(net.memory_needed, None), quietly=True)
    if net.model.intact.source == "untrained":
        logging.getLogger("alexnet_np").warning(
            "These weights are UNTRAINED: seeded random numbers, for use as a control."
        )
    return net if options.lesion is None else net.lesion(options.lesion)
