"""Nothing is overwritten by default, and results of each released format still open."""

import os
import shutil
from pathlib import Path

import h5netcdf
import pytest

from tests.support import PROGRAM, run, save_images, table


@pytest.fixture
def scan(cli, small_file, tmp_path):
    save_images(tmp_path / "in", 4)
    return lambda *more, **options: cli("scan", "in", "--weights", small_file, *more, **options)


def test_the_same_settings_succeed_at_once_and_touch_nothing(scan):
    scan()
    Path("results/scan-top.csv").write_text("my notes")
    os.remove("results/scan-skipped.csv")
    os.utime("in/1.png", (0, 0))
    before = os.stat("results/scan.nc")
    assert "Already done" in scan()
    assert os.stat("results/scan.nc").st_mtime_ns == before.st_mtime_ns
    assert (
        Path("results/scan-top.csv").read_text() == "my notes"
        and Path("results/scan-skipped.csv").exists()
    )


@pytest.mark.parametrize("shard", [[], ["--shard", "0/2"]], ids=["finished", "in shards"])
def test_other_options_weights_or_images_are_refused_by_name(scan, shard, tmp_path):
    scan(*shard)
    said = scan(*shard, "--top", 2, status=1)
    assert "top: 10 there, 2 here" in said and "--out" in said and "--overwrite" in said
    assert "weights_sha256: small.caffemodel" in scan(*shard, "--weights", "untrained", status=1)
    save_images(tmp_path / "in", ["new.png"])
    assert "images: 4 with" in scan(*shard, status=1)
    scan("--top", 2, "--overwrite")
    assert {row["rank"] for row in table("results/scan-top.csv")} == {"1", "2"}


@pytest.mark.parametrize("shard", [[], ["--shard", "0/2"]], ids=["finished", "in shards"])
def test_an_edit_to_any_one_image_is_noticed(scan, shard, tmp_path):
    save_images(tmp_path / "in", 40)
    scan(*shard)
    save_images(tmp_path / "in", ["1.png"], seed=9)
    assert "content of some has changed" in scan(*shard, status=1)


def test_a_folder_holds_one_set_of_weights(scan, cli):
    scan()
    assert "a folder holds one set" in cli(
        "record", "in", "--weights", "untrained", "--overwrite", status=1
    )
    cli("record", "in", "--model", "hmax")


def test_the_users_own_files_are_not_replaced(scan, cli):
    os.mkdir("results")
    for name in "scan-top.csv", "index.html", "responses.nc":
        Path("results", name).write_text("mine")
    assert "not our result" in scan(status=1)
    os.remove("results/responses.nc")
    assert "in the way" in scan(status=1)
    scan("--overwrite")
    assert "not our report" in cli("report", "results", status=1)


def test_our_own_figures_are_not_scanned(scan, cli):
    scan("--out", "in/results")
    cli("show", "in/results", "conv2:0")
    assert "Already done" in scan("--out", "in/results")
    scan("--out", "in/results", "--overwrite", "--top", 1)
    assert not list(Path("in/results/figures").iterdir())  # they showed the old scan


def test_a_later_format_is_refused(scan, cli):
    scan()
    with h5netcdf.File("results/scan.nc", "a") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in cli("report", "results", status=1)


def test_results_of_format_1_still_open(cli):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), ".", filter="data")
    assert "scan: 2 of 2 shards done" in cli("status", "format-1")
    cli("merge", "format-1")
    cli("report", "format-1")
    assert len(table("format-1/scan-top.csv")) == 12 * 2 * 3
    assert len(list(Path("format-1/figures").glob("*.png"))) == 15


def test_the_run_with_no_command_goes_on_without_its_download(tmp_path):
    """From a folder whose own modules have our packages' names."""
    for name in "analysis.py", "hmax.py", "stimuli/__init__.py", "weights/__init__.py":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    said = run(*PROGRAM, cwd=tmp_path)
    assert said.index("NOT RUN") < said.index("UNTRAINED") and "--weights FILE" in said
    assert said.rstrip().endswith(str(tmp_path / "results" / "index.html"))
    assert sorted(path.name for path in (tmp_path / "results").glob("*.nc")) == ["hmax.nc"]
    assert {
        row["weights"] for row in table(tmp_path / "results" / "untrained" / "blur-units.csv")
    } == {"untrained"}
    assert "No trained network was run" in (tmp_path / "results" / "index.html").read_text()


@pytest.mark.parametrize(
    "command", [["blur"], ["--weights", "caffenet"], ["--weights", "missing.caffemodel"]]
)
def test_weights_that_were_asked_for_must_be_had(cli, command):
    assert "caffe" in cli(*command, status=1)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["scan", "in", "--shard", "2/2"],
        ["--threads", "0"],
        ["--images", "in", "--", "blur"],
        ["blur", "--qos=x"],
    ],
)
def test_bad_arguments(cli, command):
    assert "alexnet-np" in cli(*command, status=2)
