import numpy as np
import pytest
from scipy import ndimage

from analysis import boundary, circuits, sharpness
from analysis.reading import Results
from analysis.results import Folder, in_layer
from tests.support import assert_close, save_images, table


class KnownUnits:
    """Synthetic units on the central 51 pixels, so that each one's class is known."""

    layers, input_size = ("known",), 227

    def record(self, batch, layers):
        x = batch[:, 88:139, 88:139]
        fine, energy = abs(ndimage.laplace(x, axes=(1, 2))), x**2 / 50
        rows, columns = np.mgrid[-25:26, -25:26]

        def half(values, side):
            return values[:, side > 3].mean(axis=1) - values[:, side < -3].mean(axis=1)

        everywhere = fine.mean(axis=(1, 2))
        units = [
            half(fine, columns),  # sharp on the right
            half(fine, rows - columns),  # sharp at the lower left
            3 * half(x, -rows) - everywhere,  # bright above, and smooth
            -everywhere,
            everywhere,
            half(energy, columns),  # contrast, whatever its spatial frequency
            half(x, columns),  # luminance
            fine[:, columns > 3].mean(axis=1),  # cares about direction, but wants no blur anywhere
            0 * everywhere,
        ]
        return {"known": np.array(units, np.float32).T}


def test_units_with_a_known_answer_are_classed_rightly():
    found = boundary.BoundaryAssay(KnownUnits(), {"known": 51}, directions=8, textures=48).measure()
    classes = found["class"].values.tolist()
    assert classes[:5] == ["boundary", "boundary", "gradient", "blur region", "sharp-preferring"]
    assert classes[5:] == ["none", "none", "sharp-preferring", "none"]
    assert (sharpness.angle_between(found["sharp_side_deg"][:2], np.array([0, 225])) < 5).all()
    assert found["contrast_edge"][5] > 5
    assert ((found["index_low"] <= found["index"]) & (found["index"] <= found["index_high"])).all()


def test_choosing_the_best_of_many_conditions_brings_no_luck():
    design = {name: labels[:147] for name, labels in boundary.stimuli.boundary_set().labels.items()}
    found = boundary.measures(np.random.default_rng(0).normal(size=(96, 147, 300)), design)
    assert found["index"].mean() < 0 and (found["index_low"] > 0).mean() < 0.025


def test_the_papers_units(trained_results):
    rows = table(trained_results / "boundary-units.csv")
    top_fifth = set(sorted(range(256), key=lambda unit: -float(rows[unit]["index"]))[:51])
    assert len(top_fifth & {27, 41, 80, 99, 103, 115, 203}) >= 5
    assert not top_fifth & {6, 19, 58, 77, 118, 164}
    for unit, described in (41, 45), (27, 225), (115, 225):
        assert abs(float(rows[unit]["sharp_side_deg"]) - described) <= 45


def test_another_seed_gives_the_same_index(trained, trained_results):
    other = boundary.BoundaryAssay(trained, {"conv2": 51}, seed=1).measure()
    assert (
        np.corrcoef(other["index"], Folder(trained_results).open("boundary")["index"])[0, 1] > 0.9
    )


def test_photographs_agree_on_the_clearest_units(trained_results):
    results = Results(Folder(trained_results))
    results.measure_sharpness()
    conv2 = in_layer(results.get("sharpness"), "conv2")
    assert conv2["photo_sharpness"][118] < -1
    assert sharpness.angle_between(conv2["photo_sharp_side_deg"][115], 225) <= 45


def test_sharpness_of_a_known_patch():
    stripes = np.tile([0.0, 7.0], (8, 4))
    assert sharpness.sharpness(
        stripes, np.pad(np.ones((1, 8, 6)), [(0, 0), (0, 0), (1, 1)])
    ) == pytest.approx(3)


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
    assert circuits.spatial_frequencies(grating) == pytest.approx([0.25], abs=0.02)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--layers", "pool5"], "no unit on the centre"),
        (["--directions", 5], "even number"),
        (["--textures", 4096, "--directions", 360], "limit"),
    ],
)
def test_impossible_assays_are_refused(cli, small_file, options, words):
    assert words in cli("boundary", "--weights", small_file, *options, status=1)
