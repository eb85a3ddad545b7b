"""From a lab's own files to responses, through the commands."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import alexnet_np
import hmax
import stimuli
from analysis.recording import shown
from analysis.recording.figures import contact_sheet
from analysis.recording.job import Recording
from analysis.results.folder import Folder
from analysis.running import runner
from analysis.running.slurm import submissions
from analysis.scan.patches import Illustrator
from tests import forms
from tests.support import pixels, save_images, table

GREY = pixels(5, 20, 30)
SHEET = Path("results/figures/responses-stimuli.png")


@pytest.fixture
def record(cli, small_file):
    common = "--weights", small_file, "--layers", "conv2", "--no-figures"
    return lambda source, *more, **options: cli("record", source, *common, *more, **options)


def responses():
    return xr.load_dataset("results/responses.nc")


@pytest.mark.slow
@pytest.mark.parametrize("name", forms.FORMS)
def test_every_form_gives_the_same_responses_and_patches(cli, record, small, small_file, name):
    write, options = forms.FORMS[name]
    write(Path(name), GREY)
    for shard in "0/2", "1/2":
        record(name, *forms.as_arguments(options), "--shard", shard)

    runner.merge(Recording, Folder("results"))
    batch = np.array([alexnet_np.preprocess(image, resize="crop") for image in GREY])
    np.testing.assert_array_equal(responses()["conv2"], small.record(batch, "conv2")["conv2"])
    cli("scan", name, *forms.as_arguments(options), "--weights", small_file, "--layers", "fc8")
    batch = np.array([alexnet_np.preprocess(image) for image in GREY])
    order = np.argsort(-small.forward(batch, "fc8")["fc8"][:, 0])
    expected = alexnet_np.preprocessing.to_pixels(batch[order])
    scan = Folder("results").open("scan")
    np.testing.assert_array_equal(Illustrator(scan).pictures("fc8", 0).images[0], expected)
    os.rename(name, f"moved-{name}")
    moved = Illustrator(scan, images=f"moved-{name}")
    np.testing.assert_array_equal(moved.pictures("fc8", 0).images[0], expected)


def test_classify_and_the_run_with_no_command_take_the_reading_options(cli, small_file):
    np.save("s.npy", forms.last(GREY) / 255)
    assert "--axes HWN" in cli("classify", "s.npy", "--weights", small_file, status=1)
    said = cli("classify", "s.npy", "--weights", small_file, "--axes", "HWN", "--range", 0, 1)
    assert "s.npy[4]" in said and "s.npy[5]" not in said
    assert "--range 0 1" in cli("--images", "s.npy", "--axes", "HWN", status=1)
    assert "--range does not apply without --images" in cli("--range", 0, 1, status=1)


def test_a_grating_on_a_screen_frame_keeps_its_angle(record):
    rows, columns = np.mgrid[:540, :960]
    Image.fromarray(np.uint8(128 + 100 * np.sin((rows + columns) / 24))).save("frame.png")
    for rule, degrees in ([], 45), (["--resize", "antialias"], 29.4):
        said = record("frame.png", "--overwrite", *rule)
        assert ("Cropped 1 of them" in said) == (not rule)
        seen = np.float64(shown.load(Path("results/responses.nc")).pictures[0][..., 1])
        down, across = (np.gradient(seen, axis=axis).std() for axis in (0, 1))
        assert np.degrees(np.arctan2(down, across)) == pytest.approx(degrees, abs=0.5)


def test_work_begun_with_antialias_goes_on_only_where_nothing_would_be_cropped(record):
    for name, images in ("square", GREY[:, :, :20]), ("wide", GREY):
        forms.files(Path(name), images)
        record(name, "--resize", "antialias", "--out", f"{name}-out")
    assert "Already done" in record("square", "--out", "square-out")
    assert "antialias there, crop here" in record("wide", "--out", "wide-out", status=1)


def test_a_declared_blank_gives_exactly_the_blanks_response(cli, record, small):
    Image.new("L", (320, 240), 128).save("grey.png")
    assert "add --blank 128." in record("grey.png")
    assert "--blank" not in record("grey.png", "--blank", 128, "--overwrite")
    blank = np.zeros((1, 3, 227, 227), np.float32)
    np.testing.assert_array_equal(responses()["conv2"], small.record(blank, "conv2")["conv2"])
    command = "record", "grey.png", "--model", "hmax", "--s1", "standard", "--no-figures"
    assert "add --blank 128." in cli(*command, "--overwrite")
    cli(*command, "--overwrite", "--blank", 128)
    np.testing.assert_array_equal(responses()["c2"], hmax.c2(np.zeros((1, 240, 320)), "standard"))


def test_hmax_is_shown_a_placed_stimulus_in_the_images_own_frame(cli):
    Image.new("L", (60, 40), 200).save("a.png")
    placing = "--blank", 128, "--size", 20, "--offset", 5, -3
    cli("record", "a.png", "--model", "hmax", *placing, "--no-figures")
    expected = np.zeros((1, 40, 60))
    expected[:, 13:33, 25:45] = 72
    np.testing.assert_allclose(responses()["c2"], hmax.c2(expected), atol=1e-4)


@pytest.mark.parametrize(
    ("layer", "share", "first", "side"), [("conv2", 0.6, 98, 31), ("pool5", 0.2, 116, 26)]
)
def test_a_share_of_a_field_is_centred_on_it(record, small, layer, share, first, side):
    """In the small network pool5's centre unit sees 131 pixels about pixel 129."""
    Image.fromarray(image := pixels(side, side)).save("a.png")
    record("a.png", "--layers", layer, "--blank", 128, "--size", share, "--relative-to", layer)
    expected = np.zeros((1, 3, 227, 227), np.float32)
    expected[..., first : first + side, first : first + side] = image - 128.0
    np.testing.assert_array_equal(responses()[layer], small.record(expected, layer)[layer])


