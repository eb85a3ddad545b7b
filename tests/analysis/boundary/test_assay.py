from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import analysis
import hmax
import stimuli
from analysis import boundary
from analysis.boundary.assay import unit_table
from analysis.boundary.experiment import EXPERIMENT
from analysis.boundary.measures import angle_between, classify
from analysis.boundary.options import CommandOptions
from analysis.results.folder import Folder
from tests.analysis import made_up
from tests.support import table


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
        seam = abs(np.diff(x, axis=2)).mean(axis=1) - abs(np.diff(x, axis=1)).mean(axis=1)[:, 1:]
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
            # A sure but trivial preference, in a unit that natural images drive through luminance.
            half(fine, columns) / 20 + x.mean(axis=(1, 2)),
            # A break along one line, whatever lies on either side.
            seam[:, 25] - seam[:, [23, 27]].mean(axis=1),
        ]
        return {"known": np.array(units, np.float32).T}


@pytest.fixture(scope="module")
def found():
    return boundary.BoundaryAssay(KnownUnits(), {"known": 51}, directions=8, textures=48).measure()


def test_units_with_a_known_answer_are_classed_rightly(found):
    classes = found["class"].values.tolist()
    assert classes[:5] == ["boundary", "boundary", "gradient", "blur region", "sharp-preferring"]
    assert classes[5:9] == ["none", "none", "sharp-preferring", "none"]
    assert "boundary" not in classes[9:]
    assert found["index"][9] > 5 and found["seam"][9] > 5 and found["effect"][9] < 0.5
    assert found["index"][10] > 0 and found["seam"][10] < 1
    assert (angle_between(found["sharp_side_deg"][:2], np.array([0, 225])) < 5).all()
    assert found["contrast_edge"][5] > 5
    assert ((found["index_low"] <= found["index"]) & (found["index"] <= found["index_high"])).all()


def test_each_measure_has_the_sign_that_its_name_says(found):
    assert (found["polarity"][[0, 1, 7]] > 3).all()  # they care which side is sharp
    assert (abs(found["polarity"][[3, 4, 6]]) < 1).all()
    assert found["blur_preference"][3] > 3 and found["blur_preference"][4] < -3
    for measure in "luminance_edge", "gradient", "gradient_tuning":
        assert (found[measure][[2, 6]] > 1).all(), measure
    assert found["luminance_edge"][6] > found["gradient"][6]  # a step has more contrast than a ramp
    assert found["luminance_edge"][4] < -3 and found["gradient"][4] < -3  # it wants texture
    assert all(found[name][8] == 0 for name in ("index", "polarity", "gradient", "contrast_edge"))


def test_the_table_gives_each_units_best_boundary(found):
    (rows,) = unit_table(found)
    assert rows["best_direction"][:2].tolist() == [0, 225]
    assert set(rows["best_blur"]) <= {0.04, 0.08} and set(rows["best_offset"]) <= {-0.125, 0, 0.125}
    assert rows["class"][2] == "gradient" and "preferred" not in rows
    made_up.assert_same_layout(made_up.boundary({"known": 11}), found)


def test_the_mean_and_sd_are_over_textures(found):
    shown = stimuli.boundary_set(51, directions=8, textures=48)[5 :: found.sizes["condition"]]
    responses = KnownUnits().record(shown, ["known"])["known"]
    np.testing.assert_allclose(found["mean"][5], responses.mean(axis=0), 1e-4, 1e-4)
    np.testing.assert_allclose(found["sd"][5], responses.std(axis=0), 1e-4, 1e-4)


def test_the_natural_sd_is_over_the_dead_leaves(found):
    responses = KnownUnits().record(stimuli.dead_leaves(colour=False)[:], ["known"])["known"]
    np.testing.assert_allclose(found["natural_sd"], responses.std(axis=0), 1e-4, 1e-4)


def test_a_model_of_another_size_gets_the_textures_in_its_own_frame():
    shown = boundary.BoundaryAssay(hmax.HMAX(), {"c2": 51}).sets["c2"]
    image = shown[int((shown.labels["kind"] == "luminance edge").argmax())]
    assert image.shape == (128, 128) and image[0, 62:65].tolist() == [-50, 0, 50]


@pytest.mark.slow
def test_the_papers_units(trained_results):
    rows = table(trained_results / "boundary-units.csv")
    top_fifth = set(sorted(range(256), key=lambda unit: -float(rows[unit]["index"]))[:51])
    assert len(top_fifth & {27, 41, 80, 99, 103, 115, 203}) >= 5
    assert not top_fifth & {6, 19, 58, 77, 118, 164}
    for unit, described in (41, 45), (27, 225), (115, 225):
        assert abs(float(rows[unit]["sharp_side_deg"]) - described) <= 45


@pytest.mark.slow
def test_conv2s_boundary_units_are_those_that_photographs_would_give(
    trained, trained_results, shared
):
    found = analysis.load(trained_results / "boundary.nc")
    members = set(np.flatnonzero(found["class"] == "boundary"))
    assert 0.1 < len(members) / 256 < 0.25 and members >= {27, 41, 115}
    assert not members & {6, 19, 58, 77, 118, 164}
    photos = [trained.preprocess(path) for path in sorted(shared.glob("photos/*.jpg"))[:200]]
    spread = trained.forward(photos, "conv2")["conv2"][..., 7:20, 7:20].std(axis=(0, 2, 3))
    assert np.median(found["natural_sd"] / spread) == pytest.approx(1, abs=0.15)
    by_photos = classify({**found, "effect": found["effect"] * found["natural_sd"] / spread})
    assert (by_photos == found["class"]).mean() > 0.95


@pytest.mark.slow
def test_another_seed_gives_the_same_index(trained, trained_results):
    other = boundary.BoundaryAssay(trained, {"conv2": 51}, seed=1).measure()
    assert (
        np.corrcoef(other["index"], Folder(trained_results).open("boundary")["index"])[0, 1] > 0.9
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--offsets", 0.4], "within 0.3"),
        (["--directions", 5], "even number"),
        (["--textures", 4096, "--directions", 360], "limit"),
    ],
)
def test_impossible_assays_are_refused(cli, small_file, options, words):
    assert words in cli("boundary", "--weights", small_file, *options, status=1)


def test_by_default_each_layer_gets_textures_for_its_own_field(untrained):
    (assay,) = EXPERIMENT.jobs(CommandOptions(), SimpleNamespace(network=untrained))
    fields = {"conv2": 51, "conv3": 99, "conv4": 131, "conv5": 163}
    assert assay.provenance.settings["fields"] == fields
    assert assay.blocks[-1][:2] == (("conv5", "textures"), 95)
    assert assay.sets["conv5"].labels["blur"].max() == 0.08 * 163
