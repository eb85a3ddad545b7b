"""The same grey stimuli, saved in each form that labs hold."""

import tarfile
import zipfile

import h5py
import numpy as np
import scipy.io
import tifffile
from PIL import Image


def matlab_73(path, **variables):
    """As ``save -v7.3`` does: HDF5 behind a header of 512 bytes, with the axes reversed."""
    names = {"float64": "double", "float32": "single", "bool": "logical"}
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            stored = file.create_dataset(
                name, data=np.uint8(array.T) if array.dtype == bool else array.T
            )
            stored.attrs["MATLAB_class"] = np.bytes_(names.get(array.dtype.name, array.dtype.name))
    mark_as_matlab(path)


def mark_as_matlab(path):
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def hdf5(path, array, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("group/imgBrick", data=array, **layout)
        file["order"] = np.arange(9)


def files(folder, images, suffix="png"):
    folder.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number}.{suffix}")


def listed(path, images, heading, row):
    files(path.parent / "pictures", images[::-1])
    rows = [row.format(f"pictures/{number}.png") for number in reversed(range(len(images)))]
    path.write_text("\n".join([heading, *rows]))


def packed(path, images):
    files(path.parent / "loose", images)
    with tarfile.open(path, "w") as tar:
        tar.add(path.parent / "loose", "loose")


def zipped(path, images):
    files(path.parent / "loose", images)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(len(images)):
            archive.write(path.parent / "loose" / f"{number}.png", f"loose/{number}.png")


def pages(path, images, **options):
    first, *rest = map(Image.fromarray, images)
    first.save(path, save_all=True, append_images=rest, **options)


def last(images):
    return np.moveaxis(images, 0, -1)


def rgb(images):
    return images[..., None].repeat(3, -1)


#: For each file's name: how to write (N, H, W) uint8 there, and what ``open_images`` must be told.
FORMS = {
    "folder": (files, {}),
    "12-bit": (lambda p, x: files(p, np.uint16(x) * 16), {"range": (0, 4080)}),
    "floats": (lambda p, x: files(p, np.float32(x) / 256, "tif"), {"range": (0, 255 / 256)}),
    "set.tar": (packed, {}),
    "set.zip": (zipped, {}),
    "table.csv": (lambda p, x: listed(p, x, "level;stim", "0,5;{}"), {}),
    "caffe.txt": (lambda p, x: listed(p, x, "", "{} 7"), {}),
    "plain.npy": (np.save, {}),
    "fortran.npy": (lambda p, x: np.save(p, np.asfortranarray(rgb(x))), {}),
    "planes.npy": (lambda p, x: np.save(p, rgb(x).transpose(0, 3, 1, 2)), {}),
    "last.npy": (lambda p, x: np.save(p, last(x).copy()), {"axes": "HWN"}),
    "middle.npy": (lambda p, x: np.save(p, x.transpose(2, 0, 1).copy()), {"axes": "wnh"}),
    "signed.npy": (lambda p, x: np.save(p, (x - 127.5).astype(">f4")), {"range": (-127.5, 127.5)}),
    "five.mat": (lambda p, x: scipy.io.savemat(p, {"x": last(x), "n": np.eye(9)}), {}),
    "two.mat": (
        lambda p, x: scipy.io.savemat(p, {"a": last(~x), "b": last(x) / 256}, do_compression=True),
        {"variable": "b", "range": (0, 255 / 256)},
    ),
    "seven.mat": (lambda p, x: matlab_73(p, x=last(x)), {}),
    "colour.mat": (lambda p, x: matlab_73(p, x=last(rgb(x)) * 1.0), {"stack": "pixels"}),
    "nsd.hdf5": (lambda p, x: hdf5(p, rgb(x)), {}),
    "chunks.h5": (lambda p, x: hdf5(p, x, chunks=(2, 8, 8), compression="gzip"), {}),
    "last.h5": (lambda p, x: hdf5(p, last(x), chunks=True), {"axes": "HWN"}),
    "pages.tif": (pages, {}),
    "lzw.tif": (lambda p, x: pages(p, np.uint16(x) * 257, compression="tiff_lzw"), {}),
    "deep.tiff": (lambda p, x: tifffile.imwrite(p, rgb(np.uint16(x) * 257), photometric="rgb"), {}),
}


def as_arguments(options):
    return [w for name, value in options.items() for w in (f"--{name}", *np.ravel(value))]
