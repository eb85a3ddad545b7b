"""The sweep of gratings, and each unit's tuning curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.network import Network
from hmax import HMAX
from stimuli.gratings import ORIENTATIONS, PHASES, diameters_for, frequencies_for, grating_set

from ..results.provenance import Provenance, is_trained_caffenet, provenance_of
from ..results.units import by_layer, neuroids
from ..running.anatomy import has_halves
from ..running.arguments import Layers
from ..running.protocol import Model
from ..running.sites import rounding, sites
from ..studies.responses import Responses
from ..studies.sweep import Sweep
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
            for name, shown in ("blank", site.uniform(0)), ("full", full), ("faint", faint):
                self.show((site.layer, name), **site.showing(shown))

    def notes(self) -> dict[str, Any]:
        return {}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        tunings = {x: _tuning(responses, x, field) for x, field in settings["fields"].items()}
        units = {layer: tuning.sizes["neuroid"] for layer, tuning in tunings.items()}
        return xr.concat(tunings.values(), "neuroid", join="outer").assign_coords(neuroids(units))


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


def _tuning(responses: Responses, layer: str, field: int) -> xr.Dataset:
    """One layer of the result."""
    import xarray as xr

    frequencies, diameters = frequencies_for(field), diameters_for(field)
    (blank,), discs = responses.array((layer, "blank")), _contrast_discs(field)

    def by_factor(name: str, *factors: int) -> np.ndarray:
        shape = len(frequencies), len(ORIENTATIONS), *factors, len(PHASES), len(blank)
        return responses.array((layer, name)).reshape(shape)

    full = by_factor("full", len(diameters))
    faint = by_factor("faint", len(discs), len(CONTRASTS) - 1)
    least = rounding(full)
    for values in full, faint:
        values -= np.maximum(blank, responses.floor)
        values[values <= least] = 0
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
    is_grating = np.outer(frequencies, diameters).round(9) >= FEWEST_CYCLES
    candidates = (f0 * is_grating[:, None, :, None]).reshape(-1, len(units))
    f, o, d = np.unravel_index(candidates.argmax(axis=0), f0.shape[:-1])
    disc = f0[f, o, :, units][:, discs].argmax(axis=1)
    at_lower_contrasts = faint[f, o, disc, :, :, units].mean(axis=2).T
    curves = {
        "orientation": f0[f, :, d, units].T,
        "frequency": f0[:, o, d, units],
        "phase": full[f, o, d, :, units].T,
        "diameter": f0[f, o, :, units].T,
        "contrast": np.vstack([at_lower_contrasts, f0[f, o, discs[disc], units]]),
    }
    for curve in curves.values():
        curve[:, ~candidates.any(axis=0)] = 0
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
