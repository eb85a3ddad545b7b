"""``make verify-caffe``: each layer's error against real Caffe 1.0.

By default, against committed outputs. With CAFFE_PYTHON, live and on every value: for WEIGHTS if
that is set, and otherwise for both seeded networks.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import alexnet_np
import weights
from tests import caffemodels

from . import reference

TOLERANCE = 1e-4  # of the layer's largest magnitude


def stored_errors(net, architecture, size):
    prefix = f"{architecture}/{size[0]}x{size[1]}/"
    with np.load(reference.OUTPUTS) as stored:
        layers = [
            k.removeprefix(prefix) for k in stored if k.startswith(prefix) and k.count("/") == 2
        ]
        return {
            layer: abs(reference.sample(ours) - stored[prefix + layer]).max()
            / stored[f"{prefix}{layer}/largest"]
            if ours.shape == tuple(stored[f"{prefix}{layer}/shape"])
            else np.inf
            for layer, ours in net.forward(reference.image(size), layers).items()
        }


def live_errors(file, size):
    net, batch = alexnet_np.load(file), reference.image(size)
    with tempfile.TemporaryDirectory() as folder:
        reference.caffe("deploy", net.model.path, Path(folder, "net.prototxt"))
        theirs = reference.caffe_forward(
            Path(folder, "net.prototxt").read_text(), net.model.path, batch, size=net.input_size
        )
    return {
        layer: abs(ours.ravel() - theirs[layer].ravel()).max() / (abs(theirs[layer]).max() or 1)
        if ours.squeeze().shape == theirs[layer].squeeze().shape
        else np.inf
        for layer, ours in net.forward(batch, list(theirs)).items()
    }


def cases():
    """(title, errors by layer) for each comparison that the environment asks for."""
    given, live = os.environ.get("WEIGHTS"), os.environ.get("CAFFE_PYTHON")
    if given and not live:
        raise ValueError(
            "WEIGHTS needs CAFFE_PYTHON, the Python of a Caffe install (see .ci/install-caffe)"
        )
    for name in [given] if given else reference.ARCHITECTURES:
        with tempfile.TemporaryDirectory() as folder:
            file = given or caffemodels.write(
                reference.seeded(name), Path(folder, "w"), legacy=True
            )
            own = weights.load(given).input_size if given else 227
            for size in (own, own), reference.SIZES[1]:
                title = f"{name}{'' if given else ' (seeded weights)'} at {size[0]} x {size[1]}"
                if live:
                    yield f"{title}, against live Caffe", live_errors(file, size)
                else:
                    yield (
                        f"{title}, against Caffe's stored outputs",
                        stored_errors(alexnet_np.load(file), name, size),
                    )


def report(comparisons):
    """Print the errors, and return the exit status."""
    found = []
    for title, errors in comparisons:
        print(title)
        for layer, error in errors.items():
            print(f"  {layer:<24}{error:9.1e}  {'ok' if error <= TOLERANCE else 'FAILED'}")
        found += errors.values()
    passed = np.max(found) <= TOLERANCE
    print(
        f"{'Passed' if passed else 'FAILED'}: the largest error is {np.max(found):.1e} of a"
        f" layer's largest magnitude; the limit is {TOLERANCE:.0e}."
    )
    return 0 if passed else 1


if __name__ == "__main__":
    try:
        sys.exit(report(cases()))
    except (ValueError, OSError) as error:
        sys.exit(f"verify-caffe: {error}")
