"""Recordings in any of their forms: tables, arrays, and labelled arrays such as Brain-Score's."""

from __future__ import annotations

import functools
import gzip
import io
import math
import os
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError
from stimuli import ImageError, arrays
from stimuli.levels import is_real

from ..results.files import printable
from . import array_files
from .options import MatchingOptions
from .sheets import Sheet, to_trials
from .tables import from_frame, read_table
from .trials import NEURON, PLACE, Cells, Trials, key, listed

if TYPE_CHECKING:
    import xarray as xr

_NETCDF = ".nc", ".nc4", ".cdf"
_PICKLE = "a pickle, which can run any code: load it in Python, and save it with to_csv or np.save"
_WORKBOOK = 'a kind of workbook that we do not read: save it as .xlsx or as "CSV UTF-8"'
_NOT_READ = {
    ".nwb": "an NWB file, which holds spike times: count each unit's spikes in each trial with"
    " pynwb, and save a table with the headings neuron, stimulus, trial and response",
    **dict.fromkeys([".pkl", ".pickle"], _PICKLE),
    **dict.fromkeys([".xls", ".ods"], _WORKBOOK),
}


def read(source: Any, known: Collection[str], options: MatchingOptions) -> Trials:
    """From a path, an array, a DataFrame or xarray. The ``known`` keys label stimuli."""
    known = {*known, key(options.stimulus_column)} if options.stimulus_column else known
    try:
        if isinstance(source, str | os.PathLike):
            sheet = _from_file(Path(source).expanduser(), known, options)
        else:
            sheet = _from_memory(source, known, options)
    except ImageError as error:  # from the readers of tables and arrays, which images share
        raise InputError(str(error)) from None
    return to_trials(sheet, known, options)


def _from_file(path: Path, known: Collection[str], options: MatchingOptions) -> Sheet:
    where, suffix = printable(str(path)), path.suffix.lower()
    if not path.is_file():
        raise InputError(f"expected a file of recordings, but {where} is none")
    if suffix in _NOT_READ:
        raise InputError(f"{where} is {_NOT_READ[suffix]}")
    if suffix in _NETCDF:
        return _from_labelled(_netcdf(path), known, options, where)
    if suffix == ".npy" or suffix not in (*array_files.SUFFIXES, ".xlsx"):
        options.refuse(["recorded_variable"], "to these recordings, which have no variables")
    if suffix in array_files.SUFFIXES:
        array, vectors = array_files.open_responses(path, options.recorded_variable, where)
        return _from_array(array, vectors, options.recorded_axes, where)
    options.refuse(["recorded_axes"], "to a table")
    if suffix == ".xlsx":
        content = _worksheet(path, options.recorded_variable, where)
        return read_table(lambda: io.BytesIO(content), where, known, options)
    opener: Any = functools.partial(gzip.open if suffix == ".gz" else open, path, "rb")
    try:
        return read_table(opener, where, known, options)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{where} is cut off, damaged or not gzip ({error})") from None


