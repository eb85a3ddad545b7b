"""What an experiment declares. The command line, the cluster and the report do the rest."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType, ModuleType
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from ..report.claims import Claim
    from ..report.figures import Plate
    from ..report.panels import Column, Panel
    from ..report.rosters import Roster
    from ..report.terms import Terms
    from ..results.opening import Results
    from ..results.provenance import Provenance
    from ..results.tables import Table
    from .jobs import Job
    from .rig import Rig

Routine = Literal["each network", "the network", "with images", "once", "across networks"]


@dataclass
class Entry:
    """An experiment's line in the registry: all that is known of it before it is imported.

    Attributes:
        folder: in ``analysis``. Its ``experiment.py`` has ``EXPERIMENT``, an ``Experiment``.
        help: one line on its command, whose ``CommandOptions`` are in the folder's ``options.py``.
            With no help, it has no command.
        command: the command's name, if not the folder's.
        result: the name of its ``.nc`` file and of its job, if not the folder's.
        exports: the name under which ``export`` writes its stimuli, from the ``ExportOptions`` in
            ``options.py``.
        viewer: whether its command only shows what a folder holds, through ``Experiment.view``.
    """

    folder: str
    help: str = ""
    command: str = ""
    result: str = ""
    exports: str = ""
    viewer: bool = False

    def __post_init__(self) -> None:
        self.command, self.result = self.command or self.folder, self.result or self.folder

    @functools.cached_property
    def controls(self) -> Entry:
        """The line for the result of its ``--controls``."""
        return _ControlsEntry(
            self.folder, command=f"{self.command} --controls", result=f"{self.result}-controls"
        )

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"analysis.{self.folder}.{name}")

    @property
    def experiment(self) -> Experiment:
        found: Experiment = self.module("experiment").EXPERIMENT
        assert found.job is None or found.job.name == self.result, f"{found.job} needs this name"
        return found


class _ControlsEntry(Entry):
    @functools.cached_property
    def experiment(self) -> Experiment:
        from ..report.controls import Controls

        return Controls(self.module("experiment").EXPERIMENT)


class Experiment:
    """One result and all that is made from it. Each method's default adds nothing.

    A method gets ``result``, the experiment's own, and ``results``, for the others in the folder.
    """

    #: Its heading in the report.
    title: str
    #: Plain words for the names of its ``columns``, in the atlas's order, and of its ``shares``.
    terms: Terms = MappingProxyType({})
    share_terms: Terms = MappingProxyType({})
    #: The class of its job. None if it is worked out from other results, by ``derive``.
    job: type[Job] | None = None
    #: The results that ``derive`` needs.
    sources: tuple[str, ...] = ()
    #: Results to derive, and to draw, as soon as this one is written.
    followed_by: tuple[str, ...] = ()
    #: Whether its figures wait for ``show`` or ``report``.
    draws_later = False
    #: Whether it takes ``--controls``, which compares its ``population``.
    has_controls = True
    #: When the run with no command includes it, with its default options. "each network" is the
    #: chosen one and the untrained control.
    routine: Routine | None = None
    #: Whether that run includes it only with ``--all``.
    needs_all = False
    #: The options that ``--all`` adds for the chosen network.
    options_for_all: Mapping[str, Any] = MappingProxyType({})
    #: Whether that run also tries it on a deep network from the hub.
    replicates = False

    def __init_subclass__(cls) -> None:
        """A misspelt method would otherwise be passed over in silence."""
        known = {*vars(Experiment), *Experiment.__annotations__}
        if unknown := [name for name in vars(cls) if name not in known and name[0] != "_"]:
            raise TypeError(f"{cls.__name__} declares {unknown[0]!r}, which an Experiment lacks")

    def jobs(self, options: Any, rig: Rig) -> Sequence[Job]:
        """The work of its command, from the ``CommandOptions``. Its own job comes first."""
        raise NotImplementedError(f"{type(self).__name__} has a command, so it needs `jobs`")

    def routine_controls(self, rig: Rig) -> Any:
        """The ``CommandOptions`` under which the run with no command gives it controls, if any."""
        return None

    def view(self, options: Any, results: Results) -> None:
        """Its command, if the registry calls that a viewer."""
        raise NotImplementedError(f"{type(self).__name__} is a viewer, so it needs `view`")

    def derive(self, results: Results) -> xr.Dataset | None:
        """Its result, if there is one to work out from the ``sources`` and it is not here yet."""
        return None

    def describe(self, provenance: Provenance) -> str:
        """What was run, in a few words for the report. Empty leaves it out."""
        return ", ".join(provenance.settings.get("layers", ()))

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        """Its CSV files by name."""
        return {}

    def files(self, result: xr.Dataset) -> Mapping[str, Callable[[], bytes]]:
        """Other files that come and go with its tables: each one's path in DIR, and its maker."""
        return {}

    def summary(self, result: xr.Dataset, results: Results) -> Iterable[str]:
        """The lines that its command prints."""
        return ()

    def findings(self, result: xr.Dataset, results: Results) -> Iterable[str]:
        """Sentences for the report's first page."""
        return ()

    def claims(self, results: Results) -> Iterable[Claim]:
        """A paper's claims, whether or not the folder holds what it takes to judge them."""
        return ()

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        """From one layer of the result: for each criterion, the units that meet it."""
        return {}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        """What ``--controls`` compares: a few numbers for each layer, from the result alone.

        Each variable has the dimension ``layer``, perhaps a factor such as ``size``, and a
        ``long_name``. By default they are the counts of ``shares`` or, if there are none, the
        median of each number that the result has for every unit.
        """
        from .population import counts, medians

        return counts(result, self.shares) or medians(result)

    def figures(self, result: xr.Dataset, results: Results) -> Iterable[Plate]:
        """Its figures, each drawn only when it is out of date."""
        return ()

    def columns(self, layer: xr.Dataset, results: Results) -> Iterable[Column]:
        """From one layer of the result: the measures by which the atlas sorts and filters."""
        return ()

    def panels(self, layer: xr.Dataset, results: Results) -> Iterable[Panel]:
        """From one layer of the result: what the atlas and ``show`` draw for each unit."""
        return ()

    def roster(self, result: xr.Dataset) -> Roster | None:
        """Things other than units that each get a page in the report, such as recorded neurons."""
        return None

    def unrecorded_files(self, results: Results) -> Iterable[tuple[str, Sequence[str]]]:
        """Other files that release 0.1 wrote for it, by exact name, each with its sources."""
        return ()
