import numpy as np
import pytest
from PIL import Image

from analysis.fields import FieldMapping, figures
from analysis.fields.experiment import EXPERIMENT
from analysis.fields.maps import KINDS
from analysis.results.units import in_layer
from tests.analysis.made_up import as_loaded, bars, drawn
from tests.support import table

from .cells import one_layer
from .test_mapping import FEW

WORDS = "--lengths", 0.375, 0.75, "--widths", 0.2, "--orientations", 4


@pytest.fixture(scope="module")
def result(small):
    return FieldMapping(small, ["conv1", "conv2", "conv3"], **FEW).measure()


@pytest.mark.slow
def test_the_command_reaches_the_table_the_sheet_and_the_atlas(
    cli, small_file, result, page, tmp_path
):
    said = cli("fields", *WORDS, "--weights", small_file, "--no-figures")
    sds = in_layer(result, "conv3")["gradient_sd"]
    assert f"{float(sds.median()):.1f} ({int(sds.count())})\n" in said
    row = table("results/fields-units.csv")[-1]
    assert (row["layer"], row["unit"], row["field"]) == ("conv3", "5", "99")
    assert np.float32(row["gradient_sd"]) == sds[5]
    assert "orientations: 4 there" in cli("fields", "--weights", small_file, status=1)
    cli("show", "results", "conv3:5")
    cli("report", "results")
    page.goto((tmp_path / "results" / "index.html").as_uri() + "#conv3:5")
    page.wait_for_selector(f"text=SD {float(sds[5]):.1f} pixels")


def test_all_layers_are_those_with_a_map(cli, small_file):
    few = "--lengths", 1, "--widths", 0.5, "--orientations", 1, "--weights", small_file
    said = cli("fields", *few, "--layers", "all", "--no-figures")
    assert "pool5" in said and "fc6" not in said
    assert "no field to map" in cli("fields", *few, "--layers", "fc6", status=1)


def test_the_bars_are_exported(cli):
    few = "--lengths", 1, "--widths", 0.2, "--orientations", 2, "--field", 15, "--frame", 21
    cli("export", "bars", "bars", *few)
    rows = table("bars/stimuli.csv")
    (row,) = (
        r for r in rows[:18] if (r["x"], r["y"], r["orientation_deg"]) == ("0.0", "0.0", "90.0")
    )
    expected = np.pad(np.full((15, 3), 228), [(3, 3), (9, 9)], constant_values=28)
    assert len(rows) == 36 and np.array_equal(Image.open(f"bars/{row['file']}"), expected)


def test_the_population_is_each_layers_counts_and_medians(result):
    population, at = EXPERIMENT.population(result), in_layer(result, "conv3")
    for kind in KINDS:
        sds = at[f"{kind}_sd"].dropna("neuroid").values
        assert population[f"{kind}_fitted"].sel(layer="conv3") == len(sds)
    assert population["gradient_sd"].sel(layer="conv3") == np.median(sds)
    assert all(own.dims == ("layer",) and own.long_name for own in population.values())


def test_an_example_shows_its_maps_and_its_fit(result):
    at = in_layer(result, "conv3")
    unit = at.isel(neuroid=np.argsort(at["largest_rise"].values)[3])
    rise, fall, gradient = figures.example_maps(result).axes[21:24]
    np.testing.assert_array_equal(rise.images[0].get_array(), unit["excitatory"])
    np.testing.assert_array_equal(fall.images[0].get_array(), -unit["suppressive"])
    (ellipse,) = gradient.patches
    assert gradient.get_title() == f"#{int(unit['unit'])}"
    assert gradient.images[0].get_extent() == [-49.5, 49.5, -49.5, 49.5]
    assert ellipse.center == (unit["gradient_x"], unit["gradient_y"])
    assert ellipse.width == 2 * unit["gradient_sd_major"]


def test_the_sizes_figure_shows_fractions_and_medians(result):
    figure = figures.sizes_by_layer(result)
    fitted, pixels, shares, _ = figure.axes
    sds = in_layer(result, "conv3")["gradient_sd"]
    assert bars(fitted)["gradient"][2] == sds.notnull().mean()
    assert pixels.lines[-1].get_ydata()[-1] == pytest.approx(float(sds.median()))
    assert shares.lines[-1].get_ydata()[-1] == pytest.approx(float(sds.median()) / 99)
    assert drawn(figure) == drawn(figures.sizes_by_layer(as_loaded(result)))


@pytest.mark.filterwarnings("error")
def test_a_silent_layer_is_still_summed_up_and_drawn():
    silent = FieldMapping(one_layer(np.zeros((1, 11, 11)), [0]), "conv1", **FEW).measure()
    assert list(EXPERIMENT.summary(silent, None))[-1].count("none (0)") == 3
    assert not list(EXPERIMENT.findings(silent, None))
    (panel,) = EXPERIMENT.panels(silent, None)
    assert panel.parts[0].rows[2].values.tolist() == [["no map"] * 3]
    for spec in EXPERIMENT.figures(silent, None):
        assert not any(axes.lines for axes in spec.draw().axes)
