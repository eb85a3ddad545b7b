"""Results whose values stay on the disk."""

import pickle
import sys

import h5py
import pytest
import xarray as xr

import alexnet_np
import analysis
from analysis.results import netcdf
from tests.support import run, save_images

from ..careless import Fork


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


@pytest.fixture
def large(cli, small_file, tmp_path, monkeypatch):
    """A recording that counts as large, and its values."""
    record = "record", save_images(tmp_path / "in", 6), "--weights", small_file, "--maps"
    cli(*record, "--layers", "conv1", "--no-figures")
    expected = xr.load_dataset("results/responses.nc")["conv1"].values
    monkeypatch.setattr(netcdf, "LARGE_BYTES", 0)
    return analysis.load("results/responses.nc"), expected, record


def test_forked_workers_read_the_right_values(large):
    result, expected, _ = large

    def read():
        for unit in [*range(8)] * 40:
            assert (result["conv1"][:, unit].values == expected[:, unit]).all()

    for worker in [Fork(read) for _ in range(4)]:
        worker.finish()


def test_a_pickled_result_is_read_from_the_same_file_or_not_at_all(large, cli):
    result, expected, record = large
    pickled = pickle.dumps(result)
    result.close()
    with pickle.loads(pickled) as copy:
        assert (copy["conv1"].values == expected).all()
    cli(*record, "--layers", "conv1", "--no-figures", "--blank", 9, "--overwrite")
    with pytest.raises(alexnet_np.InputError, match="replaced meanwhile"):
        pickle.loads(pickled).load()
