import numpy as np
import pytest
from PIL import Image

import alexnet_np
import analysis
from analysis.report import contents
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.synthesis import Synthesis, figures, measures
from analysis.synthesis.experiment import EXPERIMENT
from tests.benchmarks.architectures import resnet18
from tests.support import assert_close, table


@pytest.fixture
def synthesise(cli, small_file):
    def run(*words, status=0):
        common = "--weights", small_file, "--steps", 8, "--no-figures"
        return cli("synthesise", *words, *common, status=status)

    return run


def test_the_file_holds_whole_inputs_and_the_table_their_responses(synthesise, small):
    synthesise("fc8:2", "Conv2:7,3", "conv2:3-4", "--layers", "conv3")
    result, rows = analysis.load("results/synthesis.nc"), table("results/synthesis-units.csv")
    names = ["conv2:3", "conv2:4", "conv2:7", *(f"conv3:{n}" for n in range(6)), "fc8:2"]
    assert [f"{row['layer']}:{row['unit']}" for row in rows[::2]] == names
    for row in rows:
        layer, unit = row["layer"], int(row["unit"])
        x = result["stimulus"].sel(layer=layer, unit=unit, kind=row["kind"]).values
        assert x.shape == (3, 227, 227) and x.dtype == np.float32
        maps = small.forward(np.array([x, 0 * x]), layer)[layer][:, unit]
        response, blank = maps[(..., *(n // 2 for n in maps.shape[1:]))]
        assert float(row["response"]) == pytest.approx(response, rel=1e-3)
        sign = 1 if row["kind"] == "excitatory" else -1
        assert sign * (response - blank) > 0 or not x.any()
    # Random units of mostly one sign can do no better than on a blank.
    assert 14 <= result["stimulus"].any(["channel", "row", "col"]).sum() < len(rows)
    x = result["stimulus"].sel(layer="conv2", unit=7).values
    assert np.count_nonzero(x) == np.count_nonzero(x[..., 88:139, 88:139])


def test_other_company_gives_the_same_stimuli(synthesise, small):
    synthesise("conv1", "conv2")
    merged = analysis.load("results/synthesis.nc")
    assert merged.sizes["neuroid"] == 20
    alone = Synthesis(small, "conv2:9", steps=8).measure().isel(neuroid=0)
    for name in "stimulus", "response":
        np.testing.assert_array_equal(merged[name].sel(layer="conv2", unit=9), alone[name])
    assert "Already done" in synthesise("conv2:0-11,conv1")
    assert "units: conv1 conv2 there, conv2:1-2 here" in synthesise("conv2:1,2", status=1)


def test_many_stimuli_stay_compressed_on_the_disk(cli, tmp_path, trained_file):
    cli("synthesise", "conv2", "--weights", trained_file, "--steps", 1, "--no-figures")
    result = analysis.load("results/synthesis.nc")
    assert not result["stimulus"].variable._in_memory
    assert (tmp_path / "results/synthesis.nc").stat().st_size < result.nbytes / 30


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("conv2:12", "conv2 has units 0 to 11, not 12"),
        ("conv2:3-99999999999", "conv2 has units 0 to 11"),
        ("conv9:1", "no layer 'conv9'"),
        ("conv2:", "such as conv2:118"),
        ("conv2:-1", "such as conv2:118"),
        ("conv2:5-3", "the lower unit first"),
        ("118", "such as conv2:118"),
        ("", "at least one unit"),
        ("relu2:1", "relu2 has no signed response"),
    ],
)
def test_a_bad_choice_is_refused(synthesise, tmp_path, word, message):
    assert message in synthesise(word, status=1)
    assert not (tmp_path / "results").exists()


def test_by_default_alexnet_is_whole_and_a_deep_network_has_some_of_every_layer(untrained):
    assert Synthesis(untrained).provenance.settings["units"] == [f"conv{n}" for n in range(1, 6)]
    counts = [len(units) for units in Synthesis(alexnet_np.Network(resnet18())).units.values()]
    assert len(counts) == 9 and counts[:4] == [64, 64, 64, 128] and 4 <= counts[-1] <= 16


def test_the_measures_of_known_pictures():
    wave = np.cos(2 * np.pi * np.arange(40) / 8) * np.ones((40, 1))
    pictures = np.array([[wave] * 3, [wave.T, -wave.T, 0 * wave], [0 * wave] * 3])
    np.testing.assert_allclose(measures.mean_frequency(pictures), [1 / 8, 1 / 8, np.nan], 1e-5)
    np.testing.assert_allclose(measures.colour_share(pictures), [0, 1, np.nan], atol=1e-6)


def test_figures_sheets_and_controls_show_the_right_units(synthesise, cli, small):
    synthesise("conv2:3,9")
    results = Results(Folder("results"))
    result = results["synthesis"]
    field = result["stimulus"].values[..., 88:139, 88:139]
    screen = np.moveaxis(field, 2, -1)[..., ::-1] + small.model.mean[::-1]
    (axes,) = figures.gallery(result, "conv2").axes
    drawn = np.array([image.get_array() for image in axes.images])
    assert abs(drawn - screen.reshape(4, 51, 51, 3)).max() <= 0.5
    ((panel,),) = contents.panels(results, "conv2").values()
    np.testing.assert_array_equal(panel.picture_sets()[0].draw(9)["stimuli"], drawn[2:])
    assert Image.open(cli("show", "results", "conv2:9").strip()).width > 0
    assert "nothing to draw for unit 4" in cli("show", "results", "conv2:4", status=1)
    typical = EXPERIMENT.population(result)["frequency_cpp"].values
    assert_close(typical, result["frequency_cpp"].values[:, :1].mean(axis=0))


def test_the_atlas_has_pictures_for_the_synthesised_units_alone(synthesise, cli, page, tmp_path):
    synthesise("conv2:3,9")
    cli("report", "results")
    response = table("results/synthesis-units.csv")[2]["response"]
    page.goto((tmp_path / "results/index.html").as_uri() + "#conv2:9")
    page.wait_for_selector("img[alt='stimulus 2']")
    assert page.locator(".rank span").nth(1).inner_text() == f"{float(response):.4g}"
    page.goto((tmp_path / "results/index.html").as_uri() + "#conv2:11")
    page.wait_for_selector("img[alt='stimulus 2']", state="detached")
    assert page.get_by_text("All measures").is_visible() and not page.locator(".strip").count()


@pytest.mark.slow
def test_trained_conv2_beats_its_best_photographs(trained, shared):
    photos, best, worst = sorted(shared.glob("photos/*.jpg")), [], []
    for start in range(0, len(photos), 50):
        batch = np.array([trained.preprocess(x, "lab") for x in photos[start : start + 50]])
        found = trained.extremes(batch, "conv2")["conv2"]
        best.append(found.maximum.max(axis=0))
        worst.append(found.minimum.min(axis=0))
    high, low = Synthesis(trained, "conv2").measure()["response"].values.T
    assert np.mean(high > np.max(best, axis=0)) >= 0.95
    assert np.mean(low < np.min(worst, axis=0)) >= 0.95
