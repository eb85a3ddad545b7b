import numpy as np
import pytest
import xarray as xr
from PIL import Image

import alexnet_np
import hmax
import stimuli
from tests import caffemodels
from tests.support import assert_close, noise, pixels, save_images
from weights import Convolution, Graph


def test_responses_open_in_plain_xarray_labelled_on_both_axes(cli, small, small_file, tmp_path):
    names = ["2.png", "10.png", "a/é.png"]
    cli(
        "record",
        save_images(tmp_path / "in", names),
        "--weights",
        small_file,
        "--layers",
        "conv2",
        "prob",
    )
    found = xr.load_dataset("results/responses.nc")
    assert (
        found["conv2"].dims == ("stimulus", "conv2_unit")
        and found["stimulus"].values.tolist() == names
    )
    assert (found.attrs["format_version"], found.attrs["weights_sha256"]) == (3, small.model.sha256)
    batch = np.array(
        [alexnet_np.preprocess(tmp_path / "in" / name, resize="crop") for name in names]
    )
    for layer, expected in small.record(batch, ["conv2", "prob"]).items():
        np.testing.assert_array_equal(found[layer], expected)


def test_whole_maps_in_shards(cli, small, small_file):
    np.save("stack.npy", stack := noise(5, 227, 227))
    for index in range(7):
        cli(
            "record",
            "stack.npy",
            "--stack",
            "input",
            "--maps",
            "--weights",
            small_file,
            "--shard",
            f"{index}/7",
        )
    cli("merge", "results")
    found = xr.load_dataset("results/responses.nc")
    for layer, expected in small.forward(stack[:, None].repeat(3, 1)).items():
        np.testing.assert_array_equal(found[layer], expected)


def test_a_fine_grating_is_not_aliased(cli):
    copy = Convolution("conv1", np.float32([0, 1, 0]).reshape(1, 3, 1, 1), np.zeros(1, np.float32))
    caffemodels.write(Graph((copy,), "copy"), "copy.caffemodel")
    grating = np.uint8(128 + 100 * np.sin(2 * np.pi * 200 * np.arange(1024) / 1024))
    Image.fromarray(np.tile(grating, (1024, 1))).save("grating.png")
    for rule, low, high in ([], 0, 3), (["--resize", "bilinear"], 50, 80):
        cli("record", "grating.png", "--maps", "--weights", "copy.caffemodel", "--overwrite", *rule)
        assert low < xr.load_dataset("results/responses.nc")["conv1"].std() < high


def test_hmax_takes_luminance_at_each_images_own_size(cli):
    grey, colour = pixels(30, 45), pixels(50, 20, 3)
    for name, image in ("a.png", grey), ("b.png", colour), ("tiny.png", grey[:9]):
        Image.fromarray(image).save(name)
    cli("record", "a.png", "b.png", "--model", "hmax", "--s1", "standard")
    expected = [
        hmax.c2(image[None], "standard")[0] for image in (grey, colour @ [0.299, 0.587, 0.114])
    ]
    np.testing.assert_allclose(xr.load_dataset("results/responses.nc")["c2"], expected, atol=1e-6)
    again = "--model", "hmax", "--overwrite"
    assert "tiny.png: expected" in cli("record", "a.png", "tiny.png", *again, status=1)
    assert "the size of a.png" in cli(
        "record", "a.png", "b.png", *again, "--maps", "--layers", "c1", status=1
    )
    assert xr.load_dataset("results/responses.nc").sizes["stimulus"] == 2  # a failure loses nothing


def test_an_exported_set_is_recorded_through_its_table(cli, small, small_file):
    assert "nothing clips" in cli(
        "export", "boundary", "set", "--textures", 1, "--directions", 4, "--bits", 16
    )
    cli("record", "set", "--weights", small_file, "--layers", "conv3")
    found, shown = (
        xr.load_dataset("results/responses.nc"),
        stimuli.boundary_set(directions=4, textures=1),
    )
    assert_close(found["conv3"].values, small.record(shown[:], "conv3")["conv3"], 2e-4)
    for label in "kind", "direction":
        np.testing.assert_array_equal(found["conv3"][label], shown.labels[label])


def test_classify(cli, small, small_file, tmp_path):
    image = save_images(tmp_path, 1) / "0.png"
    (scores,), (probabilities,) = small.forward(
        alexnet_np.preprocess(image)[None], ["fc8", "prob"]
    ).values()
    (tmp_path / "names.txt").write_bytes(
        b"\xef\xbb\xbf" + b"".join(b"n0000000%d class %d\r\n" % (i, i) for i in range(7))
    )
    lines = cli("classify", image, "--weights", small_file, "--labels", "names.txt").splitlines()
    for line, index in zip(lines[1:6], np.argsort(-scores)[:5], strict=True):
        probability, *rest = line.split()
        assert (float(probability), rest) == (
            pytest.approx(probabilities[index], abs=1e-4),
            [str(index), "class", str(index)],
        )
    assert "0.png (UNTRAINED" in cli("classify", image, "--weights", "untrained")
    assert "expected 1000 class names" in cli(
        "classify", image, "--weights", "untrained", "--labels", "names.txt", status=1
    )
