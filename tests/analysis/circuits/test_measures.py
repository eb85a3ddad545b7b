import numpy as np
import pytest

from analysis.circuits import measures
from analysis.results.folder import Folder
from tests.support import assert_close, save_images, table


@pytest.mark.slow
def test_the_parts_sum_to_the_response(cli, small, small_file, tmp_path):
    for command in (
        ["boundary", "--textures", 8, "--no-figures"],
        ["blur", "--size", 31, "--no-figures"],
        ["scan", save_images(tmp_path / "in", 3)],
    ):
        cli(*command, "--weights", small_file)
    folder = Folder("results")
    stored = folder.open("circuits")
    assert_close(
        (stored["contribution"].sum("channel") + stored["bias"]).values, stored["response"].values
    )
    assert not stored["contribution"][0, :, 4:8].any()  # conv2's first group sees half of conv1
    best = {
        "shapes": folder.open("blur")["maximum"].max(["size", "blur"]),
        "photos": folder.open("scan")["response"][:, 0].mean("rank"),
    }
    for layer, stimuli in (
        ("conv3", "shapes"),
        ("fc6", "shapes"),
        ("fc8", "photos"),
        ("conv2", "photos"),
        ("conv1", "photos"),
    ):
        cli("circuit", "results", f"{layer}:5", "--stimuli", stimuli)
        total = sum(
            float(row["preferred"])
            for row in table(f"results/figures/circuit-{layer}-5-{stimuli}.csv")
        )
        assert total == pytest.approx(
            best[stimuli].values[best[stimuli]["layer"] == layer][5], abs=0.02
        )


@pytest.mark.slow
def test_a_circuit_goes_with_the_result_that_it_came_from(cli, small_file, tmp_path):
    scan = "scan", save_images(tmp_path / "in", 3), "--weights", small_file
    cli(*scan)
    cli("blur", "--size", 31, "--layers", "conv2", "--no-figures", "--weights", small_file)
    for stimuli in "shapes", "photos":
        cli("circuit", "results", "conv2:5", "--stimuli", stimuli)
    figures = Folder("results").path / "figures"
    (figures / "unit-notes.csv").write_text("the user's own")
    cli(*scan, "--top", 2, "--overwrite")
    assert {path.name for path in figures.iterdir()} == {
        "unit-notes.csv",
        *(f"circuit-conv2-5-shapes.{suffix}" for suffix in ("csv", "pdf", "png")),
    }


def test_the_spatial_frequency_of_a_grating():
    grating = np.cos(2 * np.pi * 0.25 * np.arange(11)) * np.ones((1, 3, 11, 1))
    assert measures.spatial_frequencies(grating) == pytest.approx([0.25], abs=0.02)
