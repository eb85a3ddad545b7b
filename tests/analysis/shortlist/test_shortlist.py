import contextlib
import io
import shutil

import numpy as np
import pytest
import xarray as xr

import alexnet_np
import analysis
import stimuli
from analysis.boundary import BoundaryAssay
from analysis.cli import main
from analysis.results.provenance import Provenance
from analysis.shortlist import Shortlist, figures
from analysis.shortlist.experiment import EXPERIMENT
from analysis.shortlist.outcome import Recorded, outcome
from tests.support import table

DESIGN = {"textures": 8, "directions": 4}
ANY_COUNT = "shortlist", "--textures", 8, "--directions", 4, "--no-figures"
QUICK = *ANY_COUNT, "--count", 12

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory, trained_file):
    """Run in two shards and merged."""
    out = tmp_path_factory.mktemp("shortlist")
    job = *QUICK, "--weights", trained_file, "--other", "untrained", "--out", out
    with contextlib.redirect_stdout(io.StringIO()):
        for words in (*job, "--shard", "1/2"), (*job, "--shard", "0/2"), ("merge", out):
            assert main(list(map(str, words))) == 0
    return out


@pytest.fixture(scope="module")
def result(folder):
    return analysis.load(folder / "shortlist.nc")


def test_the_classes_are_the_assays_and_the_files_are_its_stimuli(folder, result, trained):
    assay = BoundaryAssay(trained, {"conv2": 51}, **DESIGN)
    np.testing.assert_array_equal(result["class"], assay.measure()["class"])
    rows, files = table(folder / "shortlist.csv"), stimuli.open_images(folder / "shortlist")
    whole = assay.sets["conv2"]
    assert [row["rank"] for row in rows] == [str(n) for n in range(1, 13)]
    for number, row in enumerate(rows):
        assert row["file"] == f"shortlist/{files.names[number]}"
        assert row["kind"] == whole.labels["kind"][int(row["stimulus"])]
        assert abs(files.picture(number)[0].values[..., 0] - whole[int(row["stimulus"])]).max() < 2
    assert len({files.digest(number) for number in range(12)}) == 12


def test_the_tables_read_out_names_the_classes_of_the_recorded_files(folder, result, trained):
    rows = table(folder / "shortlist.csv")
    responses = analysis.record(trained, folder / "shortlist", layers=["conv2"])["conv2"].values.T
    rates = np.maximum(responses, 0) + 1e-9
    pattern = np.sqrt(rates / rates.mean(axis=1, keepdims=True))
    names = result["guess"].values
    headings = ["weight_" + name.replace(" ", "_").replace("-", "_") for name in names]
    weights = np.array([[float(row[heading]) for heading in headings] for row in rows])
    named = names[((pattern - [float(row["centre"]) for row in rows]) @ weights).argmax(axis=1)]
    recalls = [np.mean(named[result["class"].values == name] == name) for name in names]
    assert np.mean(recalls) > 2 / len(names)


def test_the_scores_agree_with_each_other_and_with_the_figure(folder, result):
    whole = result.sel(tested="held-out units", size=12)
    accuracy = whole["accuracy"].sel(choice="shortlist").item()
    assert np.trace(whole["confusion"].values) / whole.sizes["guess"] == pytest.approx(accuracy)
    np.testing.assert_allclose(whole["advantage"], accuracy - whole["accuracy"], atol=1e-12)
    chance = 1 / whole.sizes["guess"]
    above = EXPERIMENT.population(result)["above_chance"].item()
    assert above == pytest.approx((accuracy - chance) / (1 - chance))
    assert (result["units"][0] != result["units"][1]).any()
    curves = {line.get_label(): line for line in figures.accuracy(result).axes[2].lines}
    rows = [r for r in table(folder / "shortlist-accuracy.csv") if r["tested"] == "other network"]
    for choice in result["choice"].values:
        own = [(int(r["size"]), 100 * float(r["accuracy"])) for r in rows if r["choice"] == choice]
        np.testing.assert_allclose(curves[choice].get_xydata(), own)


def test_it_is_exported_for_a_rig_and_its_files_go_with_it(cli, folder, result, trained_file):
    cli("export", "shortlist", "rig", "--from", folder, "--degrees", 3, "--ppd", 51)
    small, large = map(stimuli.open_images, (folder / "shortlist", "rig"))
    for number in range(12):
        model, screen = (images.picture(number)[0].values[..., 0] for images in (small, large))
        assert np.corrcoef(model.ravel(), screen[1::3, 1::3].ravel())[0, 1] > 0.99
    assert "holds no shortlist" in cli("export", "shortlist", "none", status=1)
    shutil.copytree(folder, "results")
    cli(*ANY_COUNT, "--weights", trained_file, "--count", 3, "--overwrite")
    assert stimuli.open_images("results/shortlist").names == ["0.png", "1.png", "2.png"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--count", 500], "at most half the assay's stimuli"),
        (["--layers", "conv9"], "no layer 'conv9'"),
        (["--other", "untrained", "--other-layers", "res3b"], "no layer 'res3b'"),
    ],
)
def test_bad_options_are_refused_before_the_work(cli, small_file, words, message):
    assert message in cli(*ANY_COUNT, "--weights", small_file, *words, status=1)


def test_the_same_units_are_no_other_network(small):
    with pytest.raises(alexnet_np.InputError, match="the same weights"):
        Shortlist(small, {"conv2": 51}, (small, {"conv2": 51}))


def test_too_few_units_give_no_list_and_say_so(cli, small_file, tmp_path):
    assert "NO SHORTLIST" in cli(*QUICK, "--weights", small_file, "--layers", "conv3")
    assert "is empty" in cli("export", "shortlist", "files", status=1)
    cli("report", "results")
    assert not (tmp_path / "results/shortlist").exists()


def test_rare_classes_repeated_pictures_and_a_network_with_nothing_to_score(result):
    rng = np.random.default_rng(0)

    def recorded(names):
        textures = np.tile(rng.normal(size=(len(names), 12)), 3)
        return Recorded(xr.DataArray(names, dims="neuroid"), textures, textures)

    own = recorded(["none"] * 6 + ["gradient"] * 4 + ["boundary"] * 5)
    found = outcome(Provenance.from_attributes(result.attrs), own, recorded(["gradient"] * 9))
    assert sorted(found["stimulus"].values) == list(range(12))
    assert found["guess"].values.tolist() == ["boundary", "none"]
    assert np.flatnonzero(found["identified"][0].isnull()).tolist() == [6, 7, 8, 9]
    assert found["tested"].values.tolist() == ["held-out units"]
    three = recorded(["none", "gradient", "boundary"] * 5)
    found = outcome(Provenance.from_attributes(result.attrs), three, own)
    assert found["chance"].values.tolist() == [1 / 3, 1 / 2]
    assert found["confusion"].sel(tested="other network", guess="gradient").sum() == 0
