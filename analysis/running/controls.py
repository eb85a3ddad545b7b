"""``--controls``: an experiment on a network and then on its controls, one network at a time.

The result holds the network's own values too, so it never stands beside those of other settings.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from weights.control import KINDS

from ..results.provenance import Provenance, provenance_of
from ..results.units import unit_counts
from .jobs import Job
from .shards import Shard
from .statistics import rank_p

if TYPE_CHECKING:
    import xarray as xr


class ControlRuns(Job):
    """A job on a network (item 0) and then its controls: one of either kind for each seed.

    Args:
        net: the network.
        job_for: makes the experiment's job on the network, or on a control.
        population: reduces a result to the numbers that are compared.
        seeds: how many controls of each kind.
    """

    model: Network

    def __init__(
        self,
        net: Network,
        job_for: Callable[[Network], Job],
        population: Callable[[xr.Dataset], xr.Dataset],
        seeds: int,
    ) -> None:
        self.model, self._job_for, self._population = net, job_for, population
        self.job = job_for(net)
        settings, about = self.job.provenance.settings, self.job.provenance.about
        self.provenance = Provenance(settings | {"controls": seeds}, about)
        self.layers, self.length = self.job.layers, 1 + len(KINDS) * seeds
        self.stimuli_per_item = self.job.length * self.job.stimuli_per_item

    @functools.cached_property
    def _needed(self) -> Network:
        """The network as far as it is recorded, so that no unused weights are drawn."""
        net = self.model
        layers = net.model.layers[: 1 + max(map(net.layers.index, self.layers))]
        if len(layers) == len(net.layers):
            return net
        return Network(dataclasses.replace(net.model, layers=layers))

    def _job(self, item: int) -> Job:
        if not item:
            return self.job
        seed, kind = divmod(item - 1, len(KINDS))
        return self._job_for(self._needed.control(KINDS[kind], seed))

    def begin(self, shard: Shard) -> None:
        shard.notes["runs"] = []

    def steps(self, shard: Shard) -> Generator[float, None, None]:
        """Run the network and its controls in turn. Each has all threads, and can stop midway."""
        try:
            for item in shard.items[shard.done :]:
                result = yield from _measured(self._job(item), shard.done)
                self.absorb(shard, range(item, item + 1), result)
                shard.done += 1
                del result
                gc.collect()  # the control, before the next is made
                gc.freeze()  # so that the next collection need not walk the libraries' objects
                yield shard.done
        finally:
            gc.unfreeze()

    def compute(self, items: range) -> xr.Dataset:
        return self._job(items.start).run_in_memory()

    def absorb(self, shard: Shard, items: range, piece: xr.Dataset) -> None:
        population = self._population(piece)
        if not population:
            raise InputError("this experiment measures nothing that a control can be compared on")
        if units := unit_counts([piece]):
            population.coords["units"] = "layer", [units[x] for x in population["layer"].values]
        shard.notes["runs"].append(population.to_dict())
        shard.notes["about"] = provenance_of(piece).about | shard.provenance.about

    def changed(self, notes: dict[str, Any], items: range) -> str:
        """How the inputs differ from ``notes``, which come from a shard or a finished result."""
        if not items:
            return ""
        return self.job.changed(notes.get("about", notes), range(self.job.length))

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        import xarray as xr

        runs: list[xr.Dataset] = []
        about = first.provenance.about
        for part in parts:
            runs += map(xr.Dataset.from_dict, part.notes["runs"])
            about = part.notes.get("about", about)
        network, *controls = runs
        of_kind = [xr.concat(controls[k :: len(KINDS)], "seed") for k in range(len(KINDS))]
        result = xr.concat(of_kind, "kind")
        result = result.assign_coords(kind=list(KINDS), seed=range(result.sizes["seed"]))
        for name, value in network.items():
            result[f"network_{name}"] = value
            result[f"p_{name}"] = xr.apply_ufunc(
                rank_p, value, result[name], input_core_dims=[[], ["seed"]], keep_attrs=False
            )
        return result.assign_attrs(first.provenance.describing(about).attributes())


def _measured(job: Job, done: int) -> Generator[float, None, xr.Dataset]:
    """Run a job in memory and return its result. Yields ``done`` plus its finished share."""
    job.begin(shard := job.new_shard())
    with contextlib.closing(job.steps(shard)) as steps:
        for items in steps:
            yield done + items / job.length
    return job.join(shard, [shard])


@functools.cache
def job_class(name: str) -> type[ControlRuns]:
    """The job class for the controls of the result ``name``. Their result is removed with it."""
    declared = {"name": f"{name}-controls", "goes_with": (name,)}
    return type(ControlRuns.__name__, (ControlRuns,), declared)


def measures_of(result: xr.Dataset) -> list[str]:
    """What a result of controls compares. Each has a ``network_`` and a ``p_`` beside it."""
    return [str(name) for name, values in result.items() if "seed" in values.dims]
