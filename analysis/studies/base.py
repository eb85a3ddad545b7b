"""The base class of every experiment that runs a model."""

from __future__ import annotations

import abc
import importlib
import inspect
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from stimuli.blur import serial_blas
from weights.control import refuse_control

from .. import registry
from ..report import contents, folders
from ..results import netcdf
from ..running import controls as control_runs
from ..running.arguments import given_fields, require_network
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

    #: Whether its layers are shown the same stimuli, so that many controls can share one run.
    shares_stimuli: ClassVar[bool] = False
    #: Whether it measures the units of each layer alone, so that the control "layer" applies.
    measures_units: ClassVar[bool] = True
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        study = super().__new__(cls)
        study._arguments = arguments, keywords  # for `with_model`
        return study

    @property
    def studied_layers(self) -> Sequence[str]:
        """The layers that the user asked about."""
        return self.layers

    def with_model(self, model: Model, **changes: Any) -> Self:
        """The same study of another model, perhaps with other values of some arguments."""
        given = self._given()
        given.arguments.update(model=model, **changes)
        make: Any = type(self)
        study: Self = make(*given.args[1:], **given.kwargs)
        return study

    def on_copies(self, model: Model, copies: Mapping[str, str]) -> Self:
        """The same study of other layers, each of which is a copy of one of the studied layers."""
        fields = given_fields(self.model, self._given().arguments.get("layers"))
        layers = {copy: fields[layer] for copy, layer in copies.items()} if fields else [*copies]
        return self.with_model(model, layers=layers)

    def _given(self) -> inspect.BoundArguments:
        arguments, keywords = self._arguments
        return inspect.signature(type(self).__init__).bind(self, *arguments, **keywords)

    def controls_job(self, seeds: int, layer_seeds: int | Mapping[str, int] | None = None) -> Job:
        """The job that sets the network against its controls. The arguments are ``measure``'s."""
        if f"{self.name}-controls" not in registry.result_names():
            raise InputError(f"--controls does not apply to {self.name}.nc")
        refuse_control(require_network(self.model, "a control").model)
        applies = self.measures_units and {"layers", "units"} & {
            *self._given().signature.parameters
        }
        if layer_seeds and not applies:
            raise InputError(
                f"--layer-controls does not apply to {self.name}.nc, which is not about the units"
                " of one layer"
            )
        if layer_seeds is None:
            layer_seeds = seeds if applies else 0
        population = contents.experiment_of(self.name).population
        return control_runs.job_class(self.name)(self, population, seeds, layer_seeds)

    def measure(
        self,
        out: str | os.PathLike[str] | None = None,
        controls: int = 0,
        *,
        layer_controls: int | None = None,
        overwrite: bool = False,
        figures: bool = True,
    ) -> xr.Dataset:
        """Run the experiment, in memory or as its command does.

        Args:
            out: a folder for the result, its tables and its figures. Work that was stopped there
                resumes, and work that is done is not repeated. By default nothing is written.
            controls: the number of controls of each kind to run. With ``out``, they are a result
                of their own, such as ``blur-controls.nc``. Without it, their variables join the
                result's, each with ``controls_`` before its name.
            layer_controls: another number for the kind in which only the recorded layer is
                shuffled.
            overwrite: whether to replace this experiment's earlier result in ``out``.
            figures: whether to draw the figures in ``out``. If not, the report draws them.

        Returns:
            The result, as ``analysis.load`` gives it.
        """
        from ..results.unit_index import indexed

        options = JobOptions(controls=controls, layer_controls=layer_controls)
        jobs: list[Job] = [self]
        if options.controls or options.layer_controls:
            jobs.append(self.controls_job(options.controls, options.layer_controls))
        if out is None:
            result = self._returned(indexed(self.run_in_memory()))
            return _with_controls(result, jobs[1].run_in_memory()) if jobs[1:] else result
        if self.name not in registry.result_names():
            raise InputError(f"a folder holds only the registry's results, and not {self.name!r}")
        folder = folders.for_writing(out, overwrite, [job.name for job in jobs])
        finishing.complete(jobs, folder, figures=figures)
        return self._returned(netcdf.load(folder.file(self.name)))

    def _returned(self, result: xr.Dataset) -> xr.Dataset:
        """The result as ``measure`` gives it."""
        return result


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
