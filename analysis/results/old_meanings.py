"""What a result of an earlier format meant, where its names now mean something else."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .provenance import provenance_of

if TYPE_CHECKING:
    import xarray as xr


def old_meaning(result: xr.Dataset) -> str:
    """Sentences for the reader of an old result; empty if it means what a new one would."""
    version = provenance_of(result).format_version
    meanings = " Also, ".join(_before_format_3(result) if version < 3 else ())
    return f"This result has format {version}, in which {meanings}" if meanings else ""


def _before_format_3(result: xr.Dataset) -> Iterator[str]:
    provenance = provenance_of(result)
    settings = provenance.settings.keys()
    if {"images", "size", "resize"} <= settings:
        yield (
            "all layers saw one picture. It lay on the field of --relative-to, or on the recorded"
            " fields if they shared a centre, or else in the middle of the frame."
        )
    if "recordings" in settings:
        tuning = "a neuron got a best unit, a kind of blur tuning and an APC fit"
        yield (
            "the fits read only the centre units. Copies of a picture could lie in different"
            " folds, and rows were pooled as repeats whatever their other columns held. "
        ) + (
            f"Its shards were merged by a later release, so {tuning} only with evidence, and rsa"
            " z-scores the units too."
            if "fitted_in_format" in provenance.about
            else f"With no evidence for them, {tuning}. Its rsa did not z-score the units."
        )
    if "controls" in settings or "shuffled_p" in result:
        yield (
            "a shuffled control was not rescaled. Many of its units may be dead, which makes it"
            " too easy to beat. No control shuffled the recorded layer alone."
        )
    if "extremal_beta" in result and "neuroid" in result.dims:
        yield "responses were signed, so a peak of blur tuning may only be released suppression."
    if {"sets", "sigma", "shapes"} <= settings:
        yield "figure-ground reversal inverted the tile, and left the frame as it was."
    if "rotation_range_deg" in result:
        yield "the sweeps were narrower, so ranges could not pass 80 degrees or 3 octaves."
