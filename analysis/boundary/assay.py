"""The sweep of the boundary assay, and its table."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli import StimulusSet
from stimuli.textures import SMALLEST_FIELD, Condition

from ..results.provenance import Provenance, provenance_of
from ..results.units import neuroids
from ..running import protocol
from ..running.anatomy import anatomy
from ..running.arguments import Layers, later_convolutions
from ..running.placement import chosen_fields, place_of, placement
from ..running.protocol import Model
from ..running.shards import Shard
from ..running.sites import Cropped
from ..studies.responses import Responses
from ..studies.sweep import Sweep
from .measures import measures, turned
from .options import TextureOptions

if TYPE_CHECKING:
    import xarray as xr

MOST_RESPONSES = 100_000_000
_NATURAL_PARTS = 32
_EDGE = "luminance edge"


def _roomy_layers(net: Network) -> list[str]:
    """The later convolutions whose fields have room for a boundary."""
    mapped = later_convolutions(net)
    return [x for x in mapped if net.receptive_field(x).size >= SMALLEST_FIELD] or mapped[-1:]


class BoundaryAssay(Sweep):
    """Each unit's responses to blur-contrast boundaries and their controls, its index and class.

    Args:
        model: a network, or any object that fits the protocol.
        layers: by default, the convolutional layers after the first. A model that is no network
            needs each one's field in pixels, as in ``{"ganglion": 51}``. The boundary lies on the
            centre of a network's recorded unit, or else of the image.
        **options: ``directions``, ``blurs``, ``offsets``, ``textures`` and ``seed``, as for
            ``stimuli.boundary_set``.

    The effect size needs responses to ``stimuli.dead_leaves``: in colour for a network, and in grey
    for any other model.

    ``BoundaryAssay(net, ["conv2"]).measure()`` gives what ``boundary.nc`` holds.
    """

    name = "boundary"

    def __init__(self, model: Model, layers: Layers = None, **options: Any) -> None:
        fields = chosen_fields(model, layers, _roomy_layers)
        super().__init__(model, fields)
        design = TextureOptions.given(options).keywords()
        design |= {name: sorted(set(design[name])) for name in ("blurs", "offsets")}
        self.textures, self.units = design["textures"], protocol.check_model(model, self.layers)
        if self.textures < 8 or self.textures % 4:
            raise InputError(f"expected 8 or more textures, a multiple of 4, got {self.textures}")
        conditions = design["directions"] * (
            (len(design["blurs"]) + 1) * len(design["offsets"]) + 4
        )
        if (count := self.textures * conditions * max(self.units.values())) > MOST_RESPONSES:
            raise InputError(
                f"this sweep would hold {count:,} responses for one layer, and the limit is"
                f" {MOST_RESPONSES:,}: ask for fewer --textures or conditions"
            )
        design |= placement(model, self.layers)
        self.provenance = Provenance.of(model, fields=fields, **design)
        self.provenance.about["anatomy"] = anatomy(model, self.layers)
        self.sets = stimulus_sets(self.provenance)
        self.natural = stimuli.dead_leaves(
            seed=design["seed"], frame=model.input_size, colour=isinstance(model, Network)
        )
        self.show("natural", self.natural, parts=_NATURAL_PARTS)
        for layer, shown in self.sets.items():  # a part is every condition on one texture
            if type(model) is Network:  # another may be noisy, or look beyond its field
                field = _Field(model, layer, self.provenance)
                parts = (functools.partial(field.responses, n) for n in range(self.textures))
                self.add((layer, "textures"), parts, len(shown) // self.textures)
            else:
                self.show((layer, "textures"), shown, [layer], parts=self.textures)

    def notes(self) -> dict[str, Any]:
        return {"units": self.units, "natural": len(self.natural)}

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        return super().upgraded(shard) if "natural" in shard.notes else None

    @classmethod
    def analyse(cls, responses: Responses, settings: dict[str, Any]) -> xr.Dataset:
        import xarray as xr

        units, designs, by_layer = responses.notes["units"], [], []
        natural_sds = responses.array("natural").std(axis=0, dtype=np.float64)
        natural_sds = np.split(natural_sds, np.cumsum(list(units.values()))[:-1])
        sets = stimulus_sets(responses.provenance)
        for (layer, shown), natural_sd in zip(sets.items(), natural_sds, strict=True):
            parts = responses.parts((layer, "textures"))
            values = np.array([part for (part,) in parts], np.float32)
            design = {name: shown.labels[name][: values.shape[1]] for name in Condition._fields}
            statistics = {
                "mean": values.mean(axis=0, dtype=np.float64).astype(np.float32),
                "sd": values.std(axis=0, dtype=np.float64).astype(np.float32),
            }
            designs.append(design)
            by_layer.append(measures(values, design, natural_sd) | statistics)
        variables: dict[str, Any] = {}
        for name in by_layer[0]:
            joined = np.concatenate([measured[name] for measured in by_layer], axis=-1)
            variables[name] = ("condition", "neuroid")[-joined.ndim :], joined
        field = next(iter(settings["fields"].values()))
        labels = designs[0] | {n: (designs[0][n] / field).round(9) for n in ("blur", "offset")}
        coordinates = neuroids(units) | {n: ("condition", v) for n, v in labels.items()}
        return xr.Dataset(variables, coordinates)


class _Field:
    """A network's layer, which is spared what cannot change its responses.

    Nothing is drawn beyond its field, and the luminance edges, which have no texture, come once.
    """

    def __init__(self, net: Network, layer: str, provenance: Provenance) -> None:
        self._model: Model = net
        self._layer, crop = layer, None
        if net.has_map(layer):
            self._model = part = Cropped(net, layer, least=1)
            crop = range(part.start, part.start + part.input_size)
        self._shown = _stimulus_set(provenance.settings, layer, crop)
        self._is_edge = self._shown.labels["kind"][self._shown.labels["texture"] == 0] == _EDGE

    def _record(self, indices: np.ndarray) -> np.ndarray:
        return protocol.responses_to(self._model, [self._layer], self._shown.subset(indices))

    @functools.cached_property
    def _edges(self) -> np.ndarray:
        return self._record(np.flatnonzero(self._is_edge))

    def responses(self, texture: int) -> list[np.ndarray]:
        """One array, (conditions, units)."""
        textured = self._record(texture * len(self._is_edge) + np.flatnonzero(~self._is_edge))
        responses = np.empty((len(self._is_edge), textured.shape[1]), np.float32)
        responses[~self._is_edge], responses[self._is_edge] = textured, self._edges
        return [responses]


def _stimulus_set(settings: dict[str, Any], layer: str, crop: range | None = None) -> StimulusSet:
    options = TextureOptions.among(settings).keywords() | place_of(settings, layer)
    return stimuli.boundary_set(settings["fields"][layer], **options, crop=crop)


def stimulus_sets(provenance: Provenance) -> dict[str, StimulusSet]:
    """What an assay showed to each layer."""
    settings = provenance.settings
    return {layer: _stimulus_set(settings, layer) for layer in settings["fields"]}


def by_index_alone(result: xr.Dataset) -> bool:
    """Whether the classes are those of format 1, whose boundary units needed no effect size."""
    return "effect" not in result


def opposite(result: xr.Dataset, condition: np.ndarray) -> np.ndarray:
    return turned(condition, provenance_of(result).settings["directions"])


def unit_measures(result: xr.Dataset) -> list[str]:
    return [
        str(n) for n, v in result.data_vars.items() if v.dims == ("neuroid",) and n != "preferred"
    ]


def unit_table(result: xr.Dataset) -> Iterator[dict[str, Any]]:
    """The rows of ``boundary-units.csv``."""
    preferred = result.isel(condition=result["preferred"])
    yield {name: result[name].values for name in ("layer", "unit", *unit_measures(result))} | {
        f"best_{name}": preferred[name].values for name in ("direction", "blur", "offset")
    }
