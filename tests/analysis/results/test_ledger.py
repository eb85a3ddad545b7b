"""Users' files are never lost, and nothing goes on showing a result that was replaced."""

import os
import shutil
import time
from pathlib import Path

import pytest
import xarray as xr
from matplotlib.figure import Figure

import analysis
from analysis.cli import main
from analysis.report.figures import FigureSpec
from tests.support import save_images, table

from ..careless import Paused, after, files_in, touching

BLUR = "blur", "--layers", "conv2", "--size", "31"
BOUNDARY = "boundary", "--layers", "conv2", "--textures", "8", "--directions", "4"
MINE = (
    "figures/unit-poster.pdf",
    "figures/unit-118-for-paper.pdf",
    "figures/blur-figure-3.annotated.png",
    "atlas/notes.js",
    "sharpness.nc",
    "untrained/notes.txt",
    "shards/notes.txt",
    "shards/scan/0-of-1.backup.npz",
)


def put(names, folder="results"):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("mine")


def are_kept(names, folder="results"):
    return all(Path(folder, name).read_text() == "mine" for name in names)


@pytest.fixture(scope="module", autouse=True)
def _blank_figures():
    """Here only the files matter, and drawing them takes long."""
    blank = property(lambda _: lambda: Figure((1, 1)), lambda *_: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FigureSpec, "draw", blank, raising=False)
        yield


@pytest.fixture(scope="module")
def commands(small_file, tmp_path_factory):
    images = save_images(tmp_path_factory.mktemp("ledger") / "images", 4)
    common = "--weights", str(small_file), "--no-figures"
    return {
        "scan": ["scan", str(images), "--layers", "conv2", "--top", "2", *common],
        "blur": [*BLUR, *common],
        "boundary": [*BOUNDARY, "--blurs", "0.1", "--offsets", "0", *common],
    }


@pytest.fixture(scope="module")
def original(commands, tmp_path_factory):
    out = str(tmp_path_factory.mktemp("reported"))
    for command in commands.values():
        assert main([*command, "--out", out]) == 0
    assert main([*commands["boundary"], "--out", f"{out}/untrained"]) == 0
    for viewer in ["show", out, "conv2:1"], ["circuit", out, "conv2:1"], ["report", out]:
        assert main(viewer) == 0
    return out


@pytest.fixture
def reported(original, cli):
    """``results``, with three experiments, a control and all that is made from them."""
    shutil.copytree(original, "results")
    return files_in("results")


def test_the_users_files_are_kept_from_the_first_run_on(commands, cli):
    put(MINE)
    for overwrite in [], ["--overwrite"]:
        for command in commands["scan"], commands["boundary"]:
            cli(*command, *overwrite)
        assert are_kept(MINE)
    assert "sharpness.nc is damaged, was saved by another program, or is not" in cli(
        "show", "results", "conv2:1"
    )
    assert are_kept(MINE)


def test_the_users_files_are_kept_among_ours(reported, commands, cli):
    mine = [name for name in MINE if name not in reported]
    put(mine)
    cli("report", "results")
    for command in commands.values():
        cli(*command, "--overwrite")
    assert are_kept(mine) and not Path("results/figures/blur-figure-3.png").exists()


def test_a_users_netcdf_file_is_not_taken_for_a_result(scan):
    os.mkdir("results")
    mine = xr.Dataset({"x": ("n", [1, 2])}, attrs={"format_version": 7})
    mine.to_netcdf("results/sharpness.nc", engine="h5netcdf")
    scan()
    scan("--overwrite")
    xr.testing.assert_identical(xr.load_dataset("results/sharpness.nc"), mine)


def test_a_users_file_named_untrained_is_no_control(scan, cli, small_file):
    put(["untrained"])
    scan("--layers", "conv1")
    cli("report", "results", "--pictures", "none")
    assert "untrained is a file" in cli("--weights", small_file, status=1)
    assert are_kept(["untrained"]) and not Path("results/blur.nc").exists()


def test_a_users_file_in_the_place_of_a_folder_of_ours_is_named_and_kept(scan, cli):
    put(["shards", "figures"])
    for overwrite in [], ["--overwrite"]:
        assert "shards is a file, not a folder" in scan(*overwrite, status=1)
    os.rename("results/shards", "results/moved")
    scan("--overwrite")
    assert "figures is a file, not a folder" in cli("show", "results", "conv2:1", status=1)
    assert are_kept(["moved", "figures"])


def test_a_users_folder_with_a_results_name(scan, cli):
    put(["scan.nc/notes.txt"])
    assert "is a folder" in scan(status=1) and "is a folder" in cli("status", "results")
    scan("--overwrite")
    assert are_kept(["scan.kept.nc/notes.txt"])


