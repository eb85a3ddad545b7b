"""A user's own measures in the atlas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..report.added_measures import stored_columns
from ..report.experiment import Experiment
from ..report.panels import Column
from ..results.opening import Results
from ..results.provenance import Provenance

if TYPE_CHECKING:
    import xarray as xr


class OwnMeasures(Experiment):
    title = "Your own measures"

    def describe(self, provenance: Provenance) -> str:
        return ", ".join(provenance.settings["columns"])

    def columns(self, layer: xr.Dataset, results: Results) -> Iterator[Column]:
        for name, values in stored_columns(layer).items():
            if len(values):
                yield Column(name, values.to_numpy(), units=values.index.get_level_values("unit"))


EXPERIMENT = OwnMeasures()
