"""Twins whose answers are known: each neuron copies one unit of a network."""

import numpy as np

import alexnet_np
import weights


def readout_of(terms, fields, **more):
    count = len(fields)
    usual = {
        "bias": np.zeros(count),
        "names": tuple(f"cell {n}" for n in range(count)),
        "scores": np.full(count, 0.8),
        "trusted": np.ones(count, bool),
    }
    return weights.Readout(terms=terms, fields=fields, **usual | more)


def copying(net, cells, presentation=None, degrees=None, **more):
    """The twin of some cells, each (layer, unit, row, column)."""
    terms, fields = [], []
    for number, (layer, unit, row, column) in enumerate(cells):
        places, field = np.eye(net.map_size(layer)[0]), net.receptive_field(layer)
        chosen = np.eye(net.units[layer])[unit].reshape(1, -1, 1, 1)
        terms.append(weights.Term(layer, places[[row]], places[[column]], [number], chosen))
        middles = [np.mean(field.pixels(index)) for index in (column, row)]
        fields.append([*middles, min(field.size, net.input_size)])
    readout = readout_of(terms, fields, **more)
    return alexnet_np.Network(weights.twin(net.model, readout, presentation or {}, degrees))
