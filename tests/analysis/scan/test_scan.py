import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import alexnet_np
import stimuli
from analysis.report.contents import write_tables
from analysis.results.folder import Folder
from analysis.results.opening import Results
from analysis.results.units import in_layer
from analysis.running import runner
from analysis.scan import search as scan
from analysis.scan.efficacy import efficacy
from analysis.scan.patches import Illustrator, for_display
from tests.support import noise, pixels, save_images, table


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=14),
    st.integers(1, 5),
    st.integers(1, 5),
    st.integers(1, 4),
    st.randoms(),
)
def test_the_scan_is_a_brute_force_sort_however_it_is_sharded(
    small, seeds, top, count, batch, random
):
    """Seeds repeat and 0 is blank, so ties fall between images and between positions."""
    stack, layers = (
        np.array([noise(3, 227, 227, seed=s) * bool(s) for s in seeds]),
        ["conv2", "relu2", "pool5", "fc8"],
    )
    with tempfile.TemporaryDirectory() as out:
        np.save(Path(out, "s.npy"), stack)
        job = scan.Scan(small, stimuli.open_images(Path(out, "s.npy"), stack="input"), layers, top)
        job.batch = batch
        for index in random.sample(range(count), count):
            runner.run(job, Folder(out), (index, count))
        runner.merge(scan.Scan, Folder(out))
        write_tables("scan", Results(Folder(out)))
        rows = table(Path(out, "scan-top.csv"))
    expected = []
    for layer, maps in small.forward(stack, layers).items():
        maps = maps if maps.ndim == 4 else maps[..., None, None]
        for unit in range(maps.shape[1]):
            for kind, sign in ("top", -1), ("bottom", 1):
                each = [
                    min((sign * m[p], n, p) for p in np.ndindex(m.shape))
                    for n, m in enumerate(maps[:, unit])
                ]
                for rank, (value, n, place) in enumerate(sorted(each)[:top], 1):
                    expected.append((layer, unit, kind, rank, sign * value, f"s.npy[{n}]", *place))
    types = {
        "layer": str,
        "unit": int,
        "kind": str,
        "rank": int,
        "response": np.float32,
        "image": str,
        "row": int,
        "col": int,
    }
    assert [
        tuple(convert(row[name]) for name, convert in types.items()) for row in rows
    ] == expected


def test_boxes_are_the_receptive_fields(cli, small_file, tmp_path):
    cli(
        "scan", save_images(tmp_path / "in", 3), "--weights", small_file, "--layers", "conv2", "fc8"
    )
    rows = table("results/scan-top.csv")
    assert len(rows) == (12 + 7) * 2 * 3 and {row["clipped"] for row in rows} == {"True", "False"}
    for row in rows:
        top, left = 8 * int(row["row"]) - 16, 8 * int(row["col"]) - 16
        box = [top, left, top + 51, left + 51] if row["layer"] == "conv2" else [0, 0, 227, 227]
        assert [int(row[edge]) for edge in scan.BOX] == box
        assert row["clipped"] == str(min(box) < 0 or max(box) > 227)


def test_interior_ranks_only_the_patches_that_no_edge_clips(cli, small, small_file):
    np.save("s.npy", stack := noise(4, 3, 227, 227))
    layers = "--layers", "conv2", "fc8"
    cli("scan", "s.npy", "--stack", "input", "--weights", small_file, *layers, "--interior")
    found = Folder("results").open("scan")
    assert not found["clipped"].any()
    maps = small.forward(stack, "conv2")["conv2"]
    inner = maps[..., 2:25, 2:25]  # the field of cell i starts at 8 i - 16, and spans 51
    conv2 = in_layer(found, "conv2")
    np.testing.assert_array_equal(conv2["response"][:, 0], -np.sort(-inner.max((2, 3)).T))
    np.testing.assert_array_equal(conv2["response"][:, 1], np.sort(inner.min((2, 3)).T))
    image, row, col = (conv2[name].values for name in ("image", "row", "col"))
    units = np.arange(12)[:, None, None]
    np.testing.assert_array_equal(maps[image, units, row, col], conv2["response"])


def test_an_image_shown_on_several_trials_ranks_once(cli, small_file, tmp_path):
    (save_images(tmp_path, 2) / "trials.txt").write_text("0.png\n1.png\n./0.png\n")
    assert "Scanned 2 images" in cli("scan", "trials.txt", "--weights", small_file)


