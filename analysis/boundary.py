"""The blur-contrast boundary assay.

A boundary unit needs blur on one side and detail on the other, so it must respond more to its best
boundary than to a wholly sharp field and to a wholly blurred one. The index is the smaller of those
two differences, each as a d' across textures. A unit that only prefers blur, or only detail, has
an index below 0 however much it cares about the boundary's direction.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import stimuli
from stimuli import StimulusSet
from stimuli.textures import BLUR_SHARES, DIRECTIONS, OFFSET_SHARES, OPTIONS, TEXTURES, Condition

from .blur import TIE
from .jobs import Experiment
from .protocol import Model, neuroids, unit_counts
from .results import Provenance, provenance_of
from .shards import Shard

if TYPE_CHECKING:
    import xarray as xr

#: In the order in which their rules are tried.
CLASSES = "boundary", "gradient", "blur region", "sharp-preferring", "none"
#: The d' that every rule asks for: one SD of the responses across textures.
CRITERION = 1.0
#: Conv2 units that the paper names as boundary units, and as examples of other kinds.
PAPER_BOUNDARY, PAPER_OTHERS = (27, 41, 80, 99, 103, 115, 203), (6, 19, 58, 77, 118, 164)
#: Where the paper describes the sharp side, in degrees.
PAPER_SIDES = {41: 45, 27: 225, 115: 225}
#: The paper's estimate by eye of Conv2's primary and secondary boundary units.
PAPER_COUNTS = 36, 16
MOST_RESPONSES = 100_000_000
_RESAMPLES = 1000


def d_prime(
    a: np.ndarray, b: np.ndarray, floor: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """The difference of the means of (textures, units), over their pooled SD.

    Each row of ``weights`` weighs the textures anew. ``floor`` keeps rounding from counting.
    """
    weights = np.full(len(a), 1 / len(a)) if weights is None else weights
    shift = a.mean(axis=0)
    means = [weights @ (x - shift) for x in (a, b)]
    squares = [weights @ (x - shift) ** 2 for x in (a, b)]
    variance = sum(s - m**2 for s, m in zip(squares, means, strict=True)) / 2
    return np.asarray((means[0] - means[1]) / np.sqrt(np.maximum(variance, floor**2)))


def side_of(tuning: np.ndarray, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The direction and amplitude of the first harmonic of (directions, units)."""
    vector = 2 * np.exp(1j * np.radians(degrees)) @ (tuning - tuning.mean(axis=0)) / len(degrees)
    return np.degrees(np.angle(vector)) % 360, abs(vector)


