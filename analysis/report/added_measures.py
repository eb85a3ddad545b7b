"""Storing a user's own measures of units, as the result ``measures.nc``."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.labels import MISSING, typed
from stimuli.tables import read_columns
from weights import WeightsError
from weights.naming import layer_name

from ..results.folder import Folder
from ..results.opening import Results
from ..results.provenance import Provenance, provenance_of
from ..results.units import aliases_in, unit_counts
from . import contents

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

NAME = "measures"
_KEYS = ["layer", "unit"]
_MOST_UNITS = 100_000  # in a layer that only the table tells of
_FLAGS = {"true": True, "false": False}


def store(
    results: Results, table: pd.DataFrame | str | os.PathLike[str], model: Any = None
) -> None:
    """Add a table's columns to the folder's. A column replaces its namesake in the same layers."""
    import pandas as pd

    frame = _read(table) if isinstance(table, str | os.PathLike) else table
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"expected a DataFrame, or the path of a table, got {type(table).__name__}"
        )
    folder = results.folder
    with folder.locked():  # so that two notebooks cannot lose each other's columns
        held = [result for _, _, result in contents.held(results)]
        provenance = _provenance(held, model)
        earlier = results.get(NAME)
        sizes = unit_counts(result for result in held if result is not earlier)
        net = model if model is not None else _network_of(held, results)
        sizes |= net.units if isinstance(net, Network) else {}
        aliases = aliases_in(held) | provenance.about.get("aliases", {})
        added = _checked_columns(frame, sizes, aliases, is_complete=isinstance(net, Network))
        columns = {} if earlier is None else stored_columns(earlier)
        for name, (layers, values) in added.items():
            if name in columns:
                kept = columns[name].drop(layers, level="layer", errors="ignore")
                values = _one_type(name, pd.concat([kept.astype(object), values.astype(object)]))
            columns[name] = values
        known = ({} if earlier is None else unit_counts([earlier])) | sizes
        result = _as_result(columns, known)
        digest = hashlib.sha256(repr(result.to_dict()).encode()).hexdigest()[:16]
        settings = provenance.settings | {"columns": list(columns), "values": digest}
        provenance = Provenance(settings, provenance.about | {"result": NAME})
        with Folder(folder.path, overwrite=True).saving(NAME, provenance) as file:
            file.write(result.assign_attrs(provenance.attributes()).to_netcdf(engine="h5netcdf"))
    results.read(NAME)


def stored_columns(result: xr.Dataset) -> dict[str, pd.Series]:
    """By the user's name for it, each column's values that are not missing, by layer and unit."""
    import pandas as pd

    index = pd.MultiIndex.from_arrays([result[key].values for key in _KEYS], names=_KEYS)
    columns = {}
    for variable in result.data_vars.values():
        values, kind = pd.Series(variable.values, index), variable.attrs["kind"]
        known = values[values != ""] if kind == "text" else values.dropna()
        columns[variable.attrs["long_name"]] = known.astype(bool) if kind == "flag" else known
    return columns


def _provenance(held: list[xr.Dataset], model: Any) -> Provenance:
    """Whose units the measures describe: the model's, or else those of the folder's network."""
    if model is not None:
        return Provenance.of(model)
    for theirs in map(provenance_of, held):
        if theirs.sha256:
            names = "weights", "weights_source", "intact", "aliases"
            about = {name: theirs.about[name] for name in names if name in theirs.about}
            return Provenance({"weights_sha256": theirs.sha256}, about)
    return Provenance({}, {"weights": "a model that was not named"})


def _network_of(held: list[xr.Dataset], results: Results) -> Network | None:
    """The network of a folder's results, if it is within reach."""
    for result in held:
        with contextlib.suppress(WeightsError):
            return results.network(result)
    return None


def _read(path: str | os.PathLike[str]) -> pd.DataFrame:
    import pandas as pd

    columns: dict[str, Any] = {}
    for name, cells in read_columns(path, _KEYS).items():
        known = {cell.lower() for cell in cells if cell not in MISSING}
        if name != "layer" and known <= _FLAGS.keys():
            columns[name] = [_FLAGS.get(cell.lower()) for cell in cells]
        else:
            values = pd.Series(cells if name == "layer" else typed(cells))
            columns[name] = values.mask(pd.Series(cells).isin(MISSING))
    return pd.DataFrame(columns)


