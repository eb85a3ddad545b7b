"""The ``lesion`` command, and ``--lesion`` on the others."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import alexnet_np
import analysis
import weights
from analysis.circuits import measures as circuits
from analysis.circuits.probes import Probe
from analysis.cli import main
from analysis.lesion.selection import with_criteria_applied
from analysis.results.folder import Folder
from analysis.results.opening import Results, network_of
from analysis.results.provenance import Provenance
from analysis.running.arguments import chosen_units
from tests.support import assert_close, noise, parameters, save_images, table


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = save_images(tmp_path_factory.mktemp("photos"), 5)
    (folder / "classes.csv").write_text(
        "file,class\n" + "".join(f"{n}.png,{n}\n" for n in range(5))
    )
    return folder


@pytest.fixture(scope="module")
def blurred(tmp_path_factory, trained_file):
    out = tmp_path_factory.mktemp("blur")
    words = ["blur", "--layers", "conv1", "conv2", "--size", "21", "31", "--no-figures"]
    assert main([*words, "--weights", str(trained_file), "--out", str(out)]) == 0
    return out


@pytest.fixture
def lesion(cli, photos, small_file):
    common = "lesion", photos, "--weights", small_file, "--random", 3, "--no-figures"
    return lambda *words, **options: cli(*common, *words, **options)


def test_tables_sheets_and_the_report(cli, lesion, photos):
    Path("names.txt").write_text("\n".join(f"=name {n}" for n in range(7)))
    words = "--units", "Conv2:1,", "7", "--classes", photos / "classes.csv"
    assert "With conv2:1,7 silenced, on 5 images" in lesion(*words, "--labels", "names.txt")
    result = analysis.load("results/lesion.nc")
    rows = {row["measure"]: row for row in table("results/lesion.csv")}
    own = result.sel(measure="log probability lost")
    for column, name in ("effect", "effect"), ("random", "effect_random"), ("p", "effect_p"):
        assert float(rows["log probability lost"][column]) == pytest.approx(float(own[name]))
    assert (
        table("results/lesion-images.csv")[0]["image"] == f"{result.image_loss.values.argmax()}.png"
    )
    assert all(
        row["name"] == f"'=name {row['class']}" for row in table("results/lesion-classes.csv")
    )
    changes = [float(row["change"]) for row in table("results/lesion-units.csv")]
    assert changes == sorted(changes, reverse=True) and len(changes) == 6 + 20 + 7
    assert [row["unit"] for row in table("results/lesion-members.csv")[:2]] == ["1", "7"]
    assert "Already done" in lesion(*words)
    Path("names.txt").write_text("\n".join("abcdefg"))
    assert "class names" in lesion(*words, "--labels", "names.txt", status=1)
    assert "classes: with the fingerprint" in lesion(*words[:3], status=1)
    assert "unit-conv3-2.png" in cli("show", "results", "conv3:2")
    cli("report", "results")
    assert "Accuracy goes from" in Path("results/index.html").read_text()


def test_shards_merge_to_the_whole_and_a_table_brings_its_classes(cli, lesion, photos, small_file):
    words = "--units", "conv2:3", "--hold", "mean"
    lesion(*words, "--classes", photos / "classes.csv", "--out", "whole")
    listed = "lesion", photos / "classes.csv", "--weights", small_file, "--random", 3
    for index in reversed(range(6)):  # more shards than images
        cli(*listed, *words, "--shard", f"{index}/6")
    cli("merge", "results", "--no-figures")
    whole, merged = (analysis.load(f"{name}/lesion.nc") for name in ("whole", "results"))
    xr.testing.assert_allclose(whole, merged, rtol=1e-6)
    assert "accuracy lost" in merged["measure"]


def test_units_are_selected_from_a_folders_results(cli, photos, blurred, trained, trained_file):
    rows = [row for row in table(blurred / "blur-units.csv") if row["layer"] == "conv2"]
    strict = [int(row["unit"]) for row in rows if (row["size"], row["strict"]) == ("31", "True")]
    words = with_criteria_applied(["Conv2:strict@31", "conv1:3"], trained, Results(Folder(blurred)))
    found = chosen_units(trained, words)
    assert found == {"conv2": strict, "conv1": [3]} and len(strict) == 6
    for units, source, words in (
        ("conv2:strict", trained_file, "ambiguous: choose one of conv2:strict@21, conv2:strict@31"),
        ("conv2:boundary", trained_file, "is no selection"),
        ("conv1:strict@31", trained_file, "the selection is empty"),
        ("pool1:lax", trained_file, "run blur or boundary on that layer"),
        ("conv2:lax@31", "untrained", "cannot select units of untrained"),
    ):
        said = cli(
            "lesion",
            photos,
            "--units",
            units,
            "--select-from",
            blurred,
            "--weights",
            source,
            status=1,
        )
        assert words in said


@pytest.mark.parametrize(
    ("units", "words"),
    [
        ("conv2:12", "has units 0 to 11, not 12"),
        ("conv9:1", "no layer 'conv9'"),
        (",", "such as conv2:118"),
        ("conv2:1=2", "--hold"),
    ],
)
def test_unknown_units_are_refused(lesion, units, words):
    assert words in lesion("--units", units, status=1)
    assert not Path("results/lesion.nc").exists()


def test_any_command_takes_a_lesion_and_its_results_load_it_again(cli, photos, small_file, small):
    shutil.copy(small_file, "net.caffemodel")
    network = "--weights", "net.caffemodel", "--lesion", "conv1:2,conv2:5=1.5"
    said = cli("scan", photos, "--layers", "conv2", "--top", 2, *network)
    assert f"{small.model.sha256[:12]}), lesioned at conv1:2,conv2:5=1.5" in said
    scan = analysis.load("results/scan.nc")
    assert (scan["response"].sel(layer="conv2", unit=5) == 1.5).all()
    assert "weights_sha256" in cli("scan", photos, "--layers", "conv2", *network[:2], status=1)
    script = cli("submit", "--shards", 2, "--dry-run", "record", photos, *network, "--out", "other")
    words = shlex.split(next(line for line in script.splitlines() if " record " in line))
    (source,) = (word.partition("=")[2] for word in words if word.startswith("--weights="))
    assert alexnet_np.load(source).model.sha256 == scan.attrs["weights_sha256"]
    assert network_of(scan).model.sha256 == scan.attrs["weights_sha256"]
    Path("net.caffemodel").rename("moved.caffemodel")
    assert "left out" not in cli("show", "results", "conv2:4", "--weights", "moved.caffemodel")
    assert "--lesion does not apply" in cli("hmax", "--lesion", "conv2:1", status=1)


def test_a_lesioned_control_is_still_called_untrained(untrained):
    label = Provenance.of(untrained.lesion("conv2:6")).label
    assert label == "UNTRAINED control (seeded random weights), lesioned at conv2:6"


@pytest.mark.parametrize("site", ["conv1", "conv2", "sum"])
def test_a_circuits_parts_still_sum_to_its_response(site):
    rng = np.random.default_rng(0)
    layers = (
        weights.Convolution("conv1", *parameters(rng, 4, 3, 3, 3)),
        weights.Convolution("conv2", *parameters(rng, 4, 4, 3, 3), pad=1),
        weights.Sum("sum", inputs=("conv1", "conv2")),
    )
    net = alexnet_np.Network(weights.Graph(layers, "block", input_size=9)).lesion({site: {1: 7}})
    for layer in "conv2", "sum":
        probe = Probe(layer, [0, 1], [(0, 0)] * 2, lambda _: (noise(2, 3, 9, 9), None), "noise")
        found = circuits.measure(net, probe)
        assert_close(
            (found["contribution"].sum("channel") + found["bias"]).values, found["response"].values
        )
