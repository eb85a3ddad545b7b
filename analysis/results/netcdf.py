"""Reading one result file, after a check that it is ours and is whole."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stimuli.extents import PositionalFile

from . import checksums
from .errors import Damaged, Refusal, replaced_meanwhile
from .old_meanings import old_meaning
from .provenance import Provenance, check_format, provenance_of

if TYPE_CHECKING:
    import xarray as xr

#: Above this, a file's values stay on the disk until they are used.
LARGE_BYTES = 256 << 20
_left_open: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@atexit.register
def _close_files() -> None:
    """Close open results now. HDF5 reads them through Python, and would crash after that ends."""
    for file in list(_left_open.values()):
        file.close()


def _unreadable(path: Path) -> Damaged:
    return Damaged(f"{path} is damaged or is not our result")


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # HDF5 and its wrappers raise many kinds
        raise _unreadable(path) from error


def _checked(file: IO[bytes], path: Path, verify: bool) -> Provenance:
    import h5netcdf

    if verify and checksums.seal_of(file):
        if not checksums.is_intact(file):
            raise Damaged(f"{path} is damaged: its checksum does not match")
    elif verify and not checksums.has_sound_heaps(file):
        raise _unreadable(path)
    # Through a Python file, as HDF5's own locks fail on many clusters.
    with _reading(path), h5netcdf.File(file, "r") as result:
        if "alexnet_np_version" not in result.attrs:  # others have a format_version too
            raise _unreadable(path)
        check_format(result.attrs["format_version"], path)
        return Provenance.from_attributes(result.attrs)


def read_provenance(path: Path, verify: bool = True) -> Provenance:
    """A result's provenance. To ``verify`` it is to read all of it, for its checksum."""
    with path.open("rb") as file:
        return _checked(file, path, verify)


def _identity(file: Any, path: Path) -> object:
    """A seal or a time that tells a result from another that has taken its name."""
    return checksums.seal_of(file) or path.stat().st_mtime_ns


def _open(path: Path, identity: object, mode: str) -> Any:
    """The h5netcdf file behind a result. xarray opens it again in a process that unpickles it."""
    import h5netcdf

    file = PositionalFile(path)  # forked workers must not share one position in the file
    if _identity(file, path) != identity:
        raise replaced_meanwhile(path)
    opened = h5netcdf.File(file, mode, decode_vlen_strings=True)
    _left_open[id(opened)] = opened
    return opened


def read(path: Path, verify: bool = True, most_in_memory: int = LARGE_BYTES) -> xr.Dataset:
    """A result as it is stored. One that is laid out by unit is read whole, unless it is large."""
    import xarray as xr

    with path.open("rb") as file:
        _checked(file, path, verify)
        identity, is_small = _identity(file, path), file.seek(0, os.SEEK_END) <= most_in_memory
    with _reading(path):
        manager = xr.backends.CachingFileManager(_open, path.absolute(), identity, mode="r")
        result = xr.open_dataset(xr.backends.H5NetCDFStore(manager, mode="r"), engine="store")
        # A compressed file may hold far more than its size.
        if (is_small or "neuroid" in result.dims) and result.nbytes <= LARGE_BYTES:
            result.load().close()
    return result


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open any result, from this release or an earlier one, on any file system.

    Args:
        path: a ``.nc`` file that a command wrote, such as ``results/blur.nc``.

    Returns:
        The result, with its provenance in ``attrs``. Where it has a value for each unit,
        ``sel(layer="conv2", unit=118)`` picks one. The values of a result above 256 MB are read as
        they are used, in forked or spawned workers too. A file that another program has saved
        opens with a warning, as it no longer has our checksum.

    Raises:
        alexnet_np.InputError: if the file is damaged, is not ours, or is from a later release.
    """
    from .unit_index import indexed

    file = Path(os.path.expanduser(path))
    if file.is_dir():
        held = ", ".join(sorted(inside.name for inside in file.glob("*.nc"))) or "no .nc file"
        raise Refusal(f"expected one result, but {file} is a folder, which holds {held}")
    result, log = read(file), logging.getLogger("alexnet_np")
    provenance = provenance_of(result)
    with file.open("rb") as content:
        if provenance.was_sealed and not checksums.seal_of(content):
            log.warning("%s was saved by another program, so we cannot check its values.", file)
    if meaning := old_meaning(result):
        log.warning("%s: %s", file, meaning)
    result.encoding["source"] = str(file)
    return indexed(result)
