"""What an experiment declares. The command line, the cluster and the report do the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from .population import counts, medians

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from ..results.opening import Results
    from ..results.provenance import Provenance
    from ..results.tables import Table
    from ..running.context import Context
    from ..running.jobs import Job
    from .claims import Claim
    from .figures import FigureSpec
    from .item_lists import ItemList
    from .panels import Column, Panel
    from .terms import Terms


class Experiment:
    """One result and all that is made from it. Each method's default adds nothing.

    In the methods, ``result`` is this experiment's result, and ``results`` gives all the others.
    """

    #: The experiment's heading in the report.
    title: str
    #: Plain words for the names of its ``columns``, in the atlas's order, and of its ``shares``.
    terms: Terms = MappingProxyType({})
    share_terms: Terms = MappingProxyType({})
    #: The class of its job. None if it is worked out from other results, by ``derive``.
    job: type[Job] | None = None
    #: The results that ``derive`` needs.
    sources: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        """A misspelt method would otherwise be passed over in silence."""
        known = {*vars(Experiment), *Experiment.__annotations__}
        if unknown := [name for name in vars(cls) if name not in known and name[0] != "_"]:
            raise TypeError(f"{cls.__name__} declares {unknown[0]!r}, which an Experiment lacks")

    def jobs(self, options: Any, context: Context) -> Sequence[Job]:
        """The jobs of the command, from its ``CommandOptions``. This experiment's job is first.

        By default that is one ``job`` on the network, with the options as its keywords.
        """
        make: Any = self.job
        return [make(context.network, **vars(options))]

    def view(self, options: Any, results: Results) -> None:
        """Run the experiment's command, if the registry lists it as a viewer."""
        raise NotImplementedError(f"{type(self).__name__} is a viewer, so it needs `view`")

    def derive(self, results: Results) -> xr.Dataset | None:
        """Work out the result from ``sources``. None if it cannot be, or is already here."""
        return None

    def describe(self, provenance: Provenance) -> str:
        """What was run, in a few words for the report. Empty leaves it out."""
        return ", ".join(provenance.settings.get("layers", ()))

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        """The result's CSV tables, by file name."""
        return {}

    def files(self, result: xr.Dataset, results: Results) -> Mapping[str, Callable[[], bytes]]:
        """Other files that come and go with the tables: by path in DIR, what makes their bytes."""
        return {}

    def summary(self, result: xr.Dataset, results: Results) -> Iterable[str]:
        """The lines that the experiment's command prints."""
        return ()

    def findings(self, result: xr.Dataset, results: Results) -> Iterable[str]:
        """Sentences for the report's first page."""
        return ()

    def claims(self, results: Results) -> Iterable[Claim]:
        """A paper's claims, whether or not the folder holds what it takes to judge them."""
        return ()

    def shares(self, layer: xr.Dataset) -> Mapping[str, np.ndarray]:
        """For each criterion, the units that meet it in one layer of the result."""
        return {}

    def population(self, result: xr.Dataset) -> xr.Dataset:
        """What ``--controls`` compares: a few numbers for each layer, from the result alone.

        Each variable has the dimension ``layer``, perhaps a factor such as ``size``, and a
        ``long_name``. By default they are the counts of ``shares`` or, if there are none, the
        median of each number that the result has for every unit.
        """
        return counts(result, self.shares) or medians(result)

    def figures(self, result: xr.Dataset, results: Results) -> Iterable[FigureSpec]:
        """The result's figures. Each is drawn only when it is out of date.

        One with the name of an earlier experiment's figure takes its place, if it can be drawn.
        """
        return ()

    def columns(self, layer: xr.Dataset, results: Results) -> Iterable[Column]:
        """The measures by which the atlas sorts and filters the units of one layer."""
        return ()

    def panels(self, layer: xr.Dataset, results: Results) -> Iterable[Panel]:
        """The panels that the atlas and ``show`` draw for each unit of one layer."""
        return ()

    def item_list(self, result: xr.Dataset) -> ItemList | None:
        """Things other than units that each get a page in the report, such as recorded neurons."""
        return None
