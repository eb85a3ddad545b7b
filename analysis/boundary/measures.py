"""The boundary index, and the classes of blur selectivity.

A boundary unit needs blur on one side and detail on the other, so it must respond more to its best
boundary than to a wholly sharp field and to a wholly blurred one. The index is the smaller of those
two differences, each as a d' across textures. A unit that only prefers blur, or only detail, has
an index below 0 however much it cares about the boundary's direction.

Responses vary little from texture to texture, so a trivial preference can have a high index. The
class therefore also asks for a large effect, beside the unit's responses to natural images, and for
one that a seam between two sharp textures does not give.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..running.statistics import TIE, interval, resampled_counts

#: In the order in which their rules are tried.
CLASSES = "boundary", "gradient", "blur region", "sharp-preferring", "none"
#: The d' that every rule asks for: one SD of the responses across textures.
CRITERION = 1.0
#: The least effect of a boundary unit, in SDs of its responses to natural images.
LEAST_EFFECT = 1.0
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


def measures(
    responses: np.ndarray, design: Mapping[str, np.ndarray], natural_sd: np.ndarray
) -> dict[str, np.ndarray]:
    """Every unit's measures, in one layer.

    Args:
        responses: (textures, conditions, units).
        design: the labels of the conditions.
        natural_sd: the SD of each unit's responses to natural images.
    """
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
    draws = resampled_counts(np.random.default_rng(0), textures // 2, _RESAMPLES)
    low, high = interval(index(draws.repeat(2, axis=1) / textures))

    most_blurred = under(int(blurred_alike[blur.argmax()]))
    spread = np.maximum(np.sqrt((sharp.var(axis=0) + most_blurred.var(axis=0)) / 2), floor)
    uniform = mean[(kind == "sharp") | (kind == "blurred")].max(axis=0)
    step, ramp = (
        mean[(kind == "luminance edge") & edge].max(axis=0) for edge in (blur == 0, blur > 0)
    )
    ramps = (kind == "luminance edge") & (blur > 0)
    boundaries, directions = kind == "boundary", len(set(design["direction"]))
    by_name = {
        "index": index(),
        "index_low": low,
        "index_high": high,
        "effect": (boundary.mean(axis=0) - uniform) / np.maximum(natural_sd, floor),
        "seam": d_prime(boundary, under(held_out(kind == "seam")), floor),
        "sharp_side_deg": side_of(mean[boundaries], design["direction"][boundaries])[0],
        "polarity": d_prime(boundary, under(turned(chosen, directions)), floor),
        "blur_preference": d_prime(most_blurred, sharp, floor),
        "contrast_edge": d_prime(under(held_out(kind == "contrast edge")), sharp, floor),
        "luminance_edge": (step - uniform) / spread,
        "gradient": (ramp - uniform) / spread,
        "gradient_tuning": 2 * side_of(mean[ramps], design["direction"][ramps])[1] / spread,
        "response_sd": spread,
        "natural_sd": natural_sd,
    }
    by_name = {name: values.astype(np.float32) for name, values in by_name.items()}
    return by_name | {"class": classify(by_name), "preferred": best(mean, boundaries)}


def classify(m: Mapping[str, np.ndarray]) -> np.ndarray:
    """The first of CLASSES whose rule a unit meets."""
    likes_blur = m["blur_preference"] >= CRITERION
    is_reliable = (m["index"] >= CRITERION) & (m["index_low"] > 0)
    rules = [
        is_reliable & (m["effect"] >= LEAST_EFFECT) & (m["seam"] >= CRITERION),
        likes_blur & (m["gradient"] >= CRITERION) & (m["gradient_tuning"] >= CRITERION),
        likes_blur,
        m["blur_preference"] <= -CRITERION,
    ]
    return np.select(rules, CLASSES[:-1], CLASSES[-1])


def turned(condition: np.ndarray, directions: int) -> np.ndarray:
    """The same boundary turned half a circle. Directions vary fastest among the conditions."""
    return condition - condition % directions + (condition + directions // 2) % directions


def angle_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The angle between two directions, in degrees from 0 to 180."""
    return abs((a - b + 180) % 360 - 180)
