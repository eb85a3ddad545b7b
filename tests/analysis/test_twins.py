"""The experiments on a twin. Its neurons copy units of a network, which give the answers."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import alexnet_np
import analysis
import stimuli
import weights
from analysis.blur import BlurStudy
from analysis.boundary import BoundaryAssay
from analysis.curvature import CurvatureStudy
from analysis.fields import FieldMapping
from analysis.gratings import GratingStudy
from analysis.lesion import LesionStudy
from analysis.paperclips import PaperclipStudy
from analysis.running.twins import places
from analysis.scan import Scan
from analysis.shortlist import Shortlist
from analysis.synthesis import Synthesis
from tests.support import assert_close, parameters, save_images
from tests.twins import copying, readout_of

#: Cells of a map of 15 x 15, whose centre is (7, 7). The first and last share a field.
CELLS = [("relu2", 3, 3, 10), ("relu2", 1, 11, 5), ("relu2", 4, 3, 10)]
UNITS, NAMES = [3, 1, 4], ["=1+1", "<b>a</b>", "poor"]
SHOWN = {"resize": "antialias", "size": 41, "aperture": "soft", "blank": [128.0, 120.0, 110.0]}


@pytest.fixture(scope="module")
def net():
    rng = np.random.default_rng(0)
    layers = (
        weights.Convolution("conv1", *parameters(rng, 8, 3, 11, 11), stride=4),
        weights.ReLU("relu1"),
        weights.Convolution("conv2", *parameters(rng, 6, 8, 3, 3), pad=1),
        weights.ReLU("relu2"),
    )
    return alexnet_np.Network(weights.Graph(layers, "small", input_size=67))


@pytest.fixture(scope="module")
def twin(net):
    return copying(net, CELLS, SHOWN, 4, names=NAMES, trusted=[True, True, False])


@pytest.fixture
def file(twin, tmp_path):
    (path := tmp_path / "twin.safetensors").write_bytes(weights.twin_bytes(twin.model))
    return path


@pytest.fixture
def photos(tmp_path):
    save_images(tmp_path, [f"photos/{n}.png" for n in range(5)])
    return tmp_path / "photos"


def rescaled(net, twin, gains, bias):
    readout = twin.model.readout
    terms = [dataclasses.replace(x, weights=x.weights * gains[x.units[0]]) for x in readout.terms]
    readout = dataclasses.replace(readout, terms=terms, bias=bias)
    return alexnet_np.Network(weights.twin(net.model, readout, {}, None))


def test_an_off_centre_neuron_has_its_sources_blur_tuning(net, twin):
    # The shapes reach beyond the frame around these fields.
    ours, source = BlurStudy(twin, sizes=[31]).measure(), BlurStudy(net, "relu2", [31]).measure()
    assert ours["layer"].values.tolist() == ["neurons"] * 3
    assert ours.sel(layer="neurons", unit=1)["neuron"] == NAMES[1]
    assert (ours["centre_x"].values[0], ours["centre_y"].values[0]) == (45, 17)
    assert_close(ours["mean"].values, source["mean"].values[..., UNITS])
    np.testing.assert_array_equal(ours["b_max"], source["b_max"].values[:, UNITS])


def test_gratings_give_the_sources_tuning_whatever_the_recordings_units(net, twin):
    source = GratingStudy(net, "relu2").measure().isel(neuroid=UNITS)
    # The first neuron shares its sweep with a far stronger one, and the second lies below 0.
    gains = np.array([1e-3, 1, 1e4])
    ours = GratingStudy(rescaled(net, twin, gains, [0, -50, 0])).measure()
    assert source["best_orientation_deg"].notnull().all()
    np.testing.assert_array_equal(ours["best_orientation_deg"], source["best_orientation_deg"])
    assert_close(ours["frequency_tuning"].values / gains, source["frequency_tuning"].values)


def test_bars_and_gradients_give_the_sources_maps(net, twin):
    design = {"lengths": [0.4], "widths": [0.5], "orientations": 2}
    ours = FieldMapping(twin, **design).measure()
    source = FieldMapping(net, "relu2", **design).measure().isel(neuroid=UNITS)
    assert ours["field"].values.tolist() == [19] * 3
    assert_close(ours["largest_rise"].values, source["largest_rise"].values)
    assert_close(ours["excitatory"].fillna(0).values, source["excitatory"].fillna(0).values)
    # The two see different noise, on which only a linear unit's gradient does not depend.
    ours = FieldMapping(copying(net, [("conv1", 2, 1, 12)]), **design).measure()
    source = FieldMapping(net, "conv1", **design).measure()
    assert_close(ours["gradient"].values[0], source["gradient"].values[2])


def test_boundaries_lie_on_the_field(net, twin):
    design = {"textures": 8, "directions": 4}
    ours = BoundaryAssay(twin, **design).measure()
    source = BoundaryAssay(net, "relu2", **design).measure()
    assert_close(ours["mean"].values, source["mean"].values[:, UNITS])
    assert ours["class"].values.tolist() == source["class"].values[UNITS].tolist()


def test_curvature_has_the_sources_responses(net):
    ours = CurvatureStudy(copying(net, CELLS[:1])).measure()
    source = CurvatureStudy(net, "relu2").measure()
    assert_close(ours["response"].values, source["response"].values[:, UNITS[:1]])


def test_a_field_in_the_corner_sees_what_the_frame_leaves(net):
    shapes = stimuli.shape_set(15, [1], background=(9, 9, 9))
    ours = analysis.record(copying(net, [("conv2", 2, 0, 14)]), shapes)
    top, left = 113 - 5, 113 - 61  # the cell is centred on pixel (5, 61)
    seen = shapes[:][..., top : top + 67, left : left + 67]
    assert_close(
        ours["neurons"].values[:, 0], net.record(seen, "conv2", position=(0, 14))["conv2"][:, 2]
    )


def test_the_background_fills_the_frame_around_a_moved_stimulus(net):
    shapes, whole = stimuli.shape_set(15, [1], background=(9, -20, 30)), np.ones((1, 15))
    term = weights.Term("relu2", whole, whole, [0], np.ones((1, 6, 1, 1)))
    twin = alexnet_np.Network(weights.twin(net.model, readout_of([term], [[46, 20, 67]]), {}, None))
    expected = twin.record(shapes[:][..., 113 - 20 : 180 - 20, 113 - 46 : 180 - 46])["neurons"]
    assert_close(analysis.record(twin, shapes)["neurons"].values, expected)


def test_built_in_sets_are_drawn_on_each_field_and_others_stay(net, twin):
    shapes = stimuli.shape_set(15, [0])
    ours = analysis.record(twin, shapes)["neurons"]
    assert ours.dims == ("stimulus", "neuron")
    assert ours["neuron"].values.tolist() == NAMES
    assert_close(ours.values, analysis.record(net, shapes, "relu2")["relu2"].values[:, UNITS])
    fixed = stimuli.shape_set(15, [0], frame=67)
    expected = twin.record(fixed[:])["neurons"]
    np.testing.assert_array_equal(analysis.record(twin, fixed)["neurons"], expected)


def test_nearly_equal_fields_share_a_sweep_and_results_need_no_other_neuron(net):
    rng = np.random.default_rng(0)
    values, pools = rng.normal(size=(33, 6, 3, 3)), np.eye(3).repeat(5, axis=1)
    fields = rng.normal([33, 33, 60], 3, (33, 3))

    def twin_of(chosen):
        term = weights.Term("relu2", pools, pools, range(len(chosen)), values[chosen])
        return alexnet_np.Network(
            weights.twin(net.model, readout_of([term], fields[chosen]), {}, None)
        )

    whole = twin_of(range(33))
    chosen = np.array(places(whole))
    assert len(np.unique(chosen, axis=0)) <= 6
    assert (abs(chosen[:, :2] - fields[:, [1, 0]]) <= chosen[:, 2:] / 10 + 1).all()
    together, alone = (BlurStudy(x, sizes=[15]).measure() for x in (whole, twin_of([7])))
    np.testing.assert_array_equal(together["maximum"][..., 7], alone["maximum"][..., 0])


def test_images_are_shown_as_in_the_fit(net, twin, photos):
    maps = analysis.record(net, photos, "relu2", maps=True, **SHOWN)["relu2"].values
    expected = np.transpose([maps[:, unit, row, column] for _, unit, row, column in CELLS])
    recorded = analysis.record(twin, photos)["neurons"]
    assert recorded["neuron"].values.tolist() == NAMES
    assert_close(recorded.values, expected)
    assert not np.allclose(analysis.record(twin, photos, size=67)["neurons"], expected)
    best = Scan(twin, photos).measure().sel(kind="top", rank=1)
    assert_close(best["response"].values, expected.max(axis=0))
    assert best["neuron"].values.tolist() == NAMES


def test_a_lesion_compares_the_neurons_on_the_fits_pictures(net, twin, photos):
    ours = LesionStudy(twin, photos, "conv1:2", random=2).measure()
    intact, cut = (analysis.record(x, photos)["neurons"] for x in (twin, twin.lesion("conv1:2")))
    expected = np.sqrt(((cut - intact) ** 2).mean("stimulus")) / intact.std("stimulus")
    assert "class" not in ours.dims
    assert_close(ours["change"].values, expected.values)


def test_synthesis_is_scaled_to_the_field(net):
    twin = copying(net, [("conv2", 3, 3, 10)])
    ours, source = Synthesis(twin).measure(), Synthesis(net, "conv2:3").measure()
    np.testing.assert_allclose(ours["response"], source["response"], rtol=0.1)
    rows, columns = np.nonzero(abs(ours["stimulus"].values[0, 0]).max(axis=0) > 2)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (8, 26, 36, 54)


@pytest.mark.slow
def test_the_commands_keep_the_names_and_say_that_they_predict(cli, twin, file, photos, tmp_path):
    for shard in "0/2", "1/2":
        cli("blur", "--size", 15, "--weights", file, "--shard", shard)
    said = cli("merge", "results", "--no-figures")
    assert "PREDICTION by the twin of small" in said
    assert "1 of 3 twins fit too poorly to be believed: 'poor'" in said
    xr.testing.assert_equal(analysis.load("results/blur.nc"), BlurStudy(twin, sizes=[15]).measure())
    table = pd.read_csv("results/blur-units.csv")
    assert table["neuron"].tolist() == ["'=1+1", *NAMES[1:]]
    assert table["trusted"].tolist() == [True, True, False]
    cli("record", photos, "--weights", file, "--no-figures")
    recorded = analysis.load("results/responses.nc")["neurons"]
    xr.testing.assert_equal(recorded, analysis.record(twin, photos)["neurons"])
    cli("scan", photos, "--weights", file)
    assert analysis.unit_table("results")["neuron"].tolist() == NAMES
    cli("show", "results", "neurons:2")
    cli("report", "results")
    page = (tmp_path / "results/index.html").read_text()
    assert "poor (held-out r 0.80, too poor to be believed)" in page
    assert NAMES[1] not in page


def test_a_synthesis_is_exported_in_degrees(cli, file, small_file):
    cli("synthesise", "--steps", 3, "--weights", file, "--no-figures")
    cli("export", "synthesis", "twins", "--ppd", 41)  # 41 pixels were 4 degrees, in a frame of 67
    assert Image.open("twins/0.png").size == (4 * 67, 4 * 67)
    assert pd.read_csv("twins/stimuli.csv")["trusted"].tolist() == [True] * 4 + [False] * 2
    cli("synthesise", "conv2:1", "--steps", 3, "--weights", small_file, "--out", "units")
    said = cli("export", "synthesis", "out", "--from", "units", "--ppd", 9, status=1)
    assert "go together" in said
    cli("export", "synthesis", "out", "--from", "units", "--ppd", 20, "--degrees", 3)
    assert Image.open("out/1.png").size == (60, 60)
    cli("export", "synthesis", "same", "--from", "units")
    expected = analysis.load("units/synthesis.nc")["stimulus"].values[0, 0, ::-1, 88:139, 88:139]
    exported = np.moveaxis(np.asarray(Image.open("same/0.png")), -1, 0)
    assert np.corrcoef(exported.ravel(), expected.ravel())[0, 1] > 0.999
    assert "holds no synthesis" in cli("export", "synthesis", "x", "--from", "same", status=1)


def test_what_a_twin_cannot_do_is_refused(net, twin):
    refused = {
        "is a refit": lambda: BlurStudy(twin, sizes=[15]).measure(controls=2),
        "neurons alone": lambda: BlurStudy(twin, ["conv2", "neurons"]),
        "paperclip study needs": lambda: PaperclipStudy(twin, "neurons"),
        "shortlist needs": lambda: Shortlist(net, other=(twin, None)),
    }
    for message, call in refused.items():
        with pytest.raises(alexnet_np.ERRORS, match=message):
            call()
