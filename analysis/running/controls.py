"""``--controls``: an experiment on a network and then on its controls.

The result holds the network's own values too, so it never stands beside those of other settings.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alexnet_np import rescaling
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from weights.control import KINDS

from ..results.provenance import Provenance, provenance_of
from ..results.units import unit_counts
from . import control_branches
from .control_branches import MARK, Branching
from .jobs import Job
from .shards import Shard
from .statistics import rank_p

if TYPE_CHECKING:
    import xarray as xr

#: The variable with the share of a layer's recorded units that no image of dead leaves excites.
DEAD = "dead_share"


class _Run(NamedTuple):
    """The controls that one run of the experiment measures."""

    kind: str
    seeds: range
    layers: Sequence[str]


class ControlRuns(Job):
    """A study of a network (item 0), and then the same study of its controls.

    Args:
        study: the ``Study`` of the network.
        population: reduces a result to the numbers that are compared.
        seeds: the number of untrained controls, and of shuffled ones.
        layer_seeds: the number in which only the recorded layer is shuffled. It may be given by
            layer.
    """

    model: Network

    def __init__(
        self,
        study: Any,
        population: Callable[[xr.Dataset], xr.Dataset],
        seeds: int,
        layer_seeds: int | Mapping[str, int],
    ) -> None:
        self.job = study
        self.model, self.layers, self._population = study.model, study.layers, population
        design = {"controls": seeds, "layer_controls": layer_seeds, "shuffle": "rescaled"}
        self.provenance = Provenance(study.provenance.settings | design, study.provenance.about)
        self._branching = Branching(self._needed())
        self._runs = [_Run("network", range(1), study.studied_layers)]
        for kind in KINDS:
            self._runs += self._runs_of(kind)
        self.length = len(self._runs)
        self.stimuli_per_item = self.job.length * self.job.stimuli_per_item

    def _runs_of(self, kind: str) -> Iterator[_Run]:
        """As many seeds at a time as can share a run, each in the layers that still need one."""
        counts = {x: seed_count(self.provenance, kind, x) for x in self.job.studied_layers}
        for start, stop in itertools.pairwise(sorted({0, *counts.values()})):
            layers = [layer for layer, count in counts.items() if count >= stop]
            step = self._branching.seeds_at_once(kind, layers) if self.job.shares_stimuli else 1
            for first in range(start, stop, step):
                yield _Run(kind, range(first, min(first + step, stop)), layers)

    def _needed(self) -> Network:
        """The network as far as it is recorded, so that no unused weights are drawn."""
        net = self.model
        layers = net.model.layers[: 1 + max(map(net.layers.index, self.layers))]
        if len(layers) == len(net.layers):
            return net
        return Network(dataclasses.replace(net.model, layers=layers))

    def _job(self, item: int) -> Job:
        (kind, seeds, layers), study = self._runs[item], self.job
        job: Job = study
        if kind == "layer" or (item and study.shares_stimuli):
            job = study.on_copies(*self._branching.network(kind, seeds, layers))
        elif item:
            job = study.with_model(self._branching.net.control(kind, seeds.start))
        return job

    def memory_needed(self, net: Network, threads: int) -> int:
        more = control_branches.MOST_BYTES + rescaling.KEPT_BYTES
        return super().memory_needed(net, threads) + more

    def begin(self, shard: Shard) -> None:
        shard.notes["runs"] = []

    def steps(self, shard: Shard) -> Generator[float, None, None]:
        """Do the runs in turn. Each has all threads, and can stop midway."""
        try:
            for item in shard.items[shard.done :]:
                job = self._job(item)
                result = yield from _measured(job, shard.done)
                self.absorb(shard, range(item, item + 1), (job.model, result))
                shard.done += 1
                del job, result
                gc.collect()  # the controls, before the next are made
                gc.freeze()  # so that the next collection need not walk the libraries' objects
                yield shard.done
        finally:
            gc.unfreeze()

    def compute(self, items: range) -> tuple[Any, xr.Dataset]:
        job = self._job(items.start)
        return job.model, job.run_in_memory()

    def absorb(self, shard: Shard, items: range, piece: tuple[Any, xr.Dataset]) -> None:
        (net, result), (kind, seeds, _) = piece, self._runs[items.start]
        population = self._population(result)
        if not population:
            raise InputError("this experiment measures nothing that a control can be compared on")
        layers = population["layer"].values.tolist()
        if units := unit_counts([result]):
            population.coords["units"] = "layer", [units[layer] for layer in layers]
        population[DEAD] = "layer", _dead_shares(net, layers), {"long_name": "share of dead units"}
        if items.start:
            population = _by_seed(population, seeds).assign_coords(kind=kind)
        shard.notes["runs"].append(population.to_dict())
        shard.notes["about"] = provenance_of(result).about | shard.provenance.about

    def changed(self, notes: dict[str, Any], items: range) -> str:
        """How the inputs differ from ``notes``, which come from a shard or a finished result."""
        if not items:
            return ""
        return str(self.job.changed(notes.get("about", notes), range(self.job.length)))

    @classmethod
    def join(cls, first: Shard, parts: Iterable[Shard]) -> xr.Dataset:
        import xarray as xr

        runs: list[xr.Dataset] = []
        about = first.provenance.about
        for part in parts:
            runs += map(xr.Dataset.from_dict, part.notes["runs"])
            about = part.notes.get("about", about)
        network, *controls = runs
        by_kind: dict[str, list[xr.Dataset]] = {}
        for number, run in enumerate(controls):
            if "kind" not in run.coords:  # format 2: one of each of two kinds, seed by seed
                run = run.expand_dims(seed=[number // 2]).assign_coords(kind=KINDS[number % 2])
            whole = run.drop_vars("units", errors="ignore").reindex(layer=network["layer"].values)
            by_kind.setdefault(run["kind"].item(), []).append(whole)
        of_kind = [xr.concat(kind_runs, "seed") for kind_runs in by_kind.values()]
        # Where a kind or a layer has fewer seeds, it ends in NaN.
        result = xr.concat(of_kind, "kind", join="outer").assign_coords(network.coords)
        for name, value in network.items():
            result[f"network_{name}"] = value
            if name != DEAD:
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


def _dead_shares(net: Network, layers: Sequence[str]) -> list[float]:
    """The share of each layer's centre units that never rise above 0 on the dead leaves.

    It is NaN for units that are not the network's, such as view-tuned ones.
    """
    known = [layer for layer in layers if layer in net.units]
    responses = net.record(rescaling.leaves(net.input_size), known) if known else {}
    shares = {layer: float((r <= 0).all(axis=0).mean()) for layer, r in responses.items()}
    return [shares.get(layer, np.nan) for layer in layers]


def _by_seed(population: xr.Dataset, seeds: range) -> xr.Dataset:
    """Split ``layer``, along which one seed's layers follow another's, and name the originals."""
    import xarray as xr

    places = np.arange(population.sizes["layer"]).reshape(len(seeds), -1)
    names = [label.rsplit(MARK, 1)[0] for label in population["layer"].values[places[0]].tolist()]
    bare = population.drop_vars(["layer", "units"], errors="ignore")
    split = bare.isel(layer=xr.DataArray(places, dims=("seed", "layer"))).transpose("seed", ...)
    return split.assign_coords(seed=seeds, layer=names)


@functools.cache
def job_class(name: str) -> type[ControlRuns]:
    """The job class for the controls of the result ``name``. Their result is removed with it."""
    declared = {"name": f"{name}-controls", "goes_with": (name,)}
    return type(ControlRuns.__name__, (ControlRuns,), declared)


def measures_of(result: xr.Dataset) -> list[str]:
    """What a result of controls compares. Each has a ``network_`` and a ``p_`` beside it."""
    return [str(name) for name in result if f"p_{name}" in result]


def seed_count(provenance: Provenance, kind: str, layer: str) -> int:
    """How many controls of one kind a layer has."""
    count = provenance.settings.get("layer_controls" if kind == "layer" else "controls", 0)
    return int(count[layer] if isinstance(count, Mapping) else count)
