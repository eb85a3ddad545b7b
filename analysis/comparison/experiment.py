"""The ``compare`` command, its table and its figure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ..report import contents
from ..report.experiment import Experiment
from ..report.figures import FigureSpec, update
from ..results.errors import refusal
from ..results.folder import CONTROL, Folder
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.tables import Table
from . import fits
from .gathering import gather, table
from .options import CommandOptions

if TYPE_CHECKING:
    import xarray as xr

_NAME = "compare"
_GATHERED = "blur", "blur-controls", "boundary", "boundary-controls", "neurons"


def _sources(options: CommandOptions, results: Results, has_fits: bool) -> list[str]:
    """What it shows of its own folder, so that it goes when one of those is replaced."""
    paths, folder = {Folder(path).path for path in options.folders}, results.folder
    return [
        f"{prefix}{name}"
        for prefix, home in (("", folder), (f"{CONTROL}/", folder.control))
        for name in _GATHERED
        if home.path in paths and name in home.held() and (has_fits or name != "neurons")
    ]


class Comparison(Experiment):
    title = "Networks side by side"

    def view(self, options: CommandOptions, results: Results) -> None:
        """A comparison gives way to a newer one that has all of its networks."""
        folder, result = results.folder, gather(options.folders)
        wanted = provenance_of(result)
        earlier = None if options.overwrite else folder.provenance(_NAME)
        if earlier and not set(earlier.settings["networks"]) <= set(wanted.settings["networks"]):
            raise refusal(f"{folder.file(_NAME)} compares other networks")
        tables = [folder.path / name for name in self.tables(wanted)]
        for path in tables:
            if folder.is_foreign(path.name) and not options.overwrite:
                raise refusal(f"{path} is in the way, and is not our table")
        if not (earlier and result.identical(results[_NAME])):
            replacing = Folder(folder.path, overwrite=True)
            with replacing.saving(
                _NAME, wanted, _sources(options, results, "fit" in result.dims)
            ) as file:
                file.write(result.to_netcdf(engine="h5netcdf"))
            results.read(_NAME)
        contents.write_tables(_NAME, results)
        print(f"Compared {self.describe(wanted)}: {' and '.join(map(str, tables))}")
        for line in self.findings(result, results):
            print(line)
        if not options.no_figures:
            for spec in update(self.figures(result, results), results):
                print(f"{spec.title}: {folder.path / spec.files[-1]}")

    def describe(self, provenance: Provenance) -> str:
        count = len(provenance.settings["networks"])
        return f"{count} networks" if count > 1 else "1 network"

    def tables(self, provenance: Provenance) -> Mapping[str, Table]:
        settings = provenance.settings
        tables: dict[str, Table] = {f"{_NAME}.csv": table} if settings.get("rows", True) else {}
        return tables | ({f"{_NAME}-fits.csv": fits.pair_table} if "fits" in settings else {})

    def findings(self, result: xr.Dataset, results: Results) -> Iterator[str]:
        yield from provenance_of(result).about["notes"]
        if "fit" in result.dims:
            yield from fits.lines(result)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if "fit" in result.dims:
            yield FigureSpec(
                f"{_NAME}-fits",
                "Fits to the same neurons",
                "A: a grey line is one neuron, and the black points are medians. B: each neuron's"
                " gain over the first model, with the mean and its 95% bootstrap interval.",
                [_NAME],
                lambda: figures.fits(result),
                shows_weights=False,
            )
        if "row" not in result.dims:
            return
        size = figures.shown_size(result)
        shapes = "" if math.isnan(size) else f" Shapes are of size {size:g}."
        yield FigureSpec(
            _NAME,
            "Blur selectivity across networks",
            f"Depth is 1 at a network's last convolution.{shapes} An open point was not shown to"
            " beat every kind of control, or has none. A range may pass the top of its panel."
            " Networks are drawn slightly apart along x.",
            [_NAME],
            lambda: figures.side_by_side(result),
            shows_weights=False,
        )


EXPERIMENT = Comparison()
