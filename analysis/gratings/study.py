"""The sweep of gratings, and each unit's tuning curves."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.network import Network
from hmax import HMAX
from stimuli import StimulusSet
from stimuli.gratings import ORIENTATIONS, PHASES, diameters_for, frequencies_for, grating_set

from ..results.provenance import Provenance, is_trained_caffenet, provenance_of
from ..results.units import by_layer, neuroids
from ..running.anatomy import has_halves
from ..running.arguments import Layers
from ..running.protocol import Model, responses_to
from ..running.sites import rounding, sites
from ..running.twins import CentredNeurons
from ..studies.responses import Responses
from ..studies.sweep import Measure, Sweep, every_response
from . import measures

if TYPE_CHECKING:
    import xarray as xr

CONTRASTS = 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1
#: A disc that holds fewer cycles is a spot, with no orientation, so it cannot be the best.
FEWEST_CYCLES = 0.5
#: A summation field is stated only above this suppression index.
SUPPRESSED = 0.1


class GratingStudy(Sweep):
    """Each unit's tuning to orientation, frequency, phase, size and contrast, and its measures.

    Args:
        model: a network, HMAX, or any object that fits the protocol.
        layers: by default, a network's convolutional layers, or HMAX's "s1" and "c1". Another
            model needs each layer's field in pixels, as in ``{"ganglion": 21}``.

    ``GratingStudy(net, ["conv1"]).measure()`` gives what ``gratings.nc`` holds.
    """

    name = "gratings"

    def __init__(self, model: Model, layers: Layers = None) -> None:
        places = sites(model, layers)
        fields = {site.layer: site.field for site in places}
        super().__init__(model, fields)
        form = {"s1": model.s1} if isinstance(model, HMAX) else {}
        self.provenance = Provenance.of(model, layers=self.layers, fields=fields, **form)
        if isinstance(model, Network) and has_halves(model):
            self.provenance.about["in_halves"] = [*filter(model.has_map, self.layers)]
        for site in places:
            place: dict[str, Any] = {"frame": site.frame, "centre": site.centre}
            full = grating_set(site.field, **place)
            discs = diameters_for(site.field)[_contrast_discs(site.field)].tolist()
            faint = grating_set(site.field, diameters=discs, contrasts=CONTRASTS[:-1], **place)
            search = _Search(site.field, site.uniform(0), full)
            ways: list[Measure] = [search.keeping, search.keeping, search.at_the_best]
            if isinstance(model, CentredNeurons):  # each is analysed alone, with its own ties
                ways = [every_response] * 3
            sets = {"blank": search.blank, "full": full, "faint": faint}
            for (name, shown), measure in zip(sets.items(), ways, strict=True):
                self.show((site.layer, name), **site.showing(shown), measure=measure)

    def notes(self) -> dict[str, Any]:
        return {}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        tunings = {x: _tuning(responses, x, field) for x, field in settings["fields"].items()}
        units = {layer: tuning.sizes["neuroid"] for layer, tuning in tunings.items()}
        return xr.concat(tunings.values(), "neuroid", join="outer").assign_coords(neuroids(units))


class _Search:
    """Shows lower contrasts only of gratings that are some unit's best, as at a real rig.

    That needs all of a layer's responses at full contrast. A shard that has computed only some of
    them shows every grating. The result is the same.
    """

    def __init__(self, field: int, blank: StimulusSet, full: StimulusSet) -> None:
        self.field, self.blank, self._count = field, blank, len(blank) + len(full)
        self._lock = threading.Lock()
        self._kept: dict[int, np.ndarray] = {}  # by their first stimulus, and the blank is -1
        self._needed: np.ndarray | None = None
        self._like = np.empty(0)

    def keeping(
        self, model: Model, layers: Sequence[str], stimuli: StimulusSet, shown: range
    ) -> list[np.ndarray]:
        responses = responses_to(model, layers, stimuli, shown)
        with self._lock:
            if self._needed is None:
                self._kept[-1 if stimuli is self.blank else shown.start] = responses
                if sum(map(len, self._kept.values())) == self._count:
                    self._choose()
        return [responses]

    def _choose(self) -> None:
        seen = np.concatenate([self._kept.pop(start) for start in sorted(self._kept)])
        full = _by_factor(seen[1:], self.field, len(diameters_for(self.field)))
        _rectify([full], seen[0], floor=0)
        f, o, _, disc = _best(full, self.field)
        discs = len(_contrast_discs(self.field))
        needed = np.zeros((*full.shape[:2], discs, len(CONTRASTS) - 1, len(PHASES)), bool)
        needed[f, o, disc] = True
        self._like, self._needed = seen[0].copy(), needed.ravel()

    def at_the_best(
        self, model: Model, layers: Sequence[str], stimuli: StimulusSet, shown: range
    ) -> list[np.ndarray]:
        """The responses, with NaN for the gratings that are not shown."""
        if self._needed is None:
            return [responses_to(model, layers, stimuli, shown)]
        responses = np.full((len(shown), len(self._like)), np.nan, self._like.dtype)
        if (chosen := np.flatnonzero(self._needed[shown.start : shown.stop])).size:
            responses[chosen] = responses_to(model, layers, stimuli.subset(shown.start + chosen))
        return [responses]


def with_octaves(result: xr.Dataset) -> xr.Dataset:
    """The result with ``frequency_bandwidth_octaves``, which those of format 2 lack."""
    if "frequency_bandwidth_octaves" in result:
        return result
    octaves = measures.in_octaves(result["frequency_bandwidth"].values)
    return result.assign(frequency_bandwidth_octaves=("neuroid", octaves))


def populations(result: xr.Dataset) -> dict[str, xr.Dataset]:
    """The units that are summed up together: a layer, or each half of one that has two groups."""
    is_caffenet, groups = is_trained_caffenet(result), {}
    names = ("grey", "colour") if is_caffenet else ("first", "second")
    for layer, at in by_layer(with_octaves(result)):
        half = at.sizes["neuroid"] // 2
        is_old_caffenet = is_caffenet and layer.startswith("conv")  # format 2 did not list them
        if layer in provenance_of(result).about.get("in_halves", ()) or is_old_caffenet:
            for name, units in zip(names, (slice(half), slice(half, None)), strict=True):
                groups[f"{layer}, {name} half"] = at.isel(neuroid=units)
        else:
            groups[layer] = at
    return groups


def _contrast_discs(field: int) -> np.ndarray:
    """Which diameters are also shown at lower contrasts: the field's width, and 0.35 of it.

    The large one alone would silence most units of a deep layer, and all ten would take too long.
    """
    half_octaves = np.rint(2 * np.log2(diameters_for(field) / field))
    return np.flatnonzero(np.isin(half_octaves, [-3, 0]))


def _by_factor(responses: np.ndarray, field: int, *levels: int) -> np.ndarray:
    """Responses by frequency, orientation, factors with these ``levels``, phase and unit."""
    return responses.reshape(
        len(frequencies_for(field)), len(ORIENTATIONS), *levels, len(PHASES), -1
    )


def _rectify(sets: Sequence[np.ndarray], blank: np.ndarray, floor: float) -> None:
    """In place, leave only what exceeds the blank. The first set says what is mere rounding."""
    least = rounding(sets[0])
    for values in sets:
        values -= np.maximum(blank, floor)
        values[values <= least] = 0


def _candidates(f0: np.ndarray, field: int) -> np.ndarray:
    """The mean responses (gratings, units), with 0 for the discs that hold too few cycles."""
    is_grating = np.outer(frequencies_for(field), diameters_for(field)).round(9) >= FEWEST_CYCLES
    return (f0 * is_grating[:, None, :, None]).reshape(-1, f0.shape[-1])


def _best(full: np.ndarray, field: int) -> tuple[np.ndarray, ...]:
    """The indices of each unit's best frequency, orientation, diameter and contrast disc."""
    f0, units = full.mean(axis=3), np.arange(full.shape[-1])
    f, o, d = np.unravel_index(_candidates(f0, field).argmax(axis=0), f0.shape[:-1])
    return f, o, d, f0[f, o, :, units][:, _contrast_discs(field)].argmax(axis=1)


