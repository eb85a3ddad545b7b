"""The parts of a unit's response.

A unit with weights is a sum, so its response to a stimulus is its bias plus one part for each
channel and place below. A residual unit has such parts from each of its branches.
For a mean over several stimuli, the parts are means too.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import weights
from alexnet_np.kernels import threads
from alexnet_np.network import Network

from ..results.provenance import Provenance, provenance_of
from ..results.units import layers_of, unit_counts
from .branches import IMAGE, Branch, branches, channel_owner, held_at
from .probes import Probe, Shown, boundary_probe

if TYPE_CHECKING:
    import xarray as xr

STIMULI = "preferred", "opposite"
_LEADING = 10  # channels whose maps are kept


class _Seen(NamedTuple):
    """Means over some stimuli: what a unit reads of each branch, and the layer's responses."""

    inputs: list[np.ndarray]
    responses: np.ndarray


def _seen(net: Network, layer: str, shown: Shown) -> _Seen:
    batch, positions = shown
    if batch.ndim == 3:  # grey
        batch = batch[:, None]
    feeding = branches(net, layer)
    maps = net.forward(batch, [layer, *(x.source for x in feeding if x.source != IMAGE)])
    maps[IMAGE] = np.broadcast_to(batch, (len(batch), 3, *batch.shape[2:]))
    if positions is None:
        positions = np.tile(np.array(net.map_size(layer)) // 2, (len(batch), 1))
    responses = maps[layer]
    if net.has_map(layer):
        rows, columns = positions.T.astype(int)
        responses = responses[np.arange(len(batch)), :, rows, columns]
    inputs = [branch.within_reach(maps[branch.source], positions) for branch in feeding]
    return _Seen(inputs, responses.mean(axis=0))


def _parts(feeding: Sequence[Branch], unit: int, seen: _Seen) -> np.ndarray:
    """(channels, rows, columns) of every branch in turn. A smaller reach lies in the middle."""
    shape = np.max([inputs.shape[1:] for inputs in seen.inputs], axis=0)
    by_branch = []
    for branch, inputs in zip(feeding, seen.inputs, strict=True):
        spare = shape - inputs.shape[1:]
        margins = [(0, 0), *((n // 2, n - n // 2) for n in spare)]
        parts = branch.parts(unit, inputs)
        by_branch.append(np.pad(parts, margins) if spare.any() else parts)
    return np.concatenate(by_branch)


def channel_names(circuit: xr.Dataset) -> np.ndarray:
    """Such as "conv1:5", for each channel below one unit, or below the units of one layer."""
    below, total = str(circuit["below"].values.flat[0]), circuit.sizes["channel"]
    if "below_channels" not in circuit or not (text := circuit["below_channels"].values.flat[0]):
        return np.array([f"{below}:{channel}" for channel in range(total)])
    owners = zip(below.split(" + "), map(int, text.split()), strict=True)
    return np.array([f"{owner}:{channel}" for owner, count in owners for channel in range(count)])


def spatial_frequencies(filters: np.ndarray) -> np.ndarray:
    """The peak of each filter's power spectrum, in cycles per pixel."""
    power = (abs(np.fft.fft2(filters, (64, 64))) ** 2).sum(axis=1)
    frequency = np.hypot(np.fft.fftfreq(64)[:, None], np.fft.fftfreq(64))
    return frequency.ravel()[power.reshape(len(filters), -1).argmax(axis=1)]


def measure(net: Network, probe: Probe) -> xr.Dataset:
    """``contribution`` and ``bias`` sum to ``response``, which is measured apart from them."""
    import xarray as xr

    feeding, target = branches(net, probe.layer), net.up_to(probe.layer)[-1]
    keys = list(dict.fromkeys(key for pair in probe.keys for key in pair))
    streamed = threads.stream(lambda key: _seen(net, probe.layer, probe.show(key)), keys)
    seen = dict(zip(keys, streamed, strict=True))
    totals, leading, places, responses = [], [], [], []
    for unit, pair in zip(probe.units, probe.keys, strict=True):
        maps = np.array([_parts(feeding, unit, seen[key]) for key in pair])
        if unit in dict(target.held):
            maps[...] = 0
        sums = maps.sum(axis=(2, 3))
        largest = np.argsort(-abs(sums).max(axis=0), kind="stable")[:_LEADING]
        leading.append(largest[np.argsort(-sums[0, largest], kind="stable")])
        totals.append(sums.astype(np.float32))
        places.append(maps[:, leading[-1]].astype(np.float32))
        responses.append([seen[key].responses[unit] for key in pair])
    biases = [held_at(x.layer.bias, x.layer) for x in feeding if x.layer is not None]
    bias = held_at(sum(biases, np.zeros(net.units[target.name], np.float32)), target)
    count = len(probe.units)
    below = " + ".join(channel_owner(net, branch.source) for branch in feeding)
    variables: dict[str, Any] = {
        "contribution": (("neuroid", "stimulus", "channel"), totals),
        "leading": (("neuroid", "order"), leading),
        "where": (("neuroid", "stimulus", "order", "row", "col"), places),
        "bias": ("neuroid", bias[list(probe.units)]),
        "response": (("neuroid", "stimulus"), responses),
        "below": ("neuroid", [below] * count),
    }
    if len(feeding) > 1:  # the channels of the branches lie end to end
        widths = " ".join(str(len(inputs)) for inputs in seen[keys[0]].inputs)
        variables["below_channels"] = "neuroid", [widths] * count
    coordinates = {
        "layer": ("neuroid", [probe.layer] * count),
        "unit": ("neuroid", list(probe.units)),
        "stimulus": list(STIMULI),
        **{
            name: range(n)
            for name, n in zip(("channel", "row", "col"), maps.shape[1:], strict=True)
        },
        "order": range(len(leading[0])),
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
    counts = unit_counts([assay])
    by_layer = [measure(net, boundary_probe(assay, x, range(counts[x]))) for x in layers]
    if not by_layer:
        return None
    joined = xr.concat(
        by_layer, "neuroid", join="outer", fill_value={"leading": -1, "below_channels": ""}
    )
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
        "source": [*channel_names(circuit), "bias"],
        **{
            name: np.r_[circuit["contribution"].sel(stimulus=name), circuit["bias"]]
            for name in STIMULI
        },
    }