def test_unreadable_images_are_listed_by_scan_and_stop_the_others(cli, small_file, tmp_path):
    folder = save_images(tmp_path / "in", 2)
    Image.fromarray(pixels(99, 99, 3)).save(folder / "cut.jpg")
    os.truncate(folder / "cut.jpg", 2000)
    (folder / "empty.jpg").touch()
    assert "Skipped 2" in cli("scan", folder, "--weights", small_file)
    skipped = table("results/scan-skipped.csv")
    assert [(row["image"], row["reason"][:9]) for row in skipped] == [
        ("cut.jpg", "truncated"),
        ("empty.jpg", "empty fil"),
    ]
    for command in "record", "classify":
        assert "cut.jpg: truncated" in cli(command, folder, "--weights", small_file, status=1)
    assert not Path("results/responses.nc").exists() and not Path("results/shards").exists()
    assert "none of the 1 images" in cli(
        "scan", folder / "empty.jpg", "--weights", small_file, "--out", "none", status=1
    )


def test_awkward_names_stay_text_and_can_be_found_again(cli, small_file, tmp_path):
    names = ["=1+1.png", "-a, b.png", "é <b>.png", '"q".png', os.fsdecode(b"latin\xe9.png")]
    cli("scan", save_images(tmp_path / "in", names), "--weights", small_file)
    found = {row["image"] for row in table("results/scan-top.csv")}
    assert found == {"./=1+1.png", "./-a, b.png", "é <b>.png", '"q".png', "latin\\xe9.png"}
    cli("show", "results", "conv2:0")


def test_scan_patch_and_deconv_agree_on_a_turned_photograph(cli, small, small_file, tmp_path):
    upright, exif = pixels(227, 227, 3), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.png", exif=exif)
    cli("scan", "turned.png", "--weights", small_file)
    pictures = Illustrator(Folder("results").open("scan")).pictures("conv2", 3)
    x = alexnet_np.preprocess(upright)
    place = np.unravel_index(small.forward(x[None], "conv2")["conv2"][0, 3].argmax(), (27, 27))
    field = tuple(slice(8 * p, 8 * p + 51) for p in place)
    np.testing.assert_array_equal(pictures.images[0, 0], upright)
    np.testing.assert_array_equal(
        pictures.patches[0, 0],
        np.pad(upright, [(16, 16)] * 2 + [(0, 0)], constant_values=128)[field],
    )
    whole = for_display(
        np.pad(small.deconv(x, "conv2", 3, place), [(0, 0)] + [(16, 16)] * 2)[None]
    )[0]
    np.testing.assert_array_equal(pictures.deconvs[0, 0], whole[field])


@pytest.mark.slow
def test_show_notices_moved_and_changed_files(cli, small_file, tmp_path):
    shutil.copy(small_file, "w.caffemodel")
    cli("scan", save_images(tmp_path / "in", 3), "--weights", "w.caffemodel")
    (tmp_path / "names.txt").write_text("\n".join("abcdefg"))
    assert "unit-fc8-2.png" in cli("show", "results", "fc8:2", "--labels", "names.txt")
    os.rename("in", "moved")
    assert "--images" in cli("show", "results", "conv2:1", status=1)
    assert "left out" in cli("report", "results")
    cli("show", "results", "conv2:1", "--images", "moved")
    os.rename("w.caffemodel", "v.caffemodel")
    assert "--weights" in cli("show", "results", "conv2:1", "--images", "moved", status=1)
    assert "does not hold" in cli(
        "show", "results", "conv2:1", "--images", "moved", "--weights", "untrained", status=1
    )
    save_images(tmp_path / "moved", ["1.png"], seed=5)
    assert "1.png has changed" in cli("show", "results", "conv2:1", "--images", "moved", status=1)
    for unit, words in (
        ("conv2:12", "units 0 to 11"),
        ("conv7:1", "no layer"),
        ("118", "such as conv2:118"),
    ):
        assert words in cli("show", "results", unit, status=1)


@pytest.mark.slow
def test_figure_7_is_a_ratio_of_mean_maxima(trained_results):
    folder = Folder(trained_results)
    shapes = [
        max(float(v) for k, v in row.items() if k.startswith("max_b"))
        for row in table(trained_results / "blur-units.csv")
    ]
    natural = in_layer(folder.open("scan"), "conv2")["response"].values.max(axis=(1, 2))
    found = efficacy(folder.open("blur"), folder.open("scan"), 155)["conv2"]
    assert found["second half"] == pytest.approx(
        np.mean(shapes[384:]) / natural[128:].mean(), rel=1e-5
    )


def test_the_resize_rule_is_stored(cli, small_file, tmp_path):
    cli("scan", save_images(tmp_path / "in", 1), "--weights", small_file, "--resize", "caffe")
    assert '"resize": "caffe"' in xr.load_dataset("results/scan.nc").attrs["settings"]