def _tuning(responses: Responses, layer: str, field: int) -> xr.Dataset:
    """One layer of the result."""
    import xarray as xr

    frequencies, diameters = frequencies_for(field), diameters_for(field)
    (blank,), discs = responses.array((layer, "blank")), _contrast_discs(field)
    full = _by_factor(responses.array((layer, "full")), field, len(diameters))
    faint = _by_factor(responses.array((layer, "faint")), field, len(discs), len(CONTRASTS) - 1)
    _rectify([full, faint], blank, responses.floor)
    curves, best = _through_the_best(full, faint, field)
    measured = {
        "field": np.full(len(blank), field),
        "blank": blank,
        "f0": curves["phase"].mean(axis=0),
    }
    measured |= _measures(curves, frequencies, diameters) | best
    variables: dict[str, Any] = {name: ("neuroid", values) for name, values in measured.items()}
    variables |= {f"{name}_tuning": ((name, "neuroid"), curve) for name, curve in curves.items()}
    shares = np.round(diameters / field, 9)  # so that every layer has the same
    axes = ORIENTATIONS, frequencies, PHASES, shares, CONTRASTS
    return xr.Dataset(variables, dict(zip(curves, map(np.array, axes), strict=True)))


def _through_the_best(
    full: np.ndarray, faint: np.ndarray, field: int
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Each unit's curves (points, units), and the labels of the grating that they pass through.

    Args:
        full: responses by frequency, orientation, diameter, phase and unit.
        faint: responses by frequency, orientation, contrast disc, contrast, phase and unit.
        field: the receptive field in pixels.
    """
    frequencies, diameters = frequencies_for(field), diameters_for(field)
    f0, units, discs = full.mean(axis=3), np.arange(full.shape[-1]), _contrast_discs(field)
    (f, o, d, disc), is_silent = _best(full, field), ~_candidates(f0, field).any(axis=0)
    at_lower_contrasts = faint[f, o, disc, :, :, units].mean(axis=2).T
    curves = {
        "orientation": f0[f, :, d, units].T,
        "frequency": f0[:, o, d, units],
        "phase": full[f, o, d, :, units].T,
        "diameter": f0[f, o, :, units].T,
        "contrast": np.vstack([at_lower_contrasts, f0[f, o, discs[disc], units]]),
    }
    for curve in curves.values():
        curve[:, is_silent] = 0
    best = {
        "contrast_diameter": np.where(curves["contrast"].any(0), diameters[discs[disc]], np.nan)
    }
    # A best grating is chosen even among equals, but only a true preference is stated.
    for name, factor, values in (
        ("best_orientation_deg", "orientation", np.take(ORIENTATIONS, o)),
        ("best_frequency_cpp", "frequency", frequencies[f]),
        ("best_diameter", "diameter", diameters[d]),
        ("best_phase_deg", "phase", np.take(PHASES, curves["phase"].argmax(axis=0))),
    ):
        best[name] = np.where(measures.is_tuned(curves[factor]), values, np.nan)
    return curves, best


def _measures(
    curves: dict[str, np.ndarray], frequencies: np.ndarray, diameters: np.ndarray
) -> dict[str, np.ndarray]:
    orientation, frequency, phase, size, contrast = (c.astype(float) for c in curves.values())
    preferred, bandwidth = measures.frequency_tuning(frequency, frequencies)
    suppression = measures.suppression(size)
    saturating = measures.saturating_diameter(size, diameters)
    measured = {
        "orientation_deg": measures.preferred_orientation(orientation),
        "frequency_cpp": preferred,
        "circular_variance": measures.circular_variance(orientation),
        "orientation_bandwidth": measures.orientation_bandwidth(orientation),
        "frequency_bandwidth": bandwidth,
        "f1_f0": abs(measures.harmonic(phase, 1)),
        "f2_f0": abs(measures.harmonic(phase, 2)),
        "suppression": suppression,
        "saturating_diameter": saturating,
        "summation_diameter": np.where(suppression > SUPPRESSED, saturating, np.nan),
        "c50": measures.half_contrast(contrast, np.array(CONTRASTS)),
        "frequency_bandwidth_octaves": measures.in_octaves(bandwidth),
    }
    return {name: values.round(7).astype(np.float32) for name, values in measured.items()}
