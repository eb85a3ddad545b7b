"""The names of a network's classes."""

from __future__ import annotations

import logging
import re
from pathlib import Path

import weights
from alexnet_np.kernels.errors import InputError

from ..report import contents
from ..results.opening import Results
from ..results.units import by_layer


def class_names(file: str | None, sha256: str, count: int) -> list[str] | None:
    """From ``file``, or Caffe's list for Caffe's own models. Others may have other classes."""
    if file:
        try:
            lines = Path(file).expanduser().read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text") from None
    elif sha256 in (weights.FILES[name][1] for name in ("caffenet", "alexnet")):
        try:
            lines = weights.class_names()
        except weights.DownloadError as error:
            logging.getLogger("alexnet_np").warning(
                "Classes are given by number: %s, or pass --labels FILE.", error
            )
            return None
    else:
        return None
    names = [re.sub(r"^n\d{8}\s+", "", line.strip()) for line in lines if line.strip()]
    if len(names) != count:
        raise InputError(
            f"expected {count} class names, one on each line, but {file} has {len(names)}"
        )
    return names


def by_layer_of(results: Results, file: str | None) -> dict[str, list[str]]:
    """For the layers of classes, if the results reach them."""
    for _, _, result in contents.held(results):
        for layer, at in by_layer(result):
            if layer.startswith("fc8"):
                names = class_names(file, result.attrs["weights_sha256"], at.sizes["neuroid"])
                return {layer: names, "prob": names} if names else {}
    return {}
