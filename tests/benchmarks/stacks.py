"""The row ``stacks``: a recording from HDF5 and from ``.mat`` 7.3, beside the same ``.npy``.

``STIMULI=100000`` sizes it. The three files take 4 kB a stimulus each.
"""

import os
import shutil

import h5py
import numpy as np

import weights
from tests import caffemodels
from tests.forms import mark_as_matlab

from .workloads import OURS, disagreement, measured, sized

FEW, SIDE = sized(5000, 16), 64  # small, so that reading is the largest share that it can be
SLOWEST, MOST_MEMORY = 1.2, 1.1


def write(folder, count):
    folder.mkdir()
    rng, shape = np.random.default_rng(0), (count, SIDE, SIDE)
    plain = np.lib.format.open_memmap(folder / "s.npy", "w+", np.uint8, shape)
    with (
        h5py.File(folder / "s.h5", "w") as hdf5,
        h5py.File(folder / "s.mat", "w", userblock_size=512) as mat,
    ):
        contiguous = hdf5.create_dataset("images", shape, np.uint8)
        chunked = mat.create_dataset("images", shape, np.uint8, chunks=(16, SIDE, SIDE))
        chunked.attrs["MATLAB_class"] = np.bytes_("uint8")
        for start in range(0, count, FEW):
            part = slice(start, min(count, start + FEW))
            block = rng.integers(256, size=(part.stop - start, SIDE, SIDE), dtype=np.uint8)
            plain[part] = contiguous[part] = block
            chunked[part] = block.swapaxes(1, 2)  # MATLAB's (H, W, N), reversed
    plain.flush()
    mark_as_matlab(folder / "s.mat")
    return folder


def rows(work):
    """Yields the cells of each row of the table."""
    count = int(os.environ.get("STIMULI") or sized(100_000, 32))
    few, many = write(work / "short stacks", FEW), write(work / "long stacks", count)
    # Up to conv2 only: loading the whole network would set the peak, and hide any growth.
    short = weights.Graph(weights.untrained().layers[:5], "short")
    short = caffemodels.write(short, work / "short.caffemodel")

    def record(path):
        options = "--layers", "conv2", "--weights", short, "--overwrite"
        return measured(
            *OURS, "record", path, *options, "--out", path.with_suffix(f"{path.suffix}-out")
        )

    def responses(name):
        with h5py.File(many / f"{name}-out" / "responses.nc") as result:
            return [result["conv2"][...]]

    forms = {"s.h5": "HDF5", "s.mat": "`.mat` 7.3"}
    small = {name: record(few / name)[1] for name in ("s.npy", *forms)}
    turns = [{name: record(many / name) for name in small} for _ in range(sized(2, 1))]
    seconds, peak = ({n: min(turn[n][i] for turn in turns) for n in small} for i in (0, 1))
    for name, form in forms.items():
        assert disagreement(responses(name), responses("s.npy")) == 0
        met = (
            seconds[name] <= SLOWEST * seconds["s.npy"] and peak[name] <= MOST_MEMORY * small[name]
        )
        yield (
            f"`record` of {count:,} stimuli from {form}",
            f"{count / seconds[name]:,.0f}/s",
            "the same `.npy`",
            f"{count / seconds['s.npy']:,.0f}/s",
            f"{seconds['s.npy'] / seconds[name]:.2f}x",
            f"{1 / SLOWEST:.2f}x, in the memory of {FEW:,}{'' if met else ', MISSED'}",
            f"{peak[name]:.0f} MB; {small[name]:.0f} MB for {FEW:,}",
        )
    for folder in few, many:
        shutil.rmtree(folder)
