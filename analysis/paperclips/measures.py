"""How far a view-tuned unit still prefers its own clip to every distractor."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

import hmax
from stimuli.paperclips import SWEEPS, TARGETS

from ..running.statistics import interval, resampled_sums

#: The response to the best distractor, which sets each unit's sigma.
THRESHOLD = 0.5
#: Each range, with the sweeps of which it is the mean.
RANGES = {
    "rotation_range_deg": ["rotation"],
    "size_range_octaves": ["size"],
    "position_range_deg": ["horizontal", "vertical"],
}
#: The published ranges of IT cells (Logothetis, Pauls & Poggio, Curr Biol 5:552, 1995).
IT = {"rotation_range_deg": 30, "size_range_octaves": 2, "position_range_deg": 4}
#: The measures of each unit, in words.
MEASURES = {
    "rotation_range_deg": "range of rotation (degrees)",
    "size_range_octaves": "range of size (octaves)",
    "position_range_deg": "range of position (degrees)",
    "clutter": "share recognised beside a second clip",
    "scrambled": "share recognised when scrambled",
}
#: What each kind of curve is drawn against.
AXES = {
    "rotation": "Rotation (degrees)",
    "size": "Size (octaves)",
    "horizontal": "Shift (degrees)",
    "scrambling": "Scrambled tiles",
}
_TIE = 1e-5  # of the length of a unit's preferred vector


def responses(
    unit: hmax.ViewTunedUnit, features: np.ndarray, distractors: np.ndarray
) -> np.ndarray:
    """A unit's responses, with the sigma at which its best distractor gives ``THRESHOLD``.

    They are NaN if a distractor looks just like its own clip, as all do to silent afferents.
    """
    distance = unit.distance(features)
    nearest = distance[distractors].min()
    if nearest <= _TIE * np.linalg.norm(unit.centre):
        return np.full(len(distance), np.nan)
    return np.asarray(THRESHOLD ** (distance / nearest) ** 2)


def extent(values: np.ndarray, curve: np.ndarray) -> float:
    """The span around the value 0 over which a curve stays above ``THRESHOLD``.

    Each end is interpolated at the first crossing; with no crossing, it is the last value tested.

    >>> extent(np.array([-2, -1, 0, 1, 2]), np.array([0.9, 0.0, 1.0, 0.8, 0.7]))
    2.5
    """
    start, span = int(np.flatnonzero(values == 0)[0]), 0.0
    for outwards in slice(start, None), slice(start, None, -1):
        x, y = abs(values[outwards]), curve[outwards]
        if (lost := np.flatnonzero(y <= THRESHOLD)).size:
            pair = [lost[0], lost[0] - 1]
            span += np.interp(THRESHOLD, y[pair], x[pair])
        else:
            span += x[-1]
    return float(span)


def reaches_an_end(values: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """For curves (values, units): whether the sweep ends, on either side, before the range does."""
    is_held = curves > THRESHOLD
    return np.asarray(is_held[values >= 0].all(axis=0) | is_held[values <= 0].all(axis=0))


def mean_interval(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """The 95% bootstrap interval of the units' mean, or of its ratio to that of paired units."""
    pairs = np.column_stack([values, np.ones(len(values)) if reference is None else reference])
    sums, references = resampled_sums(pairs[~np.isnan(pairs).any(axis=1)]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return interval(sums / references)


def measures(
    features: np.ndarray, labels: Mapping[str, np.ndarray], afferents: int
) -> dict[str, np.ndarray]:
    """The measures of 21 units, each tuned to the plain view of one target.

    Args:
        features: (displays, features), for a ``paperclip_set``.
        labels: that set's.
        afferents: how many features each unit reads.

    Returns:
        Each of ``MEASURES`` (units,), and for each of ``SWEEPS`` the responses (values, units).
    """
    units = [_of_unit(features, labels, clip, afferents) for clip in range(TARGETS)]
    return {name: np.array([unit[name] for unit in units]).T for name in units[0]}


def _of_unit(
    features: np.ndarray, labels: Mapping[str, np.ndarray], clip: int, afferents: int
) -> dict[str, np.ndarray | float]:
    is_own = (labels["clip"] == clip) | (labels["second_clip"] == clip)
    shown = np.flatnonzero(is_own | (labels["kind"] == "distractor"))
    kind, seen = labels["kind"][shown], features[shown]
    (learnt,) = seen[kind == "target"]
    response = responses(
        hmax.ViewTunedUnit(learnt, afferents=afferents), seen, kind == "distractor"
    )
    curves, swept = {}, {}
    for sweep, (label, _) in SWEEPS.items():
        on_curve = np.isin(kind, [sweep, "target"])
        values = labels[label][shown[on_curve]]
        swept[sweep], curves[sweep] = np.sort(values), response[on_curve][np.argsort(values)]
    if np.isnan(response).any():
        return {**dict.fromkeys(MEASURES, np.nan), **curves}
    ranges = {
        name: np.mean([extent(swept[sweep], curves[sweep]) for sweep in sweeps])
        for name, sweeps in RANGES.items()
    }
    recognised = response > THRESHOLD
    shares = {
        "clutter": recognised[kind == "clutter"].mean(),
        "scrambled": recognised[kind == "scrambling"].mean(),
    }
    return {**ranges, **shares, **curves}
