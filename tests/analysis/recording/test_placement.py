"""One rule of placement. The expected stimuli are put together by hand."""

import numpy as np
import pytest
from PIL import Image

import alexnet_np
import analysis
import hmax
import stimuli
from tests.support import assert_close, noise, pixels

#: The pixels on which ResNet-18's recorded units are centred, and the frame's.
CENTRES, MIDDLE = {"res4a": 112, "res5a": 96, "fc": 111}, 111


def pasted(patches, centre, right=0, up=0):
    side = patches.shape[-1]
    frames = np.zeros((*patches.shape[:-2], 224, 224), np.float32)
    top, left = centre - up - side // 2, centre + right - side // 2
    frames[..., top : top + side, left : left + side] = patches
    return frames


def as_set(patches):
    return stimuli.StimulusSet({"number": np.arange(len(patches))}, patches.__getitem__)


@pytest.mark.parametrize("form", ["files", "set"])
@pytest.mark.parametrize("layers", [["res5a"], ["res4a", "res5a"], list(CENTRES)])
def test_a_sized_stimulus_lies_on_each_layers_field(narrow_resnet, tmp_path, form, layers):
    levels = pixels(2, 62, 62)
    for number, image in enumerate(levels):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    patches = levels - np.float32(128)
    source, blank = (tmp_path, {"blank": 128}) if form == "files" else (as_set(patches), {})
    result = analysis.record(narrow_resnet, source, layers, size=62, offset=(3, -2), **blank)
    for layer in layers:
        # An even size lies half a pixel down and right of the centre, in a frame of even size.
        frames = pasted(patches, CENTRES[layer] + 1, 3, -2)
        assert_close(result[layer].values, narrow_resnet.record(frames, layer)[layer], 1e-5)


def test_relative_to_gives_only_the_size(narrow_resnet):
    patches = noise(2, 43, 43)
    assert narrow_resnet.receptive_field("res2b").size == 43
    result = analysis.record(
        narrow_resnet, as_set(patches), "res5a", size=1, relative_to="layer1.1.add"
    )
    expected = narrow_resnet.record(pasted(patches, CENTRES["res5a"]), "res5a")["res5a"]
    assert_close(result["res5a"].values, expected, 1e-5)


def test_a_built_in_set_is_drawn_on_each_layers_field(narrow_resnet):
    shapes = stimuli.shape_set(size=31).subset([5, 900]).labelled(trial=[1, 2])
    result = analysis.record(narrow_resnet, shapes, list(CENTRES))
    patches = shapes[:][:, 113 - 40 : 113 + 41, 113 - 40 : 113 + 41]
    for layer, centre in CENTRES.items():
        assert_close(
            result[layer].values, narrow_resnet.record(pasted(patches, centre), layer)[layer]
        )
    moved = analysis.record(narrow_resnet, shapes, "res5a", offset=(7, 4))["res5a"]
    assert_close(moved.values, narrow_resnet.record(pasted(patches, 96, 7, 4), "res5a")["res5a"])
    assert result["trial"].values.tolist() == [1, 2]


@pytest.mark.parametrize(
    "make",
    [
        stimuli.shape_set,
        stimuli.bar_set,
        stimuli.grating_set,
        stimuli.silhouette_set,
        stimuli.boundary_set,
        stimuli.paperclip_set,
        lambda **place: stimuli.figure_ground_displays(stimuli.random_tiles(0), **place),
    ],
)
def test_every_built_in_set_moves_unless_it_was_given_a_place(narrow_resnet, make):
    def recorded(shown):
        return analysis.record(narrow_resnet, shown.subset([1, 9]), "res5a")["res5a"].values

    on_the_field = narrow_resnet.record(make(frame=224, centre=96)[[1, 9]], "res5a")["res5a"]
    np.testing.assert_array_equal(recorded(make()), on_the_field)
    fixed = make(frame=224)
    np.testing.assert_array_equal(
        recorded(fixed), narrow_resnet.record(fixed[[1, 9]], "res5a")["res5a"]
    )


def test_dead_leaves_take_the_networks_frame(narrow_resnet):
    expected = narrow_resnet.record(stimuli.dead_leaves(1, frame=224)[:2], "res5a")["res5a"]
    result = analysis.record(narrow_resnet, stimuli.dead_leaves(1).subset([0, 1]), "res5a")
    np.testing.assert_array_equal(result["res5a"], expected)


def test_a_users_own_set_stays_where_it_is(narrow_resnet):
    frames = noise(2, 224, 224)
    result = analysis.record(narrow_resnet, as_set(frames), "res5a")
    np.testing.assert_array_equal(result["res5a"], narrow_resnet.record(frames, "res5a")["res5a"])


@pytest.mark.parametrize("form", ["array", "set", "built-in"])
def test_whole_maps_have_one_picture_in_the_middle(narrow_resnet, form):
    shapes = stimuli.shape_set(31, [0]).subset([5, 70, 200])
    patches = shapes[:][:, 113 - 20 : 113 + 21, 113 - 20 : 113 + 21]
    source, options = {
        "array": (patches, {"size": 41, "stack": "input", "axes": "NHW"}),
        "set": (as_set(patches), {"size": 41}),
        "built-in": (shapes, {}),
    }[form]
    result = analysis.record(narrow_resnet, source, "res5a", maps=True, **options)["res5a"]
    assert result.dims == ("stimulus", "res5a_unit", "res5a_row", "res5a_col")
    assert_close(
        result.values, narrow_resnet.forward(pasted(patches, MIDDLE)[:, None], "res5a")["res5a"]
    )


def test_hmax_takes_a_set_in_its_own_frame():
    shapes = stimuli.shape_set(155, [0]).subset([3, 4])
    result = analysis.record(hmax.HMAX(), shapes)
    np.testing.assert_array_equal(result["c2"], hmax.HMAX().record(shapes[:], "c2")["c2"])


def test_a_size_that_does_not_fit_around_a_field_is_refused(narrow_resnet):
    with pytest.raises(alexnet_np.InputError, match=r"res5a is centred on pixel 96.* is 194"):
        analysis.record(narrow_resnet, as_set(noise(1, 9, 9)), ["res4a", "res5a"], size=200)


def test_pytorchs_names_serve_everywhere(narrow_resnet, cli):
    study = analysis.blur.BlurStudy(narrow_resnet, "bn1", [21]).measure("results", figures=False)
    assert study.sel(layer="bn1", unit=3)["layer"] == "conv1"
    assert "unit-conv1-3.png" in cli("show", "results", "bn1:3")
    assert narrow_resnet.lesion("layer3.0:0-2").model.name.endswith("res4a_relu:0,1,2")
