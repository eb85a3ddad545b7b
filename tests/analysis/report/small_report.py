"""One run of three networks, from made-up results, for the tests in a browser."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from analysis import registry
from analysis.blur.experiment import Blur
from analysis.boundary.experiment import Boundary
from analysis.registry import Entry
from analysis.report import contents, page
from analysis.report.experiment import Experiment
from analysis.report.figures import FigureSpec
from analysis.report.panels import Column, Maps, Panel, Pictures, PictureSet, Strip, Texts
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.results.provenance import Provenance, provenance_of
from analysis.results.units import layers_of, neuroids
from tests.analysis import made_up

UNITS = {"conv1": 4, "conv2": 256}
LAX = {31: list(range(0, 256, 8)), 155: list(range(5, 256, 20))}
BOUNDARY, PICTURED = [27, 41, 115], [5, 25, 118]
#: By unit of conv2, all different and in no simple order.
HEIGHTS = {31: np.arange(256) * 37 % 256, 155: 1000 + np.arange(256) * 101 % 256}
#: They differ only from the fifth digit, and rounding them twice would give 0.124.
FINE = 0.12346 + 1e-7 * (np.arange(256) * 77 % 256)
CLASSES = ["=1+1", 'tench, "Tinca"', "<b>größe", "-x"]
FILE = "photographs/n01440764/ILSVRC2012_val_00000293.JPEG"


def shade(unit, place):
    return 100 + unit - 10 * place


class Pictured(Experiment):
    """It has no terms, and shares the name of a column with the boundary assay."""

    title = "Pictures"

    def figures(self, result, results):
        if results.folder.path.name == "run":
            yield FigureSpec("empty", "Empty", "", ["pictured"], lambda: Figure(figsize=(1, 1)))

    def columns(self, layer, results):
        yield Column("index", -layer["unit"].values)
        yield Column("fine", np.float32(FINE[: layer.sizes["neuroid"]]))
        yield Column("unit_parity", layer["unit"].values % 2 == 1)

    def panels(self, layer, results):
        (name,), count = layers_of(layer), layer.sizes["neuroid"]

        def draw(unit):
            return {"all": np.uint8([np.full((16, 16, 3), shade(unit, n)) for n in range(10)])}

        picture_set = PictureSet(
            name, {"all": 16}, 10, draw, lambda: None, PICTURED if count > 4 else []
        )
        links = ["conv1:2" if name == "conv2" else "conv2:118"] * 10
        rows = [
            Pictures("patch", picture_set, "all"),
            Texts("file", np.full((count, 10), FILE)),
            Maps("map", np.full((count, 10, 1, 1), 2.5)),
            Texts("input", np.tile(links, (count, 1)), links=True),
        ]
        return [Panel(heading, [Strip(rows)]) for heading in ("Best", "Worst", "Circuit")]


FIGURES = {Blur: [f"blur-figure-{n}" for n in range(1, 7)], Boundary: ["boundary-index", "last"]}


def _blank_figures(source, names):
    def figures(*_):
        return [FigureSpec(x, x, "", [source], lambda: Figure(figsize=(2, 8))) for x in names]

    return figures


def _save(path, **results):
    folder = Folder(path)
    for name, result in results.items():
        with folder.saving(name, provenance_of(result)) as file:
            file.write(result.to_netcdf(engine="h5netcdf"))


def _blur():
    result = made_up.blur({"conv2": 256})
    for size, units in LAX.items():
        made_up.put(result, "conv2", units, {"size": size}, lax=True, b_max=4)
        made_up.put(result, "conv2", at={"size": size}, above_sharp=HEIGHTS[size])
    return result


def _pictured(units, weights, sha256):
    attributes = Provenance({"weights_sha256": sha256}, {"weights": weights}).attributes()
    return xr.Dataset(coords=neuroids(units), attrs=attributes)


def write(home):
    """Returns the main folder. The reports are built in the order of the run with no command."""
    run, assay = home / "run", made_up.boundary({"conv2": 256})
    made_up.put(assay, "conv2", BOUNDARY, **{"class": "boundary"})
    _save(run, pictured=_pictured(UNITS, "mine", made_up.CAFFENET), blur=_blur(), boundary=assay)
    _save(run / "untrained", pictured=_pictured(UNITS, "random", "1" * 64))
    _save(run / "resnet18", pictured=_pictured({"res2a": 3}, "=deep", "2" * 64))
    experiments = {"pictured": Pictured(), "blur": Blur(), "boundary": Boundary()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "EXPERIMENTS", tuple(map(Entry, experiments)))
        patch.setattr(contents, "experiment_of", experiments.get)
        for real, names in FIGURES.items():  # the real ones are slow, and tested elsewhere
            patch.setattr(real, "figures", _blank_figures(real.job.name, names))
        page.build(Results(Folder(run / "resnet18")))
        page.build(Results(Folder(run)), classes={"conv1": CLASSES})
    return run
