"""Circuits: what each channel of the layer below adds to a unit's response, and where."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"], {})
