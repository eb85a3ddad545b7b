"""What a twin's results say of its neurons: their names, and how far to believe them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weights import Readout

_MOST_NAMED = 20


def described(readout: Readout, frame: int) -> dict[str, Any]:
    """The entry ``neurons`` of a provenance's ``about``."""
    degrees, pixels = readout.image_degrees, readout.presentation.get("size") or frame
    return {
        "layer": readout.name,
        "names": list(readout.names),
        "scores": [None if np.isnan(r) else r for r in readout.scores.tolist()],
        "trusted": readout.trusted.tolist(),
        "frame_degrees": degrees and degrees * frame / pixels,
    }


def caution(readout: Readout) -> str:
    """The note under each summary, and at the top of the report."""
    note = "These are PREDICTIONS by twins of recorded neurons, and not recordings."
    poor = [repr(readout.names[unit]) for unit in np.flatnonzero(~readout.trusted)]
    if not poor:
        return f"{note} None of the twins fits too poorly to be believed."
    more = ", and others that the tables mark" if len(poor) > _MOST_NAMED else ""
    return (
        f"{note} {len(poor)} of {len(readout.names)} twins fit too poorly to be believed:"
        f" {', '.join(poor[:_MOST_NAMED])}{more}."
    )


def labels(about: dict[str, Any], layer: ArrayLike, unit: ArrayLike) -> dict[str, np.ndarray]:
    """The ``neuron``, ``held_out_r`` and ``trusted`` of some units; none, except for a twin.

    A unit of another layer has no name and no score, and is trusted.
    """
    if not (neurons := about.get("neurons")):
        return {}
    index = np.where(np.asarray(layer) == neurons["layer"], unit, -1)
    return {
        "neuron": np.array([*neurons["names"], ""])[index],
        "held_out_r": np.array([*neurons["scores"], None], np.float32)[index],
        "trusted": np.array([*neurons["trusted"], True])[index],
    }


def captions(about: dict[str, Any]) -> dict[str, list[str]]:
    """By layer, each neuron's name and fit, for its heading."""
    if not (neurons := about.get("neurons")):
        return {}
    fits = zip(neurons["names"], neurons["scores"], neurons["trusted"], strict=True)
    return {
        neurons["layer"]: [
            f"{name} (held-out r {'unknown' if r is None else f'{r:.2f}'}"
            f"{'' if is_trusted else ', too poor to be believed'})"
            for name, r, is_trusted in fits
        ]
    }
