"""A file's array of responses, and whatever lies beside it that may name its stimuli."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stimuli import ImageError, arrays
from stimuli.levels import is_real

from .trials import listed

SUFFIXES = *arrays.SUFFIXES, ".npz"
RAGGED = (
    "save one array of numbers, such as (neurons, stimuli, trials), and pad unequal trials with NaN"
)
#: From a length, the file's other variables that have that many values.
Vectors = Callable[[int], dict[str, np.ndarray]]


def choose(variable: str | None, where: str, shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The variable that the user named, or else the only one that can hold responses."""
    if variable is not None and variable.lstrip("/") in shapes:
        return variable.lstrip("/")
    tables = [name for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1]
    if variable is None and len(tables or shapes) == 1:
        return next(iter(tables or shapes))
    if not shapes:
        raise ImageError(f"{where} holds no plain array of numbers. If it is ragged, {RAGGED}")
    held = listed(f"{name} {tuple(shape)}" for name, shape in shapes.items())
    raise ImageError(f"{where}: choose the responses with --recorded-variable; it holds {held}")


def open_responses(path: Path, variable: str | None, where: str) -> tuple[arrays.Array, Vectors]:
    import h5py
    from scipy.io import loadmat

    suffix = path.suffix.lower()
    with arrays.reading(path), _refusing_objects(where):
        if suffix == ".npy":
            return arrays.open_array(path, None), lambda _: {}
        if suffix == ".npz":
            with np.load(path) as archive:
                variables = dict(archive)
        elif suffix == ".mat" and not h5py.is_hdf5(path):
            variables = dict(_fields("", loadmat(os.fspath(path))))
        else:
            stored = arrays.open_array(path, lambda shapes: choose(variable, where, shapes))
            return stored, lambda length: _hdf5_vectors(path, stored.variable, length)
    shapes = {name: v.shape for name, v in variables.items() if is_real(v.dtype) and v.ndim}
    array = arrays.in_memory(variables.pop(choose(variable, where, shapes)))
    return array._replace(matlab=suffix == ".mat"), lambda length: vectors(variables, length)


@contextlib.contextmanager
def _refusing_objects(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if "Python objects" not in str(error) and "Object arrays" not in str(error):
            raise
        raise ImageError(
            f"{where} holds Python objects, as a ragged array does: {RAGGED}. Save any names as"
            " np.array(names, str)"
        ) from None


def _fields(prefix: str, struct: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """MATLAB's variables, with each field of a struct as one, such as data.rates."""
    for name, value in struct.items():
        if name.startswith("__") or not isinstance(value, np.ndarray):
            continue
        if not value.dtype.names:
            yield prefix + name, value
        elif value.size == 1:
            fields = dict(zip(value.dtype.names, value.item(), strict=True))
            yield from _fields(f"{prefix}{name}.", fields)
        else:  # such as the listing that `dir` gives
            yield from ((f"{prefix}{name}.{field}", value[field]) for field in value.dtype.names)


def vectors(variables: Mapping[str, Any], length: int) -> dict[str, np.ndarray]:
    """Those variables that are a row or a column of this length."""
    fitting = {}
    for name, variable in variables.items():
        values = np.asarray(variable)
        if values.size == length and length in values.shape:
            values = values.ravel()
            if values.dtype == object:  # each of MATLAB's cells is an array
                values = np.array([" ".join(map(str, np.ravel(cell))) for cell in values])
            fitting[name] = values
    return fitting


def _hdf5_vectors(path: Path, responses: str | None, length: int) -> dict[str, np.ndarray]:
    import h5py

    variables: dict[str, Any] = {}

    def contents(dataset: Any) -> Any:
        values = dataset[()]
        if arrays.matlab_class(dataset) == "char":
            return np.array(["".join(map(chr, row)) for row in values.T])
        if h5py.check_ref_dtype(dataset.dtype):  # MATLAB's cells
            return np.array([str(np.ravel(contents(file[cell]))[0]) for cell in values.flat])
        return values

    def note(name: str, item: Any) -> None:
        if name.startswith("#"):
            return
        variables.update({n: v for n, v in item.attrs.items() if not n.isupper()})
        if isinstance(item, h5py.Dataset) and name != responses and length in (item.shape or ()):
            if item.dtype.names:
                variables.update({f"{name}.{field}": item[field] for field in item.dtype.names})
            elif item.size == length or arrays.matlab_class(item) == "char":
                variables[name] = contents(item)

    with arrays.reading(path), arrays.open_hdf5(path) as file:
        note("", file)
        file.visititems(note)
    return vectors(variables, length)
