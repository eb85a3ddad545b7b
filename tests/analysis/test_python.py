"""What a notebook gets: `analysis.record`, `analysis.load` and the check of an outside model."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import alexnet_np
import analysis
import hmax
import stimuli
from analysis.blur import BlurStudy
from tests.support import pixels, save_images


def test_a_stimulus_set_gives_labelled_responses(small):
    shapes = stimuli.shape_set(31, [0, 4])
    found = analysis.record(small, shapes, layers=["conv2", "fc8"])
    for layer, expected in small.record(shapes[:], ["conv2", "fc8"]).items():
        assert found[layer].dims == ("stimulus", f"{layer}_unit")
        np.testing.assert_array_equal(found[layer], expected)
    for name, labels in shapes.labels.items():
        np.testing.assert_array_equal(found["conv2"][name], labels)
    assert found.attrs["weights_sha256"] == small.model.sha256
    assert list(analysis.record(small, stimuli.shape_set(31, [0]))) == list(small.main_layers)


def test_a_set_of_three_grey_stimuli_is_not_one_colour_image(small):
    images = np.float32(pixels(3, 227, 227))
    three = stimuli.StimulusSet({"unit": np.arange(3)}, images.__getitem__)
    found = analysis.record(small, three, "conv2")
    np.testing.assert_array_equal(found["conv2"], small.record(images[:, None], "conv2")["conv2"])
    assert found["unit_label"].values.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("", {}),
        ("--maps --resize lab", {"maps": True, "resize": "lab"}),
        (
            "--blank 1,2,3 --size 0.5 --relative-to conv2 --offset 3 -4 --aperture soft",
            {
                "blank": (1, 2, 3),
                "size": 0.5,
                "relative_to": "conv2",
                "offset": (3, -4),
                "aperture": "soft",
            },
        ),
    ],
)
def test_images_give_what_the_command_writes(cli, small, small_file, tmp_path, typed, options):
    folder = save_images(tmp_path / "in", 3)
    (folder / "stimuli.csv").write_text("file,contrast\n2.png,0.5\n0.png,1\n2.png,0.5\n1.png,0\n")
    cli("record", "in", "--weights", small_file, "--no-figures", *typed.split())
    found = analysis.record(small, "in", **options)
    xr.testing.assert_identical(found, analysis.load("results/responses.nc"))
    assert found["contrast"].values.tolist() == [0.5, 1, 0.5, 0]


def test_an_array_for_hmax():
    images = pixels(5, 40, 40)
    np.testing.assert_array_equal(analysis.record(hmax.HMAX(), images)["c2"], hmax.c2(images))


class Outside:
    layers, input_size = ("mean",), 32

    def record(self, batch, layers):
        return {"mean": batch.reshape(len(batch), -1).mean(axis=1, keepdims=True)}


def test_an_outside_model_gets_images_at_its_own_size():
    stack = np.full((5, 64, 64), 100, np.uint8) + np.arange(5, dtype=np.uint8)[:, None, None]
    found = analysis.record(Outside(), stack, blank=100)
    np.testing.assert_allclose(found["mean"].values[:, 0], np.arange(5), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"resise": "lab"}, "no option 'resise'"),
        ({"layers": "conv9"}, "no layer 'conv9'"),
        ({"blank": 128}, "does not apply to a stimulus set"),
    ],
)
def test_mistakes_are_named(small, options, words):
    with pytest.raises(alexnet_np.ERRORS, match=words):
        analysis.record(small, stimuli.shape_set(31, [0]), **options)


def test_a_unit_is_selected_by_its_layer_and_number(cli, small, small_file):
    cli("blur", "--size", 31, "--layers", "conv2", "conv3", "--weights", small_file, "--no-figures")
    unit = analysis.load("results/blur.nc").sel(layer="conv3", unit=4, size=31, blur=2)
    expected = small.record(stimuli.shapes(31, 2), "conv3")["conv3"][:, 4]
    assert (float(unit["minimum"]), float(unit["maximum"])) == (expected.min(), expected.max())
    with pytest.raises(alexnet_np.InputError, match=r"is a folder, which holds blur\.nc"):
        analysis.load("results")


def model(**parts):
    whole = {"layers": ("a",), "input_size": 227, "record": lambda _, x, __: {"a": x[:, 113]}}
    return type("Mine", (), {k: v for k, v in (whole | parts).items() if v is not None})()


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (
            model(input_size=None, record=None),
            "Mine is not a model: it lacks `input_size`.*`record",
        ),
        (model(layers="a"), "needs `layers`"),
        (model(input_size=(227, 227)), "needs `input_size`"),
        (model(record=lambda _, x, __: x), "a dict by layer, got ndarray"),
        (model(record=lambda _, x, __: {"b": x[:, 0]}), r"asked for 'a', and gave only \['b'\]"),
        (model(record=lambda _, x, __: {"a": x}), r"units\) for 'a', got float32 \(\d+, 227, 227"),
        (model(record=lambda _, x, __: {"a": x[:, 0].T}), r"got float32 \(227, \d+\)"),
        ("caffenet", r"alexnet_np\.load"),
    ],
)
def test_a_model_is_told_what_it_lacks(broken, words):
    for use in analysis.check_model, lambda m: BlurStudy(m, ["a"], [31]).measure():
        with pytest.raises(alexnet_np.InputError, match=words):
            use(broken)


def test_a_response_that_is_not_finite_is_named():
    def record(_, batch, __):
        return {"a": np.where(batch[:, 113, [0, 113]] > 127, np.nan, 0)}

    with pytest.raises(alexnet_np.InputError, match=r"nan for a:1 on stimulus 0"):
        BlurStudy(model(record=record), ["a"], [31]).measure()


def test_a_job_says_what_it_is(small):
    assert repr(BlurStudy(small, ["conv2"])).startswith("<BlurStudy: 5,068 stimuli for small.caffe")


class Bands:
    """A model of one's own: the mean of each colour."""

    layers, input_size = ("bands",), 32

    def record(self, batch, layers):
        return {"bands": batch.mean(axis=(2, 3))}


