import shutil
from pathlib import Path

import numpy as np
import pytest

import analysis
from analysis.cli import main
from analysis.comparison import figures, gather
from analysis.running.anatomy import anatomy
from tests import caffemodels
from tests.support import small_model, table
from tests.weights.test_control import deep

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def studied(small_file, tmp_path_factory):
    home = tmp_path_factory.mktemp("networks")
    other = caffemodels.write(small_model(seed=1), home / "=other.caffemodel")
    for out, weights, *words in (
        ("a", small_file, "blur", "--layers", "conv2", "conv3", "--size", 31, "--controls", 1),
        ("b", other, "blur", "--layers", "conv2", "--size", 21, 31),
        ("b", other, "boundary", "--layers", "conv2", "--textures", 8, "--directions", 4),
    ):
        command = *words, "--weights", weights, "--out", home / out, "--no-figures"
        assert main(list(map(str, command))) == 0
    return home


@pytest.fixture
def folders(cli, studied):
    for name in "ab":
        shutil.copytree(studied / name, name)


def test_depth_counts_weights_on_the_longest_path(untrained, trained):
    assert anatomy(untrained, ["conv2", "pool5", "fc7"]) == {
        "conv2": {"field": 51, "depth": 0.4},
        "pool5": {"field": 195, "depth": 1},
        "fc7": {"field": 227, "depth": 1.4},
    }
    assert anatomy(trained, ["conv2"])["conv2"]["depth"] == 0.4  # though its file ends there
    assert anatomy(deep(residual=True, blocks=2), ["sum1"])["sum1"]["depth"] == 3 / 5


def test_the_table_has_each_networks_shares_and_its_controls(cli, folders):
    assert "Compared 2 networks" in cli("compare", "a", "b", "./a/")
    rows = table("results/compare.csv")
    assert len(rows) == 2 * 4 + 2 * 4 + 4 and Path("results/figures/compare.png").exists()

    def row(network, *key):
        (found,) = (
            r for r in rows
            if r["network"].startswith(network) and (r["layer"], r["size"], r["measure"]) == key
        )  # fmt: skip
        return found

    own = row("small", "conv3", "31", "b_max_32")
    b_max = analysis.load("a/blur.nc").sel(layer="conv3")["b_max"]
    assert float(own["share"]) == (b_max == 32).mean() > 0
    assert (own["depth"], own["field"], own["units"]) == ("1.0", "99", "6")
    for control in table("a/blur-controls.csv")[1::2]:
        assert float(own[f"{control['kind']}_max"]) == int(control["b_max_32"]) / 6
    other = row("'=other", "conv2", "", "gradient")
    assert float(other["share"]) == (analysis.load("b/boundary.nc")["class"] == "gradient").mean()
    assert other["verdict"] == "no controls" and other["shuffled_p"] == "nan"


def test_the_figure_shows_the_size_that_the_networks_share(studied):
    result = gather([studied / "a", studied / "b"])
    rows = result.to_dataframe().query("measure == 'b_max_32' and size == 31")
    by_depth, by_field = figures.side_by_side(result).axes[6:8]
    for panel, places in (by_depth, [2 / 3, 1, 2 / 3]), (by_field, [51, 99, 51]):
        x, y = np.concatenate([line.get_xydata() for line in panel.lines]).T
        assert x == pytest.approx(places, rel=0.05) and y == pytest.approx(100 * rows["share"])


def test_a_comparison_is_never_stale_or_lost(cli, folders, small_file):
    compare = "compare", "--out", "a", "--no-figures"
    cli(*compare, "a")
    cli(*compare, "a", "b")
    with open("a/compare.csv", "a") as file:
        file.write("my note\n")
    cli(*compare, "a", "b")
    assert Path("a/compare.csv").read_text().endswith("my note\n")
    assert "compares other networks" in cli(*compare, "b", status=1)
    blur = "blur", "--weights", small_file, "--layers", "conv2", "--size", 9, "--no-figures"
    assert "compare.kept.csv" in cli(*blur, "--out", "a", "--overwrite")
    assert not Path("a/compare.nc").exists()


def test_folders_with_nothing_to_compare_are_named(cli, folders):
    Path("empty").mkdir()
    assert "empty holds nothing to compare" in cli("compare", "a", "empty", status=1)
    assert "nowhere does not exist" in cli("compare", "a", "nowhere", status=1)
    assert not Path("results").exists()