def _checked_columns(
    frame: pd.DataFrame, sizes: Mapping[str, int], aliases: Mapping[str, str], is_complete: bool
) -> dict[str, tuple[list[str], pd.Series]]:
    """By name, the table's layers and each column's values, under our names for the layers.

    ``sizes`` has the units in each layer that is known, which is every layer if ``is_complete``.
    """
    import pandas as pd

    frame = frame.reset_index(
        [name for name in frame.index.names if name in _KEYS and name not in frame]
    )
    names = [str(name) for name in frame.columns]
    if not {*_KEYS} < {*names} or len({*names}) < len(names) or frame.empty:
        raise InputError(
            "expected rows with the columns layer and unit, and one or more others of distinct"
            f" names, got {len(frame)} rows of {', '.join(names)}"
        )
    units = pd.to_numeric(frame["unit"], errors="coerce")
    is_number = (units % 1 == 0) & (units >= 0) & frame["layer"].notna()
    if not is_number.all():
        layer, unit = frame.loc[~is_number, _KEYS].iloc[0]
        raise InputError(f"expected a layer, and a unit counted from 0, got {layer} and {unit}")
    known = {*sizes, *aliases.values()}
    ours = {name: layer_name(str(name).strip(), known, aliases) for name in {*frame["layer"]}}
    if is_complete and (unknown := sorted({*ours.values()} - {*sizes})):
        raise InputError(f"there is no layer {unknown[0]!r}: choose among {', '.join(sizes)}")
    index = pd.MultiIndex.from_arrays([frame["layer"].map(ours), units.astype(int)], names=_KEYS)
    for layer, unit in index[index.duplicated()][:1]:
        raise InputError(f"expected one row for each unit, but {layer}:{unit} has several")
    for layer, unit in index:
        if unit >= (count := sizes.get(layer, _MOST_UNITS)):
            raise InputError(f"{layer} has units 0 to {count - 1}, not {unit}")
    layers = list(index.unique("layer"))
    return {
        str(name): (layers, _one_type(name, pd.Series(frame[name].to_numpy(object), index)))
        for name in frame.columns
        if name not in _KEYS
    }


def _one_type(name: object, values: pd.Series) -> pd.Series:
    """The values that are not missing, as flags, numbers or text."""
    import pandas as pd

    known = values.dropna()
    kind = pd.api.types.infer_dtype(known)
    if kind in ("boolean", "string"):
        return known.astype(bool if kind == "boolean" else object)
    if kind in ("integer", "floating", "mixed-integer-float", "empty"):
        return known.astype(float)
    raise InputError(f"expected the column {name!r} to hold only numbers, only flags or only text")


def _as_result(columns: Mapping[str, pd.Series], sizes: Mapping[str, int]) -> xr.Dataset:
    import pandas as pd
    import xarray as xr

    indices = [values.index for values in columns.values()]
    pairs = list(indices[0].append(indices[1:]).unique()) if indices else []
    if not pairs:
        raise InputError("expected at least one value, but every one is missing")
    layers = list(dict.fromkeys([*sizes, *(layer for layer, _ in pairs)]))
    rows = sorted(pairs, key=lambda pair: (layers.index(pair[0]), pair[1]))
    ends = {layer: max(sizes.get(layer, 0), unit + 1) for layer, unit in rows}
    coordinates = {
        "layer": [layer for layer, _ in rows],
        "unit": [unit for _, unit in rows],
        "layer_size": [ends[layer] for layer, _ in rows],
    }
    index, variables = pd.MultiIndex.from_tuples(rows), dict[str, Any]()
    for heading, values in columns.items():
        name = re.sub(r"\W", "_", heading) or "_"  # netCDF does not allow every heading
        while name in (*coordinates, *variables, "neuroid"):
            name += "_"
        kind = {"b": "flag", "f": "number"}.get(values.dtype.kind, "text")
        whole = values.astype(object).reindex(index)
        stored = whole.fillna("").to_numpy(object) if kind == "text" else whole.to_numpy(float)
        variables[name] = "neuroid", stored, {"long_name": heading, "kind": kind}
    return xr.Dataset(variables, {name: ("neuroid", x) for name, x in coordinates.items()})
