"""The base class of every experiment that runs a model."""

from __future__ import annotations

import abc
import importlib
import os
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli.blur import serial_blas
from weights.control import refuse_control

from .. import registry
from ..report import contents, folders
from ..results import netcdf
from ..running import controls as control_runs
from ..running.arguments import require_network
from ..running.common_options import JobOptions
from ..running.jobs import Job
from ..running.protocol import Model
from ..running.rows import Content
from ..running.shards import Shard
from . import finishing

if TYPE_CHECKING:
    import xarray as xr


class Study(Job):
    """A job that users make in Python. Its first argument is called ``model``."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        study = super().__new__(cls)
        study._arguments = arguments, keywords  # for `with_model`
        return study

    def with_model(self, model: Model) -> Self:
        """The same study of another model."""
        arguments, keywords = self._arguments
        others = {name: value for name, value in keywords.items() if name != "model"}
        make: Any = type(self)
        study: Self = make(model, *arguments[1:], **others)
        return study

    def controls_job(self, seeds: int) -> Job:
        """The job that sets the network against ``seeds`` controls of each kind."""
        if f"{self.name}-controls" not in registry.result_names():
            raise InputError(f"--controls does not apply to {self.name}.nc")
        net = require_network(self.model, "a control")
        refuse_control(net.model)
        population = contents.experiment_of(self.name).population
        return control_runs.job_class(self.name)(net, self.with_model, population, seeds)

    def measure(
        self,
        out: str | os.PathLike[str] | None = None,
        controls: int = 0,
        *,
        overwrite: bool = False,
        figures: bool = True,
    ) -> xr.Dataset:
        """Run the experiment, in memory or as its command does.

        Args:
            out: a folder for the result, its tables and its figures. Work that was stopped there
                resumes, and work that is done is not repeated. By default nothing is written.
            controls: the number of untrained controls to run, and of shuffled ones. With ``out``,
                they are a result of their own, such as ``blur-controls.nc``. Without it, their
                variables join the result's, each with ``controls_`` before its name.
            overwrite: whether to replace this experiment's earlier result in ``out``.
            figures: whether to draw the figures in ``out``. If not, the report draws them.

        Returns:
            The result, as ``analysis.load`` gives it.
        """
        from ..results.unit_index import indexed

        seeds = JobOptions(controls=controls).controls
        jobs = [self, self.controls_job(seeds)] if seeds else [self]
        if out is None:
            result = indexed(self.run_in_memory())
            return _with_controls(result, jobs[1].run_in_memory()) if seeds else result
        if self.name not in registry.result_names():
            raise InputError(f"a folder holds only the registry's results, and not {self.name!r}")
        folder = folders.for_writing(out, overwrite, [job.name for job in jobs])
        finishing.complete(jobs, folder, figures=figures)
        return netcdf.load(folder.file(self.name))


def _with_controls(result: xr.Dataset, controls: xr.Dataset) -> xr.Dataset:
    names = {name: f"controls_{name}" for name in controls.variables}
    return result.assign(controls.rename(names))


class Piece(NamedTuple):
    """What is kept of some items: their rows, and anything else that ``absorb`` needs."""

    content: Content
    notes: Any = None


class StreamingStudy(Study):
    """A study whose responses go to disk as they come, each piece under a checksum."""

    @abc.abstractmethod
    def compute(self, items: range) -> Piece: ...

    def absorb(self, shard: Shard, items: range, piece: Piece) -> None:
        shard.rows.append(items, piece.content)
        if shard.count == 1:  # for the result: later, every other thread would wait for this
            for library in "xarray", "h5netcdf":
                importlib.import_module(library)

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        return shard if sum(len(chunk.items) for chunk in shard.rows.chunks) == shard.done else None

    def repair(self, shard: Shard) -> None:
        damaged = shard.rows.damaged()
        with serial_blas():  # as in `advance`, or the last digits may differ
            pieces = threads.stream(self.compute, [shard.rows.chunks[n].items for n in damaged])
            for number, piece in zip(damaged, pieces, strict=True):
                shard.rows.repair(number, piece.content)
        shard.needs_repair = False
