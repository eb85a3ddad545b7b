"""Entezari & Bair's blur study: each unit's responses to 362 shapes at 7 blurs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"study": ["BlurStudy"], "criteria": ["Selectivity", "selectivity"]}
)