def test_the_sheet_summary_and_table_come_out_after_a_merge(cli, record, small):
    stack = np.pad(pixels(30, 6, 20), [(0, 0), (2, 2), (0, 0)], constant_values=90)
    stack[:, :, :7] = stack[:, :, -7:] = 90
    np.save("s.npy", stack)
    for shard in range(3):
        record("s.npy", "--shard", f"{shard}/3", "--csv", "--maps")
    said = cli("merge", "results")
    assert "Cropped 30 of" in said and "add --blank 90." in said and SHEET.exists()
    assert list(responses().data_vars) == ["conv2"]
    rows = table("results/responses.csv")
    assert [row["stimulus"] for row in rows] == [f"s.npy[{n}]" for n in range(30)]
    found = np.float32([[row[f"conv2_{unit}"] for unit in range(12)] for row in rows])
    np.testing.assert_array_equal(found, responses()["conv2"][:, :, 13, 13])
    panels = contact_sheet("results/responses.nc").axes
    assert len(panels) == 24
    for panel in panels:
        x = alexnet_np.preprocess(stack[int(panel.get_title()[6:-1])], resize="crop")
        np.testing.assert_array_equal(
            panel.images[0].get_array(), alexnet_np.preprocessing.to_pixels(x)
        )
        assert panel.patches[0].get_bbox().bounds == (87.5, 87.5, 51, 51)
    record("s.npy", "--overwrite")
    assert not SHEET.exists() and not Path("results/responses.csv").exists()


