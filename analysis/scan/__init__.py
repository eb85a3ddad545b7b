"""The search through natural images for each unit's most excitatory and suppressive patches."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures"], {"search": ["Scan"]})
