"""The sweep of the boundary assay, and its table."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from alexnet_np.kernels import threads
from alexnet_np.kernels.errors import InputError
from alexnet_np.network import Network
from stimuli import StimulusSet
from stimuli.textures import Condition

from ..results.provenance import Provenance, provenance_of
from ..results.units import neuroids
from ..running import protocol
from ..running.anatomy import anatomy
from ..running.centring import place_of, placement
from ..running.protocol import Model
from ..running.shards import Shard
from ..running.sites import Cropped
from ..running.sweep import Block, BlockSweep, responses_to
from .measures import measures, turned
from .options import TextureOptions

if TYPE_CHECKING:
    import xarray as xr

MOST_RESPONSES = 100_000_000
#: The naturalistic images come first, in so many blocks, and all layers see them together.
_NATURAL_BLOCKS = 32
_EDGE = "luminance edge"


class BoundaryAssay(BlockSweep):
    """Each unit's responses to blur-contrast boundaries and their controls, its index and class.

    Args:
        model: a network, or any object that fits the protocol.
        fields: for each layer to record, its receptive field in pixels. The boundary lies on the
            centre of a network's recorded unit, or else of the image.
        **options: ``directions``, ``blurs``, ``offsets``, ``textures`` and ``seed``, as for
            ``stimuli.boundary_set``.

    The effect size needs responses to ``stimuli.dead_leaves``: in colour for a network, and in grey
    for any other model.

    ``BoundaryAssay(net, {"conv2": 51}).measure()`` gives what ``boundary.nc`` holds.
    """

    name = "boundary"

    def __init__(self, model: Model, fields: Mapping[str, int], **options: Any) -> None:
        if not isinstance(fields, Mapping):
            raise InputError(f"expected each layer's field, as in {{'conv2': 51}}, got {fields!r}")
        self.model, self.layers = model, protocol.check_layers(model, list(fields))
        design = TextureOptions(**options).keywords()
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
        self.provenance = Provenance.of(model, fields=dict(fields), **design)
        self.provenance.about["anatomy"] = anatomy(model, self.layers)
        self.sets = stimulus_sets(self.provenance)
        self.natural = stimuli.dead_leaves(
            seed=design["seed"], frame=model.input_size, colour=isinstance(model, Network)
        )
        self._fields = {
            layer: _Field(model, layer, self.provenance)
            for layer in self.layers
            if type(model) is Network  # another may be noisy, or look beyond its field
        }
        self.conditions = len(self.sets[self.layers[0]]) // self.textures
        self.length = _NATURAL_BLOCKS + len(fields) * self.textures
        self.stimuli_per_item = sum(map(len, [self.natural, *self.sets.values()])) / self.length

    def block(self, number: int) -> Block:
        """Some naturalistic images; or every condition on one texture, for one layer."""
        if number < _NATURAL_BLOCKS:
            part = threads.split(len(self.natural), _NATURAL_BLOCKS)[number]
            return Block(self.model, self.layers, self.natural, range(len(self.natural))[part])
        which, texture = divmod(number - _NATURAL_BLOCKS, self.textures)
        layer, first = self.layers[which], texture * self.conditions
        return Block(self.model, [layer], self.sets[layer], range(first, first + self.conditions))

    def responses(self, number: int) -> np.ndarray:
        if number < _NATURAL_BLOCKS or not self._fields:
            return super().responses(number)
        which, texture = divmod(number - _NATURAL_BLOCKS, self.textures)
        return self._fields[self.layers[which]].responses(texture)

    def notes(self) -> dict[str, Any]:
        return {"units": self.units, "natural": len(self.natural)}

    @classmethod
    def upgraded(cls, shard: Shard) -> Shard | None:
        return super().upgraded(shard) if "natural" in shard.notes else None

    @classmethod
    def result(
        cls, provenance: Provenance, notes: dict[str, Any], kept: Iterator[list[np.ndarray]]
    ) -> xr.Dataset:
        import xarray as xr

        settings, designs, found = provenance.settings, [], []
        natural = np.concatenate([block for (block,) in itertools.islice(kept, _NATURAL_BLOCKS)])
        starts = np.cumsum(list(notes["units"].values()))[:-1]
        natural_sds = np.split(natural.std(axis=0, dtype=np.float64), starts)
        for shown, natural_sd in zip(stimulus_sets(provenance).values(), natural_sds, strict=True):
            blocks = itertools.islice(kept, settings["textures"])
            responses = np.array([block for (block,) in blocks], np.float32)
            design = {name: shown.labels[name][: responses.shape[1]] for name in Condition._fields}
            statistics = {
                "mean": responses.mean(axis=0, dtype=np.float64).astype(np.float32),
                "sd": responses.std(axis=0, dtype=np.float64).astype(np.float32),
            }
            designs.append(design)
            found.append(measures(responses, design, natural_sd) | statistics)
        variables: dict[str, Any] = {}
        for name in found[0]:
            values = np.concatenate([layer[name] for layer in found], axis=-1)
            variables[name] = ("condition", "neuroid")[-values.ndim :], values
        field = next(iter(settings["fields"].values()))
        labels = designs[0] | {n: (designs[0][n] / field).round(9) for n in ("blur", "offset")}
        coordinates = neuroids(notes["units"]) | {n: ("condition", v) for n, v in labels.items()}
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
        shown = self._shown.subset(indices)
        return responses_to(Block(self._model, [self._layer], shown, range(len(indices))))

    @functools.cached_property
    def _edges(self) -> np.ndarray:
        return self._record(np.flatnonzero(self._is_edge))

    def responses(self, texture: int) -> np.ndarray:
        """(conditions, units)."""
        textured = self._record(texture * len(self._is_edge) + np.flatnonzero(~self._is_edge))
        found = np.empty((len(self._is_edge), textured.shape[1]), np.float32)
        found[~self._is_edge], found[self._is_edge] = textured, self._edges
        return found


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
