"""Twins: a population of fitted neurons as a network."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from .errors import WeightsError
from .graph import Graph
from .layers import Readout


def twin(
    graph: Graph, readout: Readout, presentation: Mapping[str, Any], image_degrees: float | None
) -> Graph:
    """The layers of a network that a readout needs, and the readout.

    Args:
        graph: the network that the neurons were fitted to. Its aliases, mean and lesions are kept.
        readout: the fitted neurons.
        presentation: the keywords of ``analysis.record`` with which the fit showed its images: any
            of resize, blank, size, offset and aperture, as JSON.
        image_degrees: the width of a presented image in degrees of visual angle, if it is known.

    Returns:
        The twin. It has the same hash when it is read from the file of ``twin_bytes``.
    """
    if graph.readout:
        raise WeightsError(f"{graph.name} is a twin already: fit the network that it was made from")
    wiring, needed = graph.wiring, set(readout.inputs)
    if unknown := sorted(needed - wiring.keys()):
        raise WeightsError(f"the readout reads {unknown[0]!r}, which {graph.name} does not have")
    for name in reversed(wiring):
        if name in needed:
            needed.update(wiring[name])
    readout = dataclasses.replace(
        readout,
        presentation_json=json.dumps(dict(presentation), sort_keys=True),
        image_degrees=image_degrees,
    )
    origin = dataclasses.replace(
        graph.origin,
        layers=(*(layer for layer in graph.layers if layer.name in needed), readout),
        name=f"twin of {graph.name}", resize=presentation.get("resize", "crop"),
        source=None, path=None, file_sha256=None, intact=None,
    )  # fmt: skip
    return origin.graph()
