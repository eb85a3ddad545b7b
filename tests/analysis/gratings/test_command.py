import numpy as np
import pytest
import xarray as xr
from PIL import Image

from analysis.gratings import GratingStudy, figures
from analysis.gratings.experiment import EXPERIMENT
from analysis.gratings.options import CommandOptions
from analysis.results.units import in_layer
from analysis.running.common_options import JobOptions
from analysis.running.context import Context
from tests.analysis.fields.cells import one_layer
from tests.analysis.made_up import as_loaded, drawn, lines, points
from tests.support import Showing, table

V1 = {
    "circular_variance": 0.61, "orientation_bandwidth": 23, "f1_f0": 0.58,
    "frequency_bandwidth_octaves": np.log2(100 / 46), "suppression": 0.33,
}  # fmt: skip


@pytest.fixture(scope="module")
def result(small):
    return GratingStudy(small, ["conv1", "conv2"]).measure()


@pytest.mark.slow
def test_the_command_reaches_the_table_the_sheet_and_the_atlas(
    cli, small_file, result, page, tmp_path
):
    command = "gratings", "--weights", small_file, "--layers", "conv2", "conv1", "--no-figures"
    said = [line.split() for line in cli(*command).splitlines()]
    at = in_layer(result, "conv2")
    assert ["macaque", "V1", "0.61", "23", "0.58", "1.12", "0.33", "40%"] in said
    median = float(at["circular_variance"][:6].median())
    assert ["conv2,", "first", "half", f"{median:.2f}"] in [words[:4] for words in said]
    row = table("results/gratings-units.csv")[-1]
    assert (row["layer"], row["unit"]) == ("conv2", "11")
    for name in "orientation_deg", "frequency_cpp", *V1:
        np.testing.assert_equal(np.float32(row[name]), at[name].values[11])
    cli("show", "results", "conv2:11")
    cli("report", "results")
    page.goto((tmp_path / "results" / "index.html").as_uri() + "#conv2:11")
    page.wait_for_selector(f"h4 >> text=F1/F0 {float(at['f1_f0'][11]):.2f}")
    assert "0.33 in macaque V1 (Cavanaugh" in page.content()


def test_the_model_is_chosen_as_for_a_recording(cli):
    for layers in None, ["all"], ["C1", "S1"]:
        options = CommandOptions(model="hmax", s1="standard", layers=layers)
        (job,) = EXPERIMENT.jobs(options, Context(None, JobOptions()))
        assert EXPERIMENT.describe(job.provenance) == "s1, c1 (HMAX, standard S1)"
        assert Showing.of(job.blocks[0]).model.s1 == "standard"
    assert "--weights does not" in cli("gratings", "--model", "hmax", "--weights", "x", status=1)
    assert "add --model hmax" in cli("gratings", "--s1", "standard", status=1)


def test_the_gratings_are_exported(cli):
    one = "--frequencies", 0.25, "--orientations", 0, "--diameters", 5, "--phases", 90
    cli("export", "gratings", "out", *one, "--contrasts", 0.5, 1, "--field", 7, "--frame", 7)
    faint, _ = table("out/stimuli.csv")
    assert (faint["frequency_cpp"], faint["contrast"]) == ("0.25", "0.5")
    column = np.asarray(Image.open(f"out/{faint['file']}"))[:, 3]
    assert column.tolist() == [128, 128, 178, 128, 78, 128, 128]


def test_a_layers_curves_keep_their_own_axes_beside_anothers(small, result):
    alone, beside = GratingStudy(small, "conv1").measure(), in_layer(result, "conv1")
    xr.testing.assert_equal(beside.sel(frequency=alone.frequency, diameter=alone.diameter), alone)
    (panel,) = EXPERIMENT.panels(beside, None)
    _, frequency, _, size, _ = panel.parts
    assert [tick for tick in frequency.ticks if tick] == ["0.125", "0.5"] and size.ticks[-2] == "11"
    np.testing.assert_array_equal(frequency.lines[0].values, alone["frequency_tuning"].T)


def test_the_population_is_each_layers_counts_and_medians(result):
    population = EXPERIMENT.population(result)
    assert population["driven"][0] == population["simple"][0] == 8
    assert population["suppression"][1] == in_layer(result, "conv2")["suppression"].median()
    assert all(own.dims == ("layer",) and own.long_name for own in population.values())


def test_each_measure_is_drawn_beside_v1s(result):
    at, axes = (
        in_layer(result, "conv2").isel(neuroid=slice(6, None)),
        figures.beside_v1(result).axes,
    )
    for panel, (name, published) in zip(axes, V1.items(), strict=False):
        medians, line = lines(panel).values()
        assert medians[-1] == pytest.approx(float(at[name].median())) and line == [published] * 2
    assert lines(axes[-1])["macaque V1"] == [0.4, 0.4]


def test_preferences_and_mean_curves_show_the_result(result):
    at = in_layer(result, "conv1")
    (shown,) = points(figures.preferences(result).axes[0]).values()
    np.testing.assert_array_equal(shown, np.transpose([at["orientation_deg"], at["frequency_cpp"]]))
    orientation, _, phase, _, contrast, _ = figures.mean_curves(result).axes
    assert orientation.lines[0].get_xydata()[6].tolist() == [0, 1]
    assert phase.lines[0].get_xydata()[[0, 4]].tolist() == [[-180, 0], [0, 1]]
    np.testing.assert_allclose(*contrast.lines[0].get_data(), atol=0.02)  # conv1 is linear
    assert drawn(figures.mean_curves(result)) == drawn(figures.mean_curves(as_loaded(result)))


@pytest.mark.filterwarnings("error")
def test_a_silent_layer_is_still_summed_up_and_drawn():
    silent = GratingStudy(one_layer(np.zeros((1, 11, 11)), [0]), "conv1").measure()
    assert list(EXPERIMENT.summary(silent, None))[-2].split() == [
        "conv1",
        *["none", "(n", "=", "0)"] * 5,
        "none",
    ]
    (panel,) = EXPERIMENT.panels(silent, None)
    assert panel.note == ["No grating drives this unit."]
    assert panel.parts[0].title == ["Peak none, circular variance none"]
    assert all(spec.draw().axes for spec in EXPERIMENT.figures(silent, None))


def test_each_median_has_its_n_and_a_grouped_network_has_its_halves_apart(result):
    edited = result.copy(deep=True)
    edited["circular_variance"][:8] = [0.1, 0.3, np.nan, np.nan, 0.7, 0.8, 0.9, np.nan]
    first, second = list(EXPERIMENT.summary(edited, None))[4:6]
    assert first.split()[:7] == ["conv1,", "first", "half", "0.20", "(n", "=", "2)"]
    assert second.split()[:7] == ["conv1,", "second", "half", "0.80", "(n", "=", "3)"]


def test_the_atlas_shows_bandwidth_in_octaves_for_old_results_too(result):
    layer = in_layer(result, "conv2").copy(deep=True).drop_vars("frequency_bandwidth_octaves")
    layer["frequency_bandwidth"][:2] = [50, 25]
    columns = {column.name: column.values for column in EXPERIMENT.columns(layer, None)}
    assert columns["frequency_bandwidth_octaves"][:2].tolist() == [1, 2]
    ratios = 2 ** -result["frequency_bandwidth_octaves"].values
    np.testing.assert_allclose(100 * ratios, result["frequency_bandwidth"], rtol=1e-5)
