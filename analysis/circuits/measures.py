"""The parts of a unit's response.

A unit with weights is a sum, so its response to a stimulus is its bias plus one part for each
channel and place below. For a mean over several stimuli, the parts are means too.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import weights
from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network

from ..results.provenance import Provenance, provenance_of
from ..results.units import layers_of
from .probes import Probe, Shown, boundary_probe

if TYPE_CHECKING:
    import xarray as xr

STIMULI = "preferred", "opposite"
_LEADING = 10  # channels whose maps are kept


def _seen(net: Network, layer: str, shown: Shown) -> tuple[np.ndarray, np.ndarray]:
    """The mean input (channels, rows, columns) within a unit's reach, and the mean responses."""
    *below, own = net.up_to(layer)
    batch, positions = shown
    if batch.ndim == 3:  # grey
        batch = batch[:, None]
    maps = net.forward(batch, [layer, *(x.name for x in below[-1:])])
    inputs = maps[below[-1].name] if below else batch.repeat(3 // batch.shape[1], axis=1)
    if not isinstance(own, weights.Convolution):
        inputs = inputs if inputs.ndim == 4 else inputs[..., None, None]
        return inputs.mean(axis=0, dtype=np.float64), maps[layer].mean(axis=0)
    if positions is None:
        positions = np.tile(np.array(maps[layer].shape[2:]) // 2, (len(batch), 1))
    padded = np.pad(inputs, [(0, 0)] * 2 + [(own.pad, own.pad)] * 2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (own.kernel, own.kernel), (2, 3))
    each, (rows, columns) = np.arange(len(batch)), positions.T.astype(int)
    reach = windows[each, :, rows * own.stride, columns * own.stride]
    return reach.mean(axis=0, dtype=np.float64), maps[layer][each, :, rows, columns].mean(axis=0)


def parts(
    layer: weights.Convolution | weights.InnerProduct, unit: int, seen: np.ndarray
) -> np.ndarray:
    """Weight times input, (channels, rows, columns); 0 for the channels of another group."""
    if isinstance(layer, weights.InnerProduct):
        return layer.weights[unit].reshape(seen.shape) * seen
    depth = layer.weights.shape[1]
    first = unit // (len(layer.weights) // layer.groups) * depth
    found = np.zeros_like(seen)
    found[first : first + depth] = layer.weights[unit] * seen[first : first + depth]
    return found


def spatial_frequencies(filters: np.ndarray) -> np.ndarray:
    """The peak of each filter's power spectrum, in cycles per pixel."""
    power = (abs(np.fft.fft2(filters, (64, 64))) ** 2).sum(axis=1)
    frequency = np.hypot(np.fft.fftfreq(64)[:, None], np.fft.fftfreq(64))
    return frequency.ravel()[power.reshape(len(filters), -1).argmax(axis=1)]


def measure(net: Network, probe: Probe) -> xr.Dataset:
    """``contribution`` and ``bias`` sum to ``response``, which is measured apart from them."""
    import xarray as xr

    *below, layer = net.up_to(probe.layer)
    if not isinstance(layer, weights.Convolution | weights.InnerProduct):
        raise InputError(
            f"{probe.layer} has no weights: choose one of {', '.join(net.main_layers)}"
        )
    keys = list(dict.fromkeys(key for pair in probe.keys for key in pair))
    found = threads.stream(lambda key: _seen(net, probe.layer, probe.show(key)), keys)
    seen = dict(zip(keys, found, strict=True))
    units = list(zip(probe.units, probe.keys, strict=True))
    maps = np.array([[parts(layer, unit, seen[key][0]) for key in pair] for unit, pair in units])
    totals = maps.sum(axis=(3, 4))
    leading = np.argsort(-abs(totals).max(axis=1), axis=1, kind="stable")[:, :_LEADING]
    order = np.argsort(-np.take_along_axis(totals[:, 0], leading, 1), axis=1, kind="stable")
    leading = np.take_along_axis(leading, order, 1)
    places = np.take_along_axis(maps, leading[:, None, :, None, None], 2)
    sources = [x.name for x in below if x.name in net.main_layers] or ["data"]
    variables = {
        "contribution": (("neuroid", "stimulus", "channel"), totals.astype(np.float32)),
        "leading": (("neuroid", "order"), leading),
        "where": (("neuroid", "stimulus", "order", "row", "col"), places.astype(np.float32)),
        "bias": ("neuroid", layer.bias[list(probe.units)]),
        "response": (("neuroid", "stimulus"), [[seen[k][1][u] for k in pair] for u, pair in units]),
        "below": ("neuroid", [sources[-1]] * len(units)),
    }
    coordinates = {
        "layer": ("neuroid", [probe.layer] * len(units)),
        "unit": ("neuroid", list(probe.units)),
        "stimulus": list(STIMULI),
        **{
            name: range(n)
            for name, n in zip(("channel", "row", "col"), maps.shape[2:], strict=True)
        },
        "order": range(leading.shape[1]),
    }
    return xr.Dataset(variables, coordinates, {"stimuli": probe.description})


def with_provenance(result: xr.Dataset, net: Network, provenance: Provenance) -> xr.Dataset:
    """Add the first layer's filters and their frequencies, for drawing conv2's circuits."""
    first = net.model.layers[0]
    assert isinstance(first, weights.Convolution)
    return result.assign(
        first_filter=(("filter", "bgr", "y", "x"), first.weights),
        first_frequency=("filter", spatial_frequencies(first.weights)),
    ).assign_attrs(provenance.attributes(), first_layer=first.name)


def of_boundary_assay(net: Network, assay: xr.Dataset) -> xr.Dataset | None:
    """What ``circuits.nc`` holds. Layers with fewer channels or places are padded with NaN."""
    import xarray as xr

    layers = [x for x in layers_of(assay) if x in net.main_layers and net.has_map(x)]
    found = [measure(net, boundary_probe(assay, x, range(net.units[x]))) for x in layers]
    if not found:
        return None
    joined = xr.concat(found, "neuroid", join="outer", fill_value={"leading": -1})
    return with_provenance(joined, net, Provenance.of(net, boundary=provenance_of(assay).key))


def filter_picture(taps: np.ndarray) -> np.ndarray:
    """A first-layer filter (BGR, rows, columns) as uint8 RGB, with 0 as grey."""
    rgb = np.moveaxis(taps[::-1], 0, -1)
    return np.rint(127.5 + 127.5 * rgb / (abs(rgb).max() or 1)).astype(np.uint8)


def table(circuit: xr.Dataset) -> Iterator[dict[str, Any]]:
    """One unit's parts: a row for each channel, and one for the bias."""
    yield {
        "layer": circuit["layer"].values,
        "unit": circuit["unit"].values,
        "source": [f"{circuit['below'].item()}:{c}" for c in circuit["channel"].values] + ["bias"],
        **{
            name: np.r_[circuit["contribution"].sel(stimulus=name), circuit["bias"]]
            for name in STIMULI
        },
    }