def test_edited_files_are_renamed_aside_each_time(reported, commands, cli):
    edited = "blur-units.csv", "figures/blur-figure-3.pdf", "index.html"
    put(edited)
    cli(*commands["blur"])
    assert are_kept(edited)
    said = cli(*commands["blur"], "--overwrite")
    aside = [name.replace(".", ".kept.") for name in edited]
    assert are_kept(aside) and all(f"kept as {Path(name).name}" in said for name in aside)
    assert len(table("results/blur-units.csv")) == 12
    put(edited[:1])
    cli(*commands["blur"], "--overwrite")
    assert are_kept([*aside, "blur-units.kept-2.csv"])


def test_an_edited_result_is_renamed_aside(scan):
    scan()
    mine = xr.load_dataset("results/scan.nc").assign(mine=1)
    mine.to_netcdf("results/scan.nc", engine="h5netcdf")
    assert "kept as scan.kept.nc" in scan("--overwrite")
    assert "mine" in analysis.load("results/scan.kept.nc")


#: The starts of the names of the files that show each result.
SHOWING = {
    "blur": ("figures/blur-figure", "figures/unit-", "atlas/layer-", "index.html"),
    "scan": (
        *("sharpness", "figures/blur-figure-7", "figures/boundary-photographs", "figures/unit-"),
        *("atlas/", "index.html"),
    ),
    "boundary": (
        *("figures/boundary-", "figures/circuit-", "figures/unit-", "atlas/layer-", "index.html"),
    ),
    "untrained/boundary": (
        *("untrained/figures/", "untrained/atlas/", "untrained/index.html"),
        *("figures/boundary-classes", "index.html"),
    ),
}
OTHERWISE = {"blur": ["--size", 9], "scan": ["--top", 1], "boundary": ["--seed", 1]}


def replace(name, commands, cli, *more):
    place, _, job = f"results/{name}".rpartition("/")
    words, (option, value) = list(commands[job]), OTHERWISE[job]
    if option == "--top":
        del words[words.index(option) : words.index(option) + 2]
    cli(*words, option, value, "--out", place, *more)


@pytest.mark.parametrize("name", SHOWING)
@pytest.mark.parametrize("how", ["overwritten", "deleted", "with the record lost"])
@pytest.mark.slow
def test_all_that_shows_a_replaced_result_goes(reported, original, commands, cli, name, how):
    if how == "deleted":
        os.remove(f"results/{name}.nc")
        replace(name, commands, cli)
    else:
        for path in Path("results").rglob(".written.jsonl"):
            if how == "with the record lost":
                path.unlink()
        replace(name, commands, cli, "--overwrite")
    assert all(any(file.startswith(start) for file in reported) for start in SHOWING[name])
    gone = {file for file in reported if file.startswith(SHOWING[name])}
    if how == "with the record lost":  # nothing then says that a unit's own figure is ours
        gone = {file for file in gone if not file.startswith("figures/circuit-")}
    assert files_in("results") == reported - gone
    home = Path(name).parent
    renewed = [f"{name}.nc", *(file for file in reported if file.startswith(f"{name}-"))]
    renewed += [home / "circuits.nc"] if name.endswith("boundary") else []
    for file in set(renewed) - {"scan-skipped.csv"}:
        assert Path("results", file).read_bytes() != Path(original, file).read_bytes()


@pytest.mark.parametrize("name", ["blur", "untrained/boundary"])
@pytest.mark.slow
def test_a_report_being_built_does_not_show_what_is_replaced(reported, commands, cli, name):
    report = Paused(["report", "results"], touching("page.html", "open", 1))  # the control's is 0
    replace(name, commands, cli, "--overwrite")
    assert f"{name}.nc was replaced meanwhile" in report.resume().finish(1)
    assert not Path("results/index.html").exists()


@pytest.mark.slow
def test_a_page_waits_for_a_control_that_is_about_to_take_its_name(reported, commands, cli):
    """By then the control has removed the old page, and the old result is still there."""
    blur = *commands["blur"], "--out", "results/untrained"  # from which no result is derived
    cli(*blur)
    cli("report", "results")
    last_page = touching("/results/.index.html.", "open")
    report = Paused(["report", "results"], after(last_page, touching(".written.lock", "open")))
    control = Paused([*blur, *OTHERWISE["blur"], "--overwrite"], touching(".blur.nc.", "os.rename"))
    report.resume()
    time.sleep(1)  # in which it would finish, if it did not wait
    control.resume().finish()
    assert "replaced meanwhile" in report.finish(1)
    assert not Path("results/index.html").exists()


def test_a_report_clears_partial_files_of_the_control_too(reported, cli):
    put([f"untrained/figures/.boundary-index.png.{'0' * 32}.partial"])
    os.utime(*Path("results").rglob("*.partial"), (0, 0))
    cli("report", "results")
    assert not list(Path("results").rglob("*.partial"))


def test_scanning_here_passes_over_our_pictures_in_every_folder(reported, cli, small_file):
    shutil.copytree("results", "older")
    mine = ["photo.png", "figures/photo.png", "older/figures/photo.png", "results/atlas/photo.png"]
    save_images(Path(), mine)
    cli("scan", ".", "--weights", small_file, "--overwrite")
    assert set(analysis.load("results/scan.nc")["file_name"].values) == set(mine)
