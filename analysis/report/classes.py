"""The names of a network's classes."""

from __future__ import annotations

import logging
import re
from pathlib import Path

import weights
from alexnet_np.kernels.errors import InputError

from ..results import neurons
from ..results.opening import Results
from ..results.provenance import provenance_of
from ..results.units import layers_of
from . import contents

_IMAGENET = 1000


def _read(file: str) -> list[str]:
    try:
        lines = Path(file).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text") from None
    return [re.sub(r"^n\d{8}\s+", "", line.strip()) for line in lines if line.strip()]


def class_names(file: str | None, sha256: str, count: int) -> list[str] | None:
    """Class names from ``file``, or a published network's. Other networks' classes may differ."""
    if file:
        if len(names := _read(file)) != count:
            raise InputError(
                f"expected {count} class names, one on each line, but {file} has {len(names)}"
            )
        return names
    try:
        return weights.class_names_for(sha256)
    except weights.DownloadError as error:
        log = logging.getLogger("alexnet_np")
        log.warning("Classes are given by number: %s, or pass --labels FILE.", error)
        return None


def by_layer_of(results: Results, file: str | None) -> dict[str, list[str]]:
    """The names of a twin's neurons, or the class names of each layer with a unit for each."""
    counts = contents.unit_counts(results)
    if not counts:
        return {}
    wanted = len(_read(file)) if file else _IMAGENET
    layers = [layer for layer, count in counts.items() if count == wanted]
    first = next(result for _, _, result in contents.held(results) if layers_of(result))
    for _, _, result in contents.held(results):
        if captions := neurons.captions(provenance_of(result).about):
            return captions
    sha256 = provenance_of(first).intact.sha256 or ""
    if not (layers or file):
        return {}
    names = class_names(file, sha256, wanted if layers else [*counts.values()][-1])
    return dict.fromkeys(layers, names) if names else {}
