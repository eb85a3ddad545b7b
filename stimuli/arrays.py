"""Arrays in ``.npy``, HDF5 and ``.mat`` files, read a piece at a time where the format allows."""

from __future__ import annotations

import collections
import contextlib
import math
import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .errors import ImageError
from .extents import read_extent
from .levels import is_real

SUFFIXES = ".npy", ".mat", ".h5", ".hdf5", ".hdf", ".he5"
_BLOCK_BYTES, _LEAST_BLOCK_BYTES, _WINDOW_BYTES = 64 << 20, 2 << 20, 16 << 20
_MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
#: Gives the slice at an index of one axis. It may be called from several threads at once.
Slicer = Callable[[int], np.ndarray]
#: Is given the shapes of a file's arrays of numbers, by name, and returns the name of one to read.
Chooser = Callable[[dict[str, tuple[int, ...]]], str]


class Array(NamedTuple):
    """An array as its owner sees it, so with MATLAB's axes in MATLAB's order.

    ``along(axis)`` makes the reader of its slices, which is for one process. The array itself holds
    no open file and no lock.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    along: Callable[[int], Slicer]
    variable: str | None = None
    matlab: bool = False


def in_memory(array: np.ndarray) -> Array:
    return Array(array.shape, array.dtype, lambda axis: np.moveaxis(array, axis, 0).__getitem__)


def open_array(path: Path, variable: str | Chooser | None) -> Array:
    """The array that ``variable`` names or chooses, or else the only one that can be images."""
    if path.suffix.lower() == ".npy":
        return _npy(path)
    import h5py

    with reading(path):
        return _hdf5(path, variable) if h5py.is_hdf5(path) else _mat5(path, variable)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # HDF5 and SciPy raise many kinds
        raise _unreadable(path, error) from None


def _unreadable(path: Path, cause: object) -> ImageError:
    return ImageError(f"{path} is cut off, damaged or unreadable ({cause})")


def _npy(path: Path) -> Array:
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise ImageError(f"{path} is not a whole .npy array of numbers ({error})") from None
    if mapped.flags.c_contiguous:
        return _contiguous(path, mapped.offset, mapped.shape, mapped.dtype)
    return _transposed(_contiguous(path, mapped.offset, mapped.shape[::-1], mapped.dtype))


def _transposed(array: Array) -> Array:
    def along(axis: int) -> Slicer:
        slicer = array.along(len(array.shape) - 1 - axis)
        return lambda index: slicer(index).T

    return array._replace(shape=array.shape[::-1], along=along)


def _contiguous(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """C order, from ``offset`` in a file. No mapping outlives a read, so none counts as memory."""

    def along(axis: int) -> Slicer:
        rest = shape[:axis] + shape[axis + 1 :]
        runs, count, run = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        stride = count * run * dtype.itemsize

        def whole(index: int) -> np.ndarray:
            length = run * dtype.itemsize
            try:  # not `reading`, which would cost as much as the rest
                content = read_extent(path, offset + index * length, length)
            except OSError as error:
                raise _unreadable(path, error) from None
            if len(content) < length:
                raise _unreadable(path, "it ends early")
            return np.ndarray(rest, dtype, content)

        def scattered(start: int, stop: int) -> np.ndarray:
            block = np.empty((stop - start, runs, run), dtype)
            step = max(1, _WINDOW_BYTES // stride)
            with reading(path), open(path, "rb") as file:
                for first in range(0, runs, step):
                    rows = min(step, runs - first)
                    skip = (offset + first * stride) % mmap.ALLOCATIONGRANULARITY
                    place = offset + first * stride - skip
                    with mmap.mmap(
                        file.fileno(), skip + rows * stride, access=mmap.ACCESS_READ, offset=place
                    ) as window:
                        if stride > 1 << 17:  # reading ahead would fetch only other images
                            window.madvise(mmap.MADV_RANDOM)
                        view = np.ndarray((rows, count, run), dtype, window, skip)
                        piece = view[:, start:stop].copy()  # small, so it turns within the cache
                        del view
                    block[:, first : first + rows] = piece.swapaxes(0, 1)
            return block.reshape(-1, *rest)

        if runs == 1:
            return whole
        return _Blocks(scattered, count, _BLOCK_BYTES // (runs * run * dtype.itemsize))

    return Array(shape, dtype, along)


class _Blocks:
    """Slices that are cheap only in bulk. A block lasts while any thread is still within it."""

    def __init__(self, read: Callable[[int, int], np.ndarray], count: int, length: int) -> None:
        self._read, self._count, self._length = read, count, max(1, length)
        self._alive: weakref.WeakValueDictionary[int, np.ndarray] = weakref.WeakValueDictionary()
        self._newest: collections.deque[np.ndarray] = collections.deque(maxlen=1)
        self._lock, self._thread = threading.Lock(), threading.local()

    def __call__(self, index: int) -> np.ndarray:
        start = index - index % self._length
        block = self._alive.get(start)
        if block is None:
            self._thread.block = None
            with self._lock:
                block = self._alive.get(start)
                if block is None:
                    block = self._read(start, min(self._count, start + self._length))
                    self._alive[start] = block
                    self._newest.append(block)
        self._thread.block = block
        return block[index - start].copy()


def open_hdf5(path: Path) -> Any:
    """The file, which is never kept open: HDF5 would refuse a user who opens it with locks."""
    import h5py

    # Without locks, which many clusters lack. Blocks are whole chunks, so HDF5 need cache none.
    try:
        return h5py.File(path, "r", locking=False, rdcc_nbytes=0)
    except OSError as error:
        if "locking" not in str(error):
            raise
        return h5py.File(path, "r")  # this process has it open already, and the flags must agree


def matlab_class(item: Any) -> str:
    name = item.attrs.get("MATLAB_class", "")
    return name.decode() if isinstance(name, bytes) else str(name)


def _hdf5(path: Path, variable: str | Chooser | None) -> Array:
    import h5py

    shapes: dict[str, tuple[int, ...]] = {}
    matlab = read_extent(path, 0, 6) == b"MATLAB"

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or not item.shape:
            return
        if is_real(item.dtype) and (kind := matlab_class(item)) in {"", *_MATLAB_NUMBERS}:
            shapes[name] = item.shape[::-1] if matlab or kind else item.shape

    with open_hdf5(path) as file:
        file.visititems(note)
        name = _choose(path, shapes, variable)
        dataset = file[name]
        _refuse_missing_values(path, name, dataset)
        kind = matlab_class(dataset)
        offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
        if offset is not None and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype):
            # Read as plain bytes, so that threads do not queue for h5py's one lock.
            array = _contiguous(path, offset, dataset.shape, dataset.dtype)
        else:
            array = _chunked(path, name, dataset)
    if kind == "logical":
        array = _as_bool(array)
    matlab = matlab or bool(kind)
    return (_transposed(array) if matlab else array)._replace(variable=name, matlab=matlab)


def _refuse_missing_values(path: Path, name: str, dataset: Any) -> None:
    """HDF5 gives a fill value for whatever is not stored. Only NaN cannot be mistaken for data."""
    if dataset.is_virtual:
        for source in dataset.virtual_sources():
            if not (os.path.exists(source.file_name) or (path.parent / source.file_name).exists()):
                raise ImageError(f"{path} takes {name} from {source.file_name}, which is missing")
        return
    if dataset.chunks:
        sides = zip(dataset.shape, dataset.chunks, strict=True)
        is_whole = dataset.id.get_num_chunks() >= math.prod(math.ceil(n / k) for n, k in sides)
    else:
        is_whole = dataset.id.get_storage_size() > 0
    if dataset.size and not is_whole and not np.isnan(dataset.fillvalue):
        raise ImageError(
            f"{path} is incomplete: some of {name} was never written. If that part is meant to be"
            f" {dataset.fillvalue}, write it too"
        )


def _as_bool(array: Array) -> Array:
    def along(axis: int) -> Slicer:
        slicer = array.along(axis)
        return lambda index: slicer(index) != 0

    return array._replace(dtype=np.dtype(bool), along=along)


def _chunked(path: Path, name: str, dataset: Any) -> Array:
    shape, dtype, chunks = dataset.shape, dataset.dtype, dataset.chunks

    def along(axis: int) -> Slicer:
        def read(start: int, stop: int) -> np.ndarray:
            with reading(path), open_hdf5(path) as file:
                block = file[name][(slice(None),) * axis + (slice(start, stop),)]
            return np.moveaxis(block, axis, 0)

        image_bytes = math.prod(shape) // shape[axis] * dtype.itemsize
        chunk = chunks[axis] if chunks else 1
        length = chunk * max(1, _LEAST_BLOCK_BYTES // (chunk * image_bytes))
        pieces = math.ceil(length * image_bytes / _BLOCK_BYTES)
        return _Blocks(read, shape[axis], math.ceil(length / pieces))

    return Array(shape, dtype, along)


def _mat5(path: Path, variable: str | Chooser | None) -> Array:
    """Version 5 cannot be read in pieces, but holds at most 2 GB in a variable."""
    if path.suffix.lower() != ".mat":
        raise ImageError(f"{path} is not an HDF5 file")
    from scipy.io import loadmat, whosmat

    listed = whosmat(os.fspath(path))
    name = _choose(path, {n: size for n, size, kind in listed if kind in _MATLAB_NUMBERS}, variable)
    values = loadmat(os.fspath(path), variable_names=[name])[name]
    kind = next(kind for n, _, kind in listed if n == name)
    if is_real(values.dtype):  # MATLAB stores whole numbers in the smallest type that holds them
        values = values.astype("bool" if kind == "logical" else kind, copy=False)
    return in_memory(values)._replace(variable=name, matlab=True)


def _choose(path: Path, shapes: dict[str, tuple[int, ...]], variable: str | Chooser | None) -> str:
    if callable(variable):
        return variable(shapes)
    if variable is not None and variable.lstrip("/") in shapes:
        return variable.lstrip("/")
    stacks = [n for n, shape in shapes.items() if len(shape) in (3, 4) and sorted(shape)[-2] > 4]
    if variable is None and len(stacks) == 1:
        return stacks[0]
    names = stacks if len(stacks) > 1 and variable is None else list(shapes)
    held = ", ".join(f"{name} {tuple(shapes[name])}" for name in names[:20]) or "no plain array"
    held += ", ..." if len(names) > 20 else ""
    if variable is not None:
        raise ImageError(f"{path} has no array of numbers named {variable!r}; it holds {held}")
    if stacks:
        raise ImageError(f"{path} holds several arrays, so choose one with --variable: {held}")
    raise ImageError(
        f"{path} has no stack of images; it holds {held}. Save a cell array or a struct's images"
        " as one array, as with cat(4, images{:})"
    )