def measures(responses: np.ndarray, design: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every unit's measures, from one layer's responses (textures, conditions, units)."""
    kind, blur = design["kind"], design["blur"]
    textures, _, units = responses.shape
    floor = max(100 * TIE * float(abs(responses).max()), 1e-30)
    mean = responses.mean(axis=0, dtype=np.float64)

    def under(conditions: np.ndarray | int) -> np.ndarray:
        """Each texture's and unit's response to its own condition."""
        return responses[np.arange(textures)[:, None], conditions, np.arange(units)].astype(float)

    def best(means: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.flatnonzero(among)[means[among].argmax(axis=0)]

    def held_out(among: np.ndarray) -> np.ndarray:
        """The best condition, chosen on the other half of the textures: luck cannot help."""
        half = np.arange(textures) // 2 % 2
        means = (responses[half != h].mean(axis=0, dtype=np.float64) for h in (0, 1))
        return np.array([best(m, among) for m in means])[half]

    sharp = under(int(np.flatnonzero(kind == "sharp")[0]))
    blurred_alike = ((kind == "blurred") & (blur == blur[:, None])).argmax(axis=1)
    chosen = held_out(kind == "boundary")
    boundary, blurred = under(chosen), under(blurred_alike[chosen])

    def index(weights: np.ndarray | None = None) -> np.ndarray:
        return np.minimum(*(d_prime(boundary, x, floor, weights) for x in (sharp, blurred)))

    # A texture and its negative are not independent, so they are resampled together.
    pairs = textures // 2
    draws = np.random.default_rng(0).multinomial(pairs, [1 / pairs] * pairs, _RESAMPLES)
    low, high = np.percentile(index(draws.repeat(2, axis=1) / textures), [2.5, 97.5], axis=0)

    most_blurred = under(int(blurred_alike[blur.argmax()]))
    spread = np.maximum(np.sqrt((sharp.var(axis=0) + most_blurred.var(axis=0)) / 2), floor)
    uniform = mean[(kind == "sharp") | (kind == "blurred")].max(axis=0)
    step, ramp = (
        mean[(kind == "luminance edge") & edge].max(axis=0) for edge in (blur == 0, blur > 0)
    )
    ramps = (kind == "luminance edge") & (blur > 0)
    boundaries, directions = kind == "boundary", len(set(design["direction"]))
    found = {
        "index": index(),
        "index_low": low,
        "index_high": high,
        "sharp_side_deg": side_of(mean[boundaries], design["direction"][boundaries])[0],
        "polarity": d_prime(boundary, under(_turned(chosen, directions)), floor),
        "blur_preference": d_prime(most_blurred, sharp, floor),
        "contrast_edge": d_prime(under(held_out(kind == "contrast edge")), sharp, floor),
        "luminance_edge": (step - uniform) / spread,
        "gradient": (ramp - uniform) / spread,
        "gradient_tuning": 2 * side_of(mean[ramps], design["direction"][ramps])[1] / spread,
        "response_sd": spread,
    }
    found = {name: values.astype(np.float32) for name, values in found.items()}
    return found | {"class": classify(found), "preferred": best(mean, boundaries)}


def classify(m: Mapping[str, np.ndarray]) -> np.ndarray:
    """The first of CLASSES whose rule a unit meets."""
    likes_blur = m["blur_preference"] >= CRITERION
    rules = [
        (m["index"] >= CRITERION) & (m["index_low"] > 0),
        likes_blur & (m["gradient"] >= CRITERION) & (m["gradient_tuning"] >= CRITERION),
        likes_blur,
        m["blur_preference"] <= -CRITERION,
    ]
    return np.select(rules, CLASSES[:-1], CLASSES[-1])


class BoundaryAssay(Experiment):
    """``fields`` gives each layer's field in pixels; the rest goes to ``boundary_set``."""

    name = "boundary"

    def __init__(
        self,
        model: Model,
        fields: Mapping[str, int],
        *,
        directions: int = DIRECTIONS,
        blurs: Sequence[float] = BLUR_SHARES,
        offsets: Sequence[float] = OFFSET_SHARES,
        textures: int = TEXTURES,
        seed: int = 0,
    ) -> None:
        if textures < 8 or textures % 4:
            raise ValueError(f"expected 8 or more textures, a multiple of 4, got {textures}")
        self.model, self.layers, self.textures = model, list(fields), textures
        self.units = unit_counts(model, self.layers)
        blurs, offsets = sorted(set(blurs)), sorted(set(offsets))
        count = textures * directions * (len(blurs) * len(offsets) + 4) * sum(self.units.values())
        if count > MOST_RESPONSES:
            raise ValueError(
                f"this sweep would hold {count:,} responses, and the limit is {MOST_RESPONSES:,}:"
                " run fewer --layers at a time"
            )
        self.provenance = Provenance.of(
            model, fields=dict(fields), directions=directions, blurs=blurs, offsets=offsets,
            textures=textures, seed=seed,
        )  # fmt: skip
        self.sets = stimulus_sets(self.provenance)
        self.conditions = len(self.sets[self.layers[0]]) // textures
        self.length, self.stimuli_per_item = len(fields) * textures, self.conditions

    def begin(self, shard: Shard) -> None:
        shard.arrays = {
            f"layer {number}": np.zeros((self.textures, self.conditions, units), np.float32)
            for number, units in enumerate(self.units.values())
        }

    def compute(self, items: range) -> np.ndarray:
        number, texture = divmod(items[0], self.textures)
        layer, shown = self.layers[number], np.arange(self.conditions) + texture * self.conditions
        batches = (self.sets[layer][part] for part in np.array_split(shown, len(shown) // 64 + 1))
        return np.concatenate([self.model.record(batch, [layer])[layer] for batch in batches])

    def absorb(self, shard: Shard, items: range, piece: np.ndarray) -> None:
        number, texture = divmod(items[0], self.textures)
        shard.arrays[f"layer {number}"][texture] = piece

    def result(self, shard: Shard) -> xr.Dataset:
        import xarray as xr

        designs = [
            {name: self.sets[layer].labels[name][: self.conditions] for name in Condition._fields}
            for layer in self.layers
        ]
        responses = [shard.arrays[f"layer {number}"] for number in range(len(self.layers))]
        found = list(map(measures, responses, designs))
        variables: dict[str, Any] = {
            name: ("neuroid", np.concatenate([layer[name] for layer in found])) for name in found[0]
        }
        for name, reduce in ("mean", np.mean), ("sd", np.std):
            values = np.hstack([reduce(r, axis=0, dtype=np.float64) for r in responses])
            variables[name] = ("condition", "neuroid"), values.astype(np.float32)
        field = self.provenance.settings["fields"][self.layers[0]]
        labels = designs[0] | {n: (designs[0][n] / field).round(9) for n in ("blur", "offset")}
        coordinates = neuroids(self.units) | {n: ("condition", v) for n, v in labels.items()}
        return xr.Dataset(variables, coordinates, self.provenance.attributes())


def stimulus_sets(provenance: Provenance) -> dict[str, StimulusSet]:
    options = {n: provenance.settings[n] for n in OPTIONS}
    fields = provenance.settings["fields"]
    return {layer: stimuli.boundary_set(field, **options) for layer, field in fields.items()}


def _turned(condition: np.ndarray, directions: int) -> np.ndarray:
    """The same boundary turned half a circle. Directions vary fastest among the conditions."""
    return condition - condition % directions + (condition + directions // 2) % directions


def opposite(result: xr.Dataset, condition: np.ndarray) -> np.ndarray:
    return _turned(condition, provenance_of(result).settings["directions"])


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
