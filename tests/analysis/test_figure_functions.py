"""Every experiment's figures, as a notebook calls them on real results."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import analysis
import stimuli
from analysis.circuits.measures import of_boundary_assay
from analysis.cli import main
from analysis.comparison.fits import side_by_side
from analysis.report import spreads
from analysis.scan.patches import ScannedImages
from analysis.scan.search import Scan
from analysis.sharpness.measures import measure as measure_sharpness
from tests.analysis.made_up import as_loaded, drawn
from tests.analysis.neurons.simulated import Pixels, long_table, some_shapes, spikes
from tests.analysis.proofs import faults
from tests.support import save_images

#: Each function's arguments. A word is the name of a result.
CALLS = {
    "blur.stimulus_figure": [],
    "blur.example_units": ["blur", [3, 1]],
    "blur.b_max_histograms": ["blur"],
    "blur.criteria_by_layer": ["blur"],
    "blur.peak_amplitudes": ["blur"],
    "boundary.stimulus_examples": ["boundary"],
    "boundary.ranked_indices": ["boundary"],
    "boundary.class_shares": ["boundary"],
    "circuits.circuit": ["one circuit"],
    "colour.colour_recovery": ["blur", "colour"],
    "comparison.side_by_side": ["compare"],
    "curvature.elements": ["curvature"],
    "curvature.population": ["curvature"],
    "fields.example_maps": ["fields"],
    "fields.sizes_by_layer": ["fields"],
    "gratings.beside_v1": ["gratings"],
    "gratings.preferences": ["gratings"],
    "gratings.mean_curves": ["gratings"],
    "lesion.effects": ["lesion"],
    "lesion.most_affected": ["lesion"],
    "memo.displays": ["hmax"],
    "memo.unit_responses": ["hmax"],
    "memo.correlation_plots": ["hmax"],
    "memo.distribution": ["hmax"],
    "memo.controls": ["hmax"],
    "modulation.shares_by_layer": ["modulation"],
    "modulation.units_by_layer": ["modulation", 31],
    "neurons.layers": ["neurons"],
    "neurons.neurons": ["neurons"],
    "neurons.field_map": ["fit to maps"],
    "comparison.fits": ["fits"],
    "neurons.blur_tuning": ["neurons"],
    "paperclips.stimulus_examples": ["paperclips"],
    "paperclips.invariance": ["paperclips"],
    "recording.contact_sheet": ["responses"],
    "report.against_controls": ["controls"],
    "robustness.units_kept": ["robustness"],
    "scan.example_patches": ["scan", [3]],
    "scan.tuning_and_patches": ["blur", "scan", [3, 1]],
    "scan.shapes_against_images": ["blur", "scan"],
    "sharpness.photo_agreement": ["sharpness", "boundary"],
    "shortlist.accuracy": ["shortlist"],
    "shortlist.first_stimuli": ["shortlist"],
    "synthesis.gallery": ["synthesis", "conv2"],
}
#: Those that show stimuli, neurons or several networks, and so have no stamp.
UNSTAMPED = {
    "blur.stimulus_figure", "boundary.stimulus_examples", "comparison.side_by_side",
    "comparison.fits", "curvature.elements", "neurons.blur_tuning", "paperclips.stimulus_examples",
}  # fmt: skip


def _from_commands(weights, images, out):
    """The results that only a folder holds."""
    common = "--weights", weights, "--layers", "conv2", "--out", out, "--no-figures"
    for words in (
        ("blur", "--size", 31, "--controls", 1, *common),
        ("record", images, *common),
        ("compare", out, "--out", out, "--no-figures"),
    ):
        assert main(list(map(str, words))) == 0
    names = {"controls": "blur-controls.nc", "compare": "compare.nc"}
    found = {name: analysis.load(out / file) for name, file in names.items()}
    return found | {"responses": out / "responses.nc"}


@pytest.fixture(scope="module")
def results(small, small_file, trained, tmp_path_factory):
    """As measured, and as loaded from their files."""
    home = save_images(tmp_path_factory.mktemp("images"), ["$a_$.png", "b.png", "c.png"])
    images, textures = stimuli.open_images([str(home)]), {"directions": 4, "textures": 8}
    jobs = [
        analysis.blur.BlurStudy(small, ["conv2"], [31]),
        analysis.colour.ColourStudy(small, ["conv2"], [31], [("red", "mean")]),
        analysis.boundary.BoundaryAssay(small, {"conv2": 51}, **textures),
        analysis.curvature.CurvatureStudy(small, "conv2"),
        analysis.fields.FieldMapping(small, "conv1", lengths=[0.75], widths=[0.2], orientations=4),
        analysis.gratings.GratingStudy(small, "conv1"),
        analysis.lesion.LesionStudy(small, images, {"conv2": [2]}, random=2),
        analysis.memo.MemoExperiment(sets=1),
        analysis.modulation.ModulationStudy(small, "conv2", [31]),
        analysis.paperclips.PaperclipStudy(small, "conv2", afferents=[12], seeds=[7]),
        analysis.robustness.RobustnessStudy(small, ["conv2"]),
        analysis.shortlist.Shortlist(trained, {"conv2": 51}, count=8, **textures),
        analysis.synthesis.Synthesis(small, "conv2:0-8", steps=1),
        Scan(small, images, ["conv2", "fc6"]),
    ]
    measured = {job.name: job.measure() for job in jobs}
    measured["sharpness"] = measure_sharpness(measured["scan"], ScannedImages(measured["scan"]))
    shapes = some_shapes(12, [0, 0.5, 1, 2, 4])
    drive = analysis.record(Pixels(), shapes, "linear")["linear"].values[:, [7, 14, 21]].T.clip(0)
    trials = long_table(spikes(1 + 20 * drive / drive.max(), 3), shapes.labels)
    measured["neurons"] = analysis.neurons.compare(Pixels(), trials)
    rng = np.random.default_rng(0)
    rates, noise = rng.random((3, 20)), rng.integers(256, size=(20, 9, 9), dtype=np.uint8)
    fit = measured["fit to maps"] = analysis.neurons.compare(
        small, rates, noise, "conv3", recorded_axes="NS"
    )
    circuits = of_boundary_assay(small, measured["boundary"])
    loaded = {name: as_loaded(result) for name, result in measured.items()}
    fits = side_by_side({"$a_$": fit, "b": fit.assign(ridge_r=fit["ridge_r"] / 2)})
    measured["fits"] = loaded["fits"] = fits
    measured["one circuit"] = circuits.isel(neuroid=3)
    loaded["one circuit"] = as_loaded(circuits).sel(layer="conv2", unit=3)
    filed = _from_commands(small_file, home, tmp_path_factory.mktemp("results"))
    return measured | filed, loaded | filed


def function_of(name):
    folder, function = name.split(".")
    return getattr(spreads if folder == "report" else getattr(analysis, folder).figures, function)


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_a_figure_is_fit_to_print_and_the_same_from_a_file_and_without_its_stamp(results, name):
    draw, has_stamp = function_of(name), name not in UNSTAMPED
    measured, loaded = (
        [held.get(word, word) if isinstance(word, str) else word for word in CALLS[name]]
        for held in results
    )
    figure, bare = draw(*measured), draw(*loaded, **({"stamp": False} if has_stamp else {}))
    assert isinstance(figure, Figure) and inspect.getdoc(draw)
    assert drawn(figure) == drawn(bare)
    assert bool(figure.get_supxlabel()) == has_stamp and not bare.get_supxlabel()
    assert faults(figure) == []


def test_no_figure_function_is_left_out():
    found = set()
    for path in Path(analysis.__file__).parent.glob("*/figures.py"):
        if (folder := path.parent.name) != "report":
            module = getattr(analysis, folder).figures
            for name, function in inspect.getmembers(module, inspect.isfunction):
                makes_one = function.__annotations__.get("return") == "Figure"
                if makes_one and function.__module__ == module.__name__:
                    found.add(f"{folder}.{name}")
    assert found == CALLS.keys() - {"report.against_controls"}
