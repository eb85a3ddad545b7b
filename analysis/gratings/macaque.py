"""Macaque V1's published medians, from the data that Brain-Score holds of each study."""

from __future__ import annotations

from typing import NamedTuple

from .measures import in_octaves


class Median(NamedTuple):
    """``words`` and ``unit`` name a measure, and ``form`` is how its values are printed."""

    words: str
    unit: str
    form: str
    value: float
    source: str

    @property
    def named(self) -> str:
        return f"{self.words} ({self.unit})" if self.unit else self.words


_RINGACH = "Ringach, Shapley & Hawken 2002"
V1 = {
    "circular_variance": Median("circular variance", "", ".2f", 0.61, _RINGACH),
    "orientation_bandwidth": Median("orientation bandwidth", "degrees", ".0f", 23, _RINGACH),
    "f1_f0": Median("F1/F0", "", ".2f", 0.58, _RINGACH),
    # They give 100 x the low over the high frequency.
    "frequency_bandwidth_octaves": Median(
        "frequency bandwidth", "octaves", ".2f", float(in_octaves(46)), "Schiller et al. 1976"
    ),
    "suppression": Median("suppression index", "", ".2f", 0.33, "Cavanaugh, Bair & Movshon 2002"),
}
#: The share of Ringach et al.'s cells whose F1/F0 is over 1.
V1_SIMPLE = 0.4