def test_trials_and_labels_reach_the_result_and_a_table_added_later(record, tmp_path):
    save_images(tmp_path / "in", ["=a.png", "b.png"])
    Path("in/stimuli.csv").write_text(
        "file;id;conv2;x y\nb.png;1_12;-x;0,5\n=a.png;11_2;007;1\nb.png;;é;2", "utf-8"
    )
    record("in")
    found = responses()["conv2"]
    assert [found[name].values.tolist() for name in ("id", "conv2_label", "x_y")] == [
        ["1_12", "11_2", ""],
        ["-x", "007", "é"],
        [0.5, 1, 2],
    ]
    assert (found[0] == found[2]).all() and (found[0] != found[1]).all()
    Path("results/responses.csv").write_text("mine")
    assert "not our table" in record("in", "--csv", status=1)
    os.remove("results/responses.csv")
    assert "Already done" in record("in", "--csv")
    rows = table("results/responses.csv")
    assert [(row["stimulus"], row["conv2_label"], row["x_y"]) for row in rows] == [
        ("b.png", "'-x", "0.5"),
        ("./=a.png", "'007", "1.0"),
        ("b.png", "é", "2.0"),
    ]


@pytest.fixture(params=["own", "exported"])
def correct(request, cli):
    """Makes the folder ``in``, and returns what corrects its first label."""
    if request.param == "own":
        save_images(Path("in"), 2)
        Path("in/stimuli.csv").write_text("file,kind\n0.png,cta\n1.png,dog\n")
    else:
        kinds = {"kind": np.array(["cta", "dog"])}
        stimuli.export(stimuli.StimulusSet(kinds, lambda i: np.ones((len(i), 9, 9))), "in")
    path = Path("in/stimuli.csv")
    return lambda: path.write_text(path.read_text().replace("cta", "cat"))


def test_a_corrected_label_is_never_already_done(record, correct):
    record("in")
    assert "Already done" in record("in")
    correct()
    for shard in [], ["--shard", "1/2"]:
        assert "kind of 0.png is 'cta' there, 'cat' here" in record("in", *shard, status=1)


def test_shards_take_up_a_corrected_label(cli, record, correct, small_file):
    record("in", "--shard", "0/2")
    correct()
    record("in", "--shard", "1/2")
    assert "labels changed between shards 0 and 1" in cli("merge", "results", status=1)
    job = "record", "in", "--weights", small_file, "--layers", "conv2"
    assert "--array=0\n" in cli("submit", "--shards", 2, "--dry-run", *job)
    record("in", "--shard", "0/2")
    cli("merge", "results")
    assert responses()["kind"].values.tolist() == ["cat", "dog"]


def test_submit_hands_every_option_to_its_shards(cli, small_file):
    np.save("s.npy", forms.last(GREY) / 255)
    reading = "--axes", "HWN", "--range", 0, 1
    placing = "--blank", "128,120,110", "--size", 0.5, "--relative-to", "conv3", "--offset", -4, 2
    job = (
        "record",
        "s.npy",
        *reading,
        *placing,
        "--aperture",
        "soft",
        "--csv",
        "--weights",
        small_file,
    )
    script = cli("submit", "--shards", 1, "--dry-run", *job)
    images = stimuli.open_images("s.npy", axes="HWN", range=(0, 1))
    submissions.freeze(images, submissions.frozen_path(Folder("results"), "responses"))
    words = shlex.split(next(line for line in script.splitlines() if line.startswith("exec")))
    cli(*words[3:-1], "0/1")
    cli("merge", "results")
    assert Path("results/responses.csv").exists() and "Already done" in cli(*job)
    scan = "scan", "s.npy", *reading, "--interior", "--weights", small_file
    assert "--interior" in cli("submit", "--shards", 1, "--dry-run", *scan)


def test_a_list_frozen_by_the_first_release_thaws(tmp_path):
    np.save(tmp_path / "s.npy", stack := pixels(3, 3, 9, 8))
    names = [f"s.npy[{n}]" for n in range(3)]
    frozen = {"kind": "pixels", "root": str(tmp_path / "s.npy"), "names": names, "extents": []}
    (tmp_path / "list.json").write_text(json.dumps({"format_version": 1, **frozen}))
    images = submissions.thaw(tmp_path / "list.json")
    np.testing.assert_array_equal(images.picture(2)[0].values, stack[2].transpose(1, 2, 0))
    assert images.settings == {"stack": "pixels"}