def test_a_scan_ranks_whole_images_for_a_model_of_ones_own(cli, tmp_path):
    for number, colour in enumerate([(0, 0, 255), (9, 200, 0), (255, 0, 9)]):
        Image.new("RGB", (40, 40), colour).save(tmp_path / f"{number}.png")
    scan = analysis.scan.Scan(Bands(), tmp_path, top=1).measure("results")
    best = scan["file_name"].values[scan["image"].sel(kind="top", rank=1).values]
    assert best.tolist() == ["0.png", "1.png", "2.png"]  # blue, green and red
    assert "left out" not in cli("report", "results") + cli("show", "results", "bands:1")


def test_what_needs_a_network_says_so(tmp_path):
    for make in (
        lambda: analysis.lesion.LesionStudy(Bands(), tmp_path, "bands:0"),
        lambda: analysis.synthesis.Synthesis(Bands()),
        lambda: analysis.scan.Scan(Bands(), save_images(tmp_path, 1)).measure(controls=1),
    ):
        with pytest.raises(alexnet_np.InputError, match="needs a network"):
            make()


def test_a_range_of_units_is_a_lesion_too(cli, small_file):
    cli("synthesise", "conv3:0", "--steps", 1, "--weights", small_file, "--lesion", "conv2:0-3")
    assert analysis.load("results/synthesis.nc").attrs["weights"].endswith("conv2:0,1,2,3")


class Two(analysis.Sweep):
    name = "two"

    def __init__(self, model, order):
        super().__init__(model, "conv2,pool5")
        sets = {"sharp": stimuli.shape_set(31, [0]), "soft": stimuli.shape_set(31, [8])}
        for name in order:
            self.show(name, sets[name].subset(slice(60)))

    @classmethod
    def analyse(cls, responses, settings):
        return xr.Dataset({"gain": (responses["soft"] - responses["sharp"]).max("stimulus")})


def test_a_sweep_gives_each_set_back_by_its_name_in_any_order(small):
    first, second = (Two(small, x).measure() for x in (["sharp", "soft"], ["soft", "sharp"]))
    xr.testing.assert_equal(first, second)
    for layer, centre in ("conv2", 113), ("pool5", 129):
        sharp, soft = (
            small.record(stimuli.shape_set(31, [blur], centre=centre)[:60], layer)[layer]
            for blur in (0, 8)
        )
        np.testing.assert_array_equal(first["gain"].sel(layer=layer), (soft - sharp).max(axis=0))
    with pytest.raises(ValueError, match="uses the name 'soft' twice"):
        Two(small, ["soft", "soft"])
    with pytest.raises(KeyError, match="nothing under the name 'soft'"):
        Two(small, ["sharp"]).measure()
