"""What a comparison with recorded neurons says in words."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..modulation import shares as tuning
from ..recording import remarks as on_images
from ..results.provenance import provenance_of, weights_label
from . import subsets
from .evidence import ALPHA

if TYPE_CHECKING:
    import xarray as xr

POPULATION = {
    "explained": "explained variance",
    "explained_norm": "explained variance over the ceiling",
    "rsa": "representational similarity",
}


def estimate(at: xr.Dataset, name: str) -> str:
    """One layer's value, with its interval if it has one."""
    value, low, high = (float(at.get(name + end, np.nan)) for end in ("", "_low", "_high"))
    if np.isnan(value):
        return "-"
    return f"{value:.3f}" if np.isnan(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"


def peaks(result: xr.Dataset) -> Iterator[str]:
    if "p_blur" in result and (tested := int(result["p_blur"].count())):
        lax, strict = (int(result[name].sum()) for name in ("lax", "strict"))
        yield (
            f"{int((result['q_blur'] < ALPHA).sum()):,} of {tested:,} neurons peak at intermediate"
            f" blur (q_blur < {ALPHA}). By the paper's rules, {lax:,} are"
            f" lax and {strict:,} strict."
        )


def overall(result: xr.Dataset) -> Iterator[str]:
    if "trusted" in result and (fitted := int(result["ridge_r"].count())):
        yield (
            f"With all the layers to draw on, the median held-out r is"
            f" {float(result['ridge_r'].median()):.3f}. {int(result['trusted'].sum()):,} of"
            f" {fitted:,} fits are good enough to be believed."
        )


def has_modulation(result: xr.Dataset) -> bool:
    return "modulation_index" in result and bool(result["modulation_index"].count())


def heading(result: xr.Dataset) -> str:
    return (
        f"{result.sizes['neuron']:,} neurons, {int(result['repeats'].any('neuron').sum()):,}"
        f" stimuli and {int(result['trials'].sum()):,} trials, beside {weights_label(result)}."
    )


def remarks(result: xr.Dataset) -> Iterator[str]:
    """On what the model saw, how the recordings were read, and what could not be measured."""
    provenance = provenance_of(result)
    if shown := list(on_images.lines(provenance)):
        yield " ".join([f"The model saw {result.sizes['stimulus']:,} images.", *shown])
    yield from provenance.about["remarks"]
    notes = (note for joined in result["note"].values if joined for note in joined.split("; "))
    for note, count in collections.Counter(notes).items():
        yield f"For {count:,} of the neurons, {note}."


def _by_layer(population: xr.Dataset) -> Iterator[str]:
    yield f"  {'layer':<8} {'explained (95% interval)':<27} {'over the ceiling':<27} similarity"
    for layer in population["model_layer"].values:
        raw, norm, rsa = (estimate(population.sel(model_layer=layer), n) for n in POPULATION)
        yield f"  {layer:<8} {raw:<27} {norm:<27} {rsa}"


def lines(result: xr.Dataset) -> Iterator[str]:
    """As the command prints them."""
    yield heading(result)
    yield from remarks(result)
    yield from _by_layer(result)
    if result["rsa"].isnull().all():
        yield "No similarity: it takes 4 stimuli that 3 neurons, and half of all, have seen."
    elif "rsa_ceiling" in result and result["rsa_ceiling"].count():
        yield f"The similarity has a ceiling of {float(result['rsa_ceiling'][0]):.3f}."
    yield from overall(result)
    parts = subsets.each(result)
    for name, part in parts.items():
        yield f"{name}, {part.sizes['neuron']:,} neurons:"
        yield from _by_layer(part)
    yield from peaks(result)
    if has_modulation(result):
        populations = {f"recorded ({int(result['modulation_index'].count()):,})": result, **parts}
        shares = {name: tuning.shares(part) for name, part in populations.items()}
        yield from tuning.lines({tuning.V4: tuning.V4_SHARES, **shares})
