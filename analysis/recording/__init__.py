"""Responses to a user's own stimuli."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"job": ["Recording"], "notebook": ["record"]}
)
