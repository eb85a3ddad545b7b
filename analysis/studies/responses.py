"""What a sweep has kept, by the names that its experiment gave. It is read only when asked for."""

from __future__ import annotations

import collections
import dataclasses
import functools
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..results.errors import Refusal
from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running.rows import Rows
from ..running.shards import Shard

if TYPE_CHECKING:
    import xarray as xr

#: Text, or a tuple of text, numbers and such tuples.
Name = Any
#: The file of a block's arrays, and the number of their chunk in it.
_Place = tuple[Rows, int]


def as_name(name: Name) -> Name:
    """A name that came back from JSON, with tuples again in the place of its lists."""
    return tuple(map(as_name, name)) if isinstance(name, list | tuple) else name


@dataclasses.dataclass
class Responses:
    """The responses to each named set of a sweep.

    Attributes:
        provenance: the result's.
        notes: what the sweep's ``notes`` gave.
        units: those of each array that are read. A twin's neurons are read one at a time.
        floor: where the units' output is rectified. A twin's neurons have no such level.
    """

    provenance: Provenance
    notes: dict[str, Any]
    _places: dict[Name, dict[int, dict[int, _Place]]]  # by name, part and group
    units: slice = dataclasses.field(default_factory=lambda: slice(None))
    floor: float = 0

    @classmethod
    def of(
        cls, shards: Iterable[Shard], provenance: Provenance, notes: dict[str, Any]
    ) -> Responses:
        places: dict[Name, Any] = collections.defaultdict(lambda: collections.defaultdict(dict))
        for shard in shards:
            for number, (name, part, group) in enumerate(map(as_name, shard.notes["blocks"])):
                if group in places[name][part]:
                    raise Refusal(
                        f"two shards hold the same part of {name!r}, as other code made them: rerun"
                        " them all with --overwrite"
                    )
                places[name][part][group] = shard.rows, number
        return cls(provenance, notes, dict(places))

    def __getitem__(self, name: Name) -> xr.DataArray:
        """A set's responses (stimulus, neuroid), with its labels, ``layer`` and ``unit``."""
        import xarray as xr

        values, coordinates = self.array(name), dict[str, Any](neuroids(self.notes["units"]))
        labels = {as_name(key): labels for key, labels in self.notes["labels"]}[as_name(name)]
        coordinates |= label_coordinates(labels)
        return xr.DataArray(values, coordinates, ("stimulus", "neuroid"))

    def array(self, name: Name) -> np.ndarray:
        """A set's responses without labels: the one array of each part, end to end."""
        return np.concatenate([values for (values,) in self.parts(name)])

    def by_unit(self, name: Name) -> np.ndarray:
        """As ``array``, where each part has some of the units, along its first axis."""
        return np.concatenate([values for (values,) in self._whole_parts(name)])[self.units]

    def parts(self, name: Name) -> Iterator[list[np.ndarray]]:
        """The arrays that were kept of each part. Groups of layers are joined on the last axis."""
        for arrays in self._whole_parts(name):
            is_whole = self.units == slice(None)
            yield arrays if is_whole else [x[..., self.units].copy() for x in arrays]

    def _whole_parts(self, name: Name) -> Iterator[list[np.ndarray]]:
        if (by_part := self._places.get(as_name(name))) is None:
            raise KeyError(f"the sweep showed nothing under the name {name!r}")
        for part in range(len(by_part)):
            places = (by_part[part][group] for group in range(len(by_part[part])))
            groups = [_unpacked(rows.chunk(number)) for rows, number in places]
            if len(groups) == 1:
                yield groups[0]
            else:
                yield [np.concatenate(arrays, axis=-1) for arrays in zip(*groups, strict=True)]

    def within(self, key: Name, provenance: Provenance, notes: dict[str, Any]) -> Responses:
        """The responses of an inner sweep, whose names were each made (``key``, name)."""
        places = {name[1]: parts for name, parts in self._places.items() if name[0] == key}
        return Responses(provenance, notes, places)


def label_coordinates(labels: dict[str, list[Any]]) -> dict[str, Any]:
    """A set's labels along the dimension ``stimulus``, under names that a result leaves free."""
    taken = "layer", "unit", "neuroid", "stimulus"
    return {f"{n}_label" if n in taken else n: ("stimulus", v) for n, v in labels.items()}


def packed(arrays: Sequence[np.ndarray]) -> memoryview:
    """The bytes that ``np.save`` would write for the arrays in turn, copied without the GIL."""
    parts = [np.empty(0, np.uint8)]
    for array in map(np.asarray, arrays):
        parts += [_header(array.shape, array.dtype), np.ravel(array).view(np.uint8)]
    return np.concatenate(parts).data


@functools.lru_cache(maxsize=64)
def _header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    file, layout = io.BytesIO(), {"descr": np.lib.format.dtype_to_descr(dtype), "shape": shape}
    np.lib.format.write_array_header_1_0(file, layout | {"fortran_order": False})
    return np.frombuffer(file.getvalue(), np.uint8)


def _unpacked(data: bytes | memoryview) -> list[np.ndarray]:
    file, arrays = io.BytesIO(data), []
    while file.tell() < len(data):
        arrays.append(np.load(file))
    return arrays
