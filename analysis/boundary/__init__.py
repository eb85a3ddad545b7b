"""The blur-contrast boundary assay: which units need blur on one side and detail on the other?"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, ["figures"], {"assay": ["BoundaryAssay"]}
)
