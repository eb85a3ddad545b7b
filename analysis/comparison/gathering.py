"""Several folders of results as one: shares of blur-selective units, and fits to neurons."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from weights import WeightsError

from ..blur.experiment import EXPERIMENT as BLUR
from ..boundary.experiment import EXPERIMENT as BOUNDARY
from ..report.contrasts import contrasts, place_in_words, places
from ..results.errors import Refusal
from ..results.folder import Folder
from ..results.old_meanings import old_meaning
from ..results.opening import network_of
from ..results.provenance import Provenance, provenance_of
from ..results.units import layers_of, unit_counts
from ..running.anatomy import anatomy
from .fits import side_by_side

if TYPE_CHECKING:
    import xarray as xr

_EXPERIMENTS = {"blur": BLUR, "boundary": BOUNDARY}
#: Settings that only choose which rows there are.
_CHOICES = {"weights_sha256", "layers", "sizes", "fields", "frame", "centres"}
_COLUMNS = (
    "network", "layer", "depth", "field", "units", "size", "measure", "share",
    "untrained_min", "untrained_max", "untrained_p", "shuffled_min", "shuffled_max", "shuffled_p",
    "layer_min", "layer_max", "layer_p", "verdict",
)  # fmt: skip


def gather(folders: Sequence[str | os.PathLike[str]]) -> xr.Dataset:
    """Set networks side by side.

    Args:
        folders: each holds one network's blur study or boundary assay, with or without controls;
            or its fit to the same neurons as the others'.

    Returns:
        What ``compare.nc`` holds: a ``row`` for each network, layer, size and measure. Shares are
        fractions of the layer's units. What a folder has no controls for is NaN. With two or more
        fits, ``ridge_r`` is (fit, neuron), and each ``pair`` of fits has a paired test.

    Raises:
        alexnet_np.InputError: if a folder holds no such result, or a damaged one.
    """
    import pandas as pd
    import xarray as xr

    homes = {os.path.realpath(folder.path): folder for folder in map(Folder, folders)}
    held = {folder: _held(folder) for folder in homes.values()}
    first = [provenance_of(next(iter(results.values()))) for results in held.values()]
    labels, rows, fits, notes = [provenance.label for provenance in first], [], {}, []
    for (folder, results), label in zip(held.items(), labels, strict=True):
        network = (
            label if labels.count(label) == 1 else f"{label}, in {os.path.relpath(folder.path)}"
        )
        if "neurons" in results:
            fits[network] = results.pop("neurons")
        for name, result in results.items():
            controls = folder.open(f"{name}-controls")
            rows += [{"network": network} | row for row in _rows(name, result, controls)]
            if controls is not None and (meaning := old_meaning(controls)):
                notes.append(f"{network}, {name}-controls.nc: {meaning}")
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    result = xr.Dataset({name: ("row", frame[name].to_numpy()) for name in frame if rows})
    settings: dict[str, Any] = {"networks": [origin.sha256 for origin in first]}
    notes += _differences(list(held.values()))
    try:
        if len(fits) > 1:
            result = result.merge(side_by_side(fits))
            settings |= {
                "fits": [provenance_of(fit).key for fit in fits.values()],
                "rows": len(rows),
            }
            olds = {name: old_meaning(fit) for name, fit in fits.items()}
            notes += [f"{name}: {meaning}" for name, meaning in olds.items() if meaning]
    except Refusal as unpaired:
        if not all(held.values()):  # some folder is here for its fit alone
            raise
        notes.append(f"The fits are left out, since {unpaired}.")
    if not result:
        raise Refusal("one fit cannot be compared: give the folder of another model's fit too")
    about = {"weights": "several networks", "notes": notes}
    return result.assign_attrs(Provenance(settings, about).attributes())


def _held(folder: Folder) -> dict[str, xr.Dataset]:
    if not folder.path.exists():
        raise Refusal(f"{folder.path} does not exist")
    names = *_EXPERIMENTS, "neurons"
    results = {name: result for name in names if (result := folder.open(name)) is not None}
    if not results:
        raise Refusal(
            f"{folder.path} holds nothing to compare: run `blur`, `boundary` or `neurons` with this"
            " --out"
        )
    return results


def _rows(name: str, result: xr.Dataset, controls: xr.Dataset | None) -> Iterator[dict[str, Any]]:
    """Where there are controls, the network's value is the one that they were run beside."""
    units, where, tested = unit_counts([result]), _anatomy(result), {}
    if controls is not None:
        tested = {(contrast.name, contrast.where): contrast for contrast in contrasts(controls)}
    for measure, counts in _EXPERIMENTS[name].population(result).items():
        for place in places(counts):
            layer, count = place["layer"], int(counts.sel(place))
            row = place | where[layer] | {"units": units[layer], "measure": measure}
            row |= {"share": count / units[layer], "verdict": "no controls"}
            if contrast := tested.get((str(measure), place_in_words(place))):
                row |= {"share": contrast.value / units[layer], "verdict": contrast.verdict}
                for kind, test in contrast.tests.items():
                    row[f"{kind}_min"] = test.values.min() / units[layer]
                    row[f"{kind}_max"] = test.values.max() / units[layer]
                    row[f"{kind}_p"] = test.p
            yield row


def _anatomy(result: xr.Dataset) -> dict[str, dict[str, float]]:
    about = provenance_of(result).about
    try:
        return about.get("anatomy") or anatomy(network_of(result), layers_of(result))
    except WeightsError:
        raise Refusal(
            f"a result of format 1 does not say how deep its layers lie, and the weights are not"
            f" at {about.get('weights_source')}: put them there, or rerun it with --overwrite"
        ) from None


def _differences(held: Sequence[dict[str, xr.Dataset]]) -> Iterator[str]:
    for name in _EXPERIMENTS:
        settings = [provenance_of(results[name]).settings for results in held if name in results]
        for key in dict.fromkeys(key for chosen in settings for key in chosen):
            values = list(dict.fromkeys(str(chosen.get(key)) for chosen in settings))
            if key not in _CHOICES and len(values) > 1:
                yield f"The networks' {name} runs differ in {key}: {' and '.join(values)}."


def table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``compare.csv``."""
    columns = {name: result[name].values for name in _COLUMNS if name in result}
    yield columns | {"size": ["" if math.isnan(size) else f"{size:g}" for size in columns["size"]]}
