"""The ``fetch`` command."""

from __future__ import annotations

import logging

import weights
from alexnet_np.kernels.errors import InputError
from weights.published import fetch_with_hash

from .options import FetchOptions


def run(options: FetchOptions) -> None:
    names = [*options.names, *([options.weights] if options.weights else [])] or ["caffenet"]
    for name in names:
        if name not in weights.FETCHABLE:
            raise InputError(f"expected one of {', '.join(weights.FETCHABLE)}, got {name!r}")
    for name in names:
        path, sha256 = fetch_with_hash(name)
        print(path)
        try:
            weights.class_names_for(sha256)  # which fetches them
        except weights.DownloadError as error:
            logging.getLogger("alexnet_np").warning("Classes will be given by number: %s.", error)
