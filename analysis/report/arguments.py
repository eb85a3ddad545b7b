"""What the figure functions check of the results and units that they are given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from alexnet_np.kernels.errors import InputError

from ..results.provenance import weights_label
from ..results.units import layers_of, units_in

if TYPE_CHECKING:
    import xarray as xr


def check_units(result: xr.Dataset, layer: str, units: Sequence[int]) -> str:
    """The layer as the result names it, if it has all of these units."""
    (name,) = units_in([result], {layer: units})
    return name


def check_same_weights(first: xr.Dataset, second: xr.Dataset) -> None:
    if first.attrs["weights_sha256"] != second.attrs["weights_sha256"]:
        raise InputError(
            f"expected results of one model, got {weights_label(first)} and {weights_label(second)}"
        )


def check_comparable(first: xr.Dataset, second: xr.Dataset) -> None:
    """Refuse two results whose units are not the same units."""
    check_same_weights(first, second)
    if not set(layers_of(first)) & set(layers_of(second)):
        held = " and ".join(", ".join(layers_of(result)) for result in (first, second))
        raise InputError(f"expected results that share a layer, got {held}")
