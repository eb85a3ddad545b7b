"""Nothing is overwritten by default, and a folder holds one set of weights."""

import os
import re
from pathlib import Path

import h5netcdf
import pytest

import analysis
from tests.support import PROGRAM, run, save_images, table

from .. import careless
from ..careless import Fork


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
    assert "not our result" in cli("record", "in", "--model", "hmax", status=1)
    assert "in the way" in scan(status=1)
    scan("--overwrite")
    assert "not our report" in cli("report", "results", status=1)
    for name in "scan-top.kept.csv", "index.html", "responses.nc":
        assert Path("results", name).read_text() == "mine"


@pytest.mark.slow
def test_our_own_figures_are_not_scanned(scan, cli):
    scan("--out", "in/results")
    cli("show", "in/results", "conv2:0")
    assert "Already done" in scan("--out", "in/results")
    scan("--out", "in/results", "--overwrite", "--top", 1)
    assert not list(Path("in/results/figures").iterdir())  # they showed the old scan


def test_a_later_format_is_refused(scan, cli):
    scan()
    with h5netcdf.File("results/scan.nc", "a") as file:
        file.attrs["format_version"] = 4
    assert "format version 4" in cli("report", "results", status=1)


@pytest.mark.slow
def test_the_run_with_no_command_goes_on_without_its_download(tmp_path):
    """From a folder whose own modules have our packages' names."""
    for name in "analysis.py", "hmax.py", "stimuli/__init__.py", "weights/__init__.py":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    said = run(*PROGRAM, cwd=tmp_path)
    assert said.index("NOT RUN") < said.index("UNTRAINED") and "--weights FILE" in said
    assert "ResNet-18 was NOT RUN" in said and not (tmp_path / "results" / "resnet18").exists()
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


@pytest.mark.parametrize("out", ["loop", "loop/results", "nowhere"])
def test_an_out_that_links_to_no_folder_gets_a_message(scan, cli, out):
    os.symlink("loop", "loop")
    os.symlink("gone", "nowhere")
    for said in scan("--out", out, status=1), cli("status", out, status=1):
        assert re.search(f"{out} (cannot hold results|is a link to nothing)", said)


def test_a_carriage_return_in_a_name_leaves_whole_rows(cli, small_file, tmp_path):
    names = {"a\rb.png", "c\r\nd.png", "plain.png"}
    save_images(tmp_path / "in", sorted(names))
    cli("scan", "in", "--weights", small_file, "--layers", "conv2")
    cli("record", "in", "--weights", small_file, "--csv", "--no-figures")
    rows = table("results/scan-top.csv")
    assert len(rows) == 12 * 2 * 3 and {row["image"] for row in rows} == names
    assert [row["stimulus"] for row in table("results/responses.csv")] == sorted(names)


@pytest.mark.parametrize("system", ["read-only", "without locks"])
def test_results_open_on_any_file_system(scan, tmp_path, system):
    scan()
    change = careless.read_only(tmp_path) if system == "read-only" else careless.no_locks()
    assert "scan: done" in Fork(["status", "results"], change).finish()
    said = Fork(lambda: print(dict(analysis.load("results/scan.nc").sizes)), change).finish()
    assert "'neuroid': 53" in said


def test_a_read_only_folder_refuses_new_work_with_a_message(scan, small_file, tmp_path):
    scan()
    command = ["record", "in", "--weights", small_file]
    assert "Read-only" in Fork(command, careless.read_only(tmp_path)).finish(1)
