"""Every experiment's figures, as a notebook calls them on real results."""

import inspect

import pytest
from matplotlib.figure import Figure

import analysis
import stimuli
from analysis.circuits.measures import of_boundary_assay
from analysis.scan.patches import ScannedImages
from analysis.scan.search import Scan
from analysis.sharpness.measures import measure as measure_sharpness
from tests.analysis.made_up import as_loaded, drawn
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
    "memo.displays": ["hmax"],
    "memo.unit_responses": ["hmax"],
    "memo.correlation_plots": ["hmax"],
    "memo.distribution": ["hmax"],
    "memo.controls": ["hmax"],
    "scan.example_patches": ["scan", [3]],
    "scan.shapes_against_images": ["blur", "scan"],
    "sharpness.photo_agreement": ["sharpness", "boundary"],
}


@pytest.fixture(scope="module")
def results(small, tmp_path_factory):
    """As measured, and as loaded from their files."""
    images = stimuli.open_images([str(save_images(tmp_path_factory.mktemp("images"), 3))])
    jobs = [
        analysis.blur.BlurStudy(small, ["conv2"], [31]),
        analysis.colour.ColourStudy(small, ["conv2"], [31], [("red", "mean")]),
        analysis.boundary.BoundaryAssay(small, {"conv2": 51}, directions=4, textures=8),
        analysis.memo.MemoExperiment(sets=1),
        Scan(small, images, ["conv2", "fc6"]),
    ]
    measured = {job.name: job.measure() for job in jobs}
    measured["sharpness"] = measure_sharpness(measured["scan"], ScannedImages(measured["scan"]))
    circuits = of_boundary_assay(small, measured["boundary"])
    loaded = {name: as_loaded(result) for name, result in measured.items()}
    measured["one circuit"] = circuits.isel(neuroid=3)
    loaded["one circuit"] = as_loaded(circuits).sel(layer="conv2", unit=3)
    return measured, loaded


@pytest.mark.parametrize("name", CALLS)
def test_a_figure_is_the_same_from_a_file_as_from_measure(results, name):
    folder, function = name.split(".")
    draw = getattr(getattr(analysis, folder).figures, function)
    figures = [
        draw(*(held[word] if isinstance(word, str) else word for word in CALLS[name]))
        for held in results
    ]
    assert all(isinstance(figure, Figure) for figure in figures) and inspect.getdoc(draw)
    assert drawn(figures[0]) == drawn(figures[1])


def test_no_figure_function_of_these_experiments_is_left_out():
    for folder in {name.split(".")[0] for name in CALLS}:
        module = getattr(analysis, folder).figures
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and name[0] != "_":
                assert f"{folder}.{name}" in CALLS
