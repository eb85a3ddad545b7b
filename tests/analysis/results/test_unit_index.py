"""Selection by layer and unit gives what it does with a pandas MultiIndex, and can be saved."""

import pickle

import numpy as np
import pytest
import xarray as xr

from analysis.results.provenance import Provenance
from analysis.results.unit_index import indexed
from analysis.results.units import neuroids

USES = {
    "one unit": lambda x: x.sel(layer="b", unit=1),
    "one layer": lambda x: x.sel(layer="b"),
    "layer, then unit": lambda x: x.sel(layer="b").sel(unit=[2, 0]),
    "one number in every layer": lambda x: x.sel(unit=1),
    "a variable": lambda x: x["v"].sel(layer="a", unit=0, t=1),
    "after isel": lambda x: x.isel(neuroid=[4, 0, 3]).sel(layer="b", unit=1),
    "after a mask": lambda x: x.isel(neuroid=x["w"].values > 2).sel(layer="b"),
    "after where": lambda x: x.where(x["w"] > 0, drop=True).sel(layer="a", unit=1),
    "after sorting": lambda x: x.sortby("w", ascending=False).sel(layer="b"),
    "after arithmetic": lambda x: (x - x.mean("t")).sel(layer="b"),
    "aligned": lambda x: (x - x.isel(neuroid=[4, 3])).sel(layer="b", unit=2),
    "joined": lambda x: xr.concat([x, x + 1], "run").sel(layer="a"),
    "end to end": lambda x: xr.concat([x.isel(neuroid=[3]), x.isel(neuroid=[0])], "neuroid").sel(
        unit=0
    ),
    "grouped": lambda x: x.groupby("layer").mean(),
    "pickled": lambda x: pickle.loads(pickle.dumps(x)).copy(deep=True).sel(layer="a"),
    "unstacked": lambda x: x.unstack("neuroid"),
    "indexed again": lambda x: x.set_index(neuroid=["layer", "unit"]).sel(layer="b"),
}


@pytest.fixture
def plain():
    values = {"v": (("t", "neuroid"), np.arange(10.0).reshape(2, 5)), "w": ("neuroid", range(5))}
    attributes = Provenance({}, {"weights": "made up"}).attributes()
    return xr.Dataset(values, {"t": [0, 1], **neuroids({"a": 2, "b": 3})}, attributes)


@pytest.mark.parametrize("use", USES)
def test_it_selects_as_a_multi_index_does(plain, use):
    ours, expected = USES[use](indexed(plain)), USES[use](plain.set_xindex(["layer", "unit"]))
    assert ours.sizes == expected.sizes and set(ours.coords) == set(expected.coords)
    for name in {*expected.coords} - {"neuroid"}:
        np.testing.assert_array_equal(ours[name], expected[name])
    for name in getattr(expected, "data_vars", [...]):
        np.testing.assert_array_equal(ours[name], expected[name])


def test_lists_and_ranges_keep_their_order(plain):
    result = indexed(plain)
    assert result["w"].sel(layer="b", unit=[2, 0]).values.tolist() == [4, 2]
    assert result["w"].sel(layer="b", unit=slice(1, 2)).values.tolist() == [3, 4]
    assert result["w"].sel(layer=["b", "a"]).values.tolist() == [2, 3, 4, 0, 1]
    with pytest.raises(KeyError):
        result.sel(layer="a", unit=2)


def test_a_data_frame_has_the_layers_and_units(plain):
    for part in indexed(plain)[["w"]], indexed(plain)["w"]:
        frame = part.to_dataframe().reset_index()
        assert frame[["layer", "unit", "w"]].values.tolist()[-1] == ["b", 2, 4]
