"""Python looks in the user's folder first, where a ``weights.py`` would stand in for ours."""

import importlib.util
import os
import sys


def require_ours(*packages: str) -> None:
    """Check, without running them, that these names would import the packages beside this one.

    Raises:
        ImportError: naming the file or folder that is in the way.
    """
    root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    for name in packages:
        origin = _location(name)
        if origin and os.path.realpath(origin) != os.path.join(root, name, "__init__.py"):
            raise ImportError(
                f"{origin} shadows alexnet-np's own package {name!r}: rename it, or start Python"
                " in another folder",
                name=name,
                path=origin,
            )


def _location(name: str) -> str | None:
    if name in sys.modules:
        spec = getattr(sys.modules[name], "__spec__", None)
    else:
        spec = importlib.util.find_spec(name)
    if spec is None:
        return None
    return spec.origin or next(iter(spec.submodule_search_locations or []), None)
