"""The entry point, ``python -m alexnet_np.run``. The commands themselves live in ``analysis``."""

from __future__ import annotations

import gc
import importlib.util
import os
import sys

_PACKAGES = "alexnet_np", "analysis", "hmax", "stimuli", "weights"


def _prefer_our_packages() -> None:
    """Python puts the user's folder first, where their own ``analysis.py`` would shadow ours."""
    package = os.path.dirname(os.path.realpath(__file__))
    root = os.path.dirname(package)
    sys.path[:] = [p for p in sys.path if os.path.realpath(p) not in (os.getcwd(), package)]
    for name in _PACKAGES:
        spec = importlib.util.find_spec(name)
        if not (spec and spec.origin and os.path.realpath(spec.origin).startswith(root + os.sep)):
            sys.path.insert(0, root)


def main() -> None:
    _prefer_our_packages()
    from analysis.cli import main as run

    gc.set_threshold(20_000)  # numba's import makes many objects and little garbage
    status = run()
    gc.freeze()  # spares the exit a last walk through them all
    sys.exit(status)


if __name__ == "__main__":
    main()
