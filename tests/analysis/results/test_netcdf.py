"""Results whose values stay on the disk."""

import sys

import h5py
import pytest

from analysis.results import netcdf
from tests.support import run, save_images


@pytest.fixture
def responses(cli, small_file, tmp_path):
    images = save_images(tmp_path / "in", 2)
    cli("record", images, "--weights", small_file, "--layers", "conv1", "--no-figures")
    return tmp_path / "results" / "responses.nc"


def open_files():
    return len(h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE))


def test_closing_one_closes_its_file(responses):
    result = netcdf.read(responses, most_in_memory=0)
    assert result["conv1"].values.shape == (2, 8)
    held = open_files()
    result.close()
    assert open_files() == held - 1


def test_a_command_that_leaves_one_open_ends_cleanly(cli, small_file):
    cli("synthesise", "conv1:0", "--steps", 2, "--weights", small_file, "--no-figures")
    program = (
        "from analysis.results import netcdf; netcdf.LARGE_BYTES = 0;"
        "from alexnet_np.run import main; main()"
    )
    assert "Report:" in run(sys.executable, "-c", program, "report", "results")
