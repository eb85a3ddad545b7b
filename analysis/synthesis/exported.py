"""A synthesis as a stimulus set, for ``export``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from stimuli import StimulusSet

from ..results.provenance import provenance_of

if TYPE_CHECKING:
    import xarray as xr


def frame_degrees(result: xr.Dataset) -> float | None:
    """The width of the pictures in degrees, if they are a twin's whole frame and it knows that."""
    neurons = provenance_of(result).about.get("neurons", {})
    degrees: float | None = neurons.get("frame_degrees")
    return degrees if neurons.get("layer") in result["layer"].values.tolist() else None


def stimulus_set(result: xr.Dataset, pixels: int | None) -> StimulusSet:
    """Each unit's two stimuli, cut to the widest field, and resampled to ``pixels`` if given."""
    field = slice(int(result["field_start"].min()), int(result["field_stop"].max()))
    units, kinds = np.indices(result["response"].shape).reshape(2, -1)
    names = [name for name in ("layer", "unit", "neuron", "trusted") if name in result.coords]
    labels = {name: result[name].values[units] for name in names}
    labels |= {"kind": result["kind"].values[kinds], "response": result["response"].values.ravel()}

    def picture(index: int) -> np.ndarray:
        planes = result["stimulus"].variable[units[index], kinds[index], :, field, field].values
        return planes if pixels is None else np.array([_resampled(x, pixels) for x in planes])

    return StimulusSet(labels, lambda indices: np.array([picture(i) for i in indices]))


def _resampled(plane: np.ndarray, side: int) -> np.ndarray:
    resized = Image.fromarray(plane).resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(resized).clip(plane.min(), plane.max())  # the filter overshoots at edges
