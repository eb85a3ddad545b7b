"""A fit to images as a network: its twin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

import weights
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network

from ..results.opening import network_of
from ..results.provenance import provenance_of
from . import broad
from .combining import BROAD
from .fields import SDS_IN_SIDE
from .maps import Source
from .search import Place, axis_weights

if TYPE_CHECKING:
    import xarray as xr

FILE = "twin.safetensors"


def why_none(fit: xr.Dataset) -> str:
    """Why a fit has no twin; empty if it has one."""
    provenance = provenance_of(fit)
    if not fit["ridge_r"].count():
        return "no neuron has a fit"
    if "readout" in fit:
        return ""
    if "images" not in provenance.settings:
        return "these stimuli are fitted with the centre units, and a twin needs a fit to images"
    if provenance.format_version < 3:
        return "this fit is from a release that made none, so run it again with --overwrite"
    return "a twin is built on one of our networks, and this model is not one"


def twin(fit: xr.Dataset, net: Network | str | None = None) -> Network:
    """The fitted neurons as a network, whose last layer ``neurons`` predicts their responses.

    Args:
        fit: what ``compare`` gave for a network and images, or its ``neurons.nc``. It may be cut
            down to some of its neurons.
        net: the network that was fitted, or its file, if that has moved since.

    Returns:
        The same as ``alexnet_np.load("DIR/twin.safetensors")``. Every experiment takes it.

    Raises:
        alexnet_np.InputError: if the fit has no twin, with the reason.
    """
    if "ridge_r" not in getattr(fit, "data_vars", ()):
        raise InputError("expected the result of analysis.neurons.compare, or of `neurons`")
    if why := why_none(fit):
        raise InputError(f"this fit has no twin: {why}")
    return Network(graph_of(fit, network_of(fit, net or fit.encoding.get("network"))))


def graph_of(fit: xr.Dataset, net: Network) -> weights.Graph:
    fit = fit if "neuron" in fit.dims else fit.expand_dims("neuron")
    about, frame = provenance_of(fit).about, net.input_size
    x, y, sd = (fit[f"field_{name}"].values for name in ("x", "y", "sd"))
    places = np.nan_to_num(np.c_[x, y], nan=(frame - 1) / 2)
    # A neuron with no fit keeps its place in the order, and is predicted by its mean.
    bias = fit["readout_bias"].fillna(fit["response"].mean("stimulus")).fillna(0)
    readout = weights.Readout(
        terms=tuple(_terms(fit, [Source(**source) for source in about["sources"]])),
        bias=bias.values.astype(np.float32),
        names=tuple(fit["neuron"].values),
        fields=np.c_[places, np.fmin(SDS_IN_SIDE * sd, frame)],
        scores=fit["ridge_r"].values,
        trusted=fit["trusted"].values,
    )
    return weights.twin(net.model, readout, about["presentation"], about["picture_degrees"])


def _terms(fit: xr.Dataset, sources: Sequence[Source]) -> Iterator[weights.Term]:
    """From the layout that ``combining`` describes."""
    stored, pools = fit["readout"].values, fit["readout_pool"].values
    wide, start = np.flatnonzero(pools[:, 0] == BROAD), 0
    for source in sources if len(wide) else ():
        rows, columns = broad.grids(source, len(sources))
        stop = start + broad.coarse_size(source, len(sources))
        own = stored[wide, start:stop].reshape(len(wide), len(rows), len(columns), -1)
        yield weights.Term(source.layer, rows, columns, wide, np.moveaxis(own, -1, 1).copy())
        start = stop
    for pool in np.unique(pools[pools[:, 0] >= 0], axis=0):
        source, neurons = sources[int(pool[0])], np.flatnonzero((pools == pool).all(axis=1))
        rows, columns = (shares[None] for shares in axis_weights(source, Place.of(pool[1:])))
        own = stored[neurons, : source.shape[2], None, None]
        yield weights.Term(source.layer, rows, columns, neurons, own)
