"""A folder's results, opened for tables, figures and the report."""

from __future__ import annotations

import functools
import logging
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import alexnet_np
from alexnet_np.kernels import allocation
from stimuli import ImageError
from weights import WeightsError

from .folder import CONTROL, Folder
from .provenance import provenance_of

if TYPE_CHECKING:
    import xarray as xr

    from alexnet_np.network import Network
    from stimuli.sources import Paths

#: Where the options start in a network's ``source``.
_OPTIONS = re.compile(r"\?(?=preprocessing=|up_to=|lesion=)")
Thing = TypeVar("Thing")


def network_of(result: xr.Dataset, given: Network | str | None = None) -> Network:
    """The network that made a result: ``given``, or from where it was then. Its hash must match."""
    source = provenance_of(result).about.get("weights_source") or ""
    file, *_ = _OPTIONS.split(source)
    place = given or source
    if not place:
        raise WeightsError("these results come from weights that were never in a file")
    if not given and os.sep in file and not os.path.exists(file):
        raise WeightsError(f"the weights are no longer at {file}: pass --weights FILE")
    if isinstance(given, str) and not _OPTIONS.search(given):
        place = given + source.removeprefix(file)  # a file that has moved keeps its preprocessing
    net = alexnet_np.load(place) if isinstance(place, str) else place
    if net.model.sha256 != result.attrs["weights_sha256"]:
        raise WeightsError(f"{place} does not hold the weights that made these results")
    allocation.fit(lambda threads: net.memory_needed(None, threads))
    return net


class Results:
    """A folder's results, each read once.

    Args:
        folder: where they are.
        weights: the network, or where its file is now, if it has moved.
        images: where the images are now, if they have moved.
        stamp: whether its figures name the model in a corner.
    """

    def __init__(
        self,
        folder: Folder,
        weights: Network | str | None = None,
        images: Paths | None = None,
        stamp: bool = True,
    ) -> None:
        self.folder, self.images, self.weights, self.stamp = folder, images, weights, stamp
        #: Why something could not be made, for the user.
        self.problems: list[str] = []
        self._read: dict[str, xr.Dataset | None] = {}
        self._shared: dict[object, Any] = {}

    def __repr__(self) -> str:
        return f"<Results in {self.folder.path}: {', '.join(self.folder.held()) or 'none'}>"

    def get(self, name: str) -> xr.Dataset | None:
        """A result such as "blur" or "untrained/blur"; None if the folder does not hold it."""
        if name.startswith(f"{CONTROL}/"):
            return self.control.get(name.removeprefix(f"{CONTROL}/"))
        if self._read.get(name) is None and name in self.folder.held():
            self.read(name)
        return self._read.get(name)

    def read(self, name: str) -> None:
        """Read a result afresh, whether or not it is on record."""
        self._read[name] = self.folder.open(name)

    def __getitem__(self, name: str) -> xr.Dataset:
        """A result that the folder must hold."""
        result = self.get(name)
        if result is None:
            raise FileNotFoundError(f"{self.folder.file(name)} is missing")
        return result

    def key(self, names: Collection[str]) -> str:
        """A key that changes whenever a file made from these results would change."""
        return " ".join([alexnet_np.__version__, *(provenance_of(self[n]).key for n in names)])

    @functools.cached_property
    def control(self) -> Results:
        """The untrained control's results, which may be none."""
        return Results(self.folder.control, stamp=self.stamp)

    def control_names(self) -> list[str]:
        """The control's results, as sources of this folder's files."""
        return [f"{CONTROL}/{name}" for name in self.control.folder.held()]

    def shared(self, make: Callable[[Results], Thing]) -> Thing:
        """The value of ``make(self)``, which is worked out only once."""
        if make not in self._shared:
            self._shared[make] = make(self)
        thing: Thing = self._shared[make]
        return thing

    def network(self, result: xr.Dataset) -> Network:
        """The network that made a result, loaded only once."""
        self.weights = network_of(result, self.weights)
        return self.weights

    def attempt(self, task: Callable[[], object]) -> bool:
        """Run what needs the images or the weights again, and note it if they are out of reach."""
        try:
            task()
        except (ImageError, WeightsError) as error:
            self.leave_out(str(error))
            return False
        return True

    def leave_out(self, why: str) -> None:
        if why not in self.problems:
            logging.getLogger("alexnet_np").warning("Something was left out: %s", why)
            self.problems.append(why)


class ResultsInMemory(Results):
    """Results that lie in no folder, by name."""

    def __init__(self, results: Mapping[str, xr.Dataset]) -> None:
        super().__init__(Folder(os.devnull, checked=False))  # which holds nothing
        self._read.update(results)
