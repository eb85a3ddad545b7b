"""``--controls``: an experiment on a network and then on its controls, one network at a time.

The result holds the network's own values too, so it never stands beside those of other settings.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from weights.control import KINDS

from ..results.provenance import Provenance, provenance_of
from ..results.units import unit_counts
from .experiment import Experiment
from .jobs import Job
from .options import Options
from .rig import Rig
from .shards import Shard
from .statistics import rank_p

if TYPE_CHECKING:
    import xarray as xr


class ControlRuns(Job):
    """Item 0 is the network itself. Then come the seeds, each with a control of either kind.

    Args:
        options: the experiment's own.
        rig: with the network.
        seeds: how many controls of each kind.
    """

    experiment: ClassVar[Experiment]

    def __init__(self, options: Options, rig: Rig, seeds: int) -> None:
        self.options, self.rig = options, rig
        self.job = self.experiment.jobs(options, rig)[0]
        own = self.job.provenance
        self.provenance = Provenance(own.settings | {"controls": seeds}, own.about)
        self.layers, self.length = self.job.layers, 1 + len(KINDS) * seeds
        self.stimuli_per_item = self.job.length * self.job.stimuli_per_item

    @functools.cached_property
    def _needed(self) -> Network:
        """The network as far as it is recorded, so that no unused weights are drawn."""
        net = self.rig.network
        layers = net.model.layers[: 1 + max(map(net.layers.index, self.layers))]
        if len(layers) == len(net.layers):
            return net
        return Network(dataclasses.replace(net.model, layers=layers))

    def _job(self, item: int) -> Job:
        if not item:
            return self.job
        seed, kind = divmod(item - 1, len(KINDS))
        control = self._needed.control(KINDS[kind], seed)
        return self.experiment.jobs(self.options, self.rig.holding(control))[0]

    def begin(self, shard: Shard) -> None:
        shard.notes["runs"] = []

    def steps(self, shard: Shard) -> Generator[float, None, None]:
        """Each run has all the threads, and can be stopped within."""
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
        return self._job(items.start).measure()

    def absorb(self, shard: Shard, items: range, piece: xr.Dataset) -> None:
        population = self.experiment.population(piece)
        if not population:
            raise InputError("this experiment measures nothing that a control can be compared on")
        if units := unit_counts([piece]):
            population.coords["units"] = "layer", [units[x] for x in population["layer"].values]
        shard.notes["runs"].append(population.to_dict())
        shard.notes["about"] = provenance_of(piece).about | self.provenance.about

    def changed(self, notes: dict[str, Any], items: range) -> str:
        """``notes`` are a shard's, or what a finished result says about itself."""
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
        own, *controls = runs
        of_kind = [xr.concat(controls[k :: len(KINDS)], "seed") for k in range(len(KINDS))]
        result = xr.concat(of_kind, "kind")
        result = result.assign_coords(kind=list(KINDS), seed=range(result.sizes["seed"]))
        for name, value in own.items():
            result[f"network_{name}"] = value
            result[f"p_{name}"] = xr.apply_ufunc(
                rank_p, value, result[name], input_core_dims=[[], ["seed"]], keep_attrs=False
            )
        return result.assign_attrs(Provenance(first.provenance.settings, about).attributes())


def _measured(job: Job, done: int) -> Generator[float, None, xr.Dataset]:
    """As ``job.measure()``, yielding ``done`` and the share of this job that is."""
    shard = job.in_memory()
    with contextlib.closing(job.steps(shard)) as steps:
        for items in steps:
            yield done + items / job.length
    return job.join(shard, [shard])


@functools.cache
def job_class(experiment: Experiment) -> type[ControlRuns]:
    """The job of an experiment's controls, whose result goes when the experiment's own does."""
    assert experiment.job is not None
    name = experiment.job.name
    declared = {"experiment": experiment, "name": f"{name}-controls", "goes_with": (name,)}
    return type(ControlRuns.__name__, (ControlRuns,), declared)


def measures_of(result: xr.Dataset) -> list[str]:
    """What a result of controls compares. Each has a ``network_`` and a ``p_`` beside it."""
    return [str(name) for name, values in result.items() if "seed" in values.dims]
