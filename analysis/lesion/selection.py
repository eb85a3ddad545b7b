"""The units to lesion: by number, or by a criterion that they meet in a folder's results."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.tables import plain

from ..report import contents
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import in_layer, layers_of

_SELECTION = re.compile(r"(?P<layer>.+?)\s*:\s*(?P<criterion>[A-Za-z][^:]*)")


def with_criteria_applied(words: Sequence[str], net: Network, results: Results) -> list[str]:
    """Words for units, in which one such as "conv3:strict@31" has become the units that meet it."""
    items = []
    for item in filter(None, (item.strip() for item in ",".join(words).split(","))):
        if "=" in item:
            raise InputError(f"--units takes no value, as {item!r} has: choose one with --hold")
        if match := _SELECTION.fullmatch(item):
            (layer,) = net.select(match["layer"])
            items += [f"{layer}:{n}" for n in _meeting(match["criterion"], layer, net, results)]
        else:
            items.append(item)
    return items


def _criteria(layer: str, net: Network, results: Results) -> dict[str, np.ndarray]:
    """Each one that the results apply to a layer, such as "strict@31", with its units' flags."""
    by_name = {}
    for name, experiment, result in contents.held(results):
        if layer not in layers_of(result):
            continue
        shares, made_by = experiment.shares(in_layer(result, layer)), provenance_of(result)
        if shares and made_by.sha256 not in (net.model.sha256, net.model.intact.sha256):
            raise InputError(
                f"{results.folder.file(name)} is from {made_by.label}, so it cannot select units of"
                f" {net.model.name}: give the same --weights"
            )
        for criterion, meets in shares.items():
            by_name[re.sub(r", \w+ ", "@", criterion).replace(" ", "-")] = meets
    return by_name


def _meeting(asked: str, layer: str, net: Network, results: Results) -> list[int]:
    criteria, place = _criteria(layer, net, results), results.folder.path
    if not criteria:
        raise InputError(
            f"{place} holds no results that class the units of {layer}: run blur or boundary on"
            " that layer first, or name their folder with --select-from"
        )
    fitting = [x for x in criteria if plain(asked) in (plain(x), plain(x.partition("@")[0]))]
    if len(fitting) != 1:
        problem = "is ambiguous" if fitting else f"is no selection in {place}"
        choices = ", ".join(f"{layer}:{criterion}" for criterion in fitting or criteria)
        raise InputError(f"{layer}:{asked} {problem}: choose one of {choices}")
    units: list[int] = np.flatnonzero(criteria[fitting[0]]).tolist()
    if not units:
        raise InputError(f"no unit of {layer} is {fitting[0]} in {place}: the selection is empty")
    return units
