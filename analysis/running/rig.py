"""What a command has to work with: its folder, its network and its images."""

from __future__ import annotations

import dataclasses
import functools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import alexnet_np
import stimuli
import weights
from alexnet_np.kernels import allocation
from stimuli import ImageSet

from ..results.errors import refusal
from ..results.folder import Folder
from ..results.pictures import our_pictures
from ..results.provenance import Provenance
from ..results.units import layer_name
from .common_options import JobOptions, NetworkOptions
from .image_options import ReadingOptions

if TYPE_CHECKING:
    from alexnet_np.network import Network
    from hmax import HMAX

    from .jobs import Job


@dataclass
class Rig:
    """An experiment's ``jobs`` gets one. Nothing is loaded until it is asked for.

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

    @property
    def loaded_network(self) -> Network | None:
        """None if the jobs did not ask for one."""
        return vars(self).get("network")

    def fit_threads(self, job: Job) -> None:
        """Keep the default threads to those that this job can run in the memory at hand."""
        if self.loaded_network is not None:
            allocation.fit(functools.partial(job.memory_needed, self.loaded_network))

    def refuse_network(self, reason: str = "to HMAX, which has no weights") -> None:
        """Stop if a network was chosen, where none is used."""
        self.options.refuse(["weights", "preprocessing", "lesion", "controls"], reason)

    def holding(self, network: Network) -> Rig:
        """The same rig with another network."""
        other = dataclasses.replace(self)
        other.network = network
        return other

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


def load_network(options: NetworkOptions, asked: Sequence[str] = ()) -> Network:
    source = "caffenet" if options.weights is None else options.weights
    load = functools.partial(alexnet_np.load, source, preprocessing=options.preprocessing)
    try:
        net = load()
    except weights.UnsupportedLayerError as error:
        names = [layer_name(name, error.usable) for name in _split(asked)]
        if not names or not set(names) <= set(error.usable):
            raise
        net = load(up_to=error.usable[-1])
    # For any work before a job's own, which has a closer estimate and reports on that.
    allocation.fit(functools.partial(net.memory_needed, None), quietly=True)
    if net.model.intact.source == "untrained":
        logging.getLogger("alexnet_np").warning(
            "These weights are UNTRAINED: seeded random numbers, for use as a control."
        )
    return net if options.lesion is None else net.lesion(options.lesion)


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
        names = [layer_name(name, model.layers) for name in _split(given)]
    selected = model.select(model.layers if names == ["all"] else names)
    return sorted(selected, key=model.layers.index)


def convolutional_layers(net: Network) -> list[str]:
    """The main layers that have a map."""
    return list(filter(net.has_map, net.main_layers))


def later_convolutions(net: Network) -> list[str]:
    """Those after the first, which is only linear, if there are any."""
    mapped = convolutional_layers(net)
    return mapped[1:] or mapped or list(net.main_layers)


def _split(words: Sequence[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name]