def _worksheet(path: Path, name: str | None, where: str) -> bytes:
    """A workbook's one sheet as CSV, so that it is read as every table is."""
    import pandas as pd

    with arrays.reading(path):
        book = pd.read_excel(
            path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    filled = [title for title, sheet in book.items() if sheet.size and name in (None, title)]
    if len(filled) != 1:
        raise InputError(f"{where}: choose a sheet with --recorded-variable: {listed(book)}")
    return str(book[filled[0]].to_csv(header=False, index=False)).encode()


def _from_memory(source: Any, known: Collection[str], options: MatchingOptions) -> Sheet:
    import pandas as pd
    import xarray as xr

    if isinstance(source, xr.DataArray | xr.Dataset):
        return _from_labelled(source, known, options, "the array")
    options.refuse(["recorded_variable"], "to these recordings, which have no variables")
    if isinstance(source, pd.DataFrame):
        options.refuse(["recorded_axes"], "to a table")
        return from_frame(source, known, options)
    if isinstance(source, pd.Series):  # as an array, it would lose its index
        raise InputError("expected a DataFrame, got a Series: call its to_frame()")
    if type(source) not in (np.ndarray, np.memmap) or source.dtype == object:
        try:
            source = np.ma.asarray(source, float).filled(np.nan)
        except (TypeError, ValueError):
            raise InputError(
                "expected recordings as a path, a DataFrame, a DataArray or an array of numbers,"
                f" got {type(source).__name__}. If it is ragged, {array_files.RAGGED}"
            ) from None
    return _from_array(arrays.in_memory(source), lambda _: {}, options.recorded_axes, "the array")


def _from_array(
    array: arrays.Array, vectors: array_files.Vectors, given: str | None, where: str
) -> Sheet:
    axes = (given or "").upper()
    is_spelled = len(set(axes)) == len(axes) and {"S"} <= set(axes) <= set("NSTB")
    if not (is_spelled and len(axes) == len(array.shape)):
        raise InputError(
            f"{where} is {tuple(array.shape)}, so say which axis is which: give --recorded-axes"
            " with a letter for each, from N for neurons, S for stimuli, T for trials and B for"
            f" time bins, such as {'NSTB'[: len(array.shape)] if len(array.shape) > 1 else 'S'}"
            + (f" (not {given})" if given else "")
        )
    _check_numbers(array.dtype, array.shape, where)
    sizes = {"N": 1} | dict(zip(axes, array.shape, strict=True))
    rest, slicer = axes.replace("N", ""), array.along(max(0, axes.find("N")))
    first = 1 if array.matlab else 0  # as its owner counts
    headings = {"S": PLACE, "T": "trial", "B": "bin"}
    places = np.indices([sizes[letter] for letter in rest], np.int32)
    columns = {
        headings[letter]: Cells.counting(along.ravel(), first)
        for letter, along in zip(rest, places, strict=True)
    }
    for name, labels in vectors(sizes["S"]).items():
        if name not in columns:
            columns[name] = Cells.of(labels).at(columns[PLACE].codes)

    def values(neuron: int) -> np.ndarray:
        return np.ravel([slicer(n) for n in ([neuron] if "N" in axes else range(array.shape[0]))])

    described = vectors(sizes["N"]) if sizes["N"] not in (1, sizes["S"]) else {}
    series = {name: Cells.of(labels) for name, labels in described.items() if name not in columns}
    series["neuron"] = Cells.counting(np.arange(sizes["N"]), first)
    return Sheet(where, columns, series, values)


def _check_numbers(dtype: np.dtype, shape: tuple[int, ...], where: str) -> None:
    if not is_real(dtype) or not math.prod(shape):
        raise InputError(f"expected {where} to hold real numbers, got {dtype} {tuple(shape)}")


def _netcdf(path: Path) -> xr.Dataset:
    import xarray as xr

    with path.open("rb") as file:  # through a Python file, as HDF5's locks fail on many clusters
        engine = "scipy" if file.read(3) == b"CDF" else "h5netcdf"
        file.seek(0)
        try:
            return xr.load_dataset(file, engine=engine, decode_times=False, decode_timedelta=False)
        except MemoryError:
            raise
        except Exception as error:  # HDF5 and its wrappers raise many kinds
            raise InputError(f"{path} is cut off, damaged or not netCDF ({error})") from None


def _from_labelled(
    labelled: xr.DataArray | xr.Dataset,
    known: Collection[str],
    options: MatchingOptions,
    where: str,
) -> Sheet:
    import xarray as xr

    options.refuse(["recorded_axes"], "to labelled recordings, whose dimensions have names")
    array, attributes = labelled, labelled.attrs
    if isinstance(array, xr.Dataset):
        shapes = {str(name): variable.shape for name, variable in array.data_vars.items()}
        chosen = array_files.choose(options.recorded_variable, where, shapes)
        array = array.set_coords([n for n in shapes if len(shapes[n]) == 1 and n != chosen])[chosen]
    _check_numbers(array.dtype, array.shape, where)
    stacked = [dim for dim in array.dims if dim in array.xindexes and array.xindexes.is_multi(dim)]
    array = array.reset_index(stacked)
    along = next((dim for name in NEURON for dim in array.dims if key(dim) == name), None)
    if along is None:
        raise InputError(
            f"expected {where} to have a dimension neuron or neuroid, got {array.dims}"
        )
    sizes = {dim: length for dim, length in array.sizes.items() if dim != along}
    coordinates = {str(name): coordinate.variable for name, coordinate in array.coords.items()}
    for dim, length in sizes.items():
        labels = [name for name, c in coordinates.items() if dim in c.dims and key(name) in known]
        places = xr.Variable([dim], np.arange(length))
        if key(dim) == "stimulus":
            coordinates[PLACE] = places
            for name, values in array_files.vectors(attributes | array.attrs, length).items():
                coordinates.setdefault(name, xr.Variable([dim], values))
        elif labels or key(dim) in known:
            coordinates[f"trial ({dim})"] = places
        elif length > 1:
            coordinates.setdefault(str(dim), places)
    columns, series = {}, {}
    for name, coordinate in coordinates.items():
        cells = Cells.of(coordinate.values.ravel())
        if along not in coordinate.dims:
            codes = xr.Variable(coordinate.dims, cells.codes.reshape(coordinate.shape))
            columns[name] = cells._replace(codes=codes.set_dims(sizes).values.ravel())
        elif coordinate.ndim == 1 and key(name) not in known:
            series[name] = cells
        else:
            raise InputError(
                f"{where}: {name} differs between neurons. Give such recordings as a table with a"
                " row for each trial, as to_dataframe('response') makes"
            )
    if not any(key(name) in NEURON for name in series):
        series["neuron"] = Cells.counting(np.arange(array.sizes[along]))
    values = array.transpose(along, *sizes).values
    return Sheet(where, columns, series, lambda neuron: values[neuron].ravel())
