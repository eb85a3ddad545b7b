"""The sweep that maps receptive fields, and its measures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli.bars import bar_set
from stimuli.blur import serial_blas
from stimuli.gratings import AMPLITUDE

from ..results.provenance import Provenance
from ..results.units import neuroids
from ..running import protocol
from ..running.arguments import Layers
from ..running.protocol import Model
from ..running.sites import rounding, sites
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from . import gaussian
from .maps import CELLS, KINDS, NOISE_IMAGES, PLACES, bar_maps, gradient_parts
from .options import BarOptions

if TYPE_CHECKING:
    import xarray as xr

MOST_RESPONSES = 100_000_000


class FieldMapping(Sweep):
    """Each unit's excitatory and suppressive maps from bars, its map from gradients, and fits.

    Args:
        model: a network, or any object that fits the protocol. Only a network has gradients.
        layers: by default, the convolutional ones. A model that is no network needs each one's
            field in pixels, as in ``{"ganglion": 21}``.
        **options: ``lengths``, ``widths`` and ``orientations``, as for ``stimuli.bar_set``.

    ``FieldMapping(net, ["conv2"]).measure()`` gives what ``fields.nc`` holds.
    """

    name = "fields"

    def __init__(self, model: Model, layers: Layers = None, **options: Any) -> None:
        design, self._notes = BarOptions.given(options).keywords(), {}
        mapped = [*filter(model.has_map, model.layers)] if isinstance(model, Network) else None
        places = sites(model, layers, every=mapped)
        fields = {site.layer: site.field for site in places}
        super().__init__(model, fields)
        self.provenance = Provenance.of(model, layers=self.layers, fields=fields, **design)
        for site in places:
            if isinstance(model, Network) and not model.has_map(site.layer):
                raise InputError(f"{site.layer} sees the whole image, so it has no field to map")
            (units,) = protocol.check_model(model, site.layer).values()
            bars = bar_set(site.field, **design, frame=site.frame, centre=site.centre)
            if (count := len(bars) * units) > MOST_RESPONSES:
                raise InputError(
                    f"this sweep would hold {count:,} responses for {site.layer}, and the limit is"
                    f" {MOST_RESPONSES:,}: ask for longer or fewer bars"
                )
            self.show((site.layer, "grounds"), **site.showing(site.uniform(-AMPLITUDE, AMPLITUDE)))
            self.show((site.layer, "bars"), **site.showing(bars))
            self._notes[site.layer] = {"units": units, "theory": site.field, "gradients": False}
            if isinstance(model, Network):
                theory = model.receptive_field(site.layer).size
                self._notes[site.layer] |= {"theory": theory, "gradients": True}
                self.add((site.layer, "gradients"), gradient_parts(site, units), NOISE_IMAGES)

    def notes(self) -> dict[str, Any]:
        return {"layers": self._notes}

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        design, by_layer, units = BarOptions.among(settings).keywords(), [], {}
        for layer, field in settings["fields"].items():
            notes = responses.notes["layers"][layer]
            units[layer] = count = notes["units"]
            with serial_blas():  # or the last digits would depend on the cores
                maps, measures = _from_bars(responses, layer, field, design)
            gradient = np.full((count, CELLS, CELLS), np.nan)
            if notes["gradients"]:
                gradient = responses.by_unit((layer, "gradients"))
                gradient[gradient.max(axis=(1, 2)) <= rounding(gradient)] = np.nan
            sizes = {
                "theoretical_field": np.full(count, notes["theory"]),
                "field": np.full(count, field),
            }
            by_layer.append(_with_fits(np.array([*maps, gradient]), sizes | measures))
        places = {"x": PLACES, "y": -PLACES}
        return xr.concat(by_layer, "neuroid").assign_coords(neuroids(units) | places)


def _from_bars(
    shown: Responses, layer: str, field: int, design: dict[str, Any]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """One layer's two maps, which are missing where no bar has that effect, and its measures."""
    bars = bar_set(field, **design, frame=field)
    grounds, responses = shown.array((layer, "grounds")), shown.array((layer, "bars"))
    least = rounding(responses)
    evoked = (responses.reshape(2, len(bars) // 2, -1) - grounds[:, None]).reshape(len(bars), -1)
    largest = np.array([evoked.max(axis=0), -evoked.min(axis=0)])
    has_effect = largest > least
    maps = bar_maps(evoked, largest, bar_set(CELLS, **design, frame=CELLS))
    maps[~has_effect] = np.nan
    rise, fall = np.where(has_effect, largest, 0)
    measures = {"largest_rise": rise, "largest_fall": fall}
    best = evoked.argmax(axis=0)
    for name, values in bars.labels.items():
        measures[f"best_{name}"] = np.where(has_effect[0], values[best], np.nan)
    return maps, measures


def _with_fits(maps: np.ndarray, measures: dict[str, np.ndarray]) -> xr.Dataset:
    """One layer of the result, from its maps (kinds, units, CELLS, CELLS)."""
    import xarray as xr

    peaks = maps.max(axis=(2, 3), keepdims=True)
    scaled = (maps / np.where(peaks > 0, peaks, np.nan)).astype(np.float32)
    layer = xr.Dataset({name: ("neuroid", values) for name, values in measures.items()})
    for kind, unit_maps in zip(KINDS, scaled, strict=True):
        layer[kind] = ("neuroid", "y", "x"), unit_maps
        fits = np.array([gaussian.fit(cells) for cells in unit_maps], np.float32)
        for name, values in zip(gaussian.Gaussian._fields, fits.T, strict=True):
            is_length = name not in ("explained", "angle_deg")
            scale = measures["field"].astype(np.float32) if is_length else 1
            layer[f"{kind}_{name}"] = "neuroid", values * scale
        layer[f"{kind}_sd"] = np.sqrt(layer[f"{kind}_sd_major"] * layer[f"{kind}_sd_minor"])
    r = xr.corr(layer["excitatory"], layer["gradient"], ("y", "x"))
    # A map with no fit at all is missing or flat, and would correlate only by its rounding.
    varies = layer["excitatory_explained"].notnull() & layer["gradient_explained"].notnull()
    layer["bars_gradient_r"] = r.where(varies)
    return layer
