"""The ``circuit`` command, and the circuits of the boundary assay in the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from alexnet_np.kernels.errors import InputError

from ..report.experiment import Experiment
from ..report.figures import FigureSpec, file_stem, save
from ..report.panels import Panel
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.tables import write_table
from ..results.units import in_layer, layers_of, units_in
from ..scan.patches import Illustrator
from . import measures, panels, probes
from .options import SOURCES, CommandOptions

if TYPE_CHECKING:
    import xarray as xr


def _draw(results: Results, layer: str, unit: int, stimuli: str) -> None:
    from . import figures

    source = SOURCES[stimuli]
    result, net = results[source], results.network(results[source])
    if net.model.readout:
        raise InputError("circuits are drawn for a network's units, and these results are a twin's")
    if stimuli == "photos":
        probe = probes.photo_probe(result, results.shared(Illustrator.of).images, layer, [unit])
    elif stimuli == "shapes":
        probe = probes.shape_probe(result, layer, [unit])
    else:
        probe = probes.boundary_probe(result, layer, [unit])
    measured = measures.with_provenance(measures.measure(net, probe), net, Provenance.of(net))
    circuit, stem = measured.isel(neuroid=0), file_stem("circuit", layer, unit, stimuli)
    with results.folder.writing(f"figures/{stem}.csv", [source]) as file:
        write_table(file, circuit, measures.table)
    png = save(FigureSpec(stem, "", "", [source], lambda: figures.circuit(circuit)), results)
    print(png, png.with_suffix(".csv"), sep="\n")


class Circuits(Experiment):
    title = "Blur-contrast boundaries"
    sources = ("boundary",)

    def view(self, options: CommandOptions, results: Results) -> None:
        wanted = {s: name for s, name in SOURCES.items() if options.stimuli in (None, s)}
        held = {
            s: stored for s, name in wanted.items() if (stored := results.get(name)) is not None
        }
        if not held:
            names = " or ".join(f"{name}.nc" for name in wanted.values())
            raise InputError(f"{results.folder.path} holds no {names}")
        for layer, units in units_in(held.values(), options.units).items():
            stimuli = next(s for s, result in held.items() if layer in layers_of(result))
            for unit in units:
                _draw(results, layer, unit, stimuli)

    def derive(self, results: Results) -> xr.Dataset | None:
        assay, stored = results["boundary"], results.get("circuits")
        made_from = None if stored is None else provenance_of(stored).settings["boundary"]
        if made_from == provenance_of(assay).key:
            return None
        return measures.of_boundary_assay(results.network(assay), assay)

    def figures(self, result: xr.Dataset, results: Results) -> Iterator[FigureSpec]:
        from . import figures

        if (assay := results.get("boundary")) is not None:
            layer = layers_of(result)[0]
            unit = int(in_layer(assay, layer)["index"].values.argmax())
            yield FigureSpec(
                "boundary-circuit",
                f"The circuit of {layer}:{unit}, which has its layer's highest index",
                "What each channel below adds to the response, and where. Red excites and blue"
                " suppresses. The parts and the bias sum to the response.",
                ["circuits"],
                lambda: figures.circuit(in_layer(result, layer).isel(neuroid=unit)),
                beside_control=False,
            )

    def panels(self, layer: xr.Dataset, results: Results) -> Iterator[Panel]:
        yield panels.panel(layer)


EXPERIMENT = Circuits()
