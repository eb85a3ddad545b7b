"""The ``fetch`` command."""

from __future__ import annotations

import logging

import weights
from alexnet_np.kernels.errors import InputError

from .options import FetchOptions


def run(options: FetchOptions) -> None:
    names = [*options.names, *([options.weights] if options.weights else [])] or ["caffenet"]
    for name in names:
        if name not in weights.FILES:
            raise InputError(f"expected one of {', '.join(weights.FILES)}, got {name!r}")
    for name in names:
        print(weights.fetch(name))
    if "labels" not in names:
        try:
            print(weights.fetch("labels"))
        except weights.DownloadError as error:
            logging.getLogger("alexnet_np").warning("Classes will be given by number: %s.", error)
